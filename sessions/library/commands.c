/* Starting, following and ending a command. */
#include <signal.h>
#include <sys/socket.h>

#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "sessions/api/metrics.h"
#include "sessions/library/internal.h"

static holdfast_session *handle_new(const holdfast_callbacks *callbacks)
{
    holdfast_session *handle = xcalloc(1, sizeof *handle);
    pump_init(&handle->pump, callbacks);
    pthread_mutex_init(&handle->lock, NULL);
    handle->input_fd = -1;
    return handle;
}

void holdfast_close(holdfast_session *session)
{
    if (!session)
        return;
    pump_clear(&session->pump);
    drop_fd(&session->input_fd);
    session_free(session->session);
    pthread_mutex_destroy(&session->lock);
    free(session);
}

static holdfast_status hand_out(holdfast_session *handle, int result, struct error *err,
                                holdfast_session **out)
{
    const struct session *steady = handle->pump.launched.session;
    if (result == 0)
        result = session_open_id(&handle->session, &steady->store, steady->id, err);
    if (result < 0)
        holdfast_close(handle);
    *out = result < 0 ? NULL : handle;
    return library_status(result, err);
}

/* Input goes through a socket, since writing to a closed pipe would raise SIGPIPE in the host. */
static holdfast_status begin(const struct policy *policy, const char *name, const char *const *argv,
                             const holdfast_callbacks *callbacks, holdfast_session **out)
{
    struct error err;
    holdfast_session *handle = handle_new(callbacks);
    int pair[2] = { -1, -1 };
    int result = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0
                     ? error_set(&err, errno, "cannot connect the command's input")
                     : 0;
    AUTO_FD int theirs = pair[1];
    handle->input_fd = pair[0];
    struct launch launch = { policy,
                             (char *const *)argv,
                             LAUNCH_PIPES,
                             .pass_stdin = true,
                             .stdin_fd = theirs,
                             .foreground = !handle->pump.callbacks.approve,
                             .tied = true };
    if (result == 0)
        result = policy ? launch_new(&launch, &handle->pump.launched, &err)
                        : launch_resume(name, &launch, &handle->pump.launched, &err);
    return hand_out(handle, result < 0 ? result : pump_start(&handle->pump, &err), &err, out);
}

holdfast_status holdfast_start(holdfast_policy *policy, const char *const *argv,
                               const holdfast_callbacks *callbacks, holdfast_session **session)
{
    struct error err;
    AUTO_OPTIONS struct options options = options_of(policy);
    AUTO_POLICY struct policy resolved = { 0 };
    *session = NULL;
    if (policy_resolve(&resolved, options.flags, options.count, (char *const *)argv, NULL, &err) <
        0)
        return library_fail(HOLDFAST_INVALID, err.message);
    return begin(&resolved, NULL, argv, callbacks, session);
}

holdfast_status holdfast_resume(const char *name, const char *const *argv,
                                const holdfast_callbacks *callbacks, holdfast_session **session)
{
    holdfast_status status = holdfast_open(name, session);
    holdfast_close(take_ptr(session));
    return status ? status : begin(NULL, name, argv, callbacks, session);
}

holdfast_status holdfast_open(const char *name, holdfast_session **session)
{
    struct error err;
    holdfast_session *handle = handle_new(NULL);
    return hand_out(handle, session_open(&handle->pump.launched.session, name, &err), &err,
                    session);
}

holdfast_status holdfast_check_support(void)
{
    AUTO_FREE char *probe = dirs_program("probe"), *project = dirs_data("profiles");
    AUTO_FREE char *real = realpath(project, NULL);
    holdfast_policy *policy = holdfast_policy_new();
    holdfast_session *session = NULL;
    int code = -1;
    holdfast_policy_set(policy, "project", real ? real : project);
    holdfast_policy_set(policy, "ro", probe);
    holdfast_status status =
        holdfast_start(policy, (const char *[]){ probe, NULL }, NULL, &session);
    if (status == HOLDFAST_OK && (status = holdfast_wait(session, -1, &code)) == HOLDFAST_OK)
        status = holdfast_remove(session, true);
    holdfast_close(session);
    holdfast_policy_free(policy);
    return status ? HOLDFAST_UNSUPPORTED
           : code ? library_fail(HOLDFAST_UNSUPPORTED, "a program cannot run in the sandbox")
                  : HOLDFAST_OK;
}

