/* The names that the kernel knows. A node is a name, not an inode, since grants go by path: two
 * hard links are two nodes. A node holds no descriptor, and only so many idle files are kept. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <uthash.h>

#define NODES_MAX_FILES 200000

struct node {
    uint64_t id;
    uint64_t lookups;    /* the kernel's references */
    uint32_t children;   /* nodes whose parent this is */
    mode_t type;         /* S_IFMT bits */
    ino_t ino;           /* the host's */
    struct node *parent; /* NULL for the root */
    char *key;           /* the parent's id, then the name */

    bool named;   /* found by its name; false once that name was removed or taken over */
    bool removed; /* ... through the gateway, so the kernel knows */
    bool stub;    /* a hidden directory, shown empty to hold a mount point */
    bool pinned;  /* a mount point: never evicted */
    bool recent;
    int watch; /* an inotify descriptor; 0 before the first try, -1 if there can be none */

    uint64_t told, cached; /* stamps of the attributes and the contents that the kernel has */
    char *stands_for;      /* the file that this temporary one was allowed to replace */
    struct handle *handles;
    struct range_lock *locks;
    UT_hash_handle hh;
};

struct node_slot {
    struct node *node;
    uint32_t generation, next_free;
};

struct nodes {
    struct node *root, *by_name;
    struct node_slot *slots;
    size_t slot_count, file_count, max_files, hand;
    uint32_t first_free;
    void (*dropping)(void *data, struct node *node); /* called before a node is freed */
    void *data;
};

/* Set `max_files`, `dropping` and `data` first. The root gets the id 1. */
void nodes_init(struct nodes *nodes, const char *root_name, const struct stat *st);
void nodes_clear(struct nodes *nodes);

struct node *nodes_get(const struct nodes *nodes, uint64_t id); /* NULL once evicted */
struct node *nodes_find(const struct nodes *nodes, const struct node *parent, const char *name);

/* The node of this name, replacing one that stood for another file. Counts one lookup. */
struct node *nodes_enter(struct nodes *nodes, struct node *parent, const char *name,
                         const struct stat *st);
void nodes_forget(struct nodes *nodes, struct node *node, uint64_t lookups);
/* Frees the node if nothing refers to it any more. */
void nodes_release(struct nodes *nodes, struct node *node);
/* Evicts idle files down to the limit. Call it between requests. */
void nodes_trim(struct nodes *nodes);

void nodes_unname(struct nodes *nodes, struct node *node);
/* The new name must be free. */
void nodes_move(struct nodes *nodes, struct node *node, struct node *parent, const char *name);

const char *node_name(const struct node *node);
/* The path of the node, or of `name` within it. The caller frees it. */
char *node_path(const struct node *node, const char *name);

static inline bool node_matches(const struct node *node, const struct stat *st)
{
    return node->ino == st->st_ino && node->type == (st->st_mode & S_IFMT);
}
