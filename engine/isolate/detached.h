/* Mounts that are not attached anywhere yet. Each result is a descriptor, or a negative errno. */
#pragma once

#include <stddef.h>

#include <sys/mount.h>

#define MOUNT_INERT (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)

/* A new file system. `options` is KEY, VALUE, KEY, VALUE... NULL, where a flag's value is NULL. */
int detached_new(const char *type, const char *const *options, unsigned attributes);

/* What is at `path`, with the mounts below it. */
int detached_copy(int dir_fd, const char *path, unsigned attributes);

/* `target_fd` may be a link, which is then covered itself. */
int detached_attach(int mount_fd, int target_fd);

/* A mount to be attached at `target`, an absolute path inside. */
struct placement {
    int fd;
    char *target;
};

struct placements {
    struct placement *items;
    size_t count;
};

void placements_add(struct placements *list, int fd, const char *target); /* takes `fd` */
void placements_clear(struct placements *list);
