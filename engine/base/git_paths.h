/* Which staged paths are files to review, and which are the state of a repository.
 *
 * Objects, refs, logs and the index of a repository that the host has are never applied as files:
 * sessions/git turns them into commits and ref moves. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "engine/base/git_layout.h"

enum git_role {
    GIT_ROLE_ORDINARY, /* not in a git directory */
    GIT_ROLE_NEW,      /* a git directory that the host lacks, or a path in one: ordinary files */
    GIT_ROLE_SETTING,  /* a hook, config or info file of the host's repository: an ordinary file */
    GIT_ROLE_PASSAGE,  /* the host's git directory, or one leading to settings: descend into it,
                          but never delete or replace it, whatever the agent did */
    GIT_ROLE_STATE,    /* leave it and all below it alone */
};

/* `path` is relative to the host directory `host_fd`, and `root_is_git_dir` is
 * git_is_directory(host_fd, ""). Outside git directories this makes no system call. */
enum git_role git_path_role(int host_fd, bool root_is_git_dir, const char *path);

/* Whether git_path_flag looks at the contents of this path; if not, pass it NULL. */
bool git_path_flag_reads(const char *path);

/* Why adding or changing this file could make the host's git run something, or NULL. `mode` is
 * the agent's st_mode. `before` is NULL for a new file. It also knows a repository's
 * configuration under any directory name, so ask it about ordinary paths too. */
const char *git_path_flag(const char *path, enum git_role role, mode_t mode, const char *before,
                          size_t before_size, const char *after, size_t after_size);
