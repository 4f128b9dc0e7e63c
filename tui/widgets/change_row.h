/* The parts of a row that stands for a changed file, wherever those are listed. */
#pragma once

#include "diffview/set.h"
#include "tui/widgets/canvas.h"

enum role change_letter_role(char letter); /* as change_kind_letter gives it */

/* Each draws so that the text ends at column `*end`, and moves that left past it and a gap. */
void row_put_text(struct canvas *canvas, int *end, int y, enum role role, const char *text);
void row_put_count(struct canvas *canvas, int *end, int y, enum role role, const char *sign,
                   size_t count); /* in at most five columns */
void row_put_lines(struct canvas *canvas, int *end, int y, const struct diff_counts *lines);
