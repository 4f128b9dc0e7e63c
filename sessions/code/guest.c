/* A guest's sandbox and processes: starting them, snapshots and restores. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>
#include <sys/resource.h>

#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "sessions/code/state.h"

#define SNAPSHOT_MAX_BYTES (UINT64_C(256) << 20)

enum {
    START_TIMEOUT_MS = 60000,
    FORK_TIMEOUT_MS = 10000,
    MAX_SNAPSHOTS = 64,
    MAX_SWEEPS = 64,
};

static bool is_python(const struct guest *guest)
{
    return guest->options.language == GUEST_PYTHON;
}

static struct patience for_a_start(void)
{
    return (struct patience){ clock_monotonic_ms() + START_TIMEOUT_MS, -1 };
}

static void snapshot_clear(struct snapshot *snapshot)
{
    interpreter_drop(&snapshot->spare);
    interpreter_drop(&snapshot->paused);
    for (size_t i = 0; i < PLACE_COUNT; i++)
        image_clear(&snapshot->files[i]);
}

static void end_sandbox(struct guest *guest)
{
    interpreter_drop(&guest->worker);
    while (guest->snapshot_count)
        snapshot_clear(&guest->snapshots[--guest->snapshot_count]);
    free(take_ptr(&guest->snapshots));
    for (size_t i = 0; i < PLACE_COUNT; i++)
        drop_fd(&guest->place_fds[i]);
    drop_fd(&guest->proc_fd);
    drop_fd(&guest->error_fd);
    if (guest->session)
        session_call(guest->session, message_new("kill"), NULL, NULL);
    for (bool ended = guest->connection < 0; !ended;) {
        AUTO_MESSAGE struct message notice = { 0 };
        ended = channel_read(guest->connection, &notice) < 0 || str_eq(notice.op, "job_exited");
    }
    drop_fd(&guest->connection);
    session_free(take_ptr(&guest->session));
}

void guest_free(struct guest *guest)
{
    if (!guest)
        return;
    end_sandbox(guest);
    image_clear(&guest->listed);
    policy_clear(&guest->policy);
    strv_clear(&guest->strings);
    drop_fd(&guest->cancel_fd);
    free((void *)guest->options.tools);
    free(guest);
}

struct session *guest_session(const struct guest *guest)
{
    return guest->session;
}

static int launch_job(struct guest *guest, char *const *argv, const int *fds, struct error *err)
{
    struct guest_job job = { &guest->policy, &guest->options,   argv,           fds,
                             guest->session, guest->connection, guest->error_fd };
    int result = guest->launch(&job, err);
    guest->session = job.session;
    guest->connection = job.connection;
    guest->error_fd = job.error_fd;
    return result;
}

/* Starts an interpreter, as a fork of `parent` if there is one, and does not wait for it. */
static int spawn(struct guest *guest, const struct interpreter *parent, struct interpreter **out,
                 struct error *err)
{
    int theirs[3];
    if (!(*out = interpreter_new(theirs)))
        return error_set(err, errno, "cannot start an interpreter");
    AUTO_STRV struct strv argv = { 0 };
    if (!parent)
        guest_command(guest, &argv);
    int result = parent ? interpreter_send(parent, WIRE_FORK, "", 0, theirs, for_a_start())
                        : launch_job(guest, argv.items, theirs, err);
    for (size_t i = 0; i < ARRAY_LEN(theirs); i++)
        close(theirs[i]);
    if (result < 0)
        interpreter_drop(out);
    return result < 0 && parent ? error_say(err, EPIPE, "the interpreter is gone") : result;
}

