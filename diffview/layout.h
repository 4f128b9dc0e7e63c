/* A difference as numbered rows for a screen: changed lines, their context, and a fold for each
 * stretch left out. No row is stored; finding one takes a binary search over the edits. */
#pragma once

#include <stdint.h>

#include "diffview/diff.h"
#include "diffview/syntax.h"

#define LAYOUT_NO_LINE SIZE_MAX
#define LAYOUT_WHOLE_FILE ((size_t)1 << 30) /* as a context */

enum layout_side {
    LAYOUT_OLD,
    LAYOUT_NEW
};

enum row_kind {
    ROW_FOLD,
    ROW_CONTEXT,
    ROW_CHANGE
};

struct row {
    enum row_kind kind;
    /* By side. A changed line comes with the one it is compared to, if any, even when that has a
     * row of its own. For a fold, the first line after it. */
    size_t line[2];
    bool shows[2];
    size_t edit;   /* the one it is part of, or is context to */
    size_t hidden; /* lines in a fold */
};

struct layout_text {
    struct diff_text text;
    uint32_t *starts; /* of each line, and the end */
    size_t line_count;
    uint8_t *states; /* the syntax state at each of the first `state_count` lines */
    size_t state_count;
};

struct layout {
    struct diff diff;
    struct layout_text sides[2];
    const struct syntax_language *language;
    bool crlf; /* every line of both sides ends so */
    size_t context;
    bool split;
    size_t row_count, hunk_count;
    struct layout_section *sections;
    struct long_pair *long_pairs;
    size_t long_pair_count;
};

/* The slow part: compares and indexes. The texts, which are not binary, outlive the layout. `path`
 * picks the language. Safe to clear after a failure. */
int layout_init(struct layout *layout, struct diff_text old_text, struct diff_text new_text,
                const char *path, struct error *err);
void layout_clear(struct layout *layout);

/* Numbers the rows afresh. `split` puts a removed line and its replacement in one row. */
void layout_arrange(struct layout *layout, size_t context, bool split);
/* Shows `lines` more at each end of the fold in this row. */
void layout_unfold(struct layout *layout, size_t index, size_t lines);

struct row layout_row(const struct layout *layout, size_t index);
/* The row that shows a line, or the fold that hides it. There must be rows. */
size_t layout_find_line(const struct layout *layout, enum layout_side side, size_t line);

struct diff_text layout_line(const struct layout *layout, enum layout_side side, size_t line);
uint8_t layout_syntax_state(const struct layout *layout, enum layout_side side, size_t line);
/* How many bytes a row's two lines share at the start and at the end. Quick for any length. */
void layout_shared_ends(const struct layout *layout, const struct row *row, size_t *prefix,
                        size_t *suffix);

/* A hunk is a run of edits with at most six lines between them, or fewer with less context. */
struct row_span {
    size_t first, end;
};
size_t layout_hunk_of(const struct layout *layout, size_t edit);
struct row_span layout_hunk_rows(const struct layout *layout, size_t hunk); /* without context */

/* The changed lines among these rows, for diff_splice. Returns how many ranges; free `*out`. */
size_t layout_choose(const struct layout *layout, struct row_span rows, struct diff_range **out);
