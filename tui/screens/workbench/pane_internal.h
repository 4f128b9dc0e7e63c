/* The pane's state, shared by pane.c and pane_scrollback.c. */
#pragma once

#include "sessions/term/find.h"
#include "tui/screens/workbench/pane.h"

struct pane {
    struct view base;
    struct attachment *attachment;
    void (*changed)(void *data);
    void *data;
    int columns, rows;
    bool focused;
    char title[TERM_TITLE_BYTES + 1];
    bool retitled;    /* by the last frame */
    int64_t typed_ms; /* when a key that ends no line was last sent */

    /* Rows are the emulator's, and hold for this numbering only. */
    uint64_t numbering;
    bool scrolled; /* `top` is shown, not the live screen */
    int64_t top;
    bool browsing; /* the keyboard moves `cursor` */
    struct term_point cursor, anchor;
    bool selecting, whole_lines;

    char *query;
    struct term_point search_origin;
    bool has_match;
    struct term_range match;

    bool dragging;
    int64_t pressed_ms;
    struct strv links; /* those in the open menu */
};

static inline const struct term *pane_term(const struct pane *pane)
{
    return attach_term(pane->attachment);
}

/* The first row on view. */
int64_t pane_first_row(const struct pane *pane);
/* Back to the live screen. */
void pane_follow(struct pane *pane);

struct term_range pane_selection(const struct pane *pane);
void pane_scrollback_act(struct view *view, int action);
bool pane_scrollback_offers(const struct view *view, int action);
void pane_scrollback_mouse(struct pane *pane, const struct mouse *mouse);