/* The memory limit is on top of what the bare interpreter has reserved. Forks inherit both. */
static int set_limits(const struct guest *guest, pid_t pid, struct error *err)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_BUF struct buf status = { 0 };
    io_read_all(fd, &status, 1 << 20);
    const char *line = strstr(buf_str(&status), "\nVmData:");
    rlim_t data = guest->memory_bytes + (line ? strtoull(line + 8, NULL, 10) << 10 : 0);
    rlim_t stack = guest->options.stack_bytes;
    if (prlimit(pid, RLIMIT_STACK, &(struct rlimit){ stack, stack }, NULL) < 0 ||
        (guest->memory_bytes &&
         prlimit(pid, RLIMIT_DATA, &(struct rlimit){ data, data }, NULL) < 0))
        return error_set(err, errno, "cannot limit the interpreter's stack and memory");
    return 0;
}

/* For an interpreter that is a job, and no fork. */
static int await_job(struct guest *guest, struct interpreter *interpreter, struct error *err)
{
    if (interpreter->pidfd >= 0)
        return 0;
    if (interpreter_greet(interpreter, for_a_start()) == 0)
        return set_limits(guest, interpreter->pid, err);
    char said[400] = "";
    int from = is_python(guest) ? guest->error_fd : interpreter->err_fd;
    struct patience briefly = { clock_monotonic_ms() + 1000, -1 };
    bool spoke = wire_wait(from, POLLIN, briefly) == 0 && read(from, said, sizeof said - 1) > 0;
    return error_say(err, strstr(said, "not found") ? ENOENT : EPIPE, "%s did not start%s%.*s",
                     guest->policy.command.items[0], spoke ? ": " : "", (int)strcspn(said, "\n"),
                     said);
}

static int await(struct guest *guest, struct interpreter *interpreter, struct error *err)
{
    if (!is_python(guest))
        return await_job(guest, interpreter, err);
    struct patience patience = { clock_monotonic_ms() + FORK_TIMEOUT_MS, -1 };
    if (interpreter_greet(interpreter, patience) < 0)
        return error_say(err, EPIPE, "the interpreter could not be forked");
    return 0;
}

/* Done before any code has run, while the interpreter's view can still be believed. */
static int open_places(struct guest *guest, const struct interpreter *first, struct error *err)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/root", first->pid);
    AUTO_FD int root_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    guest->proc_fd = root_fd < 0 ? -errno : tree_open(root_fd, "proc", O_PATH | O_DIRECTORY, 0);
    if (guest->proc_fd < 0)
        return error_set(err, -guest->proc_fd, "cannot reach the guest's files");
    guest->last_own_pid = first->inner_pid - !is_python(guest);

    /* Only the sandbox's own directories are rewound, never a grant that took their place. */
    static const char *const names[] = { [PLACE_OUTPUT] = "output",
                                         [PLACE_TMP] = "tmp",
                                         [PLACE_VAR_TMP] = "var/tmp",
                                         [PLACE_RUN] = "run",
                                         [PLACE_SHM] = "dev/shm" };
    const struct policy *policy = &guest->policy;
    for (size_t i = 0; i < PLACE_COUNT; i++) {
        bool granted = false;
        for (size_t k = 0; k < policy->grant_count; k++)
            granted |= str_eq(policy->grants[k].path + 1, names[i]);
        for (size_t k = 0; k < policy->bind_count && i != PLACE_OUTPUT; k++)
            granted |= str_eq(policy->binds[k].target + 1, names[i]);
        if (!granted)
            guest->place_fds[i] = tree_open(names[i] ? root_fd : guest->session->dir_fd,
                                            names[i] ? names[i] : "home", O_PATH | O_DIRECTORY, 0);
    }
    return guest->listed.count ? 0
                               : image_list(&guest->listed, guest->place_fds[PLACE_OUTPUT], err);
}

static int capture(struct guest *guest, struct snapshot *snapshot, struct error *err)
{
    uint64_t budget = SNAPSHOT_MAX_BYTES;
    for (size_t i = 0; i < PLACE_COUNT; i++) {
        bool users = i == PLACE_OUTPUT && guest->output_given && snapshot->number == GUEST_START;
        if (guest->place_fds[i] >= 0 && !users &&
            image_capture(&snapshot->files[i], guest->place_fds[i], &budget, err) < 0)
            return -ENOTSUP;
    }
    return 0;
}

