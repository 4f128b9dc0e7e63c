/* The two boxes: the list, and the pane with its notes. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/units.h"
#include "tui/screens/review/state.h"
#include "tui/widgets/change_row.h"

#define INDENT_COLUMNS 2
#define MIN_NAME_COLUMNS 16

static void draw_file(const struct review_view *view, const struct entry *file, const char *name,
                      struct canvas *canvas, int x, int y)
{
    const struct count *count = entry_count(view, file);
    const struct change *change = file->change;
    int end = canvas->width - 1;
    if (count)
        row_put_lines(canvas, &end, y, &count->lines);
    if (!count && change && !entry_is_counted(file))
        row_put_text(canvas, &end, y, ROLE_MUTED,
                     units_size(MAX(change->host.size, change->agent.size)).text);
    if (entry_is_unseen(view, file))
        row_put_text(canvas, &end, y, ROLE_WARNING, "●");
    if (file->conflict)
        row_put_text(canvas, &end, y, ROLE_FILE_CONFLICT, "≠");
    if (file->flagged)
        row_put_text(canvas, &end, y, ROLE_FILE_FLAGGED, "!");
    x = canvas_printf(canvas, x, y, change_letter_role(file->letter), "%c ", file->letter);
    enum role role = file->conflict  ? ROLE_FILE_CONFLICT
                     : file->flagged ? ROLE_FILE_FLAGGED
                                     : ROLE_TEXT;
    canvas_fit_tail(canvas, x, y, end - x, role, *name ? name : "./");
}

static void draw_folder(const struct review_view *view, struct item item, struct canvas *canvas,
                        int x, int y)
{
    const struct file_tree *tree = &view->snapshot->tree;
    const struct node *node = item.folder;
    bool folded = *file_tree_folded(tree, item.node);
    int end = canvas->width - 1;
    if (folded)
        row_put_count(canvas, &end, y, ROLE_MUTED, "",
                      file_tree_matches(tree, node->first, node->end));
    if (folded && node->conflicts)
        row_put_text(canvas, &end, y, ROLE_FILE_CONFLICT, "≠");
    if (folded && node->flagged)
        row_put_text(canvas, &end, y, ROLE_FILE_FLAGGED, "!");
    enum role role = node->ignored ? ROLE_MUTED : ROLE_FOLDER;
    AUTO_FREE char *path = file_tree_path(tree, item.node);
    x = canvas_text(canvas, x, y, role, folded ? "▸ " : "▾ ");
    canvas_fit_tail(canvas, x, y, end - x, role, path + node->name_at);
}

static void draw_extra(const struct extra *extra, struct canvas *canvas, int y)
{
    static const struct {
        const char *sign;
        enum role role;
    } looks[] = {
        [EXTRA_MOVE] = { "# ", ROLE_ACCENT },
        [EXTRA_COMMIT] = { "  ", ROLE_TEXT },
        [EXTRA_WARNING] = { "! ", ROLE_WARNING },
        [EXTRA_HOME] = { "~ ", ROLE_MUTED },
    };
    int end = canvas->width - 1;
    if (extra->kind == EXTRA_MOVE && extra->move->flag)
        row_put_text(canvas, &end, y, ROLE_FILE_FLAGGED, "!");
    int x = canvas_text(canvas, 1, y, looks[extra->kind].role, looks[extra->kind].sign);
    canvas_fit(canvas, x, y, end - x, looks[extra->kind].role, extra->label);
}

/* On a box's lower edge, from the right. */
static void put_footer(struct canvas *canvas, struct rect box, int *end, enum role role,
                       const char *text)
{
    if (*end - canvas_measure(text, strlen(text)) - 2 <= box.x)
        return;
    AUTO_FREE char *padded = xasprintf(" %s ", text);
    row_put_text(canvas, end, box.y + box.height - 1, role, padded);
    *end += 2;
}

