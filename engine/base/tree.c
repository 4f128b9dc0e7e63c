#include "engine/base/tree.h"

#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"

static int open_beneath(int root_fd, const char *path, int flags, mode_t mode)
{
    struct open_how how = {
        .flags = (unsigned)(flags | O_CLOEXEC | (flags & O_PATH ? 0 : O_NOCTTY)),
        .mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? mode & 07777 : 0,
        .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
    };
    int fd = (int)syscall(SYS_openat2, root_fd, *path ? path : ".", &how, sizeof how);
    return fd < 0 ? -errno : fd;
}

int tree_open(int root_fd, const char *path, int flags, mode_t mode)
{
    AUTO_FD int step = -1;
    while (strnlen(path, PATH_MAX) == PATH_MAX) {
        const char *slash = memrchr(path, '/', PATH_MAX - 1);
        if (!slash)
            return -ENAMETOOLONG;
        AUTO_FREE char *head = xstrndup(path, (size_t)(slash - path));
        root_fd = open_beneath(root_fd, head, O_PATH | O_DIRECTORY, 0);
        if (root_fd < 0)
            return root_fd;
        drop_fd(&step);
        step = root_fd;
        path = slash + 1;
    }
    return open_beneath(root_fd, path, flags, mode);
}

int tree_open_parent(int root_fd, const char *path, const char **name)
{
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *parent = xstrndup(path, slash ? (size_t)(slash - path) : 0);
    *name = slash ? slash + 1 : path;
    if (str_eq(*name, "..") || path[0] == '/')
        return -EXDEV;
    return tree_open(root_fd, parent, O_PATH | O_DIRECTORY, 0);
}

int tree_make_dirs(int root_fd, const char *path, mode_t mode)
{
    AUTO_FD int dir = tree_open(root_fd, path, O_RDONLY | O_DIRECTORY, 0);
    if (dir != -ENOENT)
        return take_fd(&dir);
    AUTO_FREE char *copy = xstrdup(path);
    char *rest = NULL;
    for (char *name = strtok_r(copy, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        if (mkdirat(root_fd, name, mode) < 0 && errno != EEXIST)
            return -errno;
        root_fd = open_beneath(root_fd, name, O_RDONLY | O_DIRECTORY, 0);
        if (root_fd < 0)
            return root_fd;
        drop_fd(&dir);
        dir = root_fd;
    }
    return take_fd(&dir);
}

int tree_open_regular(int root_fd, const char *path, struct error *err)
{
    AUTO_FD int fd = tree_open(root_fd, path, O_RDONLY | O_NONBLOCK, 0);
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return error_set(err, fd < 0 ? -fd : errno, "cannot read '%s'", path);
    if (!S_ISREG(st.st_mode))
        return error_say(err, EINVAL, "'%s' is not a regular file", path);
    return take_fd(&fd);
}

int tree_read_file(int root_fd, const char *path, struct buf *out, size_t limit, struct error *err)
{
    AUTO_FD int fd = tree_open_regular(root_fd, path, err);
    if (fd < 0)
        return fd;
    int result = io_read_all(fd, out, limit);
    return result < 0 ? error_set(err, -result, "cannot read '%s'", path) : 0;
}

int tree_read_link(int dir_fd, const char *name, struct buf *out)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(dir_fd, name, target, sizeof target);
    if (length < 0)
        return -errno;
    buf_add(out, target, (size_t)length);
    return 0;
}

