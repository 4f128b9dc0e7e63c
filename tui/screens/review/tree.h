/* Sorted paths as a tree that folds and filters. A folder exists only where paths part, so a lone
 * file deep down takes one row. Every step is linear in the number of paths. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_NODE UINT32_MAX

/* One changed file, as the list knows it. Strings are borrowed. */
struct entry {
    const char *path, *old_path;
    const struct change *change; /* NULL in a read-only view */
    uint64_t stamp;              /* of this version */
    uint32_t ignored_len;        /* of the ignored directory that starts the path, or 0 */
    uint32_t node;
    char letter;
    bool flagged, conflict;
};

struct node {
    uint32_t first, end; /* the entries at or below it */
    uint32_t parent, end_node, depth;
    uint32_t name_at, path_len; /* in the first entry's path */
    uint32_t flagged, conflicts;
    bool is_folder, ignored;
    bool folded[2]; /* without and with a filter */
};

struct file_tree {
    struct entry *entries;
    size_t entry_count;
    struct node *nodes; /* each before those below it */
    size_t node_count;
    uint32_t *rows; /* the nodes on show, ascending */
    size_t row_count;
    uint32_t *matches_before; /* for each entry, and the end; NULL without a filter */
};

/* Takes `entries`, in which each directory's paths stand together. Ignored trees start folded. */
void file_tree_init(struct file_tree *tree, struct entry *entries, size_t count);
void file_tree_clear(struct file_tree *tree);

/* Keeps the paths that hold every word of `filter`, in any case. NULL or blank keeps all. */
void file_tree_filter(struct file_tree *tree, const char *filter);
/* How many of these entries the filter keeps. */
size_t file_tree_matches(const struct file_tree *tree, size_t first, size_t end);

/* Call file_tree_list after changing folds. */
bool *file_tree_folded(const struct file_tree *tree, uint32_t node);
void file_tree_list(struct file_tree *tree);
/* Unfolds what hides the node, and lists. */
void file_tree_reveal(struct file_tree *tree, uint32_t node);

/* The first node whose path is not before this one; `node_count` if there is none. */
uint32_t file_tree_find(const struct file_tree *tree, const char *path);
bool file_tree_is_at(const struct file_tree *tree, uint32_t node, const char *path);
/* The row that shows or hides the node, else the next one. */
size_t file_tree_row_of(const struct file_tree *tree, uint32_t node);
/* A folder's ends in "/". The caller frees it. */
char *file_tree_path(const struct file_tree *tree, uint32_t node);
