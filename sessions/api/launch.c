/* Starting a supervisor, and asking one for a job. */
#include "sessions/api/launch.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "engine/base/channel.h"
#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/spawn.h"
#include "engine/policy/policy.h"
#include "sessions/review/review.h"
#include "sessions/supervisor/supervisor.h"

#define MAX_EXTRA_FDS 4

/* Where `holdfast supervise` finds what it is handed. */
enum {
    CONNECTION_FD = 3,
    LOCK_FD
};

/* The descriptors of a "spawn" request; the first `owned` are closed once it is sent. */
struct far_ends {
    int fds[MESSAGE_MAX_FDS];
    size_t count, owned;
};

static void far_ends_clear(struct far_ends *ends)
{
    while (ends->owned)
        drop_fd(&ends->fds[--ends->owned]);
}

void launched_clear(struct launched *launched)
{
    session_free(launched->session);
    strv_clear(&launched->said);
    drop_fd(&launched->connection);
    drop_fd(&launched->input_fd);
    drop_fd(&launched->output_fd);
    drop_fd(&launched->error_fd);
    *launched = (struct launched)LAUNCHED_INIT;
}

static int add_pipe(struct far_ends *ends, int *ours, bool we_write)
{
    int pair[2];
    if (pipe2(pair, O_CLOEXEC) < 0)
        return -errno;
    drop_fd(ours);
    *ours = pair[we_write];
    ends->fds[ends->owned++] = pair[!we_write];
    return 0;
}

static int add_copy(struct far_ends *ends, int fd)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    if (copy < 0)
        return -errno;
    ends->fds[ends->owned++] = copy;
    return 0;
}

static int connect_streams(const struct launch *launch, struct far_ends *ends, struct launched *out)
{
    int result = launch->extra_fd_count > MAX_EXTRA_FDS ? -EINVAL : 0;
    bool pipes = launch->io == LAUNCH_PIPES;
    if (result == 0 && launch->io != LAUNCH_EMULATED) {
        result = pipes && launch->pass_stdin ? add_copy(ends, launch->stdin_fd)
                                             : add_pipe(ends, &out->input_fd, true);
        if (result == 0)
            result = add_pipe(ends, &out->output_fd, false);
    }
    if (result == 0 && pipes)
        result = launch->merge_stderr ? add_copy(ends, ends->fds[1])
                                      : add_pipe(ends, &out->error_fd, false);
    ends->count = ends->owned;
    for (size_t i = 0; result == 0 && i < launch->extra_fd_count; i++)
        ends->fds[ends->count++] = launch->extra_fds[i];
    return result;
}

static int request_job(const struct launch *launch, char *const *command, struct launched *out,
                       struct error *err)
{
    static const char *const io_names[] = { "emulated", "pipes", "terminal" };
    __attribute__((cleanup(far_ends_clear))) struct far_ends ends = { 0 };
    int result = connect_streams(launch, &ends, out);
    if (result < 0)
        return error_set(err, -result, "cannot connect the command's streams");
    cJSON *request = message_new("spawn");
    json_set_strv(request, "command", command);
    json_set_str(request, "io", io_names[launch->io]);
    json_set_int(request, "cols", launch->size.ws_col);
    json_set_int(request, "rows", launch->size.ws_row);
    json_set_bool(request, "merge", launch->merge_stderr);
    json_set_bool(request, "tied", launch->tied);
    /* A supervisor that has failed already cannot be written to, but its reason can be read. */
    result = channel_write(out->connection, request,
                           &(struct payload){ .fds = ends.fds, .fd_count = ends.count });
    while (result == 0 || result == -EPIPE) {
        AUTO_MESSAGE struct message reply = { 0 };
        if (channel_read(out->connection, &reply) < 0)
            return error_say(err, ESRCH, "the session's supervisor ended unexpectedly");
        if (str_eq(reply.op, "say"))
            strv_add(&out->said, json_str(reply.json, "text", ""));
        out->job = (int)json_int(reply.json, "job", 0);
        if (str_eq(reply.op, "ok") || str_eq(reply.op, "error"))
            return message_check(&reply, err);
    }
    return error_set(err, -result, "cannot talk to the session");
}

int launch_load_policy(const struct session *session, struct policy *policy, struct error *err)
{
    AUTO_JSON cJSON *json = NULL;
    int result = json_load(session->dir_fd, "policy.json", &json, NULL);
    if (result < 0)
        return error_say(err, EINVAL,
                         "session '%s' has no readable policy, so it cannot run; its "
                         "changes can still be reviewed",
                         session_label(session));
    return policy_from_json(policy, json, err) < 0 ? -EINVAL : 0;
}

