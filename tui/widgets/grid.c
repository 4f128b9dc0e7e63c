#include "tui/widgets/grid.h"

#include "engine/base/mem.h"

/* The emulator's colours and attributes are copied as they are. */
_Static_assert(TERM_KIND_RGB == INK_KIND_RGB && TERM_STRIKE == (int)STYLE_STRIKE &&
                   TERM_CELL_CHARS == CELL_CHARS,
               "the two kinds of cell have drifted apart");

void grid_draw(struct canvas *canvas, const struct term *term, int64_t first_row)
{
    struct term_cell cells[TERM_MAX_COLS];
    struct term_info info = term_info(term);
    int columns = MIN(info.cols, canvas->width);
    int64_t rows = MIN(info.top_row + info.rows - first_row, canvas->height);
    for (int y = 0; y < rows && columns > 0; y++) {
        term_row(term, first_row + y, cells);
        for (int x = 0; x < columns; x++) {
            const struct term_cell *cell = &cells[x];
            bool blank = (cell->chars[0] & ~(uint32_t)' ') == 0 && !cell->chars[1] && !cell->bg &&
                         !cell->attrs;
            if (cell->width && !blank)
                canvas_put(canvas, x, y, (struct style){ cell->fg, cell->bg, cell->attrs },
                           cell->chars, cell->chars[1] ? TERM_CELL_CHARS : 1, cell->width);
        }
    }
}

void grid_draw_cursor(struct canvas *canvas, const struct term *term, int64_t first_row)
{
    struct term_info info = term_info(term);
    int64_t y = info.top_row + info.cursor_y - first_row;
    if (!(info.modes & TERM_CURSOR_VISIBLE) || y < 0 || y >= canvas->height)
        return;
    canvas_cursor(canvas, MIN(info.cursor_x, info.cols - 1), (int)y);
    canvas->surface->cursor_shape = info.cursor_shape;
}

void grid_tint(struct canvas *canvas, int64_t first_row, struct term_range range, enum role role)
{
    if (term_point_before(range.end, range.start))
        range = (struct term_range){ range.end, range.start };
    int64_t last = MIN(range.end.row, first_row + canvas->height - 1);
    for (int64_t row = MAX(range.start.row, first_row); row <= last; row++) {
        int start = row == range.start.row ? range.start.col : 0;
        int end = row == range.end.row ? range.end.col + 1 : canvas->width;
        canvas_tint(canvas, (struct rect){ start, (int)(row - first_row), end - start, 1 },
                    canvas_role(canvas, role));
    }
}
