/* A packed row is a byte of flags, the fill colour if there is one, and then:
 *
 *   0x20 to 0x7e     that character
 *   PACK_STYLE       foreground (4 bytes), background (4) and attributes (1) from here on
 *   PACK_CELL | n    n code points of 3 bytes each; with PACK_WIDE, two columns wide */
#include "sessions/term/row.h"

#include "engine/base/mem.h"
#include "engine/base/text.h"

enum {
    FLAG_WRAPPED = 1,
    FLAG_FILLED = 2,
    PACK_STYLE = 0x01,
    PACK_CELL = 0x80,
    PACK_WIDE = 0x08,
    PACK_COUNT = 0x07,
    STYLE_BYTES = 9,
    CELL_MAX_BYTES = 2 + STYLE_BYTES + 3 * TERM_CELL_CHARS,
};

static void blank(struct term_cell *cells, int count, uint32_t background)
{
    for (int i = 0; i < count; i++)
        cells[i] = cell_blank(background);
}

static void extend(struct row *row, int cols, int used)
{
    row->stamp = 0;
    if (!row->cells)
        row->cells = xreallocarray(NULL, (size_t)cols, sizeof *row->cells);
    if (used > row->used) {
        blank(row->cells + row->used, used - row->used, row->fill);
        row->used = used;
    }
}

/* Makes sure that no character lies across the boundary before column `x`. */
static void split(struct row *row, int x)
{
    if (x < row->used && row->cells[x].width == 0)
        blank(row->cells + x - 1, 2, row->cells[x].bg);
}

struct term_cell *row_claim(struct row *row, int cols, int x, int count)
{
    extend(row, cols, x);
    split(row, x);
    split(row, x + count);
    row->used = MAX(row->used, x + count);
    return row->cells + x;
}

void row_erase(struct row *row, int cols, int from, int to, uint32_t background)
{
    if (from >= to)
        return;
    if (to < cols) {
        if (from < row->used || background != row->fill)
            blank(row_claim(row, cols, from, to - from), to - from, background);
        return;
    }
    if (background != row->fill)
        extend(row, cols, from);
    split(row, from);
    row->used = MIN(row->used, from);
    row->fill = background;
    row->wrapped = false;
    row->stamp = 0;
}

void row_insert(struct row *row, int cols, int x, int count, uint32_t background)
{
    count = MIN(count, cols - x);
    extend(row, cols, x);
    split(row, x);
    split(row, cols - count);
    int moved = MIN(row->used, cols - count) - x;
    memmove(row->cells + x + count, row->cells + x, (size_t)moved * sizeof *row->cells);
    blank(row->cells + x, count, background);
    row->used = x + count + moved;
}

void row_delete(struct row *row, int cols, int x, int count, uint32_t background)
{
    count = MIN(count, cols - x);
    extend(row, cols, background == row->fill ? 0 : cols);
    split(row, x);
    split(row, x + count);
    int moved = MAX(row->used - x - count, 0);
    memmove(row->cells + x, row->cells + x + count, (size_t)moved * sizeof *row->cells);
    row->used = MIN(row->used, x + moved);
    row->fill = background;
}

void row_crop(struct row *row, int cols)
{
    split(row, cols);
    row->used = MIN(row->used, cols);
    row->wrapped = false;
    if (row->cells)
        row->cells = xreallocarray(row->cells, (size_t)cols, sizeof *row->cells);
}

void cell_add_text(struct buf *out, const struct term_cell *cell)
{
    for (int i = 0; i < TERM_CELL_CHARS && cell->chars[i]; i++)
        buf_commit(out, utf8_encode(cell->chars[i], buf_reserve(out, 4)));
}

uint32_t colour_checked(uint32_t colour)
{
    bool indexed = (colour & ~0xffU) == TERM_KIND_INDEX;
    return indexed || (colour & ~0xffffffU) == TERM_KIND_RGB ? colour : TERM_DEFAULT;
}

static uint8_t *put(uint8_t *at, uint32_t value, int bytes)
{
    for (int i = 0; i < bytes; i++)
        *at++ = (uint8_t)(value >> (8 * i));
    return at;
}