static void draw_list_footer(const struct review_view *view, struct canvas *canvas, struct rect box)
{
    const struct snapshot *snapshot = view->snapshot;
    const struct file_tree *tree = &snapshot->tree;
    size_t count = tree->entry_count, commits = 0, warnings = 0, flagged = 0;
    for (size_t i = 0; i < snapshot->extra_count; i++) {
        warnings += snapshot->extras[i].kind == EXTRA_WARNING;
        commits += snapshot->extras[i].kind == EXTRA_COMMIT;
    }
    for (size_t i = 0; i < tree->node_count; i = tree->nodes[i].end_node)
        flagged += tree->nodes[i].flagged;
    char text[64];
    int end = box.x + box.width - 2;
    if (view->filter)
        snprintf(text, sizeof text, "%zu of %zu", file_tree_matches(tree, 0, count), count);
    else
        snprintf(text, sizeof text, "%zu file%s", count, count == 1 ? "" : "s");
    put_footer(canvas, box, &end, ROLE_MUTED, text);
    const struct {
        size_t count;
        enum role role;
        const char *words, *plural;
    } totals[] = { { warnings, ROLE_WARNING, "warning", "s" },
                   { flagged, ROLE_FILE_FLAGGED, "flagged", "" },
                   { commits, ROLE_ACCENT, "commit", "s" } };
    for (size_t i = 0; i < ARRAY_LEN(totals); i++) {
        snprintf(text, sizeof text, "%zu %s%s", totals[i].count, totals[i].words,
                 totals[i].count == 1 ? "" : totals[i].plural);
        if (totals[i].count)
            put_footer(canvas, box, &end, totals[i].role, text);
    }
}

static void draw_list(const struct review_view *view, struct canvas *canvas, struct rect box)
{
    AUTO_FREE char *filtered = view->filter ? xasprintf("Filter: %s", view->filter) : NULL;
    struct canvas rows = canvas_box(canvas, box, filtered ? filtered : view->title, !view->in_diff);
    if (!view->snapshot || rows.width == 0)
        return;
    for (size_t row = view->list.top; row < list_end(&view->list); row++) {
        struct item item = files_item(view, row);
        int y = (int)(row - view->list.top);
        if (item.extra) {
            draw_extra(item.extra, &rows, y);
            continue;
        }
        const struct node *node = &view->snapshot->tree.nodes[item.node];
        int x = 1 + (int)MIN(node->depth * INDENT_COLUMNS,
                             (uint32_t)MAX(rows.width - MIN_NAME_COLUMNS - 4, 0));
        if (item.folder)
            draw_folder(view, item, &rows, x, y);
        else
            draw_file(view, item.file, item.file->path + node->name_at, &rows, x, y);
    }
    list_draw_cursor(&view->list, &rows, !view->in_diff);
    list_draw_scrollbar(&view->list, canvas, box);
    draw_list_footer(view, canvas, box);
}

static void draw_folder_page(const struct review_view *view, const struct node *node,
                             struct canvas *canvas)
{
    const struct file_tree *tree = &view->snapshot->tree;
    size_t count = file_tree_matches(tree, node->first, node->end), shown = 0;
    int x = canvas_printf(canvas, 0, 0, ROLE_TEXT, "%zu file%s%s", count, count == 1 ? "" : "s",
                          node->ignored ? " that git ignores" : "");
    if (node->flagged)
        x = canvas_printf(canvas, x, 0, ROLE_FILE_FLAGGED, ", %u flagged", node->flagged);
    if (node->conflicts)
        canvas_printf(canvas, x, 0, ROLE_FILE_CONFLICT, ", %u in conflict", node->conflicts);
    size_t room = (size_t)MAX(canvas->height - 2, 1);
    room -= count > room;
    for (size_t i = node->first; i < node->end && shown < room; i++)
        if (file_tree_matches(tree, i, i + 1))
            draw_file(view, &tree->entries[i], tree->entries[i].path + node->path_len, canvas, 0,
                      2 + (int)shown++);
    if (shown < count)
        canvas_printf(canvas, 0, 2 + (int)shown, ROLE_MUTED, "and %zu more", count - shown);
}

