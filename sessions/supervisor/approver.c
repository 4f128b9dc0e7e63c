#include "sessions/supervisor/approver.h"

#include <signal.h>
#include <sys/mman.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/spawn.h"
#include "engine/policy/policy.h"

static void run_ended(void *data, int status)
{
    struct approver_run *run = data;
    struct approver *approver = run->approver;
    run->pid = 0;
    if (status == 126 || status == 127)
        supervisor_say(approver->supervisor, "the approver could not be run (status %d): %s",
                       status, approver->supervisor->policy->approver);
    struct pending *pending = queue_find(approver->queue, run->id);
    if (pending)
        queue_settle(pending, (struct answer){ .allow = status == 0 }, "approver");
}

/* The request is a file rather than a pipe, so an approver that never reads blocks nothing. */
static pid_t run_start(const struct supervisor *supervisor, const struct approval *request,
                       struct error *err)
{
    AUTO_JSON cJSON *json = approval_to_json(request);
    json_set_str(json, "session", supervisor->session->id);
    json_add_name(json, "project", supervisor->session->project);
    AUTO_BUF struct buf text = { 0 };
    json_print(&text, json);
    buf_add_char(&text, '\n');
    AUTO_FD int input = memfd_create("request", MFD_CLOEXEC);
    if (input < 0 || io_write_all(input, text.data, text.len) < 0 || lseek(input, 0, SEEK_SET) < 0)
        return error_set(err, errno, "cannot pass the request to the approver");

    char shell[] = "/bin/sh", option[] = "-c";
    const struct policy *policy = supervisor->policy;
    bool has_dir = access(policy->work_dir, X_OK) == 0; /* with --rootfs it may be only inside */
    return spawn_start(&(struct spawn){ .argv = (char *[]){ shell, option, policy->approver, NULL },
                                        .cwd = has_dir ? policy->work_dir : policy->project,
                                        .fds = (int[]){ input, -1, -1 },
                                        .fd_count = 3,
                                        .new_session = true },
                       err);
}

static void start_runs(void *data)
{
    struct approver *approver = data;
    for (size_t i = 0; i < APPROVER_MAX_RUNS; i++) {
        struct approver_run *run = &approver->runs[i];
        struct pending *pending = approver->queue->pending;
        while (pending && pending->request.id <= approver->last_id)
            pending = pending->next;
        if (!pending || run->pid)
            continue;
        struct error err = { 0 };
        approver->last_id = pending->request.id;
        pid_t pid = run_start(approver->supervisor, &pending->request, &err);
        if (pid < 0) {
            supervisor_say(approver->supervisor, "%s", err.message);
            queue_settle(pending, (struct answer){ .allow = false }, "approver");
            continue;
        }
        *run = (struct approver_run){ approver, pid, pending->request.id };
        supervisor_watch_child(approver->supervisor, pid, run_ended, run);
    }
}

void approver_wake(struct approver *approver)
{
    if (approver->supervisor->policy->approver && approver->queue->pending)
        timer_start(&approver->start, approver->supervisor->loop, 0, start_runs, approver);
    else
        timer_stop(&approver->start);
}

void approver_cancel(struct approver *approver, int64_t id)
{
    for (size_t i = 0; i < APPROVER_MAX_RUNS; i++) {
        struct approver_run *run = &approver->runs[i];
        if (!run->pid || run->id != id)
            continue;
        kill(-run->pid, SIGKILL);
        supervisor_watch_child(approver->supervisor, run->pid, NULL, NULL);
        run->pid = 0;
    }
    approver_wake(approver);
}
