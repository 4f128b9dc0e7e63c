/* What the host's git knows of the files below a root, in nested repositories too. Nothing is read
 * until it is asked for, and paths in depth-first order are cheapest. */
#pragma once

#include "engine/base/git_index.h"

struct tracking;

struct tracked {
    bool in_repository;
    const struct gitindex_entry *entry; /* or NULL; valid until the next question */
    bool clean;                         /* its times prove that the file is what `entry` names */
};

/* Borrows `root_fd`. */
struct tracking *tracking_new(const char *root, int root_fd);
void tracking_free(struct tracking *tracking);

/* `st` is the file's, or NULL. */
struct tracked tracking_find(struct tracking *tracking, const char *path, const struct stat *st);
bool tracking_ignores(struct tracking *tracking, const char *path);
/* gitignore_fold. */
size_t tracking_fold(struct tracking *tracking, const char *path);
bool tracking_folds_dir(struct tracking *tracking, const char *dir);
