/* Printing, scrolling and moving the cursor. Erased cells take the pen's background. */
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/term/state.h"

#define ZERO_WIDTH_JOINER 0x200d

/* Reverses the order of the rows from `from` up to `to`. */
static void reverse(struct row *rows, int from, int to)
{
    for (to--; from < to; from++, to--) {
        struct row kept = rows[from];
        rows[from] = rows[to];
        rows[to] = kept;
    }
}

/* Moves the first `by` of `count` rows to the end. */
static void rotate(struct row *rows, int count, int by)
{
    if (by == 1) {
        struct row first = rows[0];
        memmove(rows, rows + 1, (size_t)(count - 1) * sizeof *rows);
        rows[count - 1] = first;
        return;
    }
    reverse(rows, 0, by);
    reverse(rows, by, count);
    reverse(rows, 0, count);
}

void screen_erase_rows(struct term *term, int from, int to)
{
    struct row *rows = term_screen(term)->rows;
    for (int y = from; y < to; y++)
        row_reset(&rows[y], term->cursor.pen.bg);
}

void screen_scroll_up(struct term *term, int top, int count, bool keep)
{
    struct row *rows = term_screen(term)->rows;
    int height = term->bottom + 1 - top;
    count = MIN(count, height);
    if (keep && top == 0 && !(term->modes & TERM_ALTERNATE))
        for (int y = 0; y < count; y++)
            history_push(&term->history, &rows[y]);
    screen_erase_rows(term, top, top + count);
    rotate(rows + top, height, count);
}

void screen_scroll_down(struct term *term, int top, int count)
{
    int height = term->bottom + 1 - top;
    count = MIN(count, height);
    rotate(term_screen(term)->rows + top, height, height - count);
    screen_erase_rows(term, top, top + count);
}

void screen_line_feed(struct term *term)
{
    if (term->cursor.y == term->bottom)
        screen_scroll_up(term, term->top, 1, true);
    else if (term->cursor.y < term->rows - 1)
        term->cursor.y++;
}

void screen_reverse_feed(struct term *term)
{
    if (term->cursor.y == term->top)
        screen_scroll_down(term, term->top, 1);
    else if (term->cursor.y > 0)
        term->cursor.y--;
}

/* Brings the cursor to where `width` columns are left. */
static void make_room(struct term *term, int width)
{
    if (term->cursor.x + width <= term->cols)
        return;
    if (term->modes & TERM_AUTOWRAP) {
        cursor_row(term)->wrapped = true;
        cursor_row(term)->stamp = 0;
        screen_line_feed(term);
        term->cursor.x = 0;
    } else {
        term->cursor.x = term->cols - width;
    }
}

/* Returns `count` cells at the cursor to overwrite, and moves past them. */
static struct term_cell *advance(struct term *term, int count)
{
    struct row *row = cursor_row(term);
    int x = term->cursor.x;
    if (term->modes & TERM_INSERT)
        row_insert(row, term->cols, x, count, TERM_DEFAULT);
    term->cursor.x += count;
    return row_claim(row, term->cols, x, count);
}

static uint32_t line_drawing(uint8_t byte)
{
    static const uint16_t glyphs[] = u"◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";
    return byte >= '`' && byte <= '~' ? glyphs[byte - '`'] : byte;
}

void screen_print_ascii(struct term *term, const char *text, size_t len)
{
    if (term->cursor.graphics >> term->cursor.charset & 1) {
        for (size_t i = 0; i < len; i++)
            screen_print(term, line_drawing((uint8_t)text[i]));
        return;
    }
    term->last_char = (uint8_t)text[len - 1];
    const struct term_cell pen = term->cursor.pen;
    while (len) {
        make_room(term, 1);
        size_t count = MIN(len, (size_t)(term->cols - term->cursor.x));
        struct term_cell *cells = advance(term, (int)count);
        for (size_t i = 0; i < count; i++) {
            cells[i] = pen;
            cells[i].chars[0] = (uint8_t)text[i];
        }
        text += count;
        len -= count;
    }
}

/* Adds a mark, or an emoji after a joiner, to the character before the cursor. Returns whether it
 * belongs there, even if there is no room left for it. */
static bool combine(struct term *term, uint32_t codepoint, int width)
{
    struct row *row = cursor_row(term);
    int x = term->cursor.x - 1;
    if (x < 0 || x >= row->used)
        return width == 0;
    struct term_cell *cell = &row->cells[row->cells[x].width ? x : x - 1];
    int count = 1;
    while (count < TERM_CELL_CHARS && cell->chars[count])
        count++;
    if (width && (cell->width != 2 || cell->chars[count - 1] != ZERO_WIDTH_JOINER))
        return false;
    row->stamp = 0;
    if (count < TERM_CELL_CHARS - (codepoint == ZERO_WIDTH_JOINER))
        cell->chars[count] = codepoint;
    return true;
}

void screen_print(struct term *term, uint32_t codepoint)
{
    int width = term_char_width(codepoint);
    if (width < 0 || text_is_control(codepoint))
        return;
    if (codepoint >= 0x80 && combine(term, codepoint, width))
        return;
    make_room(term, width);
    struct term_cell *cell = advance(term, width);
    cell[0] = cell[width - 1] = term->cursor.pen;
    cell[width - 1].width = 0;
    cell[0].width = (uint16_t)width;
    cell[0].chars[0] = term->last_char = codepoint;
}

void screen_move(struct term *term, int x, int y)
{
    term->cursor.x = clamp(x, 0, term->cols - 1);
    if (term->modes & TERM_ORIGIN)
        term->cursor.y = MIN(term->top + y, term->bottom);
    else
        term->cursor.y = MIN(y, term->rows - 1);
}

void screen_tab(struct term *term, int count)
{
    int step = count < 0 ? -1 : 1, x = term->cursor.x;
    while (count && x + step >= 0 && x + step < term->cols) {
        x += step;
        if (term->tabs[x / 8] >> (x % 8) & 1)
            count -= step;
    }
    term->cursor.x = x;
}

void screen_save_cursor(struct term *term)
{
    term_screen(term)->saved = term->cursor;
    term_screen(term)->saved_origin = (term->modes & TERM_ORIGIN) != 0;
}

void screen_restore_cursor(struct term *term)
{
    const struct screen *screen = term_screen(term);
    term->cursor = screen->saved;
    term->cursor.x = MIN(term->cursor.x, term->cols - 1);
    term->cursor.y = MIN(term->cursor.y, term->rows - 1);
    term->modes &= ~(unsigned)TERM_ORIGIN;
    term->modes |= screen->saved_origin ? TERM_ORIGIN : 0;
}
