/* Copies of host entries, made before an overlay is mounted. A copy keeps the mode and times, and
 * the group where the caller may give it. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Copies a file or link, or makes an empty directory. Anything else is left out. */
int precopy_entry(int from_dir, int to_dir, const char *name, const struct stat *st);

/* Makes the directory `path` and its parents under `to_root`, after those under `from_root`, and
 * opens it. -ENOTDIR or -ELOOP if something else is in the way. */
int precopy_dirs(int from_root, int to_root, const char *path);

/* Whether an upper directory hides the host's. False for a negative `dir_fd`. */
bool precopy_is_opaque(int dir_fd);
