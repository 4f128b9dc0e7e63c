/* One row of cells, and its packed form for the scrollback and for snapshots. The two halves of a
 * wide character are always side by side: whatever cuts one blanks both. */
#pragma once

#include "sessions/term/term.h"

struct row {
    struct term_cell *cells; /* room for the terminal's width; NULL until something is written */
    int used;                /* the cells from here on are blank, and not stored */
    uint32_t fill;           /* their background */
    uint64_t stamp;          /* names this content to the mirrors; any change zeroes it */
    uint32_t digest;         /* in a mirror: of the packed row that it was loaded from */
    bool wrapped;            /* the text goes on in the next row */
};

static inline struct term_cell cell_blank(uint32_t background)
{
    return (struct term_cell){ .chars = { ' ' }, .bg = background, .width = 1 };
}

static inline bool cell_is_space(const struct term_cell *cell)
{
    return cell->chars[0] == ' ' && !cell->chars[1];
}

static inline void row_reset(struct row *row, uint32_t background)
{
    *row = (struct row){ .cells = row->cells, .fill = background };
}

/* Returns `count` cells from `x` on, all of which the caller overwrites. */
struct term_cell *row_claim(struct row *row, int cols, int x, int count);
void row_erase(struct row *row, int cols, int from, int to, uint32_t background);
void row_insert(struct row *row, int cols, int x, int count, uint32_t background);
void row_delete(struct row *row, int cols, int x, int count, uint32_t background);
/* For a terminal that is now `cols` wide. */
void row_crop(struct row *row, int cols);

void cell_add_text(struct buf *out, const struct term_cell *cell); /* as UTF-8 */

/* A colour as term.h describes them, whatever `colour` was. */
uint32_t colour_checked(uint32_t colour);

void row_pack(const struct row *row, struct buf *out);
/* Any bytes give a sound row of at most `cols` cells. */
void row_unpack(struct row *row, int cols, const char *bytes, size_t len);
