/*
 * A grid of cells that views draw into. No cell ever holds a control character, so whatever is
 * drawn here is safe to show. Drawing is clipped: any coordinate may be passed.
 *
 * Text is UTF-8. A control character is drawn as ^[, a stray byte as \xFF, and an invisible or
 * direction-changing character as <U+202E>, all in ROLE_CONTROL. A colour that a style leaves
 * unset keeps the cell's background, and takes ROLE_TEXT's foreground.
 */
#pragma once

#include <stddef.h>

#include "tui/widgets/theme.h"

#define CELL_CHARS 5 /* a character and its combining marks */

struct cell {
    uint32_t chars[CELL_CHARS]; /* zero after the last */
    struct style style;
    uint32_t width; /* 1 or 2; 0 for the right half of a wide character */
};

struct rect {
    int x, y, width, height;
};

struct surface {
    struct cell *cells;
    int width, height;
    int cursor_x, cursor_y; /* -1: hidden */
    int cursor_shape;       /* as DECSCUSR counts; 0 is the terminal's own */
};

/* A window on a surface, with its own origin. A small value: copy it freely. */
struct canvas {
    struct surface *surface;
    const struct theme *theme;
    int left, top; /* on the surface */
    int width, height;
};

static inline bool rect_contains(struct rect rect, int x, int y)
{
    return x >= rect.x && x < rect.x + rect.width && y >= rect.y && y < rect.y + rect.height;
}

void surface_resize(struct surface *surface, int width, int height);
void surface_clear(struct surface *surface);

/* Blanks the surface, hides its cursor, and returns a canvas over all of it. */
struct canvas canvas_begin(struct surface *surface, const struct theme *theme);
struct canvas canvas_sub(const struct canvas *canvas, struct rect rect);

static inline struct style canvas_role(const struct canvas *canvas, enum role role)
{
    return canvas->theme->roles[role];
}

/* NULL outside the canvas. */
struct cell *canvas_cell(const struct canvas *canvas, int x, int y);

/* Blanks the cells; the second also their background, for what is drawn on top of a view. */
void canvas_fill(struct canvas *canvas, struct rect rect, struct style style);
void canvas_erase(struct canvas *canvas, struct rect rect);
/* Lays `style` over what is drawn there: a selection or a search hit. */
void canvas_tint(struct canvas *canvas, struct rect rect, struct style style);

/* Each of these returns the column after the text, and stops early at the right edge. */
int canvas_write(struct canvas *canvas, int x, int y, struct style style, const char *text,
                 size_t length);
int canvas_text(struct canvas *canvas, int x, int y, enum role role, const char *text);
int canvas_printf(struct canvas *canvas, int x, int y, enum role role, const char *fmt, ...)
    __attribute__((format(printf, 5, 6)));
/* In at most `width` columns, with an ellipsis for the end, or for the start (paths). */
int canvas_fit(struct canvas *canvas, int x, int y, int width, enum role role, const char *text);
int canvas_fit_tail(struct canvas *canvas, int x, int y, int width, enum role role,
                    const char *text);
/* Wraps at spaces and newlines, from row `y` down. Returns the number of rows it needs. */
int canvas_wrap(struct canvas *canvas, int y, enum role role, const char *text);
int canvas_wrap_rows(const char *text, int width);

/* One cell of another terminal's grid: `count` code points that take `width` (1 or 2) columns. */
void canvas_put(struct canvas *canvas, int x, int y, struct style style, const uint32_t *chars,
                size_t count, int width);

/* The columns that canvas_write would use. A tab counts as ^I: expand tabs first. */
int canvas_measure(const char *text, size_t length);
/* Measures the first character of a text that is not empty. Returns its length in bytes. */
size_t canvas_step(const char *text, size_t length, int *width);

/* Lines join where they meet. */
void canvas_hline(struct canvas *canvas, int x, int y, int width, enum role role);
void canvas_vline(struct canvas *canvas, int x, int y, int height, enum role role);
/* Draws a border along the edge of `rect`, with an optional title. Returns the inside. */
struct canvas canvas_box(struct canvas *canvas, struct rect rect, const char *title, bool focused);
struct canvas canvas_frame(struct canvas *canvas, struct rect rect, const char *title,
                           enum role role);
/* A thumb on the vertical border at `x`, if `shown` rows from `first` are not all of `total`. */
void canvas_scrollbar(struct canvas *canvas, int x, int y, int height, size_t first, size_t shown,
                      size_t total);
/* The last `width` values as bars, scaled so that `top` fills a cell. */
void canvas_sparkline(struct canvas *canvas, int x, int y, int width, enum role role,
                      const double *values, size_t count, double top);

void canvas_cursor(struct canvas *canvas, int x, int y);
