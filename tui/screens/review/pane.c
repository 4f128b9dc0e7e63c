/* The right-hand pane: where things lie in it, and its cursor. Rows vary in height, so scrolling
 * measures, but never more rows than fill the pane. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "tui/screens/review/state.h"

/* On a narrower screen the list makes way while the diff has the focus. */
#define WIDE_COLUMNS 110
#define WIDE_SPLIT_COLUMNS 200
/* And on one narrower than this, only one of the two is ever shown. */
#define TWO_PANE_COLUMNS 60
#define MIN_LIST_COLUMNS 28
#define MAX_LIST_COLUMNS 48
#define MIN_SPLIT_COLUMNS 70
#define BOTH_NUMBERS_COLUMNS 100
#define SCROLL_MARGIN 3
#define WHEEL_ROWS 3
#define UNFOLD_LINES 10
#define PAN_COLUMNS 8

char *diff_pane_stale_note(const struct review_view *view)
{
    char key[KEY_NAME_MAX];
    if (view->stale == FRESH)
        return NULL;
    return xasprintf(view->stale == STALE_CHANGED
                         ? "Changed while you were reading: %s shows the new version"
                         : "No longer among the changes: %s goes on",
                     review_key(view, ACT_RELOAD, key));
}

struct layout *diff_pane_layout(const struct review_view *view)
{
    bool has_rows = view->page && !view->page_is_due && view->page->layout.row_count > 0;
    return has_rows ? &view->page->layout : NULL;
}

static int notes_height(const struct review_view *view, int width)
{
    AUTO_FREE char *stale = diff_pane_stale_note(view);
    int rows = stale ? canvas_wrap_rows(stale, width) : 0;
    for (size_t i = 0; view->page && i < view->page->note_count; i++)
        rows += canvas_wrap_rows(view->page->notes[i].text, width);
    return rows;
}

struct geometry diff_pane_geometry(const struct review_view *view)
{
    int width = view->base.width, height = view->base.height;
    int list = MIN(MAX(width * 3 / 10, MIN_LIST_COLUMNS), MAX_LIST_COLUMNS);
    if (view->in_diff && (view->zoom || width < (view->split ? WIDE_SPLIT_COLUMNS : WIDE_COLUMNS)))
        list = 0;
    else if (width < TWO_PANE_COLUMNS)
        list = width;
    struct geometry g = { .list = { 0, 0, list, height },
                          .pane = { list, 0, width - list, height } };
    int notes = MIN(notes_height(view, g.pane.width - 4), (height - 2) * 2 / 3);
    g.body =
        (struct rect){ list + 1, 1 + notes, MAX(g.pane.width - 2, 0), MAX(height - 2 - notes, 1) };

    const struct layout *layout = view->page ? &view->page->layout : NULL;
    bool split = layout && layout->split;
    if (layout && view->page->is_text)
        g.digits = snprintf(
            NULL, 0, "%zu",
            MAX(layout->sides[LAYOUT_OLD].line_count, layout->sides[LAYOUT_NEW].line_count));
    g.both_numbers = g.digits && !split && g.body.width >= BOTH_NUMBERS_COLUMNS &&
                     layout->diff.old_text.len && layout->diff.new_text.len;
    g.gutter = 2 + (g.digits ? g.digits + 1 : 0) * (1 + g.both_numbers);
    g.text_width = MAX((split ? g.body.width / 2 : g.body.width) - g.gutter, 1);
    return g;
}

/* The highest top row from which `last` is still wholly shown. */
static size_t top_to_show(const struct review_view *view, const struct geometry *g, size_t last)
{
    int room = g->body.height - line_row_height(view, g, last);
    while (last > 0 && (room -= line_row_height(view, g, last - 1)) >= 0)
        last--;
    return last;
}

static void set_cursor(struct review_view *view, size_t row)
{
    struct geometry g = diff_pane_geometry(view);
    struct diff_pane *pane = &view->pane;
    size_t last = view->page->layout.row_count - 1;
    size_t margin = (size_t)MIN(SCROLL_MARGIN, (g.body.height - 1) / 2);
    row = pane->cursor = MIN(row, last);
    pane->top = MIN(pane->top, row - MIN(row, margin));
    size_t lowest = top_to_show(view, &g, MIN(row + margin, last));
    pane->top = MIN(MAX(pane->top, lowest), row);
}

