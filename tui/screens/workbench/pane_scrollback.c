/* Looking back through a pane: scrolling, searching, selecting and copying. */
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "tui/screens/workbench/pane_internal.h"
#include "tui/widgets/host.h"
#include "tui/widgets/list.h"

#define WHEEL_ROWS 3
#define DOUBLE_CLICK_MS 400
#define MENU_LINKS 9

enum action {
    ACT_LEFT = LIST_ACTIONS,
    ACT_RIGHT,
    ACT_LINE_START,
    ACT_LINE_END,
    ACT_SEARCH,
    ACT_OLDER_MATCH,
    ACT_NEWER_MATCH,
    ACT_SELECT,
    ACT_SELECT_LINES,
    ACT_COPY,
    ACT_LINKS,
    ACT_LEAVE,
};

static const struct binding bindings[] = {
    LIST_BINDINGS,
    { "h Left", ACT_LEFT, "left", "Move left", NULL },
    { "l Right", ACT_RIGHT, "right", "Move right", NULL },
    { "0 ^", ACT_LINE_START, "line-start", "Go to the start of the row", NULL },
    { "$", ACT_LINE_END, "line-end", "Go to the end of the row", NULL },
    { "/", ACT_SEARCH, "search", "Search upwards", "search" },
    { "n", ACT_OLDER_MATCH, "older-match", "Go to the match above", "older" },
    { "N", ACT_NEWER_MATCH, "newer-match", "Go to the match below", "newer" },
    { "v Space", ACT_SELECT, "select", "Start or drop a selection", "select" },
    { "V", ACT_SELECT_LINES, "select-lines", "Select whole rows", NULL },
    { "y Enter", ACT_COPY, "copy", "Copy the selection, link or row", "copy" },
    { "u", ACT_LINKS, "links", "Copy one of the latest links", "links" },
    { "q Esc Ctrl-c", ACT_LEAVE, "leave", "Leave the scrollback", "back" },
};
const struct key_table scrollback_keys = KEY_TABLE("scrollback", "Scrollback", bindings);

/* The top row when the view is as far down as it goes. */
static int64_t lowest_top(const struct pane *pane)
{
    struct term_info info = term_info(pane_term(pane));
    return info.top_row + MAX(info.rows - pane->base.height, 0);
}

static void scroll_to(struct pane *pane, int64_t top)
{
    pane->top = MAX(MIN(top, lowest_top(pane)), term_info(pane_term(pane)).first_row);
    pane->scrolled = true;
}

static void move_cursor(struct pane *pane, int64_t row, int col)
{
    struct term_info info = term_info(pane_term(pane));
    int64_t top = pane_first_row(pane);
    row = MAX(MIN(row, info.top_row + info.rows - 1), info.first_row);
    pane->cursor = (struct term_point){ row, MAX(MIN(col, info.cols - 1), 0) };
    scroll_to(pane, MAX(MIN(top, row), row - pane->base.height + 1));
}

void pane_begin_scrollback(struct view *view)
{
    struct pane *pane = (struct pane *)view;
    struct term_info info = term_info(pane_term(pane));
    if (pane->browsing)
        return;
    pane->browsing = true;
    pane->selecting = false;
    move_cursor(pane, MIN(info.top_row + info.cursor_y, pane_first_row(pane) + view->height - 1),
                0);
}

struct term_range pane_selection(const struct pane *pane)
{
    struct term_range range = { pane->anchor, pane->cursor };
    if (term_point_before(range.end, range.start))
        range = (struct term_range){ pane->cursor, pane->anchor };
    if (pane->whole_lines) {
        range.start.col = 0;
        range.end.col = term_info(pane_term(pane)).cols - 1;
    }
    return range;
}

static void copy_text(struct pane *pane, const char *text, size_t length)
{
    size_t lines = 1;
    for (size_t i = 0; i + 1 < length; i++)
        lines += text[i] == '\n';
    if (!length)
        return;
    host_copy(pane->base.host, text, length);
    if (lines > 1)
        host_message(pane->base.host, ROLE_SUCCESS, "Copied %zu lines", lines);
    else
        host_message(pane->base.host, ROLE_SUCCESS, "Copied %.*s%s", (int)MIN(length, 60), text,
                     length > 60 ? "…" : "");
}

