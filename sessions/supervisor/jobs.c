/* The commands in the sandbox, from a "spawn" request to the news of their end.
 *
 * The request carries `command`, `io` and its descriptors: for "pipes" the job's stdin and the two
 * sinks for its output, for "terminal" a source of input and one sink, and then any others. */
#include <fcntl.h>
#include <signal.h>
#include <utlist.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/policy/policy.h"
#include "sessions/store/events.h"
#include "sessions/supervisor/core.h"

#define MAX_COLUMNS 1000
#define MAX_ROWS 500

struct task *jobs_task(const struct supervisor *supervisor, int64_t id)
{
    bool known = id >= 0 && (size_t)id < supervisor->core->task_count;
    return known ? supervisor->core->tasks[id] : NULL;
}

struct winsize jobs_size(const cJSON *json)
{
    int64_t columns = json_int(json, "cols", 0), rows = json_int(json, "rows", 0);
    return (struct winsize){ .ws_col =
                                 (unsigned short)(columns > 0 ? MIN(columns, MAX_COLUMNS) : 80),
                             .ws_row = (unsigned short)(rows > 0 ? MIN(rows, MAX_ROWS) : 24) };
}

static cJSON *about(const char *op, const struct task *task)
{
    cJSON *json = message_new(op);
    json_set_int(json, "job", task->job.id);
    return json;
}

void jobs_signal(struct task *task, int signal, bool alone)
{
    if (task->job.exited || (signal == SIGCONT && task->supervisor->core->frozen))
        return;
    cJSON *json = about("signal", task);
    json_set_int(json, "signal", signal);
    json_set_bool(json, "alone", alone);
    supervisor_tell_init(task->supervisor, json);
}

void job_signal(struct job *job, int signal)
{
    jobs_signal((struct task *)job, signal, false);
}

static void close_own_fds(struct task *task)
{
    while (task->fd_count)
        drop_fd(&task->fds[--task->fd_count]);
}

static void send_to_init(struct task *task)
{
    struct supervisor *supervisor = task->supervisor;
    AUTO_STRV struct strv argv = { 0 };
    AUTO_STRV struct strv env = { 0 };
    policy_argv(supervisor->policy, task->job.command.items, &argv);
    strv_add_all(&env, supervisor->plan.env.items);
    if (task->job.emulated) {
        strv_set_env(&env, "TERM", "xterm-256color");
        strv_set_env(&env, "COLORTERM", "truecolor");
        strv_set_env(&env, "TERM_PROGRAM", NULL);
        strv_set_env(&env, "TERM_PROGRAM_VERSION", NULL);
    }
    cJSON *json = about("spawn", task);
    json_set_strv(json, "argv", argv.items);
    json_set_strv(json, "env", env.items);
    if (task->job.terminal) {
        json_set_int(json, "cols", task->job.size.ws_col);
        json_set_int(json, "rows", task->job.size.ws_row);
    }
    cJSON *fields = cJSON_CreateObject();
    json_set_strv(fields, "command", task->job.command.items);
    if (task->job.id)
        json_set_int(fields, "job", task->job.id);
    channel_send(supervisor->core->link, json,
                 &(struct payload){ .fds = task->fds, .fd_count = task->fd_count });
    close_own_fds(task);
    task->sent = true;
    events_append(supervisor->session->dir_fd, "start", fields);
}

void jobs_send_waiting(struct supervisor *supervisor)
{
    struct supervisor_core *core = supervisor->core;
    for (size_t i = 0; core->link && !core->frozen && !core->ending && i < core->task_count; i++)
        if (!core->tasks[i]->sent && !core->tasks[i]->job.exited)
            send_to_init(core->tasks[i]);
}

static int add_output_pipe(struct task *task, struct stream *stream, int *sink)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    stream->source_fd = ends[0];
    stream->sink_fd = take_fd(sink);
    task->fds[task->fd_count++] = ends[1];
    return 0;
}

static int take_descriptors(struct task *task, struct message *request)
{
    size_t used = task->job.emulated ? 0 : task->job.terminal ? 2 : 3;
    if (request->fd_count < used)
        return -EINVAL;
    if (!task->job.terminal) {
        task->fds[task->fd_count++] = take_fd(&request->fds[0]);
        int result = add_output_pipe(task, &task->streams[0], &request->fds[1]);
        if (result == 0 && json_bool(request->json, "merge"))
            task->fds[task->fd_count++] = fcntl(task->fds[1], F_DUPFD_CLOEXEC, 3);
        else if (result < 0 ||
                 (result = add_output_pipe(task, &task->streams[1], &request->fds[2])) < 0)
            return result;
    } else if (!task->job.emulated) {
        task->keyboard_fd = take_fd(&request->fds[0]);
        task->streams[0].sink_fd = take_fd(&request->fds[1]);
    }
    while (used < request->fd_count)
        task->fds[task->fd_count++] = take_fd(&request->fds[used++]);
    return 0;
}

static void abandon(struct task *task, const struct error *err)
{
    close_own_fds(task);
    streams_finish(task);
    task->job.exited = task->announced = true;
    if (task->job.id == 0) {
        task->supervisor->core->failure = *err;
        task->supervisor->core->over = true;
    } else if (task->owner) {
        client_fail(task->owner, err);
    }
}

