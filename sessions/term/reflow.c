/* Resizing. The scrollback and the main screen are poured, line by line, into a new scrollback of
 * the new width, whose last rows then become the screen. The alternate screen is only cropped: its
 * program redraws it. */
#include "engine/base/mem.h"
#include "sessions/term/state.h"

struct pour {
    struct history out;
    struct row row; /* being filled; its number will be `out.end` */
    int cols, rows;
    int64_t cursor_row; /* -1 until the cursor was passed */
    int cursor_x;
};

static void end_row(struct pour *pour, bool wrapped, uint32_t fill)
{
    pour->row.wrapped = wrapped;
    pour->row.fill = fill;
    /* What would push the cursor off the top is dropped. */
    if (pour->cursor_row < 0 || pour->out.end - pour->cursor_row < pour->rows)
        history_push(&pour->out, &pour->row);
    row_reset(&pour->row, TERM_DEFAULT);
}

static int text_length(const struct row *row)
{
    int len = row->used;
    while (!row->wrapped && len && cell_is_space(&row->cells[len - 1]) &&
           row->cells[len - 1].bg == row->fill && !row->cells[len - 1].attrs)
        len--;
    return len;
}

static void place_cursor(struct pour *pour, int x)
{
    pour->cursor_row = pour->out.end;
    pour->cursor_x = MIN(x, pour->cols);
}

/* `cursor_x` is -1 if the cursor is not in this row. */
static void pour_row(struct pour *pour, const struct row *row, int cursor_x)
{
    int len = text_length(row);
    for (int x = 0; x < len; x++) {
        const struct term_cell *cell = &row->cells[x];
        if (pour->row.used + cell->width > pour->cols)
            end_row(pour, true, TERM_DEFAULT);
        if (x == cursor_x)
            place_cursor(pour, pour->row.used);
        pour->row.cells[pour->row.used++] = *cell;
    }
    if (cursor_x >= len)
        place_cursor(pour, pour->row.used + cursor_x - len);
    if (!row->wrapped)
        end_row(pour, false, row->fill);
}

static struct row *reflow_main(struct term *term, struct cursor *cursor, int cols, int rows)
{
    AUTO_FREE struct term_cell *source = xcalloc((size_t)term->cols, sizeof *source);
    AUTO_FREE struct term_cell *target = xcalloc((size_t)cols, sizeof *target);
    struct pour pour = {
        .out = { .limit = term->history.limit + (size_t)rows },
        .row = { .cells = target },
        .cols = cols,
        .rows = rows,
        .cursor_row = -1,
    };
    for (int64_t number = term->history.first; number < term->history.end; number++) {
        struct row row = { .cells = source };
        history_get(&term->history, number, &row, term->cols);
        pour_row(&pour, &row, -1);
    }

    int64_t top = pour.out.end;
    int last = term->rows - 1, cursor_y = MIN(cursor->y, last);
    while (last > cursor_y && !text_length(&term->main.rows[last]))
        last--;
    term->main.rows[last].wrapped = false;
    for (int y = 0; y <= last; y++)
        pour_row(&pour, &term->main.rows[y], y == cursor_y ? cursor->x : -1);

    /* A screen that was full stays full, from the scrollback if need be. */
    if (last == term->rows - 1 || pour.out.end - top > rows)
        top = MAX(pour.out.end - rows, pour.out.first);
    struct row *screen = xcalloc((size_t)rows, sizeof *screen);
    for (int y = 0; y < rows; y++)
        history_get(&pour.out, top + y, &screen[y], cols);
    cursor->x = pour.cursor_x;
    cursor->y = (int)(pour.cursor_row - top);

    history_truncate(&pour.out, top);
    pour.out.limit = term->history.limit;
    if (!pour.out.limit)
        history_restart(&pour.out, 0);
    history_restart(&term->history, 0);
    term->history = pour.out;
    term->numbering++;
    return screen;
}

static struct row *crop_alternate(struct term *term, int cols, int rows)
{
    struct row *screen = xcalloc((size_t)rows, sizeof *screen);
    if (!(term->modes & TERM_ALTERNATE))
        return screen;
    int skipped = MAX(term->cursor.y + 1 - rows, 0);
    for (int y = 0; y < rows && y + skipped < term->rows; y++) {
        screen[y] = term->alternate.rows[y + skipped];
        term->alternate.rows[y + skipped].cells = NULL;
        row_crop(&screen[y], cols);
    }
    term->cursor.y -= skipped;
    term->cursor.x = MIN(term->cursor.x, cols - 1);
    return screen;
}

void term_resize(struct term *term, int cols, int rows)
{
    cols = clamp(cols, TERM_MIN_COLS, TERM_MAX_COLS);
    rows = clamp(rows, 1, TERM_MAX_ROWS);
    if (cols == term->cols && rows == term->rows)
        return;

    struct cursor *main_cursor = term->modes & TERM_ALTERNATE ? &term->main.saved : &term->cursor;
    struct row *main_rows = reflow_main(term, main_cursor, cols, rows);
    struct row *alternate_rows = crop_alternate(term, cols, rows);
    screen_free_rows(&term->main, term->rows);
    screen_free_rows(&term->alternate, term->rows);
    term->main.rows = main_rows;
    term->alternate.rows = alternate_rows;
    term->cols = cols;
    term->rows = rows;
    term->top = 0;
    term->bottom = rows - 1;
}
