/* Borders, scroll bars and sparklines. */
#include "engine/base/mem.h"
#include "tui/widgets/canvas.h"

enum arm {
    ARM_LEFT = 1,
    ARM_RIGHT = 2,
    ARM_UP = 4,
    ARM_DOWN = 8,
};

/* By the arms that each has. */
static const uint32_t joints[16] = {
    0, U'─', U'─', U'─', U'│', U'╯', U'╰', U'┴', U'│', U'╮', U'╭', U'┬', U'│', U'┤', U'├', U'┼',
};

static unsigned arms_of(uint32_t symbol)
{
    for (unsigned arms = 15; symbol >= 0x2500 && arms > 0; arms--)
        if (joints[arms] == symbol)
            return arms;
    return 0;
}

static void put_symbol(struct canvas *canvas, int x, int y, enum role role, uint32_t symbol)
{
    canvas_put(canvas, x, y, canvas_role(canvas, role), &symbol, 1, 1);
}

static void join(struct canvas *canvas, int x, int y, enum role role, unsigned arms)
{
    const struct cell *cell = canvas_cell(canvas, x, y);
    if (cell)
        put_symbol(canvas, x, y, role, joints[arms | arms_of(cell->chars[0])]);
}

void canvas_hline(struct canvas *canvas, int x, int y, int width, enum role role)
{
    for (int i = 0; i < width && x + i < canvas->width; i++)
        join(canvas, x + i, y, role, (i ? ARM_LEFT : 0) | (i + 1 < width || !i ? ARM_RIGHT : 0));
}

void canvas_vline(struct canvas *canvas, int x, int y, int height, enum role role)
{
    for (int i = 0; i < height && y + i < canvas->height; i++)
        join(canvas, x, y + i, role, (i ? ARM_UP : 0) | (i + 1 < height || !i ? ARM_DOWN : 0));
}

struct canvas canvas_frame(struct canvas *canvas, struct rect rect, const char *title,
                           enum role role)
{
    if (rect.width < 2 || rect.height < 2)
        return canvas_sub(canvas, (struct rect){ 0 });
    int right = rect.x + rect.width - 1, bottom = rect.y + rect.height - 1;
    canvas_hline(canvas, rect.x + 1, rect.y, rect.width - 2, role);
    canvas_hline(canvas, rect.x + 1, bottom, rect.width - 2, role);
    canvas_vline(canvas, rect.x, rect.y + 1, rect.height - 2, role);
    canvas_vline(canvas, right, rect.y + 1, rect.height - 2, role);
    join(canvas, rect.x, rect.y, role, ARM_RIGHT | ARM_DOWN);
    join(canvas, right, rect.y, role, ARM_LEFT | ARM_DOWN);
    join(canvas, rect.x, bottom, role, ARM_RIGHT | ARM_UP);
    join(canvas, right, bottom, role, ARM_LEFT | ARM_UP);
    if (title && *title && rect.width > 6) {
        int x = canvas_text(canvas, rect.x + 2, rect.y, role, " ");
        x = canvas_fit(canvas, x, rect.y, rect.width - 6, role == ROLE_BORDER ? ROLE_TEXT : role,
                       title);
        canvas_tint(canvas, (struct rect){ rect.x + 3, rect.y, x - rect.x - 3, 1 },
                    (struct style){ .attrs = canvas_role(canvas, ROLE_TITLE).attrs });
        canvas_text(canvas, x, rect.y, role, " ");
    }
    return canvas_sub(canvas,
                      (struct rect){ rect.x + 1, rect.y + 1, rect.width - 2, rect.height - 2 });
}

struct canvas canvas_box(struct canvas *canvas, struct rect rect, const char *title, bool focused)
{
    return canvas_frame(canvas, rect, title, focused ? ROLE_BORDER_FOCUSED : ROLE_BORDER);
}

void canvas_scrollbar(struct canvas *canvas, int x, int y, int height, size_t first, size_t shown,
                      size_t total)
{
    if (shown >= total || height <= 0)
        return;
    int size = MAX(1, (int)((double)height * (double)shown / (double)total));
    double position = (double)MIN(first, total - shown) / (double)(total - shown);
    int start = (int)(position * (height - size) + 0.5);
    for (int i = 0; i < size; i++)
        put_symbol(canvas, x, y + start + i, ROLE_ACCENT, U'┃');
}

void canvas_sparkline(struct canvas *canvas, int x, int y, int width, enum role role,
                      const double *values, size_t count, double top)
{
    for (int i = 0; i < width; i++) {
        size_t back = (size_t)(width - i);
        if (back > count) {
            put_symbol(canvas, x + i, y, ROLE_BORDER, U'▁');
            continue;
        }
        double share = top > 0 && values[count - back] > 0 ? values[count - back] / top : 0;
        put_symbol(canvas, x + i, y, role, U'▁' + (uint32_t)(MIN(share, 1.0) * 7 + 0.5));
    }
}