/* The snapshot whose spare serves this one. */
static struct snapshot *source_of(struct guest *guest, struct snapshot *snapshot)
{
    return is_python(guest) ? snapshot : guest->snapshots;
}

static int prepare_spare(struct guest *guest, struct snapshot *source, struct error *err)
{
    if (source->spare)
        return 0;
    if (is_python(guest) && !source->paused)
        return error_say(err, EPIPE, "the interpreter is gone");
    return spawn(guest, source->paused, &source->spare, err);
}

static int take_spare(struct guest *guest, struct snapshot *source, struct error *err)
{
    struct pollfd ended = { source->spare ? source->spare->pidfd : -1, POLLIN, 0 };
    if (poll(&ended, 1, 0) > 0)
        interpreter_drop(&source->spare);
    int result = prepare_spare(guest, source, err);
    if (result == 0 && (result = await(guest, source->spare, err)) < 0)
        interpreter_drop(&source->spare);
    guest->worker = take_ptr(&source->spare);
    return result;
}

static int start_sandbox(struct guest *guest, struct error *err)
{
    struct snapshot *start = ARRAY_PUSH(guest->snapshots, guest->snapshot_count);
    int result = is_python(guest)
                     ? spawn(guest, NULL, &start->paused, err)
                     : launch_job(guest, (char *[]){ "sleep", "infinity", NULL }, NULL, err);
    if (result == 0 && is_python(guest))
        result = await_job(guest, start->paused, err);
    if (result < 0 || (result = take_spare(guest, start, err)) < 0 ||
        (result = open_places(guest, is_python(guest) ? start->paused : guest->worker, err)) < 0 ||
        (result = capture(guest, start, err)) < 0)
        return result;
    return guest->options.one_shot ? 0 : prepare_spare(guest, start, err);
}

int guest_open(struct guest **out, const struct guest_options *options, guest_launch_fn *launch,
               struct error *err)
{
    AUTO_GUEST struct guest *guest = xcalloc(1, sizeof *guest);
    guest->launch = launch;
    guest->connection = guest->error_fd = guest->proc_fd = -1;
    for (size_t i = 0; i < PLACE_COUNT; i++)
        guest->place_fds[i] = -1;
    guest->cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (guest->cancel_fd < 0)
        return error_set(err, errno, "cannot start a guest");
    int result = guest_configure(guest, options, err);
    if (result < 0 || (result = start_sandbox(guest, err)) < 0)
        return result;
    *out = take_ptr(&guest);
    return 0;
}

static bool is_kept(const struct guest *guest, pid_t inner_pid)
{
    for (size_t i = 0; i < guest->snapshot_count; i++) {
        const struct snapshot *snapshot = &guest->snapshots[i];
        if ((snapshot->paused && snapshot->paused->inner_pid == inner_pid) ||
            (snapshot->spare && snapshot->spare->inner_pid == inner_pid))
            return true;
    }
    return inner_pid <= guest->last_own_pid;
}

/* Kills each process that is not ours to keep, and says whether it met a new one. */
static bool sweep(const struct guest *guest, struct strv *killed)
{
    size_t before = killed->count;
    AUTO_DIR DIR *dir = tree_open_dir(guest->proc_fd, "");
    for (struct dirent *entry; dir && (entry = tree_next(dir));) {
        if (is_kept(guest, (pid_t)strtol(entry->d_name, NULL, 10)) ||
            strv_has(killed, entry->d_name))
            continue;
        AUTO_FD int process = tree_open(guest->proc_fd, entry->d_name, O_RDONLY | O_DIRECTORY, 0);
        pidfd_send_signal(process, SIGKILL, NULL, 0);
        strv_add(killed, entry->d_name);
    }
    return killed->count > before;
}