/* For a jump: a row that is not near the top comes there, with its context. */
static void jump(struct review_view *view, size_t row)
{
    struct geometry g = diff_pane_geometry(view);
    size_t last = view->page->layout.row_count - 1;
    view->pane.top = MIN(row - MIN(row, SCROLL_MARGIN + 1), top_to_show(view, &g, last));
    set_cursor(view, row);
}

struct place diff_pane_place(const struct review_view *view, size_t index)
{
    struct row row = layout_row(&view->page->layout, index);
    enum layout_side side =
        row.shows[LAYOUT_OLD] && !row.shows[LAYOUT_NEW] ? LAYOUT_OLD : LAYOUT_NEW;
    return (struct place){ PLACE_EXACT, side, row.line[side] - (row.kind == ROW_FOLD), 0 };
}

static size_t row_of(const struct layout *layout, struct place place)
{
    if (place.kind == PLACE_NONE || place.kind == PLACE_LAST_HUNK)
        return layout_hunk_rows(layout, place.kind == PLACE_NONE ? 0 : layout->hunk_count - 1)
            .first;
    size_t index = layout_find_line(layout, place.side, place.line);
    if (place.kind == PLACE_EXACT)
        return index;
    size_t hunk = layout_hunk_of(layout, layout_row(layout, index).edit);
    struct row_span rows = layout_hunk_rows(layout, hunk);
    if (index >= rows.end && hunk + 1 < layout->hunk_count)
        return layout_hunk_rows(layout, hunk + 1).first;
    return index < rows.first || index >= rows.end ? rows.first : index;
}

void diff_pane_go(struct review_view *view, struct place place)
{
    if (view->page_is_due) {
        view->arrival = place;
    } else if (diff_pane_layout(view)) {
        if (place.kind == PLACE_EXACT)
            view->pane.hit = place;
        view->pane.peek = (struct place){ 0 };
        jump(view, row_of(diff_pane_layout(view), place));
    }
}

static void arrange(struct review_view *view, struct layout *layout, bool always)
{
    struct diff_pane *pane = &view->pane;
    size_t context = view->whole_file ? LAYOUT_WHOLE_FILE : view->context;
    bool split = view->split && diff_pane_geometry(view).body.width >= MIN_SPLIT_COLUMNS &&
                 layout->diff.old_text.len && layout->diff.new_text.len;
    if (always) {
        layout_arrange(layout, context, split);
    } else if (context != layout->context || split != layout->split) {
        struct place place = diff_pane_place(view, pane->cursor);
        size_t height = pane->cursor - pane->top;
        layout_arrange(layout, context, split);
        pane->cursor = row_of(layout, place);
        pane->top = pane->cursor - MIN(pane->cursor, height);
        pane->marking = false;
    }
}

void diff_pane_arrange(struct review_view *view)
{
    if (!diff_pane_layout(view))
        return;
    arrange(view, diff_pane_layout(view), false);
    struct geometry g = diff_pane_geometry(view);
    view->pane.top =
        MIN(view->pane.top, top_to_show(view, &g, diff_pane_layout(view)->row_count - 1));
    set_cursor(view, view->pane.cursor);
}

void diff_pane_show(struct review_view *view, struct page *page)
{
    struct place place = view->arrival;
    bool again = view->page && str_eq(view->page->key, page->key) && view->page->layout.row_count;
    if (again && place.kind == PLACE_NONE) {
        place = diff_pane_place(view, view->pane.cursor);
        place.kind = PLACE_NEXT_CHANGE;
    }
    page_release(view->page);
    view->page = page;
    view->pane = (struct diff_pane){ 0 };
    view->arrival = (struct place){ 0 };
    arrange(view, &page->layout, true);
    diff_pane_go(view, place);
    if (place.kind == PLACE_NONE && diff_pane_layout(view) && !view->whole_file) {
        view->pane.top = 0;
        set_cursor(view, view->pane.cursor);
    }
}

