/* Changes what the agent sees at a path. While the overlay is mounted that is done through the
 * merged directory, with the sandbox frozen; otherwise in the upper directory itself. Each step
 * leaves a valid layer behind, and can be repeated after a crash. */
#pragma once

#include "engine/stage/stage.h"

/* What is wanted of the directories above a path. */
enum preparation {
    PREPARE_LOOK = 1, /* nothing: only learn whether the host shows through them */
    PREPARE_EXPOSE,   /* that it does */
    PREPARE_CREATE,   /* that they exist on the side that we change */
};

struct layer_view {
    struct stage_layer *layer;
    struct cursor side; /* in the merged directory, else the upper one */
    struct cursor host, upper;
    struct buf prepared; /* the directory whose ancestors were last dealt with */
    int prepared_for;    /* how; negated if the host does not show through there */
    struct buf
        passed[PREPARE_CREATE]; /* the deepest directory that each kind of walk got through */
};
void layer_view_init(struct layer_view *view, struct stage_layer *layer);
void layer_view_clear(struct layer_view *view);
#define AUTO_VIEW __attribute__((cleanup(layer_view_clear)))

/* Drops the kernel's cached names, so that the host's changes show. Nothing if not mounted. */
int view_remount(const struct stage_layer *layer);

/* The upper directory's entry, zeroed for a whiteout. Returns 1 if the agent sees the host's own
 * entry at `path`, else 0. */
int view_staged(struct layer_view *view, const char *path, struct file_state *staged);

/* For a mounted layer: whether the agent sees what the host has at `path`. */
bool view_agrees(struct layer_view *view, const char *path);

/* Makes the agent see what the host has; for a directory, only that it is there and its mode.
 * -ENOTEMPTY or -ENOTDIR if something else that is staged is in the way. */
int view_reveal(struct layer_view *view, const char *path);

/* Stages a copy of `source`; with `may_link`, the file itself where that is possible. */
int view_put(struct layer_view *view, const char *path, struct node source, bool may_link);
int view_make_dir(struct layer_view *view, const char *path, mode_t mode);
/* Stages the deletion of a file or an empty directory. */
int view_remove(struct layer_view *view, const char *path);

/* For a layer that is not mounted, after the host took over a file or a deletion. */
int view_forget(struct layer_view *view, const char *path, bool exposed);
void view_drop_whiteout(struct layer_view *view, const char *path);

/* Before the host gets a directory that only the agent has. A mounted overlay goes on treating it
 * as the agent's alone, and deletes files in it without leaving whiteouts. */
int view_detach_dir(struct layer_view *view, const char *path);

/* Whether a mounted directory lists exactly those of `names` that it holds. */
bool view_lists(struct layer_view *view, const char *dir, const struct strv *names);
void view_refresh_listing(struct layer_view *view, const char *dir);
