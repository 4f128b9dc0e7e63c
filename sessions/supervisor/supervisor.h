/* The process that runs one session. */
#pragma once

#include <stdbool.h>

#include "sessions/store/session.h"

struct policy;

/* Becomes the session's supervisor, in a process of one thread that has nothing else to do.
 * `session` is locked. `connection` is the launcher's, whose "spawn" starts the first job and is
 * answered with any failure; a session that has never run is then deleted. */
void supervisor_run(struct session *session, const struct policy *policy, int connection,
                    bool foreground) __attribute__((noreturn));
