/* The list: its cursor, folds and filter, and how they carry over to a new snapshot. */
#include "engine/base/mem.h"
#include "tui/screens/review/state.h"

struct item files_item(const struct review_view *view, size_t row)
{
    if (!view->snapshot || row >= view->list.count)
        return (struct item){ 0 };
    const struct file_tree *tree = &view->snapshot->tree;
    if (row >= tree->row_count)
        return (struct item){ .extra = &view->snapshot->extras[row - tree->row_count] };
    const struct node *node = &tree->nodes[tree->rows[row]];
    return (struct item){ .file = node->is_folder ? NULL : &tree->entries[node->first],
                          .folder = node->is_folder ? node : NULL,
                          .node = tree->rows[row] };
}

struct item files_current(const struct review_view *view)
{
    return files_item(view, view->list.cursor);
}

char *files_key(const struct review_view *view)
{
    struct item item = files_current(view);
    if (item.file || item.folder)
        return file_tree_path(&view->snapshot->tree, item.node);
    return item.extra ? xstrdup(item.extra->key) : NULL;
}

void files_resize(struct review_view *view)
{
    const struct snapshot *snapshot = view->snapshot;
    size_t rows =
        snapshot ? snapshot->tree.row_count + (view->filter ? 0 : snapshot->extra_count) : 0;
    list_set_size(&view->list, rows, view->base.height - 2);
    if (view->base.height == 0)
        view->list.top = 0;
}

void files_moved(struct review_view *view)
{
    view->stale = FRESH;
    view->comparison = COMPARE_HOST_AGENT;
    view->arrival = (struct place){ 0 };
    free(take_ptr(&view->wanted_path));
    load_page(view);
}

static void select_node(struct review_view *view, uint32_t node)
{
    files_resize(view);
    list_select(&view->list, file_tree_row_of(&view->snapshot->tree, node));
}

static void remember_fold(struct review_view *view, uint32_t node)
{
    const struct file_tree *tree = &view->snapshot->tree;
    AUTO_FREE char *path = file_tree_path(tree, node);
    struct memo *memo = memo_get(view, path);
    memo->has_fold = true;
    memo->folded = tree->nodes[node].folded[0];
}

static void reveal(struct review_view *view, uint32_t node)
{
    struct file_tree *tree = &view->snapshot->tree;
    if (file_tree_matches(tree, tree->nodes[node].first, tree->nodes[node].end) == 0) {
        free(take_ptr(&view->filter));
        file_tree_filter(tree, NULL);
    }
    file_tree_reveal(tree, node);
    for (uint32_t above = node; (above = tree->nodes[above].parent) != NO_NODE;)
        remember_fold(view, above);
    select_node(view, node);
}

void files_select(struct review_view *view, uint32_t node)
{
    reveal(view, node);
    files_moved(view);
}

/* Passes over open folders, whose files come next. */
static void skip_to_file(struct review_view *view)
{
    size_t row = view->list.cursor;
    for (struct item item; (item = files_item(view, row)).folder &&
                           !*file_tree_folded(&view->snapshot->tree, item.node);)
        row++;
    list_select(&view->list, row);
}

bool files_step(struct review_view *view, int direction)
{
    size_t row = view->list.cursor;
    while ((row += (size_t)direction) < view->list.count && !files_item(view, row).file)
        continue;
    if (row >= view->list.count)
        return false;
    list_select(&view->list, row);
    files_moved(view);
    return true;
}

static void restore_folds(struct review_view *view)
{
    struct file_tree *tree = &view->snapshot->tree;
    for (size_t i = 0; view->all_folded && i < tree->node_count; i++)
        tree->nodes[i].folded[0] = tree->nodes[i].is_folder;
    for (const struct memo *memo = view->memos; memo; memo = memo->hh.next) {
        uint32_t node = memo->has_fold ? file_tree_find(tree, memo->key) : NO_NODE;
        if (file_tree_is_at(tree, node, memo->key) && tree->nodes[node].is_folder)
            tree->nodes[node].folded[0] = memo->folded;
    }
    file_tree_filter(tree, view->filter);
}

/* The first file that an undo brought back or altered, or NO_NODE. */
static uint32_t first_difference(const struct file_tree *before, const struct file_tree *after)
{
    for (size_t i = 0; i < after->entry_count; i++)
        if (i == before->entry_count || before->entries[i].stamp != after->entries[i].stamp ||
            !str_eq(before->entries[i].path, after->entries[i].path))
            return after->entries[i].node;
    return NO_NODE;
}