struct row_span diff_pane_chosen_rows(const struct review_view *view)
{
    const struct diff_pane *pane = &view->pane;
    const struct layout *layout = &view->page->layout;
    if (pane->marking)
        return (struct row_span){ MIN(pane->anchor, pane->cursor),
                                  MAX(pane->anchor, pane->cursor) + 1 };
    return layout_hunk_rows(layout, layout_hunk_of(layout, layout_row(layout, pane->cursor).edit));
}

static size_t moved(size_t row, long by, size_t last)
{
    return (size_t)MIN(MAX((long)row + by, 0), (long)last);
}

void diff_pane_scroll(struct review_view *view, long rows)
{
    struct geometry g = diff_pane_geometry(view);
    struct diff_pane *pane = &view->pane;
    const struct layout *layout = diff_pane_layout(view);
    if (!layout) {
        int total = view->page ? canvas_wrap_rows(buf_str(&view->page->text), g.body.width - 2) : 0;
        pane->top = moved(pane->top, rows, (size_t)MAX(total - g.body.height, 0));
        return;
    }
    pane->top = moved(pane->top, rows, top_to_show(view, &g, layout->row_count - 1));
    size_t bottom = pane->top;
    for (int room = g.body.height - line_row_height(view, &g, bottom);
         bottom + 1 < layout->row_count && (room -= line_row_height(view, &g, bottom + 1)) >= 0;)
        bottom++;
    pane->cursor = MIN(MAX(pane->cursor, pane->top), bottom);
}

/* A page is as many rows as are wholly shown, so none is ever passed over. */
static void turn_page(struct review_view *view, int direction)
{
    struct geometry g = diff_pane_geometry(view);
    struct diff_pane *pane = &view->pane;
    size_t top = pane->top, last = view->page->layout.row_count - 1, end = top;
    for (int room = g.body.height; end <= last && (room -= line_row_height(view, &g, end)) >= 0;)
        end++;
    size_t rows = direction > 0 ? end - top : top - top_to_show(view, &g, top);
    diff_pane_scroll(view, direction * (long)MAX(rows, 1));
    if (pane->top == top)
        pane->cursor = direction > 0 ? last : 0;
}

static void step_hunk(struct review_view *view, int direction)
{
    const struct layout *layout = diff_pane_layout(view);
    bool entering = !view->in_diff;
    view->in_diff = files_current(view).file != NULL;
    diff_pane_arrange(view);
    if (layout) {
        size_t hunk = layout_hunk_of(layout, layout_row(layout, view->pane.cursor).edit);
        size_t first = layout_hunk_rows(layout, hunk).first;
        if (!entering && (direction > 0 ? view->pane.cursor >= first : view->pane.cursor <= first))
            hunk += (size_t)direction;
        if (hunk < layout->hunk_count) {
            jump(view, layout_hunk_rows(layout, hunk).first);
            return;
        }
    }
    if (!view->pane.marking && files_step(view, direction)) {
        view->in_diff = true;
        diff_pane_go(view, (struct place){ direction > 0 ? PLACE_NONE : PLACE_LAST_HUNK });
    } else {
        host_message(view->base.host, ROLE_TEXT, "That was the %s hunk",
                     direction > 0 ? "last" : "first");
    }
}

/* Sideways: through the cursor's line if that is too long to show whole, else all lines. */
static bool shift(struct review_view *view, int direction)
{
    const struct layout *layout = diff_pane_layout(view);
    struct geometry g = diff_pane_geometry(view);
    struct diff_pane *pane = &view->pane;
    struct row row = layout_row(layout, pane->cursor);
    struct place place = diff_pane_place(view, pane->cursor);
    struct excerpt excerpt = { 0 };
    if (row.kind != ROW_FOLD)
        excerpt = line_excerpt(view, &g, &row, place.side);
    if (excerpt.is_long) {
        /* Even where each byte is spelled out, no step passes over one that was not shown. */
        long step = MAX(excerpt.max_rows * g.text_width / 6, 1);
        size_t len = layout_line(layout, place.side, place.line).len;
        place.offset = moved(excerpt.start, direction * step,
                             MAX(len - MIN(len, (size_t)step), excerpt.start));
        pane->peek = place;
        set_cursor(view, pane->cursor);
        return place.offset != excerpt.start;
    }
    int before = pane->pan;
    pane->pan = view->wrap ? 0 : MIN(MAX(before + direction * PAN_COLUMNS, 0), LINE_MAX_BYTES);
    return pane->pan != before;
}