static int exec_supervisor(struct session *session, const struct policy *policy, int connection,
                           bool foreground, struct error *err)
{
    if (!session->started_ms) {
        AUTO_JSON cJSON *json = policy_to_json(policy);
        if (json_save(session->dir_fd, "policy.json", json, false, err) < 0 ||
            session_save(session, err) < 0)
            return -EIO;
    }
    AUTO_FREE char *program = dirs_program(NULL);
    char *argv[] = { program, "supervise", session->id, foreground ? "--foreground" : NULL, NULL };
    const int fds[] = { -1, -1, -1, [CONNECTION_FD] = connection, [LOCK_FD] = session->lock_fd };
    pid_t pid =
        spawn_start(&(struct spawn){ .argv = argv, .fds = fds, .fd_count = ARRAY_LEN(fds) }, err);
    if (pid < 0)
        return -EIO;
    spawn_wait(pid); /* it forks, so that the caller is left no child to reap */
    return 0;
}

int launch_supervise(const char *id, bool foreground, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_STORE struct store store = STORE_INIT;
    AUTO_POLICY struct policy policy = { 0 };
    int result = store_open(&store, err);
    if (result == 0 && (result = session_open_id(&session, &store, id, err)) == 0)
        result = launch_load_policy(session, &policy, err);
    pid_t pid = result < 0 ? -1 : fork();
    if (pid == 0) {
        session->lock_fd = LOCK_FD;
        fcntl(LOCK_FD, F_SETFD, FD_CLOEXEC);
        fcntl(CONNECTION_FD, F_SETFD, FD_CLOEXEC);
        supervisor_run(session, &policy, CONNECTION_FD, foreground);
    }
    if (pid > 0)
        return 0;
    if (result == 0)
        error_set(err, errno, "cannot start the session's supervisor");
    err->code = EIO;
    channel_write(CONNECTION_FD, message_error(err), NULL);
    return -EIO;
}

/* The session's lock passes to the supervisor. */
static int start_supervisor(const struct launch *launch, const struct policy *policy,
                            struct launched *out, struct error *err)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, errno, "cannot start the session's supervisor");
    drop_fd(&out->connection);
    out->connection = pair[0];
    AUTO_FD int theirs = pair[1];
    if (launch->fork_allowed) {
        pid_t pid = fork();
        if (pid == 0)
            supervisor_run(out->session, policy, theirs, launch->foreground);
        if (pid < 0)
            return error_set(err, errno, "cannot start the session's supervisor");
    } else if (exec_supervisor(out->session, policy, theirs, launch->foreground, err) < 0) {
        return -EIO;
    }
    drop_fd(&out->session->lock_fd);
    return 0;
}

/* ENOENT and ENOEXEC are kept for the command. */
static int own_failure(int result, struct error *err)
{
    result = result == -ENOENT || result == -ENOEXEC ? -EINVAL : result;
    if (err)
        err->code = -result;
    return result;
}

static int await_job(const struct launch *launch, char *const *command, struct launched *out,
                     struct error *err)
{
    int result = request_job(launch, command, out, err);
    if (result == 0 && out->job == 0)
        out->session->state = SESSION_RUNNING;
    return result;
}

int launch_new(const struct launch *launch, struct launched *out, struct error *err)
{
    const struct policy *policy = launch->policy;
    char *const *command = launch->command ? launch->command : policy->command.items;
    if (!command || !*command)
        return error_say(err, EINVAL, "there is no command to run");
    int result = session_create(&out->session, policy->project, policy->name, err);
    if (result < 0)
        return own_failure(result, err);
    strv_add_all(&out->session->command, command);
    if ((result = review_recover(&out->session->store, err)) < 0 ||
        (result = start_supervisor(launch, policy, out, err)) < 0) {
        session_delete(out->session, NULL);
        return own_failure(result, err);
    }
    return await_job(launch, command, out, err);
}

static int join(const struct launch *launch, struct launched *out, struct error *err)
{
    if (!launch->command)
        return error_say(err, EBUSY,
                         "session '%s' is running: see it with 'holdfast attach %s', or give a "
                         "command to run beside it",
                         session_label(out->session), session_label(out->session));
    drop_fd(&out->connection);
    out->connection = session_connect(out->session, err);
    return out->connection < 0 ? out->connection : await_job(launch, launch->command, out, err);
}

int launch_resume(const char *reference, const struct launch *launch, struct launched *out,
                  struct error *err)
{
    int result = session_open(&out->session, reference, err);
    if (result < 0)
        return own_failure(result, err);
    struct session *session = out->session;
    if ((result = review_recover(&session->store, err)) < 0)
        return own_failure(result, err);
    /* A session that ends just as we join it is started afresh. */
    while ((result = session_lock(session, err)) == -EBUSY) {
        if ((result = join(launch, out, err)) != -ESRCH)
            return result;
        launch_wait(session, NULL);
    }
    AUTO_POLICY struct policy policy = { 0 };
    if (result < 0 || (result = launch_load_policy(session, &policy, err)) < 0)
        return own_failure(result, err);
    if (!session->started_ms) /* a fork or an import: a failed launch must not delete it */
        session->started_ms = session->created_ms + 1;
    if ((result = session_save(session, err)) < 0 ||
        (result = start_supervisor(launch, &policy, out, err)) < 0)
        return own_failure(result, err);
    return await_job(launch, launch->command ? launch->command : session->command.items, out, err);
}
