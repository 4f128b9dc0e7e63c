/* The sandbox keeps the HEAD, index and branch that the project's repository had at launch,
 * whatever the host does next.
 *
 * Git replaces those files by renaming, so a launch only has to open them. They are copied into
 * the sandbox later, if the session lives long enough to need it. Nothing here reads an object. */
#pragma once

#include <stdint.h>

#include "sessions/store/session.h"

struct pin;

/* Before the layers are mounted. NULL if the project is in no repository. */
struct pin *pin_open(const struct session *session, bool resumed);
void pin_free(struct pin *pin);

/* The layer that stages the repository, or -1. */
int pin_layer(const struct pin *pin, const struct session *session);
/* How long to put off pin_keep, so that it stays a small share of the session. */
int64_t pin_delay_ms(const struct pin *pin);
/* Records the host's refs, and makes the copies through the layer's merged directory. */
int pin_keep(const struct pin *pin, const struct session *session, int merged_fd,
             struct error *err);
/* For a session that ended before pin_keep: does what it still needs, usually nothing. */
void pin_finish(const struct pin *pin, const struct session *session, int merged_fd);

enum host_head {
    HOST_HEAD_SAME,
    HOST_HEAD_BUSY,     /* git holds the index's lock, perhaps for a checkout: ask again soon */
    HOST_HEAD_SWITCHED, /* it left the branch that the session is on: do not mirror its files */
};
enum host_head pin_host_head(const struct session *session);
