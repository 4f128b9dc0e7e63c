/* Serves the jobs' seccomp listeners (engine/isolate/filter.h). The caller waits meanwhile, so the
 * answer goes out first wherever it can. Nothing read from the caller decides what is allowed. */
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/wait.h>
#include <utlist.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/isolate/filter.h"
#include "engine/isolate/rename.h"
#include "sessions/store/events.h"
#include "sessions/supervisor/core.h"
#include "sessions/supervisor/exec_log.h"

#define IOCTL_SET_FLAGS _IOW(SECCOMP_IOC_MAGIC, 4, __u64)
#define FLAG_SYNC_WAKE_UP 1UL
#define MAX_CALL_NUMBER 512

struct listener {
    struct calls *calls;
    struct watch watch;
    unsigned renames; /* not yet answered */
    struct listener *prev, *next;
};

/* Renames are prepared one at a time, by a child process. */
struct waiting_rename {
    struct listener *listener;
    struct seccomp_notif call;
    struct waiting_rename *prev, *next;
};

struct calls {
    struct supervisor *supervisor;
    struct listener *listeners;
    struct exec_log exec_log;
    struct waiting_rename *renames;
    pid_t helper;
    uint32_t *refusals; /* counts by call number */
};

/* Returns whether the caller was still waiting, and so its pid still meant it. */
static bool answer(const struct listener *listener, const struct seccomp_notif *call, bool allowed)
{
    struct seccomp_notif_resp response = {
        .id = call->id,
        .error = allowed ? 0 : -EPERM,
        .flags = allowed ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0,
    };
    return ioctl(listener->watch.fd, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0;
}

/* Logs the 1st, 2nd, 4th, 8th... refusal of each call, so that a loop cannot fill the disk. */
static void log_refusal(struct calls *calls, int number)
{
    if (!calls->refusals)
        calls->refusals = xcalloc(MAX_CALL_NUMBER, sizeof *calls->refusals);
    uint32_t count = ++calls->refusals[(unsigned)number % MAX_CALL_NUMBER];
    if (count & (count - 1))
        return;
    cJSON *fields = cJSON_CreateObject();
    AUTO_FREE char *unnamed = xasprintf("number %d", number);
    const char *name = filter_call_name(number);
    json_set_str(fields, "name", name ? name : unnamed);
    if (count > 1)
        json_set_int(fields, "count", count);
    events_append(calls->supervisor->session->dir_fd, "syscall", fields);
}

static void prepare_next_rename(struct calls *calls);

static void rename_prepared(void *data, int status)
{
    (void)status; /* after a failure the kernel gives its own error */
    struct calls *calls = data;
    struct waiting_rename *first = calls->renames;
    calls->helper = 0;
    answer(first->listener, &first->call, true);
    first->listener->renames--;
    DL_DELETE(calls->renames, first);
    free(first);
    freeze_set_busy(calls->supervisor, false);
    prepare_next_rename(calls);
}

static void prepare_next_rename(struct calls *calls)
{
    if (!calls->renames || calls->helper)
        return;
    const struct waiting_rename *first = calls->renames;
    calls->helper = fork();
    if (calls->helper == 0) {
        int listener = first->listener->watch.fd;
        io_close_others(&listener, 1);
        _exit(rename_prepare(&calls->supervisor->plan, listener, &first->call) < 0);
    }
    if (calls->helper < 0)
        rename_prepared(calls, 1);
    else
        supervisor_watch_child(calls->supervisor, calls->helper, rename_prepared, calls);
}

static void queue_rename(struct listener *listener, const struct seccomp_notif *call)
{
    struct calls *calls = listener->calls;
    struct waiting_rename *waiting = xmalloc(sizeof *waiting);
    *waiting = (struct waiting_rename){ .listener = listener, .call = *call };
    DL_APPEND(calls->renames, waiting);
    listener->renames++;
    freeze_set_busy(calls->supervisor, true);
    prepare_next_rename(calls);
}

static void listener_free(struct listener *listener)
{
    DL_DELETE(listener->calls->listeners, listener);
    watch_stop(&listener->watch);
    close(listener->watch.fd);
    free(listener);
}

static void hear_call(void *data, uint32_t events)
{
    struct listener *listener = data;
    struct calls *calls = listener->calls;
    struct supervisor *supervisor = calls->supervisor;
    struct seccomp_notif call = { 0 };
    if (!(events & EPOLLIN)) { /* the job's last process has gone */
        watch_stop(&listener->watch);
        if (!listener->renames)
            listener_free(listener);
        return;
    }
    if (ioctl(listener->watch.fd, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    enum call_kind kind = filter_watches(&supervisor->plan, call.data.nr);
    if (kind == CALL_RENAME && rename_may_need_help(&supervisor->plan, &call)) {
        queue_rename(listener, &call);
        return;
    }
    AUTO_STRV struct strv argv = { 0 };
    bool logged = kind == CALL_EXEC && exec_log_read(&calls->exec_log, &call, &argv);
    if (answer(listener, &call, kind != CALL_REFUSED) && logged)
        exec_log_write(&calls->exec_log, (pid_t)call.pid, &argv);
    if (kind == CALL_REFUSED)
        log_refusal(calls, call.data.nr);
    if (kind == CALL_LISTEN)
        EACH_SERVICE(supervisor, listened, STATE(supervisor));
}

static int plan(void *state, struct supervisor *supervisor, struct error *err)
{
    (void)err;
    struct calls *calls = state;
    calls->supervisor = calls->exec_log.supervisor = supervisor;
    return 0;
}

static int handle(void *state, const char *tag, int index, int *fd, struct error *err)
{
    (void)index;
    struct calls *calls = state;
    if (!str_eq(tag, "calls"))
        return 0;
    /* From Linux 6.6 the caller and we can then take turns on one processor. */
    ioctl(*fd, IOCTL_SET_FLAGS, FLAG_SYNC_WAKE_UP);
    struct listener *listener = xcalloc(1, sizeof *listener);
    listener->calls = calls;
    DL_APPEND(calls->listeners, listener);
    int result = watch_start(&listener->watch, calls->supervisor->loop, take_fd(fd), EPOLLIN,
                             hear_call, listener);
    return result < 0 ? error_set(err, -result, "cannot watch the command's system calls") : 0;
}

static void stop(void *state)
{
    struct calls *calls = state;
    if (calls->helper > 0) /* half-way, a directory would be left in two places */
        waitpid(calls->helper, NULL, 0);
    exec_log_finish(&calls->exec_log);
    while (calls->listeners)
        listener_free(calls->listeners);
}

const struct service service_calls = {
    .state_size = sizeof(struct calls),
    .plan = plan,
    .handle = handle,
    .stop = stop,
};
