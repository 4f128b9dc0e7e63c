#include "tui/widgets/list.h"

#include "engine/base/mem.h"

#define WHEEL_ROWS 3

static size_t window_rows(const struct list *list)
{
    return (size_t)MAX(list->height, 1);
}

void list_select(struct list *list, size_t index)
{
    size_t rows = window_rows(list);
    list->cursor = list->count ? MIN(index, list->count - 1) : 0;
    if (list->cursor < list->top)
        list->top = list->cursor;
    else if (list->cursor >= list->top + rows)
        list->top = list->cursor + 1 - rows;
    list->top = MIN(list->top, list->count - MIN(rows, list->count));
}

void list_set_size(struct list *list, size_t count, int height)
{
    list->count = count;
    list->height = height;
    list_select(list, list->cursor);
}

void list_move(struct list *list, long rows)
{
    list_select(list, (size_t)MAX((long)list->cursor + rows, 0));
}

bool list_act(struct list *list, int action)
{
    long page = (long)window_rows(list), all = (long)list->count;
    const long steps[LIST_ACTIONS] = { 1, -1, page, -page, -all, all };
    if (action < 0 || action >= LIST_ACTIONS)
        return false;
    list_move(list, steps[action]);
    return true;
}

bool list_mouse(struct list *list, const struct mouse *mouse, int row)
{
    if (mouse->kind == MOUSE_WHEEL_UP || mouse->kind == MOUSE_WHEEL_DOWN) {
        long step = list->count > window_rows(list) ? WHEEL_ROWS : 1;
        list_move(list, mouse->kind == MOUSE_WHEEL_UP ? -step : step);
    }
    if (mouse->kind != MOUSE_PRESS || row < 0 || list->top + (size_t)row >= list_end(list))
        return false;
    list_select(list, list->top + (size_t)row);
    return true;
}

size_t list_end(const struct list *list)
{
    return MIN(list->count, list->top + window_rows(list));
}

void list_draw_cursor(const struct list *list, struct canvas *rows, bool focused)
{
    if (list->count)
        canvas_tint(rows, (struct rect){ 0, (int)(list->cursor - list->top), rows->width, 1 },
                    canvas_role(rows, focused ? ROLE_SELECTED : ROLE_SELECTED_IDLE));
}

void list_draw_scrollbar(const struct list *list, struct canvas *canvas, struct rect box)
{
    canvas_scrollbar(canvas, box.x + box.width - 1, box.y + 1, box.height - 2, list->top,
                     window_rows(list), list->count);
}