static void copy_selection(struct pane *pane)
{
    AUTO_BUF struct buf text = { 0 };
    term_copy(pane_term(pane), pane_selection(pane), &text);
    copy_text(pane, text.data, text.len);
}

static bool copy_link(struct pane *pane)
{
    AUTO_BUF struct buf link = { 0 };
    struct term_range range;
    if (!term_url_at(pane_term(pane), pane->cursor, &range, &link))
        return false;
    pane->anchor = range.start;
    pane->cursor = range.end;
    pane->selecting = true;
    copy_text(pane, link.data, link.len);
    return true;
}

static void on_link_chosen(struct view *view, int index)
{
    struct pane *pane = (struct pane *)view;
    copy_text(pane, pane->links.items[index], strlen(pane->links.items[index]));
}

void pane_choose_link(struct view *view)
{
    struct pane *pane = (struct pane *)view;
    struct choice choices[MENU_LINKS];
    strv_clear(&pane->links);
    term_urls(pane_term(pane), &pane->links, MENU_LINKS);
    for (size_t i = 0; i < pane->links.count; i++)
        choices[i] = (struct choice){ '1' + (uint32_t)i, pane->links.items[i] };
    if (pane->links.count)
        host_choose(view, "Copy a link", NULL, choices, pane->links.count, on_link_chosen);
    else
        host_message(view->host, ROLE_TEXT, "There is no link in this terminal");
}

/* Goes round at either end. */
static bool search(struct pane *pane, struct term_point from, bool upwards)
{
    const struct term *term = pane_term(pane);
    struct term_info info = term_info(term);
    struct term_point far_end = upwards
                                    ? (struct term_point){ info.top_row + info.rows - 1, info.cols }
                                    : (struct term_point){ info.first_row, -1 };
    pane->has_match = pane->query && *pane->query &&
                      (term_search(term, pane->query, from, upwards, &pane->match) ||
                       term_search(term, pane->query, far_end, upwards, &pane->match));
    if (!pane->has_match)
        return false;
    struct term_point start = pane->match.start;
    if (start.row < pane->top || start.row >= pane->top + pane->base.height)
        scroll_to(pane, start.row - pane->base.height / 2);
    move_cursor(pane, start.row, start.col);
    return true;
}

static void report_miss(const struct pane *pane)
{
    if (pane->query && *pane->query)
        host_message(pane->base.host, ROLE_WARNING, "'%s' is not in the scrollback", pane->query);
}

static void on_query(struct view *view, enum line_event event, const char *text)
{
    struct pane *pane = (struct pane *)view;
    free(pane->query);
    pane->query = event == LINE_CANCELLED ? NULL : xstrdup(text);
    if (search(pane, pane->search_origin, true))
        return;
    move_cursor(pane, pane->search_origin.row, 0);
    if (event == LINE_ACCEPTED)
        report_miss(pane);
}

void pane_begin_search(struct view *view)
{
    struct pane *pane = (struct pane *)view;
    pane_begin_scrollback(view);
    pane->search_origin = (struct term_point){ pane->cursor.row, term_info(pane_term(pane)).cols };
    host_read_line(view, "/", NULL, on_query);
}

static int last_column(const struct pane *pane)
{
    struct term_cell cells[TERM_MAX_COLS];
    int column = term_info(pane_term(pane)).cols - 1;
    term_row(pane_term(pane), pane->cursor.row, cells);
    while (column > 0 && cells[column].width && cells[column].chars[0] <= ' ')
        column--;
    return column;
}

static void move_rows(struct pane *pane, int action)
{
    int64_t page = pane->base.height, all = INT32_MAX;
    const int64_t steps[LIST_ACTIONS] = { 1, -1, page, -page, -all, all };
    if (action >= LIST_PAGE_DOWN)
        scroll_to(pane, pane->top + steps[action]);
    move_cursor(pane, pane->cursor.row + steps[action], pane->cursor.col);
}

