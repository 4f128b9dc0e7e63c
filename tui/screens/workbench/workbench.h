/* The workbench: every session in one screen. */
#pragma once

#include "engine/base/buf.h"
#include "engine/base/error.h"
#include "tui/widgets/view.h"

extern const struct key_table prefix_keys, tab_keys, workbench_keys, session_list_keys;

/* Refuses a prefix that can be typed, and a key with two meanings after the prefix. */
int workbench_check_binding(const struct keymap *keymap, const struct key_table *table,
                            const struct binding *binding, struct error *err);

struct workbench_start {
    const char *session_id; /* NULL: begin in the list of sessions */
    /* The user has just run this session. When it ends, the workbench ends with its review, or at
     * once if it changed nothing. */
    bool is_run;
    int job; /* the terminal to show; with `is_run`, one that is not 0 ends the workbench too */
};

struct view *workbench_new(struct host *host, struct workbench_start start, struct error *err);

struct workbench_end {
    struct buf transcript; /* if what was run left nothing to review: its output; the caller's */
    int signal;            /* what ended the workbench, if not the user */
};

/* Shows the workbench on the user's terminal until they leave. */
int workbench_run(struct workbench_start start, struct workbench_end *end, struct error *err);
