/* Copies a surface to the terminal. The only user of curses. */
#pragma once

#include "tui/widgets/canvas.h"

struct display;

/* Reads the terminal's description, without touching the terminal. */
int display_new(struct display **display, struct error *err);
void display_free(struct display *display);

/* What the environment says the terminal can show. */
enum color_depth display_depth(const struct display *display);

/* To the alternate screen and back. The first paint after entering redraws everything. */
int display_enter(struct display *display, enum color_depth depth, struct error *err);
void display_leave(struct display *display);
void display_invalidate(struct display *display);

/* Sends what differs from the last surface painted, which is only in the rows `first` to `end`. */
void display_paint(struct display *display, const struct surface *surface, int first, int end);