void guest_stop_worker(struct guest *guest)
{
    interpreter_drop(&guest->worker);
    /* A spare is known by its hello. One that the code has stopped never sends it. */
    for (size_t i = 0; i < guest->snapshot_count; i++)
        if (guest->snapshots[i].spare && await(guest, guest->snapshots[i].spare, NULL) < 0)
            interpreter_drop(&guest->snapshots[i].spare);
    AUTO_STRV struct strv killed = { 0 };
    for (int round = 0; sweep(guest, &killed); round++) {
        if (round == MAX_SWEEPS) {
            end_sandbox(guest);
            return;
        }
    }
}

static struct snapshot *find_snapshot(const struct guest *guest, int number)
{
    for (size_t i = 0; i < guest->snapshot_count; i++)
        if (guest->snapshots[i].number == number)
            return &guest->snapshots[i];
    return NULL;
}

int guest_snapshot(struct guest *guest, struct error *err)
{
    if (guest->snapshot_count > MAX_SNAPSHOTS)
        return error_say(err, ENOTSUP, "a guest keeps at most %d snapshots; drop one",
                         MAX_SNAPSHOTS);
    AUTO_BUF struct buf lost = { 0 };
    int result = guest_converse(guest, WIRE_CHECK, "", 0, NULL, &lost, err);
    if (result < 0)
        return result;
    if (lost.len)
        return error_say(err, ENOTSUP, "no snapshot was taken: %.800s", lost.data);

    struct snapshot snapshot = { .number = ++guest->last_number };
    result = capture(guest, &snapshot, err);
    if (result == 0 && is_python(guest) &&
        (result = spawn(guest, guest->worker, &snapshot.paused, err)) == 0)
        result = await(guest, snapshot.paused, err);
    if (result < 0 || (result = prepare_spare(guest, source_of(guest, &snapshot), err)) < 0) {
        snapshot_clear(&snapshot);
        return result;
    }
    *ARRAY_PUSH(guest->snapshots, guest->snapshot_count) = snapshot;
    return snapshot.number;
}

static int rewind_to(struct guest *guest, int number, struct error *err)
{
    bool after_failure = !guest->worker;
    guest_stop_worker(guest);
    struct snapshot *snapshot = find_snapshot(guest, number);
    struct pollfd gone = { guest->connection, POLLRDHUP, 0 };
    if (!snapshot || poll(&gone, 1, 0) > 0)
        return error_say(err, EPIPE, "the guest's sandbox has ended, and its snapshots with it");
    for (size_t i = 0; i < PLACE_COUNT; i++)
        if (snapshot->files[i].count &&
            image_restore(&snapshot->files[i], guest->place_fds[i], err) < 0)
            return -EIO;
    /* Whatever killed the worker may have hit the spare too, which takes a moment to show. */
    AUTO_BUF struct buf pong = { 0 };
    if (take_spare(guest, source_of(guest, snapshot), NULL) < 0 ||
        (after_failure && guest_converse(guest, WIRE_PING, "", 0, NULL, &pong, NULL) < 0))
        return error_say(err, EPIPE, "the snapshot's interpreter was killed");
    prepare_spare(guest, source_of(guest, snapshot), NULL);
    return 0;
}

int guest_restore(struct guest *guest, int snapshot, struct error *err)
{
    if (snapshot != GUEST_START && !find_snapshot(guest, snapshot))
        return error_say(err, EINVAL, "there is no snapshot %d", snapshot);
    int result = rewind_to(guest, snapshot, err);
    if (result == 0 || snapshot != GUEST_START)
        return result;
    end_sandbox(guest);
    if ((result = start_sandbox(guest, err)) < 0)
        end_sandbox(guest);
    return result;
}

void guest_drop_snapshot(struct guest *guest, int snapshot)
{
    struct snapshot *found = snapshot == GUEST_START ? NULL : find_snapshot(guest, snapshot);
    if (!found)
        return;
    snapshot_clear(found);
    *found = guest->snapshots[--guest->snapshot_count];
}
