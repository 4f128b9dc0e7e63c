/* A screen as escape sequences, for an export that starts in the middle of a recording. */
#include "sessions/term/snapshot.h"
#include "sessions/term/state.h"

static void add_colour(struct buf *out, int code, uint32_t colour)
{
    if ((colour & ~0xffffffU) == TERM_KIND_RGB)
        buf_printf(out, ";%d;2;%u;%u;%u", code, colour >> 16 & 0xff, colour >> 8 & 0xff,
                   colour & 0xff);
    else if (colour != TERM_DEFAULT)
        buf_printf(out, ";%d;5;%u", code, colour & 0xff);
}

static void use_style(struct buf *out, struct term_cell *pen, const struct term_cell *wanted)
{
    static const char codes[] = "12345789"; /* in the order of enum term_attr */
    if (pen->fg == wanted->fg && pen->bg == wanted->bg && pen->attrs == wanted->attrs)
        return;
    *pen = *wanted;
    buf_add_str(out, "\033[0");
    for (int bit = 0; codes[bit]; bit++)
        if (pen->attrs >> bit & 1)
            buf_printf(out, ";%c", codes[bit]);
    add_colour(out, 38, pen->fg);
    add_colour(out, 48, pen->bg);
    buf_add_char(out, 'm');
}

void term_paint(const struct term *term, struct buf *out)
{
    struct term_cell pen = { 0 };
    buf_add_str(out, term->modes & TERM_ALTERNATE ? "\033c\033[?1049h" : "\033c");
    for (int y = 0; y < term->rows; y++) {
        const struct row *row = &term_shown(term)->rows[y];
        struct term_cell rest = cell_blank(row->fill);
        use_style(out, &pen, &rest);
        buf_printf(out, "\033[%dH\033[K", y + 1);
        for (int x = 0; x < row->used; x++) {
            use_style(out, &pen, &row->cells[x]);
            cell_add_text(out, &row->cells[x]);
        }
    }
    use_style(out, &pen, &term->cursor.pen);
    buf_printf(out, "\033[%d;%dr\033[%d;%dH\033[?25%c", term->top + 1, term->bottom + 1,
               term->cursor.y + 1, term->cursor.x + 1,
               term->modes & TERM_CURSOR_VISIBLE ? 'h' : 'l');
}