static int write_and_rename(int dir, const char *sibling, const char *name, const void *data,
                            size_t len, bool durable)
{
    AUTO_FD int fd = open_beneath(dir, sibling, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    int result = fd < 0 ? fd : io_write_all(fd, data, len);
    if (result < 0)
        return result;
    if ((durable && fdatasync(fd) < 0) || renameat(dir, sibling, dir, name) < 0)
        return -errno;
    if (!durable)
        return 0;
    AUTO_FD int readable = open_beneath(dir, ".", O_RDONLY | O_DIRECTORY, 0);
    if (readable < 0)
        return readable;
    return fsync(readable) < 0 ? -errno : 0;
}

int tree_write_file(int root_fd, const char *path, const void *data, size_t len, bool durable,
                    struct error *err)
{
    const char *name = NULL;
    AUTO_FD int dir = tree_open_parent(root_fd, path, &name);
    char sibling[32];
    snprintf(sibling, sizeof sibling, ".new-%d", (int)gettid());
    int result = dir < 0 ? dir : write_and_rename(dir, sibling, name, data, len, durable);
    if (result == 0)
        return 0;
    if (dir >= 0)
        unlinkat(dir, sibling, 0);
    return error_set(err, -result, "cannot write '%s'", path);
}

DIR *tree_open_dir(int root_fd, const char *path)
{
    AUTO_FD int fd = tree_open(root_fd, path, O_RDONLY | O_DIRECTORY, 0);
    if (fd < 0) {
        errno = -fd;
        return NULL;
    }
    DIR *dir = fdopendir(fd);
    if (dir)
        take_fd(&fd);
    return dir;
}

struct dirent *tree_next(DIR *dir)
{
    struct dirent *entry = readdir(dir);
    while (entry && (str_eq(entry->d_name, ".") || str_eq(entry->d_name, "..")))
        entry = readdir(dir);
    return entry;
}

int tree_list(int root_fd, const char *path, struct strv *names)
{
    AUTO_DIR DIR *dir = tree_open_dir(root_fd, path);
    if (!dir)
        return -errno;
    for (;;) {
        errno = 0;
        struct dirent *entry = tree_next(dir);
        if (!entry)
            return -errno;
        strv_add(names, entry->d_name);
    }
}

/* Returns 1 for a directory that must be emptied first. */
static int remove_entry(int dir, const char *name)
{
    if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
        return 0;
    if (errno != EISDIR)
        return -errno;
    if (unlinkat(dir, name, AT_REMOVEDIR) == 0)
        return 0;
    if (errno != ENOTEMPTY && errno != EEXIST)
        return -errno;
    return fchmodat(dir, name, 0700, AT_SYMLINK_NOFOLLOW) < 0 ? -errno : 1;
}

/* Removes what `name` holds. Its full subdirectories move up to `top` under fresh numbers, so
 * neither the stack nor the descriptors grow with depth. */
static int flatten(int top, const char *name, unsigned long *next_number)
{
    AUTO_DIR DIR *dir = tree_open_dir(top, name);
    if (!dir)
        return -errno;
    for (struct dirent *entry; (entry = tree_next(dir));) {
        int result = remove_entry(dirfd(dir), entry->d_name);
        while (result == 1) {
            char fresh[32];
            snprintf(fresh, sizeof fresh, ".%lu", (*next_number)++);
            if (renameat2(dirfd(dir), entry->d_name, top, fresh, RENAME_NOREPLACE) == 0)
                result = 0;
            else if (errno != EEXIST)
                result = -errno;
        }
        if (result < 0)
            return result;
    }
    return unlinkat(top, name, AT_REMOVEDIR) < 0 && errno != ENOTEMPTY ? -errno : 0;
}

int tree_remove(int root_fd, const char *path)
{
    const char *name = NULL;
    AUTO_FD int parent = tree_open_parent(root_fd, path, &name);
    if (parent < 0)
        return parent == -ENOENT ? 0 : parent;
    unsigned long next_number = 0;
    int result;
    while ((result = remove_entry(parent, name)) == 1) {
        AUTO_DIR DIR *top = tree_open_dir(parent, name);
        if (!top)
            return -errno;
        for (struct dirent *entry; (entry = tree_next(top));) {
            result = remove_entry(dirfd(top), entry->d_name);
            if (result == 1)
                result = flatten(dirfd(top), entry->d_name, &next_number);
            if (result < 0)
                return result;
        }
    }
    return result;
}
