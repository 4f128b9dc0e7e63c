/* A cursor in a list of rows, and the window that follows it. */
#pragma once

#include "tui/widgets/canvas.h"
#include "tui/widgets/key.h"

/* Starts zeroed. */
struct list {
    size_t count, cursor, top;
    int height;
};

/* Actions that every list shares. A view numbers its own from LIST_ACTIONS. */
enum list_action {
    LIST_DOWN,
    LIST_UP,
    LIST_PAGE_DOWN,
    LIST_PAGE_UP,
    LIST_FIRST,
    LIST_LAST,
    LIST_ACTIONS
};

/* clang-format off */
#define LIST_BINDINGS                                                                              \
    { "j Down", LIST_DOWN, "down", "Move down", NULL },                                            \
    { "k Up", LIST_UP, "up", "Move up", NULL },                                                    \
    { "PgDn Ctrl-d", LIST_PAGE_DOWN, "page-down", "Move a page down", NULL },                      \
    { "PgUp Ctrl-u", LIST_PAGE_UP, "page-up", "Move a page up", NULL },                            \
    { "g Home", LIST_FIRST, "first", "Go to the top", NULL },                                      \
    { "G End", LIST_LAST, "last", "Go to the end", NULL }
/* clang-format on */

void list_set_size(struct list *list, size_t count, int height);
void list_select(struct list *list, size_t index);
void list_move(struct list *list, long rows);
/* False if the action is not a list's. */
bool list_act(struct list *list, int action);
/* The wheel, and a click on the window's row `row`. True if the click chose a row. */
bool list_mouse(struct list *list, const struct mouse *mouse, int row);

/* One past the last row in the window. */
size_t list_end(const struct list *list);
/* After the rows are drawn on `rows`: the cursor's highlight. */
void list_draw_cursor(const struct list *list, struct canvas *rows, bool focused);
/* On the right edge of the box around the rows. */
void list_draw_scrollbar(const struct list *list, struct canvas *canvas, struct rect box);