static void copy_and_leave(struct pane *pane)
{
    if (pane->selecting) {
        copy_selection(pane);
    } else if (!copy_link(pane)) {
        pane->anchor = pane->cursor;
        pane->whole_lines = true;
        copy_selection(pane);
    }
    pane_follow(pane);
}

void pane_scrollback_act(struct view *view, int action)
{
    struct pane *pane = (struct pane *)view;
    pane_begin_scrollback(view);
    struct term_point at = pane->cursor;
    switch (action) {
    case ACT_LEFT:
    case ACT_RIGHT:
        move_cursor(pane, at.row, at.col + (action == ACT_LEFT ? -1 : 1));
        break;
    case ACT_LINE_START:
    case ACT_LINE_END:
        move_cursor(pane, at.row, action == ACT_LINE_START ? 0 : last_column(pane));
        break;
    case ACT_SEARCH:
        pane_begin_search(view);
        break;
    case ACT_OLDER_MATCH:
    case ACT_NEWER_MATCH:
        if (!search(pane, at, action == ACT_OLDER_MATCH))
            report_miss(pane);
        break;
    case ACT_SELECT:
    case ACT_SELECT_LINES:
        if (!pane->selecting)
            pane->anchor = at;
        pane->selecting = !pane->selecting || pane->whole_lines != (action == ACT_SELECT_LINES);
        pane->whole_lines = action == ACT_SELECT_LINES;
        break;
    case ACT_COPY:
        copy_and_leave(pane);
        break;
    case ACT_LINKS:
        pane_choose_link(view);
        break;
    case ACT_LEAVE:
        pane_follow(pane);
        if (!pane_is_live(view))
            view_close(view);
        break;
    default:
        move_rows(pane, action);
    }
}

bool pane_scrollback_offers(const struct view *view, int action)
{
    const struct pane *pane = (const struct pane *)view;
    return pane->has_match || (action != ACT_OLDER_MATCH && action != ACT_NEWER_MATCH);
}

static void turn_wheel(struct pane *pane, int rows)
{
    scroll_to(pane, pane_first_row(pane) + rows);
    if (pane->browsing)
        pane->cursor.row = MIN(MAX(pane->cursor.row, pane->top), pane->top + pane->base.height - 1);
    else if (pane->top == lowest_top(pane))
        pane->scrolled = false;
}

static void press(struct pane *pane, struct term_point point)
{
    int64_t now = clock_monotonic_ms();
    bool is_double = now - pane->pressed_ms < DOUBLE_CLICK_MS && point.row == pane->anchor.row &&
                     point.col == pane->anchor.col;
    pane->pressed_ms = now;
    pane->anchor = pane->cursor = point;
    pane->whole_lines = false;
    pane->selecting = is_double;
    pane->dragging = !is_double;
    if (is_double && !copy_link(pane)) {
        struct term_range word = term_word_at(pane_term(pane), point);
        pane->anchor = word.start;
        pane->cursor = word.end;
        copy_selection(pane);
    }
}

void pane_scrollback_mouse(struct pane *pane, const struct mouse *mouse)
{
    struct term_point point = { pane_first_row(pane) + mouse->y, MAX(mouse->x, 0) };
    point.col = MIN(point.col, term_info(pane_term(pane)).cols - 1);
    if (mouse->kind == MOUSE_WHEEL_UP || mouse->kind == MOUSE_WHEEL_DOWN) {
        turn_wheel(pane, mouse->kind == MOUSE_WHEEL_UP ? -WHEEL_ROWS : WHEEL_ROWS);
    } else if (mouse->kind == MOUSE_PRESS && mouse->button == 0) {
        press(pane, point);
    } else if (mouse->kind == MOUSE_DRAG && pane->dragging) {
        pane->selecting = true;
        move_cursor(pane, point.row, point.col);
    } else if (mouse->kind == MOUSE_RELEASE && pane->dragging) {
        pane->dragging = false;
        if (pane->selecting)
            copy_selection(pane);
        if (!pane->browsing && pane->top == lowest_top(pane))
            pane->scrolled = false;
    }
}
