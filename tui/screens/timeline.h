/* The Timeline view: the player, with the events and the changed files of the same moment. */
#pragma once

#include "engine/base/error.h"
#include "tui/widgets/view.h"

/* Opens the session for itself, paused at the end, and follows it while it runs. NULL on failure.
 */
struct view *timeline_view_new(struct host *host, const char *session_id, struct error *err);

extern const struct key_table timeline_keys;
