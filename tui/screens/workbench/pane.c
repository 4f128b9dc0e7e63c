#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "sessions/term/encode.h"
#include "tui/screens/workbench/pane_internal.h"
#include "tui/widgets/grid.h"
#include "tui/widgets/host.h"

#define TYPING_PAUSE_MS 1000
#define PATCH_ROWS 12

struct attachment *pane_attachment(const struct view *view)
{
    return ((const struct pane *)view)->attachment;
}

bool pane_is_live(const struct view *view)
{
    return attach_is_live(pane_attachment(view));
}

bool pane_takes_keys(const struct view *view)
{
    return pane_is_live(view) && !((const struct pane *)view)->browsing;
}

bool pane_is_being_typed_in(const struct view *view)
{
    return clock_monotonic_ms() - ((const struct pane *)view)->typed_ms < TYPING_PAUSE_MS;
}

static bool row_is_blank(const struct term *term, int64_t row, int columns)
{
    struct term_cell cells[TERM_MAX_COLS];
    term_row(term, row, cells);
    for (int x = 0; x < columns; x++)
        if (cells[x].chars[0] > ' ')
            return false;
    return true;
}

/* Of a screen taller than the view, shows the end of the text, but never loses the cursor. */
static int64_t live_first_row(const struct pane *pane)
{
    struct term_info info = term_info(pane_term(pane));
    int height = pane->base.height, last = info.rows - 1;
    while (last >= height && last > info.cursor_y &&
           row_is_blank(pane_term(pane), info.top_row + last, info.cols))
        last--;
    int hidden = MAX(last + 1 - height, 0);
    return info.top_row + (info.modes & TERM_CURSOR_VISIBLE ? MIN(hidden, info.cursor_y) : hidden);
}

int64_t pane_first_row(const struct pane *pane)
{
    return pane->scrolled ? pane->top : live_first_row(pane);
}

int64_t pane_scrolled_rows(const struct view *view)
{
    const struct pane *pane = (const struct pane *)view;
    return pane->scrolled ? MAX(live_first_row(pane) - pane->top, 0) : -1;
}

void pane_follow(struct pane *pane)
{
    pane->scrolled = pane->browsing = pane->selecting = pane->has_match = pane->dragging = false;
}

static void on_attachment_changed(void *data)
{
    struct pane *pane = data;
    struct term_info info = term_info(pane_term(pane));
    if (info.numbering != pane->numbering) {
        /* Someone who is browsing keeps the keyboard: their next key is not for the agent. */
        bool was_browsing = pane->browsing;
        pane->numbering = info.numbering;
        pane_follow(pane);
        if (was_browsing)
            pane_begin_scrollback(&pane->base);
    }
    pane->top = MIN(MAX(pane->top, info.first_row), info.top_row + info.rows - 1);
    pane->cursor.row = MAX(pane->cursor.row, info.first_row);
    pane->retitled = !str_eq(info.title, pane->title);
    if (pane->retitled)
        snprintf(pane->title, sizeof pane->title, "%s", info.title ? info.title : "");
    pane->changed(pane->data); /* may free the pane */
}

static void send_bytes(struct pane *pane, const struct buf *bytes)
{
    if (bytes->len)
        attach_write(pane->attachment, bytes->data, bytes->len);
}

bool pane_paste(struct view *view, const char *text, size_t length)
{
    struct pane *pane = (struct pane *)view;
    AUTO_BUF struct buf bytes = { 0 };
    term_encode_paste(pane_term(pane), &bytes, text, length);
    send_bytes(pane, &bytes);
    pane_follow(pane);
    return pane_is_live(view);
}

static bool pane_input(struct view *view, const struct input *input)
{
    struct pane *pane = (struct pane *)view;
    AUTO_BUF struct buf bytes = { 0 };
    if (input->kind == INPUT_FOCUS) {
        term_encode_focus(pane_term(pane), &bytes, input->focused);
        send_bytes(pane, &bytes);
        return true;
    }
    if (!pane_takes_keys(view))
        return false;
    if (input->kind == INPUT_PASTE)
        return pane_paste(view, input->bytes, input->length);
    if (input->kind != INPUT_KEY)
        return false;
    if (input->key)
        term_encode_key(pane_term(pane), &bytes, input->key);
    else if (input->length && input->bytes[0] != '\033')
        buf_add(&bytes, input->bytes, input->length);
    send_bytes(pane, &bytes);
    bool is_text = input->key >= ' ' && input->key < K_UP && input->key != 'q';
    pane->typed_ms = is_text ? clock_monotonic_ms() : 0;
    if (pane->scrolled || pane->selecting)
        pane_follow(pane);
    else
        host_skip_frame(view->host);
    return true;
}