const char *holdfast_id(const holdfast_session *session)
{
    return session->pump.launched.session->id;
}

holdfast_status holdfast_write_input(holdfast_session *session, const void *bytes, size_t size)
{
    if (!size)
        shutdown(session->input_fd, SHUT_WR);
    for (size_t sent = 0; sent < size;) {
        ssize_t more =
            send(session->input_fd, (const char *)bytes + sent, size - sent, MSG_NOSIGNAL);
        if (more < 0 && errno != EINTR)
            return library_fail(HOLDFAST_BROKEN, "the command takes no more input");
        sent += (size_t)MAX(more, 0);
    }
    return HOLDFAST_OK;
}

static bool await_end(struct pump *pump, int64_t timeout_ms, int *status)
{
    int64_t until_ms = clock_monotonic_ms() + MIN(timeout_ms, INT64_MAX / 2);
    struct timespec deadline = { until_ms / 1000, until_ms % 1000 * 1000000 };
    HOLD(&pump->lock);
    for (int result = 0; !pump->done && result == 0;)
        result = timeout_ms < 0 ? pthread_cond_wait(&pump->ended, &pump->lock)
                                : pthread_cond_clockwait(&pump->ended, &pump->lock, CLOCK_MONOTONIC,
                                                         &deadline);
    *status = pump->done ? pump->status : -1;
    return pump->done;
}

holdfast_status holdfast_wait(holdfast_session *session, int64_t timeout_ms, int *exit_code)
{
    const struct session *steady = session->pump.launched.session;
    AUTO_SESSION struct session *ended = NULL;
    *exit_code = -1;
    if (!session->pump.started)
        return library_fail(HOLDFAST_INVALID, "this handle has started no command");
    if (!await_end(&session->pump, timeout_ms, exit_code))
        return library_fail(HOLDFAST_TIMEOUT, "the command still runs");
    if (*exit_code < 0)
        return library_fail(HOLDFAST_BROKEN,
                            "the session was interrupted; its staged files are kept");
    if (*exit_code == STATUS_TIMEOUT &&
        session_open_id(&ended, &steady->store, steady->id, NULL) == 0 && ended->reason)
        return library_fail(HOLDFAST_TIMEOUT, ended->reason);
    return HOLDFAST_OK;
}

holdfast_status holdfast_cancel(holdfast_session *session)
{
    struct error err;
    const struct launched *launched = &session->pump.launched;
    cJSON *request = message_new(launched->job ? "signal" : "kill");
    json_set_int(request, "job", launched->job);
    json_set_int(request, "signal", SIGKILL);
    int result = session_call(launched->session, request, NULL, &err);
    return library_status(result == -ESRCH || result == -EPIPE ? 0 : result, &err);
}

holdfast_status holdfast_take_output(holdfast_session *session, int stream, holdfast_bytes *out)
{
    *out = (holdfast_bytes){ 0 };
    if (stream != 1 && stream != 2)
        return library_fail(HOLDFAST_INVALID, "a stream is 1 or 2");
    HOLD(&session->pump.lock);
    *out = library_bytes(&session->pump.captured[stream - 1]);
    bool dropped = session->pump.dropped[stream - 1];
    session->pump.dropped[stream - 1] = false;
    return dropped ? library_fail(HOLDFAST_GUEST_ERROR, "output past 64 MiB was dropped")
                   : HOLDFAST_OK;
}

holdfast_status holdfast_answer(holdfast_session *session, int64_t request_id,
                                holdfast_verdict verdict)
{
    return pump_answer(session->pump.launched.session, request_id, verdict);
}

holdfast_status holdfast_read_metrics(holdfast_session *session, holdfast_metrics *metrics)
{
    struct error err;
    AUTO_METRICS struct metrics now = { 0 };
    HOLD(&session->lock);
    int result = metrics_read(session->session, METRICS_STAGED, &now, &err);
    *metrics = (holdfast_metrics){ now.elapsed_ms,        now.cpu_ms,     now.memory_bytes,
                                   now.peak_memory_bytes, now.processes,  now.read_bytes,
                                   now.written_bytes,     now.sent_bytes, now.received_bytes,
                                   now.staged_bytes };
    return library_status(result, &err);
}

holdfast_status holdfast_remove(holdfast_session *session, bool force)
{
    struct error err;
    HOLD(&session->lock);
    return library_status(launch_remove(session->session, force, &err), &err);
}
