/* The staged state around a run: its baseline is opened before, kept by the keeper during, and
 * sealed after. A run that is over at once starts no keeper.
 *
 * Requests: watch_changes (sessions/review/review.h), and the keeper's notices. */
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "engine/stage/follow.h"
#include "sessions/review/access.h"
#include "sessions/review/checkpoint.h"
#include "sessions/supervisor/keeper/keeper.h"
#include "sessions/supervisor/service.h"

#define KEEPER_AFTER_MS 20
#define QUIET_MS 1500
#define FILES_QUIET_MS 20000 /* is enough by itself, for a program that never stops drawing */
#define LAST_CHECKPOINT_MAX_FILES 2000 /* it holds up the exit */
#define LAST_CHECKPOINT_MAX_BYTES (64U << 20)

struct staging {
    struct supervisor *supervisor;
    struct pin *pin;
    bool ran;
    pid_t keeper_pid;
    struct client *keeper;
    struct client **watchers;
    size_t watcher_count;
    struct timer start, quiet;
    int64_t active_ms, waiting_since_ms;
};

static int plan(void *state, struct supervisor *supervisor, struct error *err)
{
    ((struct staging *)state)->supervisor = supervisor;
    if (!supervisor->resumed)
        return 0;
    AUTO_ACCESS struct access access = ACCESS_INIT;
    int result = access_begin(&access, supervisor->session, ACCESS_CHANGE, err);
    for (size_t i = 0; result == 0 && i < access.stage.layer_count; i++)
        result = follow_reopen(access.stage.layers[i], err);
    return result < 0 ? result : stage_save(&access.stage, false, err);
}

static int spawned(void *state, struct error *err)
{
    (void)err;
    struct staging *staging = state;
    if (staging->supervisor->session->layer_count)
        staging->pin = pin_open(staging->supervisor->session, staging->supervisor->resumed);
    return 0;
}

static void keeper_ended(void *data, int status)
{
    struct staging *staging = data;
    staging->keeper_pid = 0;
    supervisor_say(staging->supervisor,
                   "the keeper ended with status %d: until the session is resumed, "
                   "your edits do not show inside, and no checkpoints are taken",
                   status);
}

static void start_keeper(void *data)
{
    struct staging *staging = data;
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return;
    pid_t pid = fork();
    if (pid == 0)
        keeper_run(staging->supervisor->session, staging->pin, pair[1]);
    close(pair[1]);
    staging->keeper = supervisor_adopt(staging->supervisor, pair[0]);
    if (pid < 0) {
        keeper_ended(staging, 126);
        return;
    }
    staging->keeper_pid = pid;
    supervisor_watch_child(staging->supervisor, pid, keeper_ended, staging);
}

static void job_started(void *state, struct job *job)
{
    struct staging *staging = state;
    staging->ran = true;
    if (job->id == 0 && staging->supervisor->session->layer_count)
        timer_start(&staging->start, staging->supervisor->loop, job->emulated ? 0 : KEEPER_AFTER_MS,
                    start_keeper, staging);
}

static void check_quiet(void *data)
{
    struct staging *staging = data;
    int64_t due_ms = MIN(staging->active_ms + QUIET_MS, staging->waiting_since_ms + FILES_QUIET_MS);
    int64_t left_ms = due_ms - clock_monotonic_ms();
    if (left_ms > 0)
        timer_start(&staging->quiet, staging->supervisor->loop, left_ms, check_quiet, staging);
    else if (staging->keeper)
        client_send(staging->keeper, message_new("checkpoint"), NULL);
}

static void note_activity(struct staging *staging, bool in_files)
{
    staging->active_ms = clock_monotonic_ms();
    if (in_files || !timer_pending(&staging->quiet))
        staging->waiting_since_ms = staging->active_ms;
    if (!timer_pending(&staging->quiet))
        timer_start(&staging->quiet, staging->supervisor->loop, QUIET_MS, check_quiet, staging);
}

