/* A session from its launch to its end. The exit status is reported once everything that the next
 * command needs is on record, and before the sandbox is torn down, which can take long. */
#include "sessions/supervisor/supervisor.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <utlist.h>

#include "engine/base/clock.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "sessions/review/review.h"
#include "sessions/store/events.h"
#include "sessions/supervisor/core.h"

#define STOP_GRACE_MS 5000
#define INIT_PATIENCE_MS 1500

void *supervisor_service(struct supervisor *supervisor, const struct service *service)
{
    for (size_t i = 0; services[i]; i++)
        if (services[i] == service)
            return supervisor->core->states[i];
    return NULL;
}

void supervisor_tell_init(struct supervisor *supervisor, cJSON *json)
{
    if (supervisor->core->link)
        channel_send(supervisor->core->link, json, NULL);
    else
        cJSON_Delete(json);
}

void supervisor_signal_all(struct supervisor *supervisor, int signal)
{
    cJSON *json = message_new("signal");
    json_set_int(json, "signal", signal);
    supervisor_tell_init(supervisor, json);
}

void supervisor_say(struct supervisor *supervisor, const char *fmt, ...)
{
    char text[2048];
    va_list list;
    va_start(list, fmt);
    vsnprintf(text, sizeof text, fmt, list);
    va_end(list);
    cJSON *fields = cJSON_CreateObject(), *notice = message_new("say");
    json_set_str(fields, "text", text);
    json_set_str(notice, "text", text);
    events_append(supervisor->session->dir_fd, "say", fields);
    struct client *launcher = supervisor->core->launcher;
    if (launcher && !launcher->subscribed)
        client_send(launcher, cJSON_Duplicate(notice, true), NULL);
    supervisor_broadcast(supervisor, notice);
}

void supervisor_announce_state(struct supervisor *supervisor)
{
    cJSON *notice = message_new("state");
    json_set_str(notice, "state", session_state_name(supervisor->session->state));
    supervisor_broadcast(supervisor, notice);
}

static void give_up(void *data)
{
    struct supervisor *supervisor = data;
    supervisor->core->over = true;
}

/* For an init that is itself held up. Its death takes every other process with it. */
static void kill_init(void *data)
{
    struct supervisor *supervisor = data;
    syscall(SYS_pidfd_send_signal, supervisor->init_pidfd, SIGKILL, NULL, 0);
    timer_start(&supervisor->core->patience, supervisor->loop, INIT_PATIENCE_MS, give_up, data);
}

static void expect_end(struct supervisor *supervisor)
{
    supervisor->core->ending = true;
    if (!timer_pending(&supervisor->core->patience))
        timer_start(&supervisor->core->patience, supervisor->loop, INIT_PATIENCE_MS, kill_init,
                    supervisor);
}

void supervisor_kill(struct supervisor *supervisor, int status, const char *reason)
{
    if (reason && !supervisor->session->reason) {
        supervisor->session->reason = xstrdup(reason);
        supervisor->core->forced_status = status;
        supervisor_say(supervisor, "%s", reason);
    }
    supervisor_signal_all(supervisor, SIGKILL);
    expect_end(supervisor);
}

static void grace_over(void *data)
{
    supervisor_kill(data, STATUS_KILLED, "killed: it did not end when asked to stop");
}

void supervisor_stop(struct supervisor *supervisor)
{
    struct supervisor_core *core = supervisor->core;
    core->ending = true;
    core->paused = false;
    supervisor_signal_all(supervisor, SIGTERM);
    /* An interactive shell ignores TERM, and leaves when its terminal hangs up. */
    for (size_t i = 1; i < core->task_count; i++)
        if (core->tasks[i]->job.terminal)
            job_signal(&core->tasks[i]->job, SIGHUP);
    freeze_update(supervisor);
    if (!timer_pending(&core->grace))
        timer_start(&core->grace, supervisor->loop, STOP_GRACE_MS, grace_over, supervisor);
}

void supervisor_fail(struct supervisor *supervisor, const struct error *err)
{
    struct error *failure = &supervisor->core->failure;
    if (!failure->code) {
        *failure = *err;
        /* These two mean that the command itself cannot be executed. */
        if (!err->code || err->code == ENOENT || err->code == ENOEXEC)
            failure->code = EINVAL;
    }
    supervisor->core->over = true;
    if (supervisor->init_pid)
        syscall(SYS_pidfd_send_signal, supervisor->init_pidfd, SIGKILL, NULL, 0);
}

static void take_handle(struct supervisor *supervisor, struct message *message)
{
    struct supervisor_core *core = supervisor->core;
    const char *tag = json_str(message->json, "tag", "");
    int index = (int)json_int(message->json, "index", 0);
    struct error err = { 0 };
    if (str_eq(tag, "layer") || str_eq(tag, "remount")) {
        *ARRAY_PUSH(core->handles, core->handle_count) =
            (struct layer_handle){ index, take_fd(&message->fds[0]), str_eq(tag, "layer") };
        return;
    }
    for (size_t i = 0; services[i] && message->fds[0] >= 0; i++)
        if (services[i]->handle &&
            services[i]->handle(core->states[i], tag, index, &message->fds[0], &err) < 0)
            supervisor_fail(supervisor, &err);
}

static void hear_init(void *data, struct message *message)
{
    struct supervisor *supervisor = data;
    struct error err = { 0 };
    if (message_check(message, &err) < 0) {
        supervisor_fail(supervisor, &err);
    } else if (str_eq(message->op, "handle")) {
        take_handle(supervisor, message);
    } else if (str_eq(message->op, "frozen")) {
        freeze_answered(supervisor, (int)json_int(message->json, "stuck", 0));
    } else if (str_eq(message->op, "quiet")) {
        if (message->len == sizeof supervisor->usage)
            memcpy(&supervisor->usage, message->data, message->len);
        supervisor->core->over = true;
    } else {
        if (json_bool(message->json, "last"))
            expect_end(supervisor);
        jobs_hear(supervisor, message);
    }
}

