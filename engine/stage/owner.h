/* File calls that the user's own permission bits cannot stop.
 *
 * An agent may leave a directory at mode 0555 or a file at 0. Changing such a mode for a moment
 * would alter what is staged, and a crash would make that last. So a call that is denied is made
 * once more from a short-lived child in a user namespace, where it overrides the bits of the user's
 * own files and of no others. Failures are negative errnos. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* tree_open. */
int owner_open(int root_fd, const char *path, int flags, mode_t mode);

/* Any system call of up to five arguments. */
long owner_syscall(long number, const long arguments[5]);
#define OWNER_CALL(number, ...) ((int)owner_syscall(number, (const long[5]){ __VA_ARGS__ }))

/* Each name is one component. */
int owner_mkdir(int dir, const char *name, mode_t mode);
int owner_unlink(int dir, const char *name, int flags);
int owner_rename(int from_dir, const char *from, int to_dir, const char *to, unsigned flags);
int owner_link(int from_dir, const char *from, int to_dir, const char *to);
