/* A session's changes in brief, for the sidebar. Reading them blocks, and marks nothing as shown.
 */
#pragma once

#include "diffview/set.h"
#include "sessions/store/session.h"

#define TALLY_MAX_ROWS 100
#define TALLY_MOVE '#' /* the letter of a ref move, whose `path` is its summary */

struct tally_row {
    char *path;
    char letter;   /* of its kind; 0 for a folded tree */
    size_t folded; /* the files in that tree */
    bool conflict, flagged;
    struct diff_counts lines; /* zero if they were not counted */
};

struct tally {
    size_t changes;
    bool has_work; /* also true if there are only commits */
    struct tally_row *rows;
    size_t row_count;
    size_t unlisted; /* changes past the last row */
};

/* Without `with_rows` it only counts. */
int tally_read(struct tally *tally, const char *session_id, bool with_rows, struct error *err);
void tally_clear(struct tally *tally);
