/* Draws a gauge: sparklines and the process tree. */
#pragma once

#include "tui/screens/workbench/gauge.h"
#include "tui/widgets/canvas.h"

#define RESOURCES_ROWS (GAUGE_SERIES + 1)

void resources_draw(const struct gauge *gauge, struct canvas *canvas);
/* From the process `first` on, as many as fit. */
void resources_draw_tree(const struct metrics *metrics, size_t first, struct canvas *canvas);
