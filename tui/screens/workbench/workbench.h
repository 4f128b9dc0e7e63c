/* The workbench: every session in one screen. */
#pragma once

#include "engine/base/buf.h"
#include "engine/base/error.h"
#include "tui/widgets/view.h"

extern const struct key_table prefix_keys, tab_keys, workbench_keys, session_list_keys;

struct workbench_start {
    const char *session_id; /* NULL: begin in the list of sessions */
    /* The user has just run this session. When it ends, the workbench ends with its review, or at
     * once if it changed nothing. */
    bool is_run;
};

struct view *workbench_new(struct host *host, struct workbench_start start, struct error *err);

struct workbench_end {
    bool left_at_once;     /* the session that was run ended with nothing to review */
    struct buf transcript; /* then, what its terminal showed; the caller's */
    int signal;            /* what ended the workbench, if not the user */
};

/* Shows the workbench on the user's terminal until they leave. */
int workbench_run(struct workbench_start start, struct workbench_end *end, struct error *err);
