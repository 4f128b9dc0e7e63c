/* The Timeline view: the player, with the events and the changed files of the same moment. */
#pragma once

#include "engine/base/error.h"
#include "tui/widgets/view.h"

/* Opens the session for itself, paused at the end, and follows it while it runs. NULL on failure.
 */
struct view *timeline_view_new(struct host *host, const char *session_id, struct error *err);

struct timeline_source {
    const char *session_id; /* or else: */
    int dir_fd;             /* a directory with a recording in it; borrowed */
    const char *title;      /* for that directory */
    const char *warning;    /* optional */
    int job;
    int64_t at_ms; /* from the start: opens paused there. -1 plays from the start */
    double speed;
};
struct view *timeline_view_of(struct host *host, const struct timeline_source *source,
                              struct error *err);

extern const struct key_table timeline_keys;
