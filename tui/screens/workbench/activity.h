/* The Activity view: a session's resource use and processes, above its events. */
#pragma once

#include "tui/screens/workbench/gauge.h"
#include "tui/widgets/view.h"

extern const struct key_table activity_keys;

/* Follows the log by itself. `gauge` is borrowed, and its owner keeps it up to date. */
struct view *activity_view_new(struct host *host, const char *session_id, const struct gauge *gauge,
                               struct error *err);
