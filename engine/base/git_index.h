/* Reads git's index, versions 2 to 4, without libgit2 and without reading past its end.
 *
 * Opening only maps the file, so a caller that wants a few names pays for one pass and no
 * allocation. The checksum is not checked: git itself may leave it out. */
#pragma once

#include <limits.h>
#include <sys/stat.h>
#include <time.h>

#include "engine/base/error.h"
#include "engine/base/git_id.h"
#include "engine/base/git_layout.h"

/* Offsets in an entry's `stat`. */
enum {
    GITINDEX_AT_CTIME = 0,
    GITINDEX_AT_MTIME = 8,
    GITINDEX_AT_INODE = 20,
    GITINDEX_AT_MODE = 24,
    GITINDEX_AT_SIZE = 36,
};

enum {
    GITINDEX_HEADER_SIZE = 12,
    GITINDEX_STAT_SIZE = 40,
    GITINDEX_NAME_MASK = 0x0fff,
    GITINDEX_STAGE_MASK = 0x3000,
    GITINDEX_EXTENDED = 0x4000,
};

struct gitindex_entry {
    const char *path; /* relative to the work tree */
    struct git_id id;
    uint32_t mode;           /* 0100644, 0100755, 0120000, 0160000, or 040000 in a sparse index */
    uint16_t flags;          /* without the name's length */
    uint16_t extended_flags; /* intent-to-add, skip-worktree */
    const uint8_t *stat;     /* GITINDEX_STAT_SIZE bytes, as stored */
};

/* Zeroed, it is an empty index. */
struct gitindex {
    const uint8_t *data;
    size_t size, id_size;
    uint32_t version, count;
    struct timespec written;
    bool mapped;
    /* Filled by gitindex_load, in git's order. */
    struct gitindex_entry *entries;
    char *names;
    size_t extensions_at;
};

struct gitindex_cursor {
    struct gitindex_entry entry; /* valid until the next step */
    size_t offset, path_length;
    uint32_t position;
    char path[PATH_MAX];
};

/* A repository without an index gives an empty one. Clear the index after a failure too. */
int gitindex_open(struct gitindex *index, const struct git_layout *layout, struct error *err);
int gitindex_open_at(struct gitindex *index, int git_dir_fd, size_t id_size, struct error *err);
/* Borrows `data`. */
int gitindex_init(struct gitindex *index, const void *data, size_t size, size_t id_size,
                  struct error *err);
void gitindex_clear(struct gitindex *index);
#define AUTO_GITINDEX __attribute__((cleanup(gitindex_clear)))

/* One lookup in an index that need not be loaded. It reads only as far as `path` sorts. */
bool gitindex_tracks(const struct gitindex *index, const char *path);

/* Steps a zeroed cursor through the entries. Returns 1, 0 at the end, or -EBADMSG. Of a split
 * index (core.splitIndex) it shows only the entries that are stored in this file. */
int gitindex_next(const struct gitindex *index, struct gitindex_cursor *cursor);

/* Reads every entry, for gitindex_find. Fails with -ENOTSUP on a split index. After a failure
 * nothing is found, so every file counts as untracked. */
int gitindex_load(struct gitindex *index, struct error *err);

/* The entry for `path` in a loaded index (the first, in a conflict), or NULL. */
const struct gitindex_entry *gitindex_find(const struct gitindex *index, const char *path);

/* The position of the first entry that does not sort before `path`. */
size_t gitindex_position(const struct gitindex *index, const char *path);

/* Whether a loaded index holds anything beneath the directory. */
bool gitindex_has_below(const struct gitindex *index, const char *dir);

/* Whether the file with this lstat result still holds what git stored as `entry`, which may be
 * NULL. False whenever timestamps cannot prove it. Git may have converted the bytes as it stored
 * them (line endings, filters), so check the blob's size against the file's before relying on it.
 */
bool gitindex_is_clean(const struct gitindex *index, const struct gitindex_entry *entry,
                       const struct stat *st);