static void pane_mouse(struct view *view, const struct mouse *mouse)
{
    struct pane *pane = (struct pane *)view;
    struct term_info info = term_info(pane_term(pane));
    bool is_wheel = mouse->kind == MOUSE_WHEEL_UP || mouse->kind == MOUSE_WHEEL_DOWN;
    bool wanted = (info.modes & TERM_MOUSE) || (is_wheel && (info.modes & TERM_ALTERNATE));
    if (!wanted || !pane_takes_keys(view) || pane->scrolled || (mouse->modifiers & K_SHIFT)) {
        pane_scrollback_mouse(pane, mouse);
        return;
    }
    struct mouse inside = *mouse;
    int y = mouse->y + (int)(pane_first_row(pane) - info.top_row);
    inside.x = MIN(MAX(mouse->x, 0), info.cols - 1);
    inside.y = MIN(MAX(y, 0), info.rows - 1);
    AUTO_BUF struct buf bytes = { 0 };
    term_encode_mouse(pane_term(pane), &bytes, &inside);
    send_bytes(pane, &bytes);
    if (mouse->kind == MOUSE_MOVE)
        host_skip_frame(view->host);
}

static void pane_draw(const struct view *view, struct canvas *canvas)
{
    const struct pane *pane = (const struct pane *)view;
    int64_t first = pane_first_row(pane);
    grid_draw(canvas, pane_term(pane), first);
    if (pane->selecting)
        grid_tint(canvas, first, pane_selection(pane), ROLE_MARKED);
    if (pane->has_match)
        grid_tint(canvas, first, pane->match, ROLE_MATCH);
    if (pane->focused && pane->browsing)
        canvas_cursor(canvas, pane->cursor.col, (int)(pane->cursor.row - first));
    else if (pane->focused && pane_is_live(view))
        grid_draw_cursor(canvas, pane_term(pane), first);
}

bool pane_patch(struct view *view, struct rect area)
{
    struct pane *pane = (struct pane *)view;
    const struct term *term = pane_term(pane);
    struct term_info info = term_info(term);
    struct canvas canvas;
    int first, end;
    attach_damage(pane->attachment, &first, &end);
    if (pane->scrolled || pane->selecting || !pane->focused || !pane_is_live(view) ||
        info.rows != area.height || end - first > PATCH_ROWS || pane->retitled ||
        !host_begin_patch(view->host, area, &canvas))
        return false;
    struct rect damage = { 0, first, canvas.width, end - first };
    struct canvas rows = canvas_sub(&canvas, damage);
    canvas_erase(&canvas, damage);
    grid_draw(&rows, term, info.top_row + first);
    canvas_cursor(&canvas, -1, -1);
    grid_draw_cursor(&canvas, term, info.top_row);
    host_end_patch(view->host, area.y + first, area.y + end);
    return true;
}

static void pane_destroy(struct view *view)
{
    struct pane *pane = (struct pane *)view;
    attach_close(pane->attachment);
    strv_clear(&pane->links);
    free(pane->query);
    free(pane);
}

void pane_set_terminal_size(struct view *view, int columns, int rows)
{
    struct pane *pane = (struct pane *)view;
    if (columns != pane->columns || rows != pane->rows)
        attach_resize(pane->attachment, columns, rows);
    pane->columns = columns;
    pane->rows = rows;
}

void pane_set_focused(struct view *view, bool focused)
{
    struct pane *pane = (struct pane *)view;
    if (focused != pane->focused)
        pane_input(view, &(struct input){ .kind = INPUT_FOCUS, .focused = focused });
    pane->focused = focused;
}

void pane_report_colors(struct view *view)
{
    struct style colors = host_default_colors(view->host);
    if (INK_KIND(colors.fg) == INK_KIND_RGB && INK_KIND(colors.bg) == INK_KIND_RGB)
        attach_set_colours(pane_attachment(view), INK_VALUE(colors.fg), INK_VALUE(colors.bg));
}

struct view *pane_view_new(struct host *host, const struct session *session, int job,
                           void (*changed)(void *data), void *data, struct error *err)
{
    static const struct attach_ops attach_ops = { on_attachment_changed };
    static const struct view_ops ops = {
        .keys = &scrollback_keys,
        .act = pane_scrollback_act,
        .offers = pane_scrollback_offers,
        .input = pane_input,
        .mouse = pane_mouse,
        .draw = pane_draw,
        .destroy = pane_destroy,
    };
    AUTO_FREE struct pane *pane = xcalloc(1, sizeof *pane);
    view_init(&pane->base, &ops, host);
    pane->changed = changed;
    pane->data = data;
    if (attach_open(&pane->attachment, host_loop(host), session, job, &attach_ops, pane, err) < 0)
        return NULL;
    pane->numbering = term_info(pane_term(pane)).numbering;
    pane_report_colors(&pane->base);
    return take_ptr(&pane);
}
