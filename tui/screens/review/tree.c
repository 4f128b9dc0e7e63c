#include "tui/screens/review/tree.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/strv.h"

/* The length of the directory that two paths share, with its "/". */
static uint32_t shared_dir(const char *a, const char *b)
{
    uint32_t len = 0;
    for (uint32_t i = 0; a[i] && a[i] == b[i]; i++)
        if (a[i] == '/')
            len = i + 1;
    return len;
}

/* Walks backwards, where a folder is complete as soon as its first path is met. */
static void make_nodes(struct file_tree *tree)
{
    size_t count = tree->entry_count, at = 2 * count, depth = 0;
    AUTO_FREE struct node *open = NULL;
    size_t room = 0;
    tree->nodes = xcalloc(at + 1, sizeof *tree->nodes);
    for (uint32_t i = (uint32_t)count; i-- > 0;) {
        const char *path = tree->entries[i].path;
        uint32_t shared = i > 0 ? shared_dir(tree->entries[i - 1].path, path) : 0;
        struct node node = { .first = i, .end = i + 1, .path_len = (uint32_t)strlen(path) };
        tree->nodes[--at] = node;
        while (depth > 0 && open[depth - 1].path_len > shared) {
            node = open[--depth];
            node.first = i;
            tree->nodes[--at] = node;
        }
        if (shared > (depth > 0 ? open[depth - 1].path_len : 0)) {
            if (depth == room)
                open = array_grow(open, room++, sizeof *open);
            open[depth++] = (struct node){ .end = node.end, .path_len = shared, .is_folder = true };
        }
    }
    tree->node_count = 2 * count - at;
    memmove(tree->nodes, tree->nodes + at, tree->node_count * sizeof *tree->nodes);
}

static void link_nodes(struct file_tree *tree)
{
    uint32_t parent = NO_NODE;
    for (uint32_t i = 0; i < tree->node_count; i++) {
        struct node *node = &tree->nodes[i];
        while (parent != NO_NODE && tree->nodes[parent].end <= node->first)
            parent = tree->nodes[parent].parent;
        node->parent = parent;
        node->end_node = i + 1;
        node->depth = parent == NO_NODE ? 0 : tree->nodes[parent].depth + 1;
        node->name_at = parent == NO_NODE ? 0 : tree->nodes[parent].path_len;
        struct entry *entry = &tree->entries[node->first];
        node->ignored = entry->ignored_len > 0 && entry->ignored_len <= node->path_len;
        if (node->is_folder) {
            parent = i;
        } else {
            entry->node = i;
            node->flagged = entry->flagged;
            node->conflicts = entry->conflict;
        }
    }
    for (size_t i = tree->node_count; i-- > 0;) {
        struct node *node = &tree->nodes[i];
        if (node->parent == NO_NODE)
            continue;
        struct node *above = &tree->nodes[node->parent];
        above->end_node = MAX(above->end_node, node->end_node);
        above->flagged += node->flagged;
        above->conflicts += node->conflicts;
        above->ignored = above->ignored && node->ignored;
    }
    for (size_t i = 0; i < tree->node_count; i++)
        tree->nodes[i].folded[0] = tree->nodes[i].is_folder && tree->nodes[i].ignored;
}

void file_tree_init(struct file_tree *tree, struct entry *entries, size_t count)
{
    *tree = (struct file_tree){ .entries = entries, .entry_count = count };
    make_nodes(tree);
    link_nodes(tree);
    tree->rows = xcalloc(tree->node_count + 1, sizeof *tree->rows);
    file_tree_list(tree);
}

void file_tree_clear(struct file_tree *tree)
{
    free(tree->entries);
    free(tree->nodes);
    free(tree->rows);
    free(tree->matches_before);
    *tree = (struct file_tree){ 0 };
}

void file_tree_filter(struct file_tree *tree, const char *filter)
{
    AUTO_STRV struct strv words = { 0 };
    for (const char *at = filter ? filter : ""; *(at += strspn(at, " ")); at += strcspn(at, " "))
        strv_add_owned(&words, xstrndup(at, strcspn(at, " ")));
    free(take_ptr(&tree->matches_before));
    if (words.count > 0)
        tree->matches_before = xcalloc(tree->entry_count + 1, sizeof *tree->matches_before);
    for (size_t i = 0; words.count > 0 && i < tree->entry_count; i++) {
        size_t found = 0;
        while (found < words.count && strcasestr(tree->entries[i].path, words.items[found]))
            found++;
        tree->matches_before[i + 1] = tree->matches_before[i] + (found == words.count);
    }
    file_tree_list(tree);
}

size_t file_tree_matches(const struct file_tree *tree, size_t first, size_t end)
{
    return tree->matches_before ? tree->matches_before[end] - tree->matches_before[first]
                                : end - first;
}

bool *file_tree_folded(const struct file_tree *tree, uint32_t node)
{
    return &tree->nodes[node].folded[tree->matches_before != NULL];
}

void file_tree_list(struct file_tree *tree)
{
    tree->row_count = 0;
    for (uint32_t i = 0; i < tree->node_count;) {
        const struct node *node = &tree->nodes[i];
        bool shown = file_tree_matches(tree, node->first, node->end) > 0;
        if (shown)
            tree->rows[tree->row_count++] = i;
        i = shown && !*file_tree_folded(tree, i) ? i + 1 : node->end_node;
    }
}

void file_tree_reveal(struct file_tree *tree, uint32_t node)
{
    while ((node = tree->nodes[node].parent) != NO_NODE)
        *file_tree_folded(tree, node) = false;
    file_tree_list(tree);
}

char *file_tree_path(const struct file_tree *tree, uint32_t node)
{
    return xstrndup(tree->entries[tree->nodes[node].first].path, tree->nodes[node].path_len);
}

bool file_tree_is_at(const struct file_tree *tree, uint32_t node, const char *path)
{
    return node < tree->node_count && strlen(path) == tree->nodes[node].path_len &&
           str_starts(tree->entries[tree->nodes[node].first].path, path);
}

uint32_t file_tree_find(const struct file_tree *tree, const char *path)
{
    uint32_t low = 0, high = (uint32_t)tree->node_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        AUTO_FREE char *other = file_tree_path(tree, middle);
        int roots = (other[0] == '/') - (path[0] == '/'); /* the project's paths come first */
        if ((roots ? roots : path_compare(other, path)) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t file_tree_row_of(const struct file_tree *tree, uint32_t node)
{
    size_t low = 0, high = tree->row_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (tree->rows[middle] < node)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t above = low > 0 ? tree->rows[low - 1] : NO_NODE;
    bool hidden =
        above != NO_NODE && *file_tree_folded(tree, above) && node < tree->nodes[above].end_node;
    return low - hidden;
}
