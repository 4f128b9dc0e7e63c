#include "engine/isolate/rename.h"

#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/isolate/caller.h"

/* One end of the rename: 0 is the source. Only an exchange moves the other. */
struct end {
    int dir_fd;
    uint64_t path_address;
};

static size_t moving_ends(const struct seccomp_data *call, struct end ends[2])
{
#ifdef SYS_rename
    if (call->nr == SYS_rename) {
        ends[0] = (struct end){ AT_FDCWD, call->args[0] };
        return 1;
    }
#endif
    ends[0] = (struct end){ (int)call->args[0], call->args[1] };
    ends[1] = (struct end){ (int)call->args[2], call->args[3] };
    return call->nr == SYS_renameat2 && (call->args[4] & RENAME_EXCHANGE) ? 2 : 1;
}

static bool read_proc_link(const char *link, char target[PATH_MAX])
{
    ssize_t length = readlink(link, target, PATH_MAX - 1);
    target[MAX(length, 0)] = '\0';
    return length > 0;
}

/* Opens the directory that the caller names, resolving as it would. */
static int open_end(pid_t pid, const struct end *end, uint64_t resolve)
{
    char path[PATH_MAX], base[PATH_MAX] = "", link[64];
    if (!caller_read_string(pid, end->path_address, path, sizeof path) || !*path)
        return -EFAULT;
    if (end->dir_fd == AT_FDCWD)
        snprintf(link, sizeof link, "/proc/%d/cwd", pid);
    else
        snprintf(link, sizeof link, "/proc/%d/fd/%d", pid, end->dir_fd);
    if (path[0] != '/' && !read_proc_link(link, base))
        return -errno;
    snprintf(link, sizeof link, "/proc/%d/root", pid);
    AUTO_FD int root = open(link, O_PATH | O_CLOEXEC);
    AUTO_FREE char *whole = path_join(base, path);
    struct open_how how = { .flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
                            .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve };
    int fd = root < 0 ? -1 : (int)syscall(SYS_openat2, root, whole, &how, sizeof how);
    return fd < 0 ? -errno : fd;
}

/* Whether the directory lies in an overlay and has a twin on the host. Gives its path inside. */
static bool is_from_host(const struct plan *plan, int dir, char path[PATH_MAX])
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", dir);
    const struct mount_step *step = read_proc_link(link, path) ? plan_find(plan, path) : NULL;
    if (!step || (step->kind != MOUNT_COW && step->kind != MOUNT_CACHE) ||
        str_eq(step->target, path))
        return false;
    AUTO_FREE char *twin = path_join(step->source, path_below(step->target, path));
    struct stat st;
    return lstat(twin, &st) == 0 && S_ISDIR(st.st_mode);
}

bool rename_may_need_help(const struct plan *plan, const struct seccomp_notif *call)
{
    bool overlays = false, approvals = false;
    for (size_t i = 0; i < plan->mount_count; i++) {
        overlays |= plan->mounts[i].kind == MOUNT_COW || plan->mounts[i].kind == MOUNT_CACHE;
        approvals |= plan->mounts[i].kind == MOUNT_ASK;
    }
    struct end ends[2];
    for (size_t i = 0, count = overlays ? moving_ends(&call->data, ends) : 0; i < count; i++) {
        char path[PATH_MAX];
        AUTO_FD int dir = open_end((pid_t)call->pid, &ends[i], approvals ? RESOLVE_CACHED : 0);
        if (dir == -EAGAIN || (dir >= 0 && is_from_host(plan, dir, path)))
            return true;
    }
    return false;
}

static int move_directory(int from_parent, const char *from_name, int to_parent,
                          const char *to_name);

static int move_entries(int from, int to)
{
    AUTO_STRV struct strv names = { 0 };
    int result = tree_list(from, "", &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        const char *name = names.items[i];
        if (renameat2(from, name, to, name, RENAME_NOREPLACE) == 0)
            continue;
        /* A read-only directory cannot change its parent either. */
        result = errno == EXDEV || errno == EACCES ? move_directory(from, name, to, name) : -errno;
    }
    return result;
}

static int restore_attributes(int dir, const struct stat *st)
{
    const struct timespec times[] = { st->st_atim, st->st_mtim };
    return fchmod(dir, st->st_mode & 07777) < 0 || futimens(dir, times) < 0 ? -errno : 0;
}

/* Moves a directory entry by entry; after a failure, moves back what had been moved. */
static int move_directory(int from_parent, const char *from_name, int to_parent,
                          const char *to_name)
{
    AUTO_FD int from = tree_open(from_parent, from_name, O_RDONLY | O_DIRECTORY, 0);
    struct stat st, above;
    if (from < 0 || fstat(from, &st) < 0 || fstat(from_parent, &above) < 0)
        return from < 0 ? from : -errno;
    if (st.st_dev != above.st_dev)
        return -EBUSY; /* a mount point */
    if (fchmod(from, st.st_mode | S_IRWXU) < 0)
        return -errno;
    AUTO_FD int to = mkdirat(to_parent, to_name, 0700) < 0
                         ? -errno
                         : tree_open(to_parent, to_name, O_RDONLY | O_DIRECTORY, 0);
    int result = to < 0 ? to : move_entries(from, to);
    if (result == 0 && unlinkat(from_parent, from_name, AT_REMOVEDIR) == 0)
        return restore_attributes(to, &st);
    result = result < 0 ? result : -errno;
    if (to >= 0 && move_entries(to, from) == 0)
        unlinkat(to_parent, to_name, AT_REMOVEDIR);
    restore_attributes(from, &st);
    return result;
}

static int rebuild(int dir, const char *name, uint64_t unique)
{
    AUTO_FD int parent = openat(dir, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
    char aside[48];
    snprintf(aside, sizeof aside, ".holdfast-rename-%llx", (unsigned long long)unique);
    int result =
        parent < 0 || renameat2(parent, name, parent, aside, RENAME_NOREPLACE) < 0 ? -errno : 0;
    if (result == -EXDEV)
        result = move_directory(parent, name, parent, aside);
    if (result == 0 && renameat2(parent, aside, parent, name, RENAME_NOREPLACE) < 0)
        return -errno;
    return result;
}

int rename_prepare(const struct plan *plan, int listener, const struct seccomp_notif *call)
{
    struct end ends[2];
    int result = 0;
    for (size_t i = 0, count = moving_ends(&call->data, ends); result == 0 && i < count; i++) {
        char path[PATH_MAX];
        AUTO_FD int dir = open_end((pid_t)call->pid, &ends[i], 0);
        /* If the caller has died, its pid may be a host process's by now. */
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) < 0)
            return -errno;
        if (dir >= 0 && is_from_host(plan, dir, path))
            result = rebuild(dir, path_name(path), call->id);
    }
    return result;
}
