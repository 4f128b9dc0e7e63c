/* Cells and text. Lines, boxes and charts are in canvas_shapes.c. */
#include "tui/widgets/canvas.h"

#include <stdarg.h>
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/term/term.h"

#define ELLIPSIS "…"

/* One character of a text, as it will be drawn. */
struct glyph {
    uint32_t chars[CELL_CHARS];
    size_t count;
    int width;
    char spelled[12]; /* not empty: drawn instead of `chars` */
};

void surface_resize(struct surface *surface, int width, int height)
{
    free(surface->cells);
    width = MAX(width, 1);
    height = MAX(height, 1);
    *surface = (struct surface){ xcalloc((size_t)width * (size_t)height, sizeof(struct cell)),
                                 width, height, -1, -1 };
}

void surface_clear(struct surface *surface)
{
    free(surface->cells);
    *surface = (struct surface){ 0 };
}

static struct style plain_style(const struct canvas *canvas)
{
    return style_over((struct style){ INK_DEFAULT, INK_DEFAULT, 0 },
                      canvas_role(canvas, ROLE_TEXT));
}

struct canvas canvas_begin(struct surface *surface, const struct theme *theme)
{
    struct canvas canvas = { surface, theme, 0, 0, surface->width, surface->height };
    struct cell blank = { .chars = { ' ' }, .style = plain_style(&canvas), .width = 1 };
    for (int x = 0; x < surface->width; x++)
        surface->cells[x] = blank;
    for (int y = 1; y < surface->height; y++)
        memcpy(&surface->cells[y * surface->width], surface->cells,
               (size_t)surface->width * sizeof blank);
    surface->cursor_x = surface->cursor_y = -1;
    surface->cursor_shape = 0;
    return canvas;
}

static struct rect clip(const struct canvas *canvas, struct rect rect)
{
    long right = MIN((long)rect.x + rect.width, canvas->width);
    long bottom = MIN((long)rect.y + rect.height, canvas->height);
    int x = MAX(rect.x, 0), y = MAX(rect.y, 0);
    if (right <= x || bottom <= y)
        return (struct rect){ 0 };
    return (struct rect){ x, y, (int)right - x, (int)bottom - y };
}

struct canvas canvas_sub(const struct canvas *canvas, struct rect rect)
{
    rect = clip(canvas, rect);
    return (struct canvas){ canvas->surface,      canvas->theme, canvas->left + rect.x,
                            canvas->top + rect.y, rect.width,    rect.height };
}

struct cell *canvas_cell(const struct canvas *canvas, int x, int y)
{
    if (x < 0 || y < 0 || x >= canvas->width || y >= canvas->height)
        return NULL;
    return &canvas->surface->cells[(canvas->top + y) * canvas->surface->width + canvas->left + x];
}

/* Before a cell is overwritten: the other half of a wide character must not be left behind. */
static void split_wide(struct cell *cell)
{
    if (cell->width == 1)
        return;
    struct cell *left = cell->width == 0 ? cell - 1 : cell;
    left[0] = left[1] = (struct cell){ .chars = { ' ' }, .style = left->style, .width = 1 };
}

static void set_cell(struct canvas *canvas, int x, int y, struct style style, const uint32_t *chars,
                     size_t count, int width)
{
    struct cell *cell = canvas_cell(canvas, x, y);
    if (width == 2 && (!cell || x + 1 >= canvas->width)) {
        static const uint32_t space = ' ';
        set_cell(canvas, cell ? x : x + 1, y, style, &space, 1, 1);
        return;
    }
    if (!cell)
        return;
    if (!style.fg)
        style.fg = plain_style(canvas).fg;
    if (!style.bg)
        style.bg = cell->style.bg;
    split_wide(cell);
    if (width == 2) {
        split_wide(cell + 1);
        cell[1] = (struct cell){ .style = style };
    }
    *cell = (struct cell){ .style = style, .width = (uint32_t)width };
    for (size_t i = 0; i < count; i++)
        cell->chars[i] = chars[i];
}

void canvas_fill(struct canvas *canvas, struct rect rect, struct style style)
{
    static const uint32_t space = ' ';
    rect = clip(canvas, rect);
    for (int y = rect.y; y < rect.y + rect.height; y++)
        for (int x = rect.x; x < rect.x + rect.width; x++)
            set_cell(canvas, x, y, style, &space, 1, 1);
}

void canvas_erase(struct canvas *canvas, struct rect rect)
{
    canvas_fill(canvas, rect, plain_style(canvas));
}

void canvas_tint(struct canvas *canvas, struct rect rect, struct style style)
{
    rect = clip(canvas, rect);
    for (int y = rect.y; y < rect.y + rect.height; y++) {
        struct cell *cells = canvas_cell(canvas, rect.x, y);
        for (int x = 0; x < rect.width; x++)
            cells[x].style = style_over(cells[x].style, style);
    }
}

void canvas_put(struct canvas *canvas, int x, int y, struct style style, const uint32_t *chars,
                size_t count, int width)
{
    uint32_t safe[CELL_CHARS] = { count && chars[0] ? chars[0] : ' ' };
    size_t kept = 1;
    if (text_is_control(safe[0]))
        safe[0] = 0xfffd;
    for (size_t i = 1; i < count && kept < CELL_CHARS; i++)
        if (chars[i] && !text_is_control(chars[i]) && term_char_width(chars[i]) == 0)
            safe[kept++] = chars[i];
    set_cell(canvas, x, y, style, safe, kept, width == 2 ? 2 : 1);
}