/* Returns to the row with this key, or goes to the one that follows it. */
static void select_key(struct review_view *view, const char *key, bool is_folder)
{
    const struct snapshot *snapshot = view->snapshot;
    const struct file_tree *tree = &snapshot->tree;
    files_resize(view);
    if (!str_starts(key, "//")) {
        uint32_t node = file_tree_find(tree, key);
        if (!is_folder && file_tree_is_at(tree, node, key) && tree->nodes[node].is_folder)
            node++; /* a directory's own row comes first in its folder */
        size_t row = file_tree_row_of(tree, node);
        list_select(&view->list, tree->row_count ? MIN(row, tree->row_count - 1) : 0);
        return;
    }
    for (size_t i = 0; i < snapshot->extra_count; i++)
        if (str_eq(snapshot->extras[i].key, key))
            list_select(&view->list, tree->row_count + i);
}

void files_adopt(struct review_view *view, struct snapshot *snapshot, bool own_change)
{
    AUTO_FREE char *key = files_key(view);
    bool on_folder = files_current(view).folder != NULL;
    struct snapshot *before = view->snapshot;
    view->snapshot = snapshot;
    restore_folds(view);
    select_key(view, key ? key : "", on_folder);

    AUTO_FREE char *now = files_key(view);
    struct item item = files_current(view);
    uint64_t stamp = item.file ? item.file->stamp : item.extra ? item.extra->stamp : 0;
    bool displaced = !str_eq(key, now);
    if (own_change || !key || (view->stale == FRESH && on_folder && item.folder)) {
        view->stale = FRESH;
    } else if (displaced) {
        view->stale = STALE_GONE;
    } else if (view->stale != STALE_GONE) {
        bool shown = view->page && !view->page->failed && str_eq(view->page->key, now);
        view->stale = shown && view->page->stamp != stamp ? STALE_CHANGED : FRESH;
    }
    if (displaced && view->stale == FRESH) {
        view->comparison = COMPARE_HOST_AGENT;
        view->arrival = (struct place){ 0 };
        skip_to_file(view);
    }

    const struct file_tree *tree = &snapshot->tree;
    uint32_t node = view->wanted_path ? file_tree_find(tree, view->wanted_path) : NO_NODE;
    if (view->wanted_path && file_tree_is_at(tree, node, view->wanted_path))
        files_select(view, node);
    else if (own_change && view->undone && before &&
             (node = first_difference(&before->tree, tree)) != NO_NODE)
        select_node(view, node);
    view->undone = view->undone && !own_change;
    snapshot_release(before);
    view->page_request++; /* whatever is being loaded is from the old snapshot */
    load_page(view);
}

static void fold(struct review_view *view, uint32_t node, bool folded)
{
    *file_tree_folded(&view->snapshot->tree, node) = folded;
    remember_fold(view, node);
    file_tree_list(&view->snapshot->tree);
    select_node(view, node);
}

static void fold_all(struct review_view *view, struct item item)
{
    struct file_tree *tree = &view->snapshot->tree;
    view->all_folded = !view->all_folded;
    view->in_diff = false;
    for (struct memo *memo = view->memos; memo; memo = memo->hh.next)
        memo->has_fold = false;
    for (uint32_t i = 0; i < tree->node_count; i++)
        *file_tree_folded(tree, i) =
            tree->nodes[i].is_folder && (view->all_folded || tree->nodes[i].ignored);
    file_tree_list(tree);
    select_node(view, item.node);
}

void files_act(struct review_view *view, int action)
{
    struct item item = files_current(view);
    const struct file_tree *tree = &view->snapshot->tree;
    bool folded = item.folder && *file_tree_folded(tree, item.node);
    if (action == ACT_FOLD_ALL)
        fold_all(view, item);
    else if (item.folder && (action == ACT_OPEN || action == (folded ? ACT_RIGHT : ACT_LEFT)))
        fold(view, item.node, !folded);
    else if (action == ACT_LEFT && (item.file || item.folder) &&
             tree->nodes[item.node].parent != NO_NODE)
        select_node(view, tree->nodes[item.node].parent);
    else
        list_act(&view->list, action == ACT_RIGHT ? LIST_DOWN : action);
    files_moved(view);
}

void files_set_filter(struct review_view *view, const char *filter)
{
    struct item item = files_current(view);
    struct file_tree *tree = &view->snapshot->tree;
    free(view->filter);
    view->filter = filter && filter[strspn(filter, " ")] ? xstrdup(filter) : NULL;
    file_tree_filter(tree, view->filter);
    size_t entry = item.file ? (size_t)(item.file - tree->entries) : 0;
    select_node(view, item.file && file_tree_matches(tree, entry, entry + 1) ? item.node : 0);
    skip_to_file(view);
    files_moved(view);
}

static void filter_edited(struct view *base, enum line_event event, const char *text)
{
    if (event != LINE_ACCEPTED)
        files_set_filter(as_review(base), event == LINE_EDITED ? text : NULL);
}

void files_ask_filter(struct review_view *view)
{
    view->typed_count = 0;
    host_read_line(&view->base, "Filter:", view->filter, filter_edited);
}
