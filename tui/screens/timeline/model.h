/* What the Timeline view's files share: view.c changes it, and draw.c only reads it. */
#pragma once

#include "engine/base/loop.h"
#include "sessions/replay/transport.h"
#include "sessions/store/session.h"
#include "sessions/term/find.h"
#include "tui/widgets/view.h"

#define TRANSPORT_ROWS 2

struct event_line {
    char *type, *text;
};

struct timeline_layout {
    struct rect terminal, screen; /* with its border, and without */
    struct rect events, changes;  /* empty when hidden */
    int bar_y;
};

struct timeline {
    struct view base;
    struct session *session; /* NULL for a cast */
    int dir_fd, job;
    char *title, *warning;
    struct transport transport;
    int64_t ticked_ms;
    bool stale; /* there is more to take in from the disk */
    int growth_fd;
    struct watch growth;

    bool hides_panels;
    struct timeline_layout layout;
    int64_t first_row; /* of the terminal, as shown */
    int64_t scroll;    /* rows from where it would be */
    bool dragging;

    struct event_line *lines; /* those in the events panel */
    size_t first_line, line_count;

    char *preview, *preview_title;   /* in the changes panel */
    size_t preview_from, preview_to; /* their checkpoints, by place in the story */
    bool last_turn_only, comparing;
    struct view *inner; /* the whole diff, which covers all else */

    char *search;
    bool searching;
    struct term_range *matches; /* on the rows shown */
    size_t match_count;
};

/* layout.c: brings everything from `layout` on into line with the transport. */
void timeline_arrange(struct timeline *timeline);
void timeline_forget_lines(struct timeline *timeline);
/* Between times and columns of the bar. */
int timeline_column(const struct timeline *timeline, int64_t time_ms);
int64_t timeline_time_at(const struct timeline *timeline, int x);

/* changes.c: brings the panel up to date, or `opens` the whole diff. */
void timeline_follow_changes(struct timeline *timeline, bool opens);
void timeline_draw_changes(const struct timeline *timeline, struct canvas *canvas);

/* search.c */
void timeline_search(struct timeline *timeline, bool backwards, bool from_edge);

/* draw.c */
void timeline_draw(const struct view *view, struct canvas *canvas);
