#include "engine/stage/owner.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "engine/base/mem.h"
#include "engine/base/tree.h"

struct attempt {
    long (*call)(const void *data);
    const void *data;
    char uid_map[48], gid_map[48];
    long result;
};

static bool write_setting(const char *path, const char *text)
{
    AUTO_FD int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, text, strlen(text)) >= 0;
}

/* Shares our memory and descriptors, and runs while the calling thread is suspended. */
static int in_namespace(void *data)
{
    struct attempt *attempt = data;
    if (write_setting("/proc/self/uid_map", attempt->uid_map) &&
        write_setting("/proc/self/setgroups", "deny") &&
        write_setting("/proc/self/gid_map", attempt->gid_map))
        attempt->result = attempt->call(attempt->data);
    return 0;
}

__attribute__((noinline)) static long try_again(long (*call)(const void *data), const void *data)
{
    _Alignas(16) char stack[32768];
    struct attempt attempt = { .call = call, .data = data, .result = -EACCES };
    snprintf(attempt.uid_map, sizeof attempt.uid_map, "%u %u 1", geteuid(), geteuid());
    snprintf(attempt.gid_map, sizeof attempt.gid_map, "%u %u 1", getegid(), getegid());
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child = clone(in_namespace, stack + sizeof stack,
                        CLONE_NEWUSER | CLONE_VM | CLONE_VFORK | CLONE_FILES, &attempt);
    if (child > 0)
        waitpid(child, NULL, __WALL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return attempt.result;
}

static long insist(long (*call)(const void *data), const void *data)
{
    long result = call(data);
    return result == -EACCES ? try_again(call, data) : result;
}

struct opening {
    int root_fd;
    const char *path;
    int flags;
    mode_t mode;
};

static long call_open(const void *data)
{
    const struct opening *opening = data;
    return tree_open(opening->root_fd, opening->path, opening->flags, opening->mode);
}

int owner_open(int root_fd, const char *path, int flags, mode_t mode)
{
    return (int)insist(call_open, &(struct opening){ root_fd, path, flags, mode });
}

struct plain_call {
    long number;
    const long *arguments;
};

static long call_plain(const void *data)
{
    const struct plain_call *call = data;
    const long *a = call->arguments;
    long result = syscall(call->number, a[0], a[1], a[2], a[3], a[4]);
    return result < 0 ? -errno : result;
}

long owner_syscall(long number, const long arguments[5])
{
    return insist(call_plain, &(struct plain_call){ number, arguments });
}

int owner_mkdir(int dir, const char *name, mode_t mode)
{
    return OWNER_CALL(SYS_mkdirat, dir, (long)name, mode);
}

int owner_unlink(int dir, const char *name, int flags)
{
    return OWNER_CALL(SYS_unlinkat, dir, (long)name, flags);
}

int owner_rename(int from_dir, const char *from, int to_dir, const char *to, unsigned flags)
{
    return OWNER_CALL(SYS_renameat2, from_dir, (long)from, to_dir, (long)to, flags);
}

int owner_link(int from_dir, const char *from, int to_dir, const char *to)
{
    return OWNER_CALL(SYS_linkat, from_dir, (long)from, to_dir, (long)to, 0);
}
