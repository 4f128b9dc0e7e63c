/* A list of changed files, from anywhere: a session, a commit, two checkpoints. It is what the
 * patch writer (patch.h) and the read-only screen (tui/screens/review.h) take. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "diffview/diff.h"
#include "engine/base/buf.h"

/* One version of a file. A source fills in `mode`, and either `bytes` or `fd`. */
struct diff_side {
    mode_t mode;      /* as stat gives it; 0 when absent; DIFF_MODE_SUBMODULE is allowed */
    struct buf bytes; /* the content, a link's target, or a submodule's commit in hex */
    int fd;           /* instead of `bytes`: a regular file, which the side now owns */
    uint64_t size;    /* set by diff_side_load */
};
#define DIFF_MODE_SUBMODULE 0160000
#define DIFF_SIDE_INIT                                                                             \
    {                                                                                              \
        .fd = -1                                                                                   \
    }

/* Reads `fd` into `bytes` and closes it, unless the file is large and binary. Then it stays on
 * disk, whatever its size. */
int diff_side_load(struct diff_side *side, struct error *err);
void diff_side_clear(struct diff_side *side);
#define AUTO_SIDE __attribute__((cleanup(diff_side_clear)))

static inline struct diff_text diff_side_text(const struct diff_side *side)
{
    return (struct diff_text){ side->bytes.data, side->bytes.len };
}

/* For loaded sides, wherever their bytes are. */
bool diff_side_is_binary(const struct diff_side *side);
/* Reads `len` bytes, or as many as lie before the end, and returns the count. */
ssize_t diff_side_read(const struct diff_side *side, uint64_t offset, void *out, size_t len,
                       struct error *err);
/* Moves `*offset` on to the next byte that differs or that only one side has, and returns 1. Gives
 * 0 if there is none before `end`. */
int diff_side_compare(const struct diff_side *a, const struct diff_side *b, uint64_t *offset,
                      uint64_t end, struct error *err);

struct diff_counts {
    size_t added, removed; /* lines */
    bool binary;
};
int diff_sides_count(const struct diff_side *old_side, const struct diff_side *new_side,
                     struct diff_counts *out, struct error *err);

struct diff_file {
    char *path;
    char *old_path;            /* NULL unless renamed */
    mode_t old_mode, new_mode; /* 0 when absent */
};

/* Embed it first in a struct of your own. */
struct diff_set {
    struct diff_file *files; /* in the order of path_compare */
    size_t count;
    /* Fills both sides of files[index]. Called on any thread, but never on two at once. */
    int (*open)(struct diff_set *set, size_t index, struct diff_side *old_side,
                struct diff_side *new_side, struct error *err);
    void (*destroy)(struct diff_set *set); /* frees the rest, and the set itself */
};

/* Copies the paths. Returns the file's index. */
size_t diff_set_add(struct diff_set *set, const char *path, const char *old_path, mode_t old_mode,
                    mode_t new_mode);
/* Opens a file's sides and loads them. Clear them afterwards, also on failure. */
int diff_set_load(struct diff_set *set, size_t index, struct diff_side *old_side,
                  struct diff_side *new_side, struct error *err);
/* Frees `files`, then calls `destroy` if there is one. Accepts NULL. */
void diff_set_free(struct diff_set *set);

static inline void drop_diff_set(struct diff_set **set)
{
    diff_set_free(*set);
}
#define AUTO_DIFF_SET __attribute__((cleanup(drop_diff_set)))
