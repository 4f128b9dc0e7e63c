#include "engine/isolate/precopy.h"

#include <stdio.h>
#include <sys/xattr.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"

static int copy_attributes(int fd, const struct stat *st)
{
    if (fchown(fd, (uid_t)-1, st->st_gid) < 0 && errno != EPERM && errno != EINVAL)
        return -errno;
    const struct timespec times[] = { st->st_atim, st->st_mtim };
    return fchmod(fd, st->st_mode & 07777) < 0 || futimens(fd, times) < 0 ? -errno : 0;
}

/* The name appears only once the copy is whole: half a file would look like the agent's work. */
static int copy_file(int from_dir, int to_dir, const char *name, const struct stat *st)
{
    AUTO_FD int from = tree_open_regular(from_dir, name, NULL);
    AUTO_FD int to = from < 0 ? from : tree_open(to_dir, ".", O_TMPFILE | O_WRONLY, 0600);
    int result = to < 0 ? to : io_copy_file(from, to);
    if (result < 0 || (result = copy_attributes(to, st)) < 0)
        return result;
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", to);
    return linkat(AT_FDCWD, unnamed, to_dir, name, AT_SYMLINK_FOLLOW) < 0 ? -errno : 0;
}

int precopy_entry(int from_dir, int to_dir, const char *name, const struct stat *st)
{
    if (S_ISREG(st->st_mode))
        return copy_file(from_dir, to_dir, name, st);
    if (S_ISLNK(st->st_mode)) {
        AUTO_BUF struct buf target = { 0 };
        int result = tree_read_link(from_dir, name, &target);
        return result == 0 && symlinkat(buf_str(&target), to_dir, name) < 0 ? -errno : result;
    }
    if (!S_ISDIR(st->st_mode))
        return 0;
    if (mkdirat(to_dir, name, 0700) < 0)
        return -errno;
    AUTO_FD int made = tree_open(to_dir, name, O_RDONLY | O_DIRECTORY, 0);
    return made < 0 ? made : copy_attributes(made, st);
}

int precopy_dirs(int from_root, int to_root, const char *path)
{
    AUTO_FD int from = tree_open(from_root, "", O_PATH | O_DIRECTORY, 0);
    AUTO_FD int to = from < 0 ? from : tree_open(to_root, "", O_RDONLY | O_DIRECTORY, 0);
    AUTO_FREE char *names = xstrdup(path);
    for (char *rest = *names ? names : NULL, *name; to >= 0 && (name = strsep(&rest, "/"));) {
        AUTO_FD int from_above = take_fd(&from);
        AUTO_FD int to_above = take_fd(&to);
        struct stat st;
        from = tree_open(from_above, name, O_PATH | O_DIRECTORY, 0);
        if (from < 0 || fstat(from, &st) < 0)
            return from < 0 ? from : -errno;
        int result = precopy_entry(from_above, to_above, name, &st);
        if (result < 0 && result != -EEXIST)
            return result;
        to = tree_open(to_above, name, O_RDONLY | O_DIRECTORY, 0);
    }
    return take_fd(&to);
}

bool precopy_is_opaque(int dir_fd)
{
    char value = 0;
    return dir_fd >= 0 && fgetxattr(dir_fd, "user.overlay.opaque", &value, 1) == 1 && value == 'y';
}
