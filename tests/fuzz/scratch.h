/* A directory in memory for the targets that read files. It is also the state directory. */
#pragma once

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"

static char scratch_path[] = "/dev/shm/holdfast-fuzz-XXXXXX";

static inline void scratch_remove(void)
{
    AUTO_FD int parent = open("/dev/shm", O_PATH | O_CLOEXEC);
    tree_remove(parent, path_name(scratch_path));
}

static inline int scratch_dir(void)
{
    static int fd = -1;
    if (fd < 0) {
        if (!mkdtemp(scratch_path) || atexit(scratch_remove) != 0)
            abort();
        setenv("HOLDFAST_STATE_DIR", scratch_path, 1);
        fd = open(scratch_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    return fd;
}

/* Returns the file, open for reading from its start. */
static inline int scratch_file(const char *path, const void *data, size_t size)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FD int dir = tree_make_dirs(scratch_dir(), parent, 0700);
    int fd = tree_open(dir, path_name(path), O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (fd < 0 || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    return fd;
}