/* Its processes are gone only once init has been reaped, which children.c sees. */
static void lose_init(void *data)
{
    struct supervisor *supervisor = data;
    channel_free(take_ptr(&supervisor->core->link));
    expect_end(supervisor);
    supervisor->core->over |= !supervisor->init_pid;
}

static bool worth_listing(struct session *session)
{
    return session->name || faccessat(session->dir_fd, "undo", F_OK, 0) == 0 ||
           review_has_work(session, NULL) != 0;
}

static void record_end(struct supervisor *supervisor)
{
    struct session *session = supervisor->session;
    struct supervisor_core *core = supervisor->core;
    struct job *first = &core->tasks[0]->job;
    if (core->forced_status >= 0)
        first->status = core->forced_status;
    session->state = SESSION_EXITED;
    session->exit_code = first->status;
    session->ended_ms = clock_wall_ms();
    cJSON *fields = cJSON_CreateObject();
    json_set_int(fields, "status", session->exit_code);
    if (session->reason)
        json_set_str(fields, "reason", session->reason);
    events_append(session->dir_fd, "exit", fields);
    struct error err = { 0 };
    if (session_save(session, &err) < 0)
        supervisor_say(supervisor, "%s; its staged files are kept", err.message);
    session_set_listed(session, core->was_listed || worth_listing(session));
}

/* A failed launch leaves a new session nowhere, and an old one as it was. */
static void record_failure(struct supervisor *supervisor, const struct session *before)
{
    struct session *session = supervisor->session;
    if (!supervisor->resumed) {
        session_delete(session, NULL);
        return;
    }
    session->state = before->state;
    session->exit_code = before->exit_code;
    session->started_ms = before->started_ms;
    session->ended_ms = before->ended_ms;
    session_save(session, NULL);
    session_set_listed(session, supervisor->core->was_listed);
}

static void say_goodbye(struct supervisor *supervisor, bool ran)
{
    struct supervisor_core *core = supervisor->core;
    struct error ended = { 0 };
    error_say(&ended, ESRCH, "the session has ended");
    if (ran) {
        jobs_announce_all(supervisor);
        supervisor_announce_state(supervisor);
    } else if (core->launcher) {
        client_fail(core->launcher, &core->failure);
    }
    struct client *client = NULL;
    DL_FOREACH (core->clients, client) {
        if (client->awaits_end)
            client_ok(client, NULL, NULL);
        if (client->hold_turn && !(client == core->holder && core->hold_granted))
            client_fail(client, &ended);
    }
    DL_FOREACH (core->clients, client) {
        channel_flush(client->channel, 1000);
        channel_free(take_ptr(&client->channel));
    }
}

static void finish(struct supervisor *supervisor, const struct session *before)
{
    struct supervisor_core *core = supervisor->core;
    bool ran = core->task_count && core->tasks[0]->started;
    if (!ran && !core->failure.code)
        error_say(&core->failure, ECHILD, "the sandbox ended before the command started");
    if (ran && core->failure.code)
        supervisor_kill(supervisor, 125, core->failure.message);
    core->ending = true;
    jobs_end_all(supervisor);
    /* A decision that has the sandbox on hold is finished through its mounts. */
    while (core->holder && core->hold_granted)
        loop_once(supervisor->loop, -1);
    clients_stop_listening(supervisor);
    EACH_SERVICE(supervisor, stop, STATE(supervisor));
    core->planned = 0;
    if (ran)
        record_end(supervisor);
    else
        record_failure(supervisor, before);
    session_unlock(supervisor->session);
    say_goodbye(supervisor, ran);

    /* Stale watches of the services may remain in the loop, so the rest is written without it. */
    channel_free(take_ptr(&core->link));
    while (core->handle_count)
        drop_fd(&core->handles[--core->handle_count].fd);
    streams_flush_all(supervisor);
}

static void leave_the_caller(const struct session *session, int connection)
{
    setsid();
    AUTO_FD int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = 0; fd < 3; fd++)
        dup2(null, fd);
    const int keep[] = { session->dir_fd, session->lock_fd, session->store.fd, connection, null };
    io_close_others(keep, ARRAY_LEN(keep));
}

void supervisor_run(struct session *session, const struct policy *policy, int connection,
                    bool foreground)
{
    static const struct channel_ops link_ops = { .message = hear_init, .closed = lose_init };
    leave_the_caller(session, connection);
    const struct session before = *session;
    struct supervisor_core core = { .forced_status = -1, .listener.fd = -1 };
    struct supervisor supervisor = { .loop = loop_new(),
                                     .session = session,
                                     .policy = policy,
                                     .resumed = session->started_ms != 0,
                                     .foreground = foreground,
                                     .init_pidfd = -1,
                                     .core = &core };
    if (!supervisor.loop)
        _exit(1);
    plan_init(&supervisor.plan);
    core.launcher = supervisor_adopt(&supervisor, connection);
    core.was_listed = supervisor.resumed && session_is_listed(session);

    struct error err = { 0 };
    int link = -1;
    if (setup_session(&supervisor, &link, &err) < 0) {
        supervisor_fail(&supervisor, &err);
    } else {
        core.link = channel_new(supervisor.loop, link, &link_ops, &supervisor);
        supervisor_tell_init(&supervisor, message_new("go"));
    }
    while (!core.over)
        loop_once(supervisor.loop, -1);
    finish(&supervisor, &before);
    _exit(0);
}
