/* One line of text being typed, with the usual shell keys. */
#pragma once

#include "engine/base/buf.h"
#include "tui/widgets/canvas.h"
#include "tui/widgets/key.h"

#define LINE_EDIT_MAX_BYTES (128U << 10)

/* Starts zeroed. */
struct line_edit {
    struct buf text;
    size_t cursor; /* in bytes */
};

void line_edit_set(struct line_edit *edit, const char *text);
void line_edit_clear(struct line_edit *edit);
/* Takes a key or a paste. False if it means nothing here. */
bool line_edit_input(struct line_edit *edit, const struct input *input);
/* On the canvas's first row, scrolled so that the cursor shows. */
void line_edit_draw(const struct line_edit *edit, struct canvas *canvas, bool focused);
