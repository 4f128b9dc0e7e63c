/* The supervisor's signals, and the end of its child processes. */
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <utlist.h>

#include "engine/base/mem.h"
#include "engine/base/spawn.h"
#include "sessions/supervisor/core.h"

static struct watched_child *forget(struct supervisor_core *core, pid_t pid)
{
    struct watched_child *child = NULL;
    LL_SEARCH_SCALAR(core->children, child, pid, pid);
    if (child)
        LL_DELETE(core->children, child);
    return child;
}

void supervisor_watch_child(struct supervisor *supervisor, pid_t pid,
                            void (*done)(void *data, int status), void *data)
{
    free(forget(supervisor->core, pid));
    if (!done)
        return;
    struct watched_child *child = xmalloc(sizeof *child);
    *child = (struct watched_child){ .pid = pid, .done = done, .data = data };
    LL_PREPEND(supervisor->core->children, child);
}

static void reap(struct supervisor *supervisor)
{
    int status = 0;
    struct rusage usage;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        if (pid == supervisor->init_pid) {
            supervisor->init_pid = 0;
            supervisor->usage = usage;
            supervisor->core->over |= !supervisor->core->link; /* else it has more to say */
        }
        AUTO_FREE struct watched_child *child = forget(supervisor->core, pid);
        if (child)
            child->done(child->data, spawn_status(status));
    }
}

static void signalled(void *data, uint32_t events)
{
    (void)events;
    struct supervisor *supervisor = data;
    struct signalfd_siginfo info;
    if (read(supervisor->core->signals.fd, &info, sizeof info) < 0)
        return;
    if (info.ssi_signo == SIGCHLD)
        reap(supervisor);
    else
        supervisor_stop(supervisor);
}

int children_watch(struct supervisor *supervisor, struct error *err)
{
    sigset_t heard, blocked;
    sigemptyset(&heard);
    sigaddset(&heard, SIGCHLD);
    sigaddset(&heard, SIGTERM);
    sigaddset(&heard, SIGINT);
    /* Blocked rather than ignored, which the command would inherit. */
    blocked = heard;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGHUP);
    sigaddset(&blocked, SIGXFSZ);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    int fd = signalfd(-1, &heard, SFD_CLOEXEC | SFD_NONBLOCK);
    if (fd < 0 || watch_start(&supervisor->core->signals, supervisor->loop, fd, EPOLLIN, signalled,
                              supervisor) < 0)
        return error_set(err, errno, "cannot watch for signals");
    return 0;
}
