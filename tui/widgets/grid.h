/* Draws an emulated terminal. */
#pragma once

#include "sessions/term/find.h"
#include "tui/widgets/canvas.h"

/* Covers a blank canvas with the rows from `first_row` on, cut at its edges. The live screen starts
 * at term_info().top_row. */
void grid_draw(struct canvas *canvas, const struct term *term, int64_t first_row);
/* Puts the real cursor where the program has its own, if that is visible. */
void grid_draw_cursor(struct canvas *canvas, const struct term *term, int64_t first_row);
/* Lays a role over a range whose ends may be in either order. */
void grid_tint(struct canvas *canvas, int64_t first_row, struct term_range range, enum role role);
