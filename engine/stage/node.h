/* One name in an open directory, whatever it holds: its state, its bytes, a copy of it. No link is
 * followed, no FIFO is waited for, and the user's own permission bits are no obstacle. */
#pragma once

#include <errno.h>

#include "engine/base/buf.h"
#include "engine/base/git_id.h"
#include "engine/base/strv.h"
#include "engine/stage/change.h"

#define WHITEOUT_MODE S_IFCHR /* an agent can make no other device */

/* `dir` may be a negative errno, which stands for a directory that could not be opened. */
struct node {
    int dir;
    const char *name;
};

/* Keeps the last directory open, so that paths in order cost one lookup each. */
struct cursor {
    int root;
    int fd;
    struct buf dir;
    bool open;
    int above_fd; /* for a long path: the directory that its first `above_len` bytes name */
    size_t above_len;
};
/* The node points into `path`, and its directory is valid until the cursor is next used. */
struct node cursor_at(struct cursor *cursor, const char *path);
/* Also call it after making, removing or replacing a directory; the cursor stays usable. */
void cursor_clear(struct cursor *cursor);
#define AUTO_CURSOR __attribute__((cleanup(cursor_clear)))

/* Whether an error only says that there is no such directory. */
static inline bool means_absent(int result)
{
    return result == -ENOENT || result == -ENOTDIR || result == -ELOOP;
}

struct file_state state_of(const struct stat *st);
/* The same file with the same bytes, as far as times can tell. Renaming it changes its ctime, so
 * the second is for files that we have moved or linked ourselves. */
bool state_same(const struct file_state *a, const struct file_state *b);
bool state_same_but_moved(const struct file_state *a, const struct file_state *b);
uint64_t state_stamp(const struct file_state *state); /* never 0 */

static inline bool state_is_file(const struct file_state *state) /* anything but a directory */
{
    return state->mode && !S_ISDIR(state->mode);
}

/* The bits that are compared and applied: never a set-id bit. */
static inline mode_t mode_bits(mode_t mode)
{
    return mode & (S_ISDIR(mode) ? 01777 : 0777);
}

/* Absence is success, with a zeroed result. */
int node_stat(struct node node, struct stat *st);
int node_state(struct node node, struct file_state *state);

int node_open(struct node node);     /* a regular file, for reading */
int node_open_dir(struct node node); /* for reading */
int node_list(int dir_fd, struct strv *names);
/* Appends a file's bytes or a link's target; -EFBIG past `limit`. */
int node_read(struct node node, mode_t mode, struct buf *out, size_t limit);

/* Whether the first `size` bytes of two files, or the targets of two links, are equal. */
int node_equal(struct node a, struct node b, mode_t mode, uint64_t size);
/* The name that git would give the content, which also serves as a digest. */
int node_blob_id(struct node node, const struct file_state *state, size_t id_size,
                 struct git_id *id);
struct git_id blob_id(const void *data, size_t len, size_t id_size);

/* Both create `to`, which must not exist, and leave nothing after a failure. A copy keeps holes,
 * the whole mode, and the extended attributes that node_carries. */
int node_copy(struct node from, struct node to);
int node_write(struct node to, const void *data, size_t len, mode_t mode);

/* Attributes that travel with a file: the user's own, and its access list. */
bool node_carries(const char *attribute);
/* Appends the names of an open file's attributes, each ended by NUL. */
void node_attributes(int fd, struct buf *names);
void node_copy_attribute(int from_fd, int to_fd, const char *name);

int node_set_dir_mode(struct node node, mode_t mode); /* keeps its set-group-id bit */
/* Makes the mtime `offset_ns` past the file system's present tick. A later write then always gives
 * another mtime, even within that tick. */
int node_touch(struct node node, int64_t offset_ns);

/* The overlay's mark on a directory that hides the host's. */
bool dir_is_opaque(int dir_fd);
int dir_set_opaque(int dir_fd, bool opaque);
/* Whether the overlay made this upper entry by copying one of the host's. */
bool node_was_copied_up(struct node node, mode_t mode);
