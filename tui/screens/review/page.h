/* What the right-hand pane shows of one row: notes, then a diff or plain text. A page is made on a
 * worker, and keeps its own copy of the bytes, so it never changes under the reader. */
#pragma once

#include "diffview/layout.h"
#include "tui/screens/review/snapshot.h"
#include "tui/widgets/host.h"

struct note {
    enum role role;
    char *text;
};

struct page {
    size_t references; /* counted on the main thread */
    char *key;         /* the path, or an extra's key */
    char *title;
    uint64_t stamp;
    enum comparison comparison;

    struct note *notes;
    size_t note_count;
    struct buf text; /* shown where there is no diff */

    struct diff_side sides[2];
    struct buf dumps[2]; /* the stretches of a binary file that differ, in hex */
    struct layout layout;
    bool is_text; /* the rows are the lines of a regular file */
    bool failed;  /* nothing of the content is shown */
};

/* A failure becomes a note. `work` is asked whether to give up. */
struct page *page_of_entry(struct snapshot *snapshot, size_t index, enum comparison comparison,
                           const struct work *work);
struct page *page_of_extra(struct snapshot *snapshot, const struct extra *extra);

struct page *page_hold(struct page *page);
void page_release(struct page *page); /* accepts NULL */
