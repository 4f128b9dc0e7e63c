/* Where a directory's git repository is, found without running git.
 *
 * A `.git` file is text that anyone can ship in an archive, and the directory it names gets shown
 * to the agent. So it is believed only when that directory points back at the work tree. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "engine/base/error.h"

/* Every path is absolute and free of symbolic links. */
struct git_layout {
    char *work_tree;
    char *git_dir;    /* holds HEAD and the index; NULL when `refused` is set */
    char *common_dir; /* holds objects, refs and config: git_dir, or a directory above it */
    char *refused;    /* what a `.git` file or link named, when it was not believed */
    size_t id_size;   /* GIT_ID_SHA1 or GIT_ID_SHA256 */
    bool reftable;    /* its refs are not files */
    bool partial;     /* a partial clone, which may lack blobs and trees */
};

/* Looks in `dir` and above. Returns 1 for a work tree, and 0 with a zeroed layout for none.
 * Like git, it stops at another file system, and above `dir` at another user's repository. */
int git_layout_find(const char *dir, struct git_layout *layout, struct error *err);

/* From the other end: the layout of a repository's own directory. `work_tree` may be NULL. */
void git_layout_of(const char *common_dir, struct git_layout *layout);

void git_layout_clear(struct git_layout *layout);
#define AUTO_GIT_LAYOUT __attribute__((cleanup(git_layout_clear)))

/* Whether `path` ("" for `dir_fd` itself) holds HEAD and the rest of a git directory. */
bool git_is_directory(int dir_fd, const char *path);
