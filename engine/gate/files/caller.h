/* The process behind a request, seen through the sandbox's own /proc. */
#pragma once

#include "engine/gate/files/gateway.h"

/* The thread that made the request now being handled. */
pid_t caller_pid(const struct gateway *gateway);

/* Whether that request comes from a call on a path. FUSE sends stat and fstat alike, but once the
 * host has replaced an open file they must find different files. */
bool caller_gave_path(const struct gateway *gateway);

/* Whether a signal that is meant to end the thread is waiting for it. A lesser one, such as
 * SIGCHLD, must not fail a call that no program expects to be interrupted. */
bool caller_is_ending(const struct gateway *gateway, pid_t pid);
