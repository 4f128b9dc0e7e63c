#include "engine/isolate/detached.h"

#include <fcntl.h>

#include "engine/base/mem.h"

int detached_new(const char *type, const char *const *options, unsigned attributes)
{
    AUTO_FD int context = fsopen(type, FSOPEN_CLOEXEC);
    if (context < 0)
        return -errno;
    for (const char *const *key = options; key && *key; key += 2)
        if (fsconfig(context, key[1] ? FSCONFIG_SET_STRING : FSCONFIG_SET_FLAG, *key, key[1], 0) <
            0)
            return -errno;
    if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -errno;
    int fd = fsmount(context, FSMOUNT_CLOEXEC, attributes);
    return fd < 0 ? -errno : fd;
}

int detached_copy(int dir_fd, const char *path, unsigned attributes)
{
    AUTO_FD int fd = open_tree(dir_fd, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
    struct mount_attr change = { .attr_set = attributes };
    if (fd < 0 || mount_setattr(fd, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change) < 0)
        return -errno;
    return take_fd(&fd);
}

int detached_attach(int mount_fd, int target_fd)
{
    unsigned flags = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH;
    return move_mount(mount_fd, "", target_fd, "", flags) < 0 ? -errno : 0;
}

void placements_add(struct placements *list, int fd, const char *target)
{
    *ARRAY_PUSH(list->items, list->count) = (struct placement){ fd, xstrdup(target) };
}

void placements_clear(struct placements *list)
{
    for (size_t i = 0; i < list->count; i++) {
        drop_fd(&list->items[i].fd);
        free(list->items[i].target);
    }
    free(list->items);
    *list = (struct placements){ 0 };
}