static uint32_t get(const uint8_t *at, int bytes)
{
    uint32_t value = 0;
    for (int i = 0; i < bytes; i++)
        value |= (uint32_t)at[i] << (8 * i);
    return value;
}

static uint8_t *pack_chars(uint8_t *at, const struct term_cell *cell)
{
    uint8_t *head = at++;
    int count = 0;
    while (count < TERM_CELL_CHARS && cell->chars[count])
        at = put(at, cell->chars[count++], 3);
    *head = (uint8_t)(PACK_CELL | (cell->width == 2 ? PACK_WIDE : 0) | count);
    return at;
}

/* Neighbouring fields, for one load and one comparison. */
static uint64_t both(uint32_t low, uint32_t high)
{
    return low | (uint64_t)high << 32;
}

void row_pack(const struct row *row, struct buf *out)
{
    uint8_t *start = (uint8_t *)buf_reserve(out, 5 + (size_t)row->used * CELL_MAX_BYTES);
    uint8_t *at = start;
    *at++ = (row->wrapped ? FLAG_WRAPPED : 0) | (row->fill ? FLAG_FILLED : 0);
    if (row->fill)
        at = put(at, row->fill, 4);

    uint64_t colours = both(TERM_DEFAULT, TERM_DEFAULT);
    uint16_t attrs = 0;
    for (const struct term_cell *cell = row->cells, *end = ARRAY_END(cell, row->used); cell < end;
         cell++) {
        if (__builtin_expect(both(cell->fg, cell->bg) != colours || cell->attrs != attrs, 0)) {
            colours = both(cell->fg, cell->bg);
            attrs = cell->attrs;
            *at = PACK_STYLE;
            at = put(put(put(at + 1, cell->fg, 4), cell->bg, 4), attrs, 1);
        }
        if (__builtin_expect(both(cell->chars[0], cell->chars[1]) - 0x20 < 0x5f, 1))
            *at++ = (uint8_t)cell->chars[0];
        else if (cell->width)
            at = pack_chars(at, cell);
    }
    buf_commit(out, (size_t)(at - start));
}

static void unpack_chars(struct term_cell *cell, const uint8_t *at, int count)
{
    for (int i = 0; i < count; i++, at += 3) {
        uint32_t codepoint = get(at, 3);
        bool sound = term_char_width(codepoint) >= (i == 0) && !text_is_control(codepoint);
        cell->chars[i] = sound ? codepoint : 0xfffd;
    }
}

void row_unpack(struct row *row, int cols, const char *bytes, size_t len)
{
    row_reset(row, TERM_DEFAULT);
    if (len == 0)
        return;
    const uint8_t *at = (const uint8_t *)bytes, *end = at + len;
    int flags = *at++;
    row->wrapped = flags & FLAG_WRAPPED;
    if ((flags & FLAG_FILLED) && end - at >= 4) {
        row->fill = colour_checked(get(at, 4));
        at += 4;
    }
    if (at < end)
        extend(row, cols, 0);

    struct term_cell pen = { .width = 1 };
    while (at < end && row->used < cols) {
        int op = *at++, count = op & PACK_COUNT, width = op & PACK_WIDE ? 2 : 1;
        struct term_cell *cell = &row->cells[row->used];
        if (op >= 0x20 && op < 0x7f) {
            *cell = pen;
            cell->chars[0] = (uint32_t)op;
            row->used++;
        } else if (op == PACK_STYLE && end - at >= STYLE_BYTES) {
            pen.fg = colour_checked(get(at, 4));
            pen.bg = colour_checked(get(at + 4, 4));
            pen.attrs = at[8];
            at += STYLE_BYTES;
        } else if ((op & PACK_CELL) && count >= 1 && count <= TERM_CELL_CHARS &&
                   end - at >= 3 * count && row->used + width <= cols) {
            cell[0] = cell[width - 1] = pen;
            cell[width - 1].width = 0;
            cell[0].width = (uint16_t)width;
            unpack_chars(cell, at, count);
            at += 3 * count;
            row->used += width;
        } else {
            return;
        }
    }
}
