#include "engine/gate/files/caller.h"

#include <linux/fuse.h>
#include <signal.h>
#include <sys/syscall.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

pid_t caller_pid(const struct gateway *gateway)
{
    const struct fuse_in_header *header = gateway->request->mem;
    return (pid_t)header->pid;
}

static int read_proc(const struct gateway *gateway, pid_t pid, const char *name, struct buf *out)
{
    AUTO_FREE char *path = xasprintf("%d/%s", pid, name);
    AUTO_FD int fd = openat(gateway->proc_fd, path, O_RDONLY | O_CLOEXEC);
    buf_truncate(out, 0);
    return fd < 0 ? -errno : io_read_all(fd, out, 1 << 20);
}

bool caller_gave_path(const struct gateway *gateway)
{
    AUTO_BUF struct buf text = { 0 };
    /* The call shows only once the thread has gone to sleep on its request. */
    for (int tries = 0; tries < 200; tries++) {
        if (read_proc(gateway, caller_pid(gateway), "syscall", &text) < 0 ||
            !str_starts(buf_str(&text), "running"))
            break;
        usleep(100);
    }
    char *at = NULL;
    long number = strtol(buf_str(&text), &at, 10);
    unsigned long long args[4];
    for (size_t i = 0; i < ARRAY_LEN(args); i++)
        args[i] = strtoull(at, &at, 16);
    switch (number) {
    case SYS_newfstatat:
        return !(args[3] & AT_EMPTY_PATH);
    case SYS_statx:
        return !(args[2] & AT_EMPTY_PATH);
    case SYS_utimensat:
        return args[1] != 0;
#ifdef SYS_stat
    case SYS_stat:
    case SYS_lstat:
    case SYS_access:
    case SYS_chmod:
    case SYS_open:
#endif
    case SYS_faccessat:
    case SYS_faccessat2:
    case SYS_fchmodat:
    case SYS_truncate:
    case SYS_openat:
    case SYS_openat2:
    case SYS_execve:
        return true;
    default:
        return false;
    }
}

static uint64_t signal_set(const struct buf *status, const char *label)
{
    const char *line = strstr(buf_str(status), label);
    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

bool caller_is_ending(const struct gateway *gateway, pid_t pid)
{
    const uint64_t requests_to_end =
        SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGHUP);
    const uint64_t never_fatal = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) |
                                 SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) |
                                 SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU);
    AUTO_BUF struct buf status = { 0 };
    if (read_proc(gateway, pid, "status", &status) < 0)
        return true;
    uint64_t pending = signal_set(&status, "\nSigPnd:") | signal_set(&status, "\nShdPnd:");
    uint64_t fatal = ~(signal_set(&status, "\nSigCgt:") | never_fatal);
    return pending & ~signal_set(&status, "\nSigBlk:") & (requests_to_end | fatal);
}
