/* The sandbox keeps the HEAD, index and branch that the project's repository had at launch,
 * whatever the host does next.
 *
 * Git replaces those files by renaming, so a launch only has to open them. They are copied into
 * the sandbox when the host touches its own, or the agent turns out to have used git. */
#pragma once

#include "engine/stage/stage.h"
#include "sessions/store/session.h"

#define PIN_FDS 3

struct pin;

/* Before the layers are mounted. NULL if the project is in no repository that is staged. A resumed
 * session with no undecided moves catches up with a host that has moved on. */
struct pin *pin_open(struct session *session, bool resumed);
void pin_free(struct pin *pin);
void pin_fds(const struct pin *pin,
             int fds[PIN_FDS]); /* for a child to keep; some may be negative */

/* Adds the host's directories in which a change calls for pin_keep. */
void pin_host_dirs(const struct pin *pin, struct strv *dirs);
/* Whether the agent has a version of its own of any of the three. */
bool pin_is_touched(const struct pin *pin, const struct stage *stage);
/* With the stage loaded and the agent shut out. It can be repeated. */
int pin_keep(const struct pin *pin, const struct session *session, struct stage *stage,
             struct error *err);

enum host_head {
    HOST_HEAD_SAME,
    HOST_HEAD_BUSY,     /* git holds the index's lock, perhaps for a checkout: ask again soon */
    HOST_HEAD_SWITCHED, /* it left the branch that the session is on: do not mirror its files */
};
enum host_head pin_host_head(const struct pin *pin, const struct session *session);
