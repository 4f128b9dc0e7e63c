/* A directory tree held in memory, to be put back later. It follows no link and enters no mount,
 * and the cost of putting it back follows the tree's names and what changed, not its bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "engine/base/buf.h"
#include "engine/base/error.h"

struct image_entry {
    char *path; /* "" is the root */
    mode_t mode;
    uint64_t inode, size;
    struct timespec changed, modified;
    bool recent;        /* it could change again within the same tick of `changed` */
    struct buf content; /* of a file or a link */
};

/* Ordered by path_compare. */
struct image {
    struct image_entry *entries;
    size_t count;
};
void image_clear(struct image *image);
#define AUTO_IMAGE __attribute__((cleanup(image_clear)))

/* Names and stamps only. What cannot be entered is taken as empty. */
int image_list(struct image *image, int root_fd, struct error *err);

/* With contents, which are taken from `*budget` bytes; -ENOTSUP past that. */
int image_capture(struct image *image, int root_fd, uint64_t *budget, struct error *err);

/* Files are rewritten in place where they can be, so descriptors open on them stay good. */
int image_restore(struct image *image, int root_fd, struct error *err);

const struct image_entry *image_find(const struct image *image, const char *path);
bool image_same_stamp(const struct image_entry *a, const struct image_entry *b);
