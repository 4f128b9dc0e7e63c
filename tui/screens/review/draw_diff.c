/* The rows of a diff: gutters, folds, and the marks that say what a decision would act on. */
#include "engine/base/mem.h"
#include "tui/screens/review/state.h"

/* How far above a fold its heading is looked for. */
#define HEADING_REACH_BYTES 16384

static void draw_fold(const struct layout *layout, const struct row *row, struct canvas *canvas,
                      int indent)
{
    const struct layout_text *side = &layout->sides[LAYOUT_NEW];
    int x = canvas_printf(canvas, MAX(indent - 2, 1), 0, ROLE_DIFF_HUNK, "⋯ %zu unchanged lines",
                          row->hidden);
    if (row->line[LAYOUT_NEW] == side->line_count)
        return;
    size_t offset = side->starts[row->line[LAYOUT_NEW]];
    struct diff_text heading =
        diff_heading(side->text, offset - MIN(offset, HEADING_REACH_BYTES), offset);
    AUTO_FREE char *text = xstrndup(heading.len ? heading.data : "", heading.len);
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    canvas_fit(canvas, x + 2, 0, canvas->width - x - 2, ROLE_MUTED, text);
}

static int draw_number(struct canvas *canvas, int x, int digits, const struct row *row,
                       enum layout_side side, bool shown)
{
    if (shown)
        canvas_printf(canvas, x, 0, ROLE_DIFF_LINE_NUMBER, "%*zu", digits, row->line[side] + 1);
    return x + digits + 1;
}

/* `canvas` is the whole row, or half of it. */
static void draw_side(const struct review_view *view, const struct geometry *g,
                      const struct row *row, enum layout_side side, struct canvas *canvas)
{
    bool changed = row->kind == ROW_CHANGE, added = side == LAYOUT_NEW;
    int x = 1;
    if (g->both_numbers) {
        x = draw_number(canvas, x, g->digits, row, LAYOUT_OLD, !changed || !added);
        x = draw_number(canvas, x, g->digits, row, LAYOUT_NEW, added);
    } else if (g->digits) {
        x = draw_number(canvas, x, g->digits, row, side, true);
    }
    if (changed) {
        struct style line = canvas_role(canvas, added ? ROLE_DIFF_ADDED : ROLE_DIFF_REMOVED);
        canvas_fill(canvas, (struct rect){ x, 0, canvas->width, canvas->height },
                    (struct style){ .bg = line.bg });
        canvas_text(canvas, x, 0, added ? ROLE_DIFF_ADDED_SIGN : ROLE_DIFF_REMOVED_SIGN,
                    added ? "+" : "-");
    }
    struct canvas text =
        canvas_sub(canvas, (struct rect){ g->gutter, 0, g->text_width, canvas->height });
    int rows = line_draw(view, g, row, side, &text);
    for (int y = 1; y < rows; y++)
        canvas_text(canvas, x, y, ROLE_DIFF_LINE_NUMBER, "↪");
}

static void draw_row(const struct review_view *view, const struct geometry *g, size_t index,
                     struct canvas *canvas)
{
    const struct layout *layout = &view->page->layout;
    struct row row = layout_row(layout, index);
    if (row.kind == ROW_FOLD) {
        draw_fold(layout, &row, canvas, g->gutter + 1);
        return;
    }
    int half = layout->split ? canvas->width / 2 : 0;
    for (enum layout_side side = LAYOUT_OLD; side <= LAYOUT_NEW; side++) {
        int x = side == LAYOUT_NEW ? half : 0;
        int width = side == LAYOUT_OLD && half ? half : canvas->width - x;
        struct canvas part = canvas_sub(canvas, (struct rect){ x, 0, width, canvas->height });
        if (row.shows[side])
            draw_side(view, g, &row, side, &part);
    }
    for (int y = 0; half && y < canvas->height; y++)
        canvas_text(canvas, half, y, ROLE_BORDER, "│");
}

void review_draw_diff(const struct review_view *view, const struct geometry *g,
                      struct canvas *canvas)
{
    const struct layout *layout = &view->page->layout;
    const struct diff_pane *pane = &view->pane;
    struct canvas body = canvas_sub(canvas, g->body);
    struct row_span chosen = view->in_diff ? diff_pane_chosen_rows(view) : (struct row_span){ 0 };
    size_t index = pane->top;
    for (int y = 0; index < layout->row_count && y < body.height; index++) {
        int height = line_row_height(view, g, index);
        struct canvas rows = canvas_sub(&body, (struct rect){ 0, y, body.width, height });
        draw_row(view, g, index, &rows);
        bool is_chosen = index >= chosen.first && index < chosen.end;
        bool is_cursor = view->in_diff && index == pane->cursor;
        for (int i = 0; is_chosen && i < height; i++)
            canvas_text(&rows, 0, i, pane->marking ? ROLE_PROMPT : ROLE_ACCENT,
                        pane->marking ? "█" : "▌");
        if (is_cursor)
            canvas_text(&rows, 0, 0, pane->marking ? ROLE_PROMPT : ROLE_ACCENT, "▶");
        bool is_lit = is_cursor || (is_chosen && pane->marking);
        for (int side = 0; is_lit && side <= layout->split; side++)
            canvas_tint(&rows, (struct rect){ 1 + side * rows.width / 2, 0, g->gutter - 2, height },
                        canvas_role(canvas, is_cursor ? ROLE_SELECTED : ROLE_MARKED));
        y += height;
    }
    canvas_scrollbar(canvas, g->pane.x + g->pane.width - 1, g->body.y, g->body.height, pane->top,
                     index - pane->top, layout->row_count);
}
