/* The supervisor's own requests; service.h describes them. */
#include <signal.h>
#include <sys/mount.h>

#include "engine/base/mem.h"
#include "sessions/store/events.h"
#include "sessions/supervisor/core.h"

static struct task *named_task(struct supervisor *supervisor, const struct message *request,
                               struct error *err)
{
    int64_t id = json_int(request->json, "job", 0);
    struct task *task = jobs_task(supervisor, id);
    if (!task)
        error_say(err, EINVAL, "the session has no job %lld", (long long)id);
    return task;
}

static int on_subscribe(void *state, struct client *client, struct message *request,
                        struct error *err)
{
    (void)state, (void)request, (void)err;
    client->subscribed = true;
    client_ok(client, NULL, NULL);
    return 0;
}

static int on_status(void *state, struct client *client, struct message *request, struct error *err)
{
    (void)request, (void)err;
    struct supervisor *supervisor = state;
    cJSON *reply = cJSON_CreateObject();
    json_set_str(reply, "state", session_state_name(supervisor->session->state));
    json_set_int(reply, "pid", getpid());
    json_set_int(reply, "init_pid", supervisor->init_pid);
    cJSON *jobs = cJSON_AddArrayToObject(reply, "jobs");
    for (size_t i = 0; i < supervisor->core->task_count; i++) {
        const struct job *job = &supervisor->core->tasks[i]->job;
        if (!supervisor->core->tasks[i]->started)
            continue;
        cJSON *row = cJSON_CreateObject();
        json_set_int(row, "job", job->id);
        json_set_bool(row, "terminal", job->terminal);
        json_set_bool(row, "emulated", job->emulated);
        json_set_bool(row, "exited", job->exited);
        json_set_int(row, "status", job->status);
        json_set_strv(row, "command", job->command.items);
        cJSON_AddItemToArray(jobs, row);
    }
    client_ok(client, reply, NULL);
    return 0;
}

static int on_wait(void *state, struct client *client, struct message *request, struct error *err)
{
    if (!json_get(request->json, "job")) {
        client->awaits_end = true;
        return 0;
    }
    struct task *task = named_task(state, request, err);
    if (!task)
        return -err->code;
    client->awaited_job = task->job.id;
    if (task->announced)
        jobs_answer_waiters(task);
    return 0;
}

static int on_signal(void *state, struct client *client, struct message *request, struct error *err)
{
    struct task *task = named_task(state, request, err);
    if (!task)
        return -err->code;
    jobs_signal(task, (int)json_int(request->json, "signal", 0), json_bool(request->json, "alone"));
    client_ok(client, NULL, NULL);
    return 0;
}

static int on_end(void *state, struct client *client, struct message *request, struct error *err)
{
    (void)err;
    if (str_eq(request->op, "kill"))
        supervisor_kill(state, STATUS_KILLED, "killed on request");
    else
        supervisor_stop(state);
    client_ok(client, NULL, NULL);
    return 0;
}

static int on_pause(void *state, struct client *client, struct message *request, struct error *err)
{
    struct supervisor *supervisor = state;
    struct session *session = supervisor->session;
    bool paused = str_eq(request->op, "pause");
    if (supervisor->core->ending)
        return error_say(err, ESRCH, "the session is ending");
    if (paused != supervisor->core->paused) {
        supervisor->core->paused = paused;
        session->state = paused ? SESSION_PAUSED : SESSION_RUNNING;
        session_save(session, NULL);
        session_set_listed(session, true);
        events_append(session->dir_fd, request->op, NULL);
        supervisor_announce_state(supervisor);
        freeze_update(supervisor);
    }
    client->awaits_freeze = paused && supervisor->core->freezes_unanswered;
    if (!client->awaits_freeze)
        client_ok(client, NULL, NULL);
    return 0;
}

static int on_resize(void *state, struct client *client, struct message *request, struct error *err)
{
    struct task *task = named_task(state, request, err);
    if (!task)
        return -err->code;
    job_resize(&task->job, jobs_size(request->json));
    client_ok(client, NULL, NULL);
    return 0;
}

static int on_hold(void *state, struct client *client, struct message *request, struct error *err)
{
    (void)request;
    struct supervisor *supervisor = state;
    if (supervisor->core->over)
        return error_say(err, ESRCH, "the session has ended");
    if (client->hold_turn)
        return error_say(err, EDEADLK, "this connection already holds the session");
    client->hold_turn = ++supervisor->core->hold_turns;
    freeze_update(supervisor);
    return 0;
}

static int on_release(void *state, struct client *client, struct message *request,
                      struct error *err)
{
    (void)request, (void)err;
    freeze_release(state, client);
    client_ok(client, NULL, NULL);
    return 0;
}

static int on_layer(void *state, struct client *client, struct message *request, struct error *err)
{
    struct supervisor_core *core = ((struct supervisor *)state)->core;
    int fds[2];
    size_t count = 0;
    for (size_t i = 0; i < core->handle_count; i++) {
        const struct layer_handle *handle = &core->handles[i];
        if (handle->layer != json_int(request->json, "layer", 0))
            continue;
        if (count < ARRAY_LEN(fds))
            fds[count++] = handle->fd;
        else if (fsconfig(handle->fd, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) < 0)
            return error_set(err, errno, "cannot refresh the sandbox's view");
    }
    if (count < ARRAY_LEN(fds))
        return error_say(err, ENODEV, "that layer is not mounted");
    client_ok(client, NULL, &(struct payload){ .fds = fds, .fd_count = count });
    return 0;
}

const struct request_handler core_requests[] = {
    { "subscribe", on_subscribe },
    { "status", on_status },
    { "wait", on_wait },
    { "signal", on_signal },
    { "kill", on_end },
    { "stop", on_end },
    { "pause", on_pause },
    { "continue", on_pause },
    { "resize", on_resize },
    { "spawn", jobs_spawn },
    { "hold", on_hold },
    { "release", on_release },
    { "layer", on_layer },
    { 0 },
};
