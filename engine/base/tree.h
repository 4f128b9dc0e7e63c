/* Files beneath an open directory. Nothing here follows a symbolic link or leaves the root, since
 * the agent can swap any path between two calls. Paths may be longer than PATH_MAX; "" and "."
 * name the root. Descriptors are close-on-exec and the caller's. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "engine/base/buf.h"
#include "engine/base/error.h"
#include "engine/base/strv.h"

/* open(2) beneath the root. With O_PATH | O_NOFOLLOW a final link is opened itself. */
int tree_open(int root_fd, const char *path, int flags, mode_t mode);

/* Opens the directory holding `path` (O_PATH) and points `name` at the last component. */
int tree_open_parent(int root_fd, const char *path, const char **name);

/* Opens a directory for reading, making it and its parents with `mode` if need be. */
int tree_make_dirs(int root_fd, const char *path, mode_t mode);

/* Never blocks on a FIFO. */
int tree_open_regular(int root_fd, const char *path, struct error *err);

/* Appends the file's bytes; -EFBIG past `limit`. */
int tree_read_file(int root_fd, const char *path, struct buf *out, size_t limit, struct error *err);

/* Appends a link's target. `name` is one component. */
int tree_read_link(int dir_fd, const char *name, struct buf *out);

/* Replaces a private (0600) file at once, by sibling and rename. `durable` also flushes it. */
int tree_write_file(int root_fd, const char *path, const void *data, size_t len, bool durable,
                    struct error *err);

/* Removes a file or a whole tree of any depth, unreadable directories included. Absence is
 * success. */
int tree_remove(int root_fd, const char *path);

/* Adds the names in a directory, unsorted. */
int tree_list(int root_fd, const char *path, struct strv *names);

/* For reading a directory entry by entry. NULL sets errno. */
DIR *tree_open_dir(int root_fd, const char *path);
struct dirent *tree_next(DIR *dir); /* skips "." and ".." */

static inline void drop_dir(DIR **dir)
{
    if (*dir)
        closedir(*dir);
}
#define AUTO_DIR __attribute__((cleanup(drop_dir)))
