/* A decision. It is fixed, with its snapshot, when the key is pressed: neither a dialog nor a
 * newer list can change what it acts on. */
#pragma once

#include "tui/screens/review/state.h"

enum deed_kind {
    DEED_APPLY,
    DEED_DISCARD,
    DEED_MERGE,
    DEED_REPLACE,
    DEED_UNDO
};

struct deed {
    enum deed_kind kind;
    struct snapshot *snapshot;
    char *what; /* "src/cart.c", "3 files"; made visible */
    struct selection selection;
    struct decision how;
    bool every_move;
    const struct ref_move *move;

    /* For part of a file, a merge or an edit. */
    const struct change *change;
    struct page *page;
    struct diff_range *ranges;
    size_t range_count;
    struct buf bytes;
    char *edited_path;

    int result;
    struct outcome outcome;
    struct error err;
};

struct deed *deed_new(struct review_view *view, enum deed_kind kind, char *what); /* takes `what` */
/* Carries it out on a worker, reports, and frees it. */
void deed_start(struct review_view *view, struct deed *deed);
void deed_free(struct deed *deed);
