/* A picture of a directory tree, an overlay's upper one included, with the files' content in a
 * store (content.h). It is a table of `struct item` by path. */
#pragma once

#include "engine/stage/stage.h"

enum item_flag {
    ITEM_OPAQUE = 1 << 0,
    ITEM_LEFT_OUT = 1 << 1, /* it was there; nothing is known of it, or of what lies below it */
    ITEM_RECORDED = 1 << 2, /* `record` is the ledger's */
    ITEM_CHANGED = 1 << 3,  /* a file that was one of the agent's changes */
};

struct item {
    struct file_state state; /* zeroed if the tree has nothing there */
    struct record record;
    uint32_t flags;
    struct git_id content, attributes;
    uint8_t padding[2];
};

static inline struct table manifest_empty(void)
{
    return (struct table){ .header.value_size = sizeof(struct item) };
}

static inline bool item_has_content(const struct item *item)
{
    return (S_ISREG(item->state.mode) || S_ISLNK(item->state.mode)) &&
           !(item->flags & ITEM_LEFT_OUT);
}

struct capture {
    int root_fd;
    const struct table *previous; /* whose content serves for the files that have not changed */
    bool (*leaves_out)(void *data, const char *path, const struct file_state *state); /* optional */
    void *data;
    uint64_t new_files, new_bytes; /* what manifest_fill will have to read; they add up */
};

/* The first lists the tree, and the second stores the content that is new. Files may change or
 * vanish meanwhile; what was read of them is then not trusted by a later capture. */
int manifest_list(struct table *manifest, struct capture *capture, struct error *err);
int manifest_fill(struct table *manifest, int root_fd, int store_fd, struct error *err);

/* Adds what a layer's ledger holds, and which files are changes. */
struct scan;
void manifest_add_baseline(struct table *manifest, const struct stage_layer *layer,
                           const struct scan *scan);

bool manifest_leaves_out(const struct table *manifest, const char *path);

/* Stored in pieces that are cut by name, so that neighbouring manifests share most of them.
 * `pieces` are their names in the store. */
int manifest_save(struct table *manifest, int store_fd, struct strv *pieces);
int manifest_load(struct table *manifest, int store_fd, const struct strv *pieces);
int manifest_parse(struct table *manifest, const char *bytes, size_t size); /* one piece */

/* Whether the store has, undamaged, all that manifest_restore will need. */
int manifest_verify(const struct table *target, const struct table *present, int store_fd,
                    struct error *err);
/* Makes the tree, which `present` lists, what the loaded `target` says. After an interruption it
 * can be done again from a new list. */
int manifest_restore(const struct table *target, const struct table *present, int root_fd,
                     int store_fd, struct error *err);
/* The same for the ledger, which is then sealed. */
void manifest_restore_baseline(const struct table *target, struct stage_layer *layer);