static void draw_nothing(const struct review_view *view, struct canvas *canvas)
{
    const struct session *session = view->snapshot ? view->snapshot->session : NULL;
    const char *text = !view->snapshot || view->list.count ? "Reading…"
                       : view->filter                      ? "No path matches the filter."
                       : !session                          ? "No file is changed."
                       : session_is_live(session)
                           ? "No changes. They appear here as the agent works."
                           : "No changes to review.";
    bool failed = view->failure && !view->snapshot;
    canvas_wrap(canvas, 0, failed ? ROLE_ERROR : ROLE_MUTED, failed ? view->failure : text);
}

static void draw_pane_footer(const struct review_view *view, struct canvas *canvas, struct rect box)
{
    const struct layout *layout = &view->page->layout;
    char text[64];
    int end = box.x + box.width - 2;
    size_t hunk = layout_hunk_of(layout, layout_row(layout, view->pane.cursor).edit);
    struct row_span rows = diff_pane_chosen_rows(view);
    if (view->pane.marking)
        snprintf(text, sizeof text, "%zu marked", rows.end - rows.first);
    else if (view->in_diff)
        snprintf(text, sizeof text, "hunk %zu of %zu", hunk + 1, layout->hunk_count);
    else
        snprintf(text, sizeof text, "%zu hunk%s", layout->hunk_count,
                 layout->hunk_count == 1 ? "" : "s");
    if (view->page->is_text)
        put_footer(canvas, box, &end, view->pane.marking ? ROLE_PROMPT : ROLE_MUTED, text);
}

static void draw_pane(const struct review_view *view, const struct geometry *g,
                      struct canvas *canvas)
{
    const struct page *page = view->page_is_due && view->page_is_slow ? NULL : view->page;
    struct item item = files_current(view);
    AUTO_FREE char *stale = diff_pane_stale_note(view);
    AUTO_FREE char *path = item.extra || stale ? NULL : files_key(view);
    canvas_frame(canvas, g->pane, NULL,
                 stale           ? ROLE_WARNING
                 : view->in_diff ? ROLE_BORDER_FOCUSED
                                 : ROLE_BORDER);
    const char *title = page ? page->title : path;
    if (title) {
        int x = canvas_text(canvas, g->pane.x + 2, 0, ROLE_TEXT, " ");
        x = (item.extra ? canvas_fit : canvas_fit_tail)(canvas, x, 0, g->pane.width - 6,
                                                        ROLE_DIFF_HEADER, title);
        canvas_text(canvas, x, 0, ROLE_TEXT, " ");
    }
    struct rect inside = { g->pane.x + 2, 1, g->pane.width - 4, g->pane.height - 2 };
    struct canvas text = canvas_sub(canvas, inside);
    if (!page && !stale) {
        if (item.folder)
            draw_folder_page(view, item.folder, &text);
        else
            draw_nothing(view, &text);
        return;
    }
    text.height = MIN(text.height, g->body.y - 1);
    int y = stale ? canvas_wrap(&text, 0, ROLE_PROMPT, stale) : 0;
    for (size_t i = 0; page && i < page->note_count; i++)
        y += canvas_wrap(&text, y, page->notes[i].role, page->notes[i].text);
    if (page && page->layout.row_count > 0) {
        review_draw_diff(view, g, canvas);
        draw_pane_footer(view, canvas, g->pane);
    } else if (page) {
        text =
            canvas_sub(canvas, (struct rect){ inside.x, g->body.y, inside.width, g->body.height });
        int rows = canvas_wrap(&text, -(int)view->pane.top, ROLE_TEXT, buf_str(&page->text));
        canvas_scrollbar(canvas, g->pane.x + g->pane.width - 1, g->body.y, g->body.height,
                         view->pane.top, (size_t)g->body.height, (size_t)rows);
    }
}

void review_draw(const struct review_view *view, struct canvas *canvas)
{
    struct geometry g = diff_pane_geometry(view);
    if (g.list.width > 0)
        draw_list(view, canvas, g.list);
    if (g.pane.width > 0)
        draw_pane(view, &g, canvas);
}
