/* The scrollback: packed rows in pages, of which the oldest goes when there are too many rows or
 * too many bytes. */
#pragma once

#include "sessions/term/row.h"

struct history {
    struct history_page **pages;
    size_t page_count;
    size_t bytes;
    size_t limit;       /* rows; 0 keeps none */
    int64_t first, end; /* row numbers */
};

void history_push(struct history *history, const struct row *row);
void history_push_packed(struct history *history, const char *bytes, size_t len);

/* Row `number` as it is packed; `len` is 0 if there is none. */
const char *history_packed(const struct history *history, int64_t number, size_t *len);
void history_get(const struct history *history, int64_t number, struct row *row, int cols);

/* Forgets the rows from `end` on. */
void history_truncate(struct history *history, int64_t end);
/* Forgets every row; the next one gets the number `end`. */
void history_restart(struct history *history, int64_t end);