static void act_on_rows(struct review_view *view, struct layout *layout, int action)
{
    struct diff_pane *pane = &view->pane;
    size_t last = layout->row_count - 1;
    if (action == LIST_DOWN || action == LIST_UP) {
        set_cursor(view, moved(pane->cursor, action == LIST_DOWN ? 1 : -1, last));
    } else if (action == LIST_FIRST || action == LIST_LAST) {
        set_cursor(view, action == LIST_FIRST ? 0 : last);
    } else if (action == LIST_PAGE_DOWN || action == LIST_PAGE_UP) {
        turn_page(view, action == LIST_PAGE_DOWN ? 1 : -1);
    } else if (action == ACT_RIGHT) {
        shift(view, 1);
    } else if (action == ACT_MARK) {
        view->in_diff = true;
        diff_pane_arrange(view);
        pane->marking = !pane->marking;
        pane->anchor = pane->cursor;
    } else if (action == ACT_OPEN && layout_row(layout, pane->cursor).kind == ROW_FOLD) {
        struct place place = diff_pane_place(view, pane->cursor);
        place.line -= layout_row(layout, pane->cursor).hidden / 2;
        layout_unfold(layout, pane->cursor, UNFOLD_LINES);
        pane->marking = false;
        set_cursor(view, row_of(layout, place));
    }
}

void diff_pane_act(struct review_view *view, int action)
{
    struct layout *layout = diff_pane_layout(view);
    long page = diff_pane_geometry(view).body.height;
    const long steps[LIST_ACTIONS] = { 1, -1, page, -page, -INT32_MAX, INT32_MAX };
    if (action == ACT_NEXT_HUNK || action == ACT_PREVIOUS_HUNK) {
        step_hunk(view, action == ACT_NEXT_HUNK ? 1 : -1);
    } else if (view->page_is_due) {
        return;
    } else if (action == ACT_SCROLL_DOWN || action == ACT_SCROLL_UP) {
        diff_pane_scroll(view, action == ACT_SCROLL_DOWN ? WHEEL_ROWS : -WHEEL_ROWS);
    } else if (action == ACT_LEFT && !(layout && shift(view, -1))) {
        view->in_diff = view->pane.marking = false;
        diff_pane_arrange(view);
    } else if (layout) {
        act_on_rows(view, layout, action);
    } else if (action < LIST_ACTIONS) {
        diff_pane_scroll(view, steps[action]);
    }
}

void diff_pane_mouse(struct review_view *view, const struct mouse *mouse)
{
    struct diff_pane *pane = &view->pane;
    if (mouse->kind == MOUSE_WHEEL_DOWN || mouse->kind == MOUSE_WHEEL_UP)
        diff_pane_act(view, mouse->kind == MOUSE_WHEEL_DOWN ? ACT_SCROLL_DOWN : ACT_SCROLL_UP);
    const struct layout *layout = diff_pane_layout(view);
    bool drags = mouse->kind == MOUSE_DRAG && view->in_diff;
    if (!layout || (mouse->kind != MOUSE_PRESS && !drags))
        return;
    struct geometry g = diff_pane_geometry(view);
    size_t row = pane->top;
    for (int y = g.body.y; row + 1 < layout->row_count && y < g.body.y + g.body.height &&
                           (y += line_row_height(view, &g, row)) <= mouse->y;)
        row++;
    if (!drags)
        pane->anchor = row;
    pane->marking = drags && (pane->marking || row != pane->anchor);
    pane->cursor = row - (drags && row > 0 && mouse->y < g.body.y);
    if (!view->in_diff || !rect_contains(g.body, mouse->x, mouse->y)) {
        view->in_diff = true;
        diff_pane_arrange(view);
    }
    if (!drags)
        act_on_rows(view, diff_pane_layout(view), ACT_OPEN);
}