static size_t next_glyph(const char *text, size_t length, struct glyph *glyph)
{
    unsigned char byte = (unsigned char)text[0];
    uint32_t first = byte;
    size_t used = byte < 0x80 ? 1 : utf8_decode(text, length, &first);
    glyph->spelled[0] = '\0';
    glyph->chars[0] = first;
    glyph->count = 1;
    glyph->width = !used || text_is_control(first) ? 0 : byte < 0x80 ? 1 : term_char_width(first);
    if (glyph->width <= 0) {
        if (!used)
            glyph->width = snprintf(glyph->spelled, sizeof glyph->spelled, "\\x%02X", byte);
        else if (first < 0x80)
            glyph->width = snprintf(glyph->spelled, sizeof glyph->spelled, "^%c", byte ^ 0x40);
        else
            glyph->width = snprintf(glyph->spelled, sizeof glyph->spelled, "<U+%04X>", first);
        return MAX(used, 1);
    }
    while (used < length && (unsigned char)text[used] >= 0x80 && glyph->count < CELL_CHARS) {
        uint32_t mark;
        size_t size = utf8_decode(text + used, length - used, &mark);
        /* A joiner has no business between ASCII letters, where it would only hide. */
        bool joiner = size && (mark == 0x200c || mark == 0x200d);
        if (!size || text_is_control(mark) || term_char_width(mark) != 0 || (joiner && byte < 0x80))
            break;
        glyph->chars[glyph->count++] = mark;
        used += size;
    }
    return used;
}

size_t canvas_step(const char *text, size_t length, int *width)
{
    struct glyph glyph;
    size_t used = next_glyph(text, length, &glyph);
    *width = glyph.width;
    return used;
}

int canvas_measure(const char *text, size_t length)
{
    int total = 0, width;
    for (size_t at = 0; at < length && total < INT32_MAX / 2; total += width)
        at += canvas_step(text + at, length - at, &width);
    return total;
}

int canvas_write(struct canvas *canvas, int x, int y, struct style style, const char *text,
                 size_t length)
{
    struct glyph glyph;
    for (size_t at = 0; at < length && x < canvas->width; x += glyph.width) {
        at += next_glyph(text + at, length - at, &glyph);
        if (glyph.spelled[0])
            canvas_write(canvas, x, y, style_over(style, canvas_role(canvas, ROLE_CONTROL)),
                         glyph.spelled, (size_t)glyph.width);
        else
            set_cell(canvas, x, y, style, glyph.chars, glyph.count, glyph.width);
    }
    return x;
}

int canvas_text(struct canvas *canvas, int x, int y, enum role role, const char *text)
{
    return canvas_write(canvas, x, y, canvas_role(canvas, role), text, strlen(text));
}

int canvas_printf(struct canvas *canvas, int x, int y, enum role role, const char *fmt, ...)
{
    char text[4096];
    va_list args;
    va_start(args, fmt);
    vsnprintf(text, sizeof text, fmt, args);
    va_end(args);
    return canvas_text(canvas, x, y, role, text);
}

/* The length of the longest start of `text` that takes at most `columns`. */
static size_t fitting_bytes(const char *text, size_t length, int columns)
{
    size_t at = 0;
    while (at < length) {
        int width;
        size_t used = canvas_step(text + at, length - at, &width);
        if ((columns -= width) < 0)
            break;
        at += used;
    }
    return at;
}

int canvas_fit(struct canvas *canvas, int x, int y, int width, enum role role, const char *text)
{
    size_t length = strlen(text);
    if (width <= 0)
        return x;
    if (fitting_bytes(text, length, width) == length)
        return canvas_text(canvas, x, y, role, text);
    x = canvas_write(canvas, x, y, canvas_role(canvas, role), text,
                     fitting_bytes(text, length, width - 1));
    return canvas_text(canvas, x, y, role, ELLIPSIS);
}

int canvas_fit_tail(struct canvas *canvas, int x, int y, int width, enum role role,
                    const char *text)
{
    size_t length = strlen(text), at = 0;
    int excess = canvas_measure(text, length) - width, step;
    if (width <= 0)
        return x;
    if (excess <= 0)
        return canvas_text(canvas, x, y, role, text);
    for (excess++; excess > 0 && at < length; excess -= step)
        at += canvas_step(text + at, length - at, &step);
    return canvas_text(canvas, canvas_text(canvas, x, y, role, ELLIPSIS), y, role, text + at);
}

/* Draws too, if there is a canvas. */
static int wrap(struct canvas *canvas, int y, enum role role, const char *text, int width)
{
    int rows = 0;
    while (*text && width > 0) {
        size_t line = strcspn(text, "\n");
        do {
            int step;
            size_t taken = fitting_bytes(text, line, width);
            if (taken < line) {
                const char *space = memrchr(text, ' ', taken + 1);
                if (space && space > text)
                    taken = (size_t)(space - text);
                else if (!taken)
                    taken = canvas_step(text, line, &step);
            }
            if (canvas)
                canvas_write(canvas, 0, y + rows, canvas_role(canvas, role), text, taken);
            rows++;
            taken += taken < line && text[taken] == ' ';
            text += taken;
            line -= taken;
        } while (line);
        text += *text == '\n';
    }
    return rows;
}

int canvas_wrap(struct canvas *canvas, int y, enum role role, const char *text)
{
    return wrap(canvas, y, role, text, canvas->width);
}

int canvas_wrap_rows(const char *text, int width)
{
    return wrap(NULL, 0, ROLE_TEXT, text, width);
}

void canvas_cursor(struct canvas *canvas, int x, int y)
{
    bool inside = canvas_cell(canvas, x, y) != NULL;
    canvas->surface->cursor_x = inside ? canvas->left + x : -1;
    canvas->surface->cursor_y = inside ? canvas->top + y : -1;
    canvas->surface->cursor_shape = 0;
}