int jobs_spawn(void *state, struct client *client, struct message *request, struct error *err)
{
    struct supervisor *supervisor = state;
    struct supervisor_core *core = supervisor->core;
    if (core->ending || core->over)
        return error_say(err, ESRCH, "the session is ending");
    if (core->paused)
        return error_say(err, EBUSY, "the session is paused; go on with 'holdfast continue %s'",
                         session_label(supervisor->session));
    const char *io = json_str(request->json, "io", "");
    struct task *task = xmalloc(sizeof *task);
    *task = (struct task){
        .job = { .id = (int)core->task_count,
                 .terminal = !str_eq(io, "pipes"),
                 .emulated = str_eq(io, "emulated"),
                 .size = jobs_size(request->json) },
        .supervisor = supervisor,
        .owner = client,
        .tied = json_bool(request->json, "tied"),
        .keyboard_fd = -1,
    };
    for (size_t i = 0; i < ARRAY_LEN(task->streams); i++)
        task->streams[i] = (struct stream){
            .task = task,
            .kind = task->job.terminal ? JOB_TERMINAL
                    : i                ? JOB_STDERR
                                       : JOB_STDOUT,
            .source_fd = -1,
            .sink_fd = -1,
        };
    json_strv(request->json, "command", &task->job.command);
    *ARRAY_PUSH(core->tasks, core->task_count) = task;
    int result = take_descriptors(task, request);
    if (result < 0) {
        error_set(err, -result, "cannot connect the command's streams");
        abandon(task, err);
    }
    jobs_send_waiting(supervisor);
    return 0;
}

static void started(struct task *task, struct message *notice)
{
    struct supervisor *supervisor = task->supervisor;
    task->started = true;
    if (task->job.terminal)
        task->streams[0].source_fd = take_fd(&notice->fds[0]);
    EACH_SERVICE(supervisor, job_started, STATE(supervisor), &task->job);
    streams_start(task);
    watch_change(&supervisor->core->listener, EPOLLIN);
    if (task->owner)
        client_ok(task->owner, about("ok", task), NULL);
    supervisor_broadcast(supervisor, about("job_started", task));
}

void jobs_answer_waiters(const struct task *task)
{
    struct client *client = NULL;
    DL_FOREACH (task->supervisor->core->clients, client) {
        if (client->awaited_job != task->job.id)
            continue;
        client->awaited_job = -1;
        cJSON *reply = about("ok", task);
        json_set_int(reply, "status", task->job.status);
        client_ok(client, reply, NULL);
    }
}

static void announce(struct task *task)
{
    task->announced = true;
    cJSON *notice = about("job_exited", task);
    json_set_int(notice, "status", task->job.status);
    if (task->owner && !task->owner->subscribed)
        client_send(task->owner, cJSON_Duplicate(notice, true), NULL);
    supervisor_broadcast(task->supervisor, notice);
    jobs_answer_waiters(task);
}

static void ended(struct task *task)
{
    struct supervisor *supervisor = task->supervisor;
    streams_finish(task);
    task->job.exited = true;
    if (supervisor->core->forced_status >= 0)
        task->job.status = supervisor->core->forced_status;
    EACH_SERVICE(supervisor, job_exited, STATE(supervisor), &task->job);
}

void jobs_hear(struct supervisor *supervisor, struct message *notice)
{
    struct task *task = jobs_task(supervisor, json_int(notice->json, "job", -1));
    if (!task)
        return;
    if (str_eq(notice->op, "started")) {
        task->job.status = STATUS_KILLED; /* unless init lives to say otherwise */
        started(task, notice);
    } else if (str_eq(notice->op, "failed")) {
        struct error err = { 0 };
        error_say(&err, (int)json_int(notice->json, "code", EIO), "%s",
                  json_str(notice->json, "message", ""));
        abandon(task, &err);
    } else {
        task->job.status = (int)json_int(notice->json, "status", 0);
        if (json_bool(notice->json, "last"))
            return; /* its end is the session's */
        ended(task);
        announce(task);
    }
}

void jobs_forget_client(struct supervisor *supervisor, const struct client *client)
{
    for (size_t i = 0; i < supervisor->core->task_count; i++) {
        struct task *task = supervisor->core->tasks[i];
        if (task->owner != client)
            continue;
        task->owner = NULL;
        if (task->tied && !task->sent)
            abandon(task, &(struct error){ .code = EPIPE });
        else if (task->tied)
            jobs_signal(task, SIGKILL, false);
    }
}

void jobs_end_all(struct supervisor *supervisor)
{
    struct error gone = { 0 };
    error_say(&gone, ESRCH, "the session has ended");
    for (size_t i = 0; i < supervisor->core->task_count; i++) {
        struct task *task = supervisor->core->tasks[i];
        if (task->started && !task->job.exited)
            ended(task);
        else if (!task->job.exited && i > 0)
            abandon(task, &gone);
    }
}

void jobs_announce_all(struct supervisor *supervisor)
{
    for (size_t i = 0; i < supervisor->core->task_count; i++)
        if (!supervisor->core->tasks[i]->announced)
            announce(supervisor->core->tasks[i]);
}