/* Output counts too, since before Linux 6.5 a write to a staged file raises no event. */
static void output(void *state, struct job *job, enum job_stream stream, const char *data,
                   size_t len)
{
    (void)job, (void)stream, (void)data, (void)len;
    note_activity(state, false);
}

static int on_stirred(void *state, struct client *client, struct message *request,
                      struct error *err)
{
    (void)client, (void)request, (void)err;
    struct staging *staging = state;
    while (staging->watcher_count)
        client_send(staging->watchers[--staging->watcher_count], message_new("changes"), NULL);
    free(take_ptr(&staging->watchers));
    note_activity(staging, true);
    return 0;
}

static int on_says(void *state, struct client *client, struct message *request, struct error *err)
{
    (void)client, (void)err;
    supervisor_say(((struct staging *)state)->supervisor, "%s",
                   json_str(request->json, "text", ""));
    return 0;
}

static void client_closed(void *state, struct client *client)
{
    struct staging *staging = state;
    if (client == staging->keeper)
        staging->keeper = NULL;
    for (size_t i = 0; i < staging->watcher_count; i++)
        if (staging->watchers[i] == client)
            staging->watchers[i] = staging->watchers[--staging->watcher_count];
}

static int on_watch(void *state, struct client *client, struct message *request, struct error *err)
{
    (void)request, (void)err;
    struct staging *staging = state;
    client_closed(state, client);
    *ARRAY_PUSH(staging->watchers, staging->watcher_count) = client;
    client_ok(client, NULL, NULL);
    return 0;
}

static bool is_untouched(const struct session *session)
{
    for (size_t i = 0; i < session->layer_count; i++) {
        AUTO_FD int fd = session_open_upper(session, i, NULL);
        AUTO_STRV struct strv names = { 0 };
        if (node_list(fd, &names) < 0 || names.count)
            return false;
    }
    return faccessat(session->dir_fd, STAGE_DIR, F_OK, 0) < 0;
}

/* The overlay may still be mounted, but nothing will ever look through it again. */
static int seal(const struct staging *staging, struct error *err)
{
    struct session *session = staging->supervisor->session;
    AUTO_ACCESS struct access access = ACCESS_INIT;
    int result = access_begin(&access, session, ACCESS_CHANGE, err);
    if (result < 0 || (result = follow_seal(&access.stage, err)) < 0)
        return result;
    bool needs_pin = staging->pin && pin_is_touched(staging->pin, &access.stage);
    return needs_pin ? pin_keep(staging->pin, session, &access.stage, err) : 0;
}

static void stop(void *state)
{
    struct staging *staging = state;
    struct session *session = staging->supervisor->session;
    struct error err = { 0 };
    timer_stop(&staging->start);
    timer_stop(&staging->quiet);
    if (staging->keeper_pid) {
        supervisor_watch_child(staging->supervisor, staging->keeper_pid, NULL, NULL);
        kill(staging->keeper_pid, SIGKILL);
        waitpid(staging->keeper_pid, NULL, 0);
    }
    if ((staging->ran || staging->supervisor->resumed) && !is_untouched(session)) {
        if (seal(staging, &err) < 0)
            supervisor_say(staging->supervisor, "%s; the staged files are kept", err.message);
        else
            checkpoint_take_automatic(session, LAST_CHECKPOINT_MAX_FILES, LAST_CHECKPOINT_MAX_BYTES,
                                      NULL);
    }
    pin_free(take_ptr(&staging->pin));
}

const struct service service_stage = {
    .state_size = sizeof(struct staging),
    .plan = plan,
    .spawned = spawned,
    .job_started = job_started,
    .output = output,
    .requests = (const struct request_handler[]){ { "watch_changes", on_watch },
                                                  { "staged_stirred", on_stirred },
                                                  { "keeper_says", on_says },
                                                  { 0 } },
    .client_closed = client_closed,
    .stop = stop,
};
