#include "engine/isolate/init.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "engine/base/channel.h"
#include "engine/base/mem.h"
#include "engine/base/spawn.h"
#include "engine/isolate/execute.h"
#include "engine/isolate/freezer.h"

struct child {
    int job;
    pid_t pid;
};

struct init {
    const struct plan *plan;
    int link;
    struct child *children; /* the running jobs */
    size_t count;
    bool over;
    struct freezer freezer;
};

static cJSON *job_message(const char *op, int job)
{
    cJSON *json = message_new(op);
    json_set_int(json, "job", job);
    return json;
}

static void start_job(struct init *init, const struct message *request)
{
    int job = (int)json_int(request->json, "job", 0);
    struct error err = { 0 };
    AUTO_FD int master = -1;
    pid_t pid = init->over ? error_say(&err, ESRCH, "the session has ended")
                           : execute_job(init->plan, request, init->link, &master, &err);
    cJSON *reply = job_message(pid < 0 ? "failed" : "started", job);
    if (pid < 0) {
        json_set_int(reply, "code", err.code);
        json_set_str(reply, "message", err.message);
    } else {
        init->children = xreallocarray(init->children, init->count + 1, sizeof *init->children);
        init->children[init->count++] = (struct child){ job, pid };
    }
    channel_write(init->link, reply,
                  &(struct payload){ .fds = &master, .fd_count = pid > 0 && master >= 0 });
}

static void send_signal(const struct init *init, const cJSON *request)
{
    int signal = (int)json_int(request, "signal", 0), job = (int)json_int(request, "job", -1);
    if (job < 0)
        kill(-1, signal);
    for (size_t i = 0; i < init->count; i++) {
        pid_t pid = init->children[i].pid;
        if (init->children[i].job == job && (json_bool(request, "alone") || kill(-pid, signal) < 0))
            kill(pid, signal);
    }
}

static void end_everything(struct init *init)
{
    init->over = true;
    do
        kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0);
    struct rusage usage = { 0 };
    getrusage(RUSAGE_CHILDREN, &usage);
    channel_write(init->link, message_new("quiet"),
                  &(struct payload){ .data = &usage, .len = sizeof usage });
}

static void child_changed(struct init *init, size_t index, int status)
{
    struct child child = init->children[index];
    if (WIFSTOPPED(status)) { /* Ctrl-Z, with no shell to come back to */
        kill(-child.pid, SIGCONT);
        kill(child.pid, SIGCONT);
        return;
    }
    init->children[index] = init->children[--init->count];
    cJSON *notice = job_message("exited", child.job);
    json_set_int(notice, "status", spawn_status(status));
    json_set_bool(notice, "last", init->count == 0);
    channel_write(init->link, notice, NULL);
    if (init->count == 0)
        end_everything(init);
}

static void reap(struct init *init)
{
    int status = 0, flags = WNOHANG | __WALL | (init->freezer.frozen ? 0 : WUNTRACED);
    for (pid_t pid; (pid = waitpid(-1, &status, flags)) > 0;)
        for (size_t i = 0; i < init->count; i++)
            if (init->children[i].pid == pid)
                child_changed(init, i, status);
}

static void serve(struct init *init, const struct message *request)
{
    if (str_eq(request->op, "spawn")) {
        start_job(init, request);
    } else if (str_eq(request->op, "signal")) {
        send_signal(init, request->json);
    } else if (str_eq(request->op, "freeze")) {
        cJSON *reply = message_new("frozen");
        json_set_int(reply, "stuck", freezer_freeze(&init->freezer));
        channel_write(init->link, reply, NULL);
    } else if (str_eq(request->op, "thaw")) {
        freezer_thaw(&init->freezer);
        reap(init);
    }
}

int init_serve(const struct plan *plan, int link, struct error *err)
{
    sigset_t all, children;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    AUTO_FD int signals = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
    AUTO_FD int proc = signals < 0 ? -1 : open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (proc < 0)
        return error_set(err, errno, "cannot watch the sandbox's processes");
    struct init init = { .plan = plan, .link = link, .freezer.proc_fd = proc };
    for (;;) {
        struct pollfd ready[] = { { .fd = signals, .events = POLLIN },
                                  { .fd = link, .events = POLLIN } };
        struct signalfd_siginfo info;
        poll(ready, ARRAY_LEN(ready), -1);
        if (ready[0].revents && read(signals, &info, sizeof info) > 0)
            reap(&init);
        AUTO_MESSAGE struct message request = { 0 };
        if (ready[1].revents && channel_read(link, &request) < 0)
            return 0;
        serve(&init, &request);
    }
}
