/* A terminal's life, and reading it. */
#include <stdarg.h>
#include <stdio.h>

#include "engine/base/mem.h"
#include "sessions/term/state.h"

void screen_free_rows(struct screen *screen, int rows)
{
    for (int y = 0; y < rows; y++)
        free(screen->rows[y].cells);
    free(take_ptr(&screen->rows));
}

void term_reshape(struct term *term, int cols, int rows)
{
    screen_free_rows(&term->main, term->rows);
    screen_free_rows(&term->alternate, term->rows);
    term->cols = clamp(cols, TERM_MIN_COLS, TERM_MAX_COLS);
    term->rows = clamp(rows, 1, TERM_MAX_ROWS);
    term->main.rows = xcalloc((size_t)term->rows, sizeof(struct row));
    term->alternate.rows = xcalloc((size_t)term->rows, sizeof(struct row));
}

void term_reset_modes(struct term *term)
{
    struct cursor home = { .pen = { .width = 1 } };
    term->modes &= ~(unsigned)(TERM_APP_CURSOR | TERM_ORIGIN | TERM_INSERT);
    term->modes |= TERM_CURSOR_VISIBLE | TERM_AUTOWRAP;
    term->top = 0;
    term->bottom = term->rows - 1;
    term_screen(term)->saved = home;
    term_screen(term)->saved_origin = false;
    home.x = term->cursor.x;
    home.y = term->cursor.y;
    term->cursor = home;
}

void term_reset_screens(struct term *term)
{
    term->modes = 0;
    term->cursor.x = term->cursor.y = 0;
    term_reset_modes(term);
    term->alternate.saved = term->main.saved;
    term->alternate.saved_origin = false;
    term->main.key_flags = term->alternate.key_flags = 0;
    term->cursor_shape = term->other_keys = 0;
    term->last_char = 0;
    term->reported = TERM_UNREPORTED;
    memset(term->tabs, 1, sizeof term->tabs);
    screen_erase_rows(term, 0, term->rows);
}

void term_reset(struct term *term, int cols, int rows)
{
    if (cols != term->cols)
        history_restart(&term->history, term->history.end);
    term_reshape(term, cols, rows);
    term_reset_screens(term);
    term_set_title(term, "", 0);
    buf_clear(&term->parser.string);
    term->parser = (struct parser){ 0 };
}

struct term *term_new(int cols, int rows, size_t scrollback_rows)
{
    struct term *term = xcalloc(1, sizeof *term);
    term->history.limit = scrollback_rows;
    term_set_colours(term, 0xe5e5e5, 0x000000);
    term_reset(term, cols, rows);
    return term;
}

void term_free(struct term *term)
{
    if (!term)
        return;
    screen_free_rows(&term->main, term->rows);
    screen_free_rows(&term->alternate, term->rows);
    history_restart(&term->history, 0);
    buf_clear(&term->parser.string);
    free(term);
}

void term_set_ops(struct term *term, const struct term_ops *ops, void *data)
{
    term->ops = *ops;
    term->data = data;
}

void term_set_colours(struct term *term, uint32_t foreground, uint32_t background)
{
    term->foreground = foreground & 0xffffff;
    term->background = background & 0xffffff;
}

void term_reply(struct term *term, const char *fmt, ...)
{
    if (!term->ops.reply)
        return;
    char text[128];
    va_list args;
    va_start(args, fmt);
    vsnprintf(text, sizeof text, fmt, args);
    va_end(args);
    term->ops.reply(term->data, text, strlen(text));
}

void term_end_frame(struct term *term)
{
    term->modes &= ~(unsigned)TERM_SYNCHRONIZED;
}

struct term_info term_info(const struct term *term)
{
    return (struct term_info){
        .cols = term->cols,
        .rows = term->rows,
        .cursor_x = MIN(term->cursor.x, term->cols - 1),
        .cursor_y = term->cursor.y,
        .cursor_shape = term->cursor_shape,
        .modes = term->modes,
        .first_row = term->modes & TERM_ALTERNATE ? term->history.end : term->history.first,
        .top_row = term->history.end,
        .numbering = term->numbering,
        .activity = (enum term_activity)(term->reported ? term->reported : term->titled),
        .title = term->title,
    };
}

bool term_row(const struct term *term, int64_t number, struct term_cell *cells)
{
    struct row row = { .cells = cells };
    int64_t top = term->history.end;
    if (number >= top && number < top + term->rows) {
        row = term_shown(term)->rows[number - top];
        if (row.used)
            memcpy(cells, row.cells, (size_t)row.used * sizeof *cells);
    } else if (!(term->modes & TERM_ALTERNATE)) {
        history_get(&term->history, number, &row, term->cols);
    }
    for (int x = row.used; x < term->cols; x++)
        cells[x] = cell_blank(row.fill);
    return row.wrapped;
}
