/* Resource limits, and the figures behind `metrics`.
 *
 * Request: usage [tree] -> cpu_ms, memory_bytes, peak_memory_bytes, processes, read_bytes,
 * written_bytes, and tree: [{pid, depth, state, cpu_ms, memory_bytes}]. The totals are also left
 * in the session, as "usage", when it ends. */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/units.h"
#include "engine/isolate/limits_usage.h"
#include "sessions/store/events.h"
#include "sessions/supervisor/limits/guard.h"

struct state {
    struct guard guard;
    struct watch memory_events, pids_events;
};

void guard_log(struct guard *guard, enum limit limit, const char *text)
{
    cJSON *fields = cJSON_CreateObject();
    json_set_str(fields, "limit", limits_name(limit));
    json_set_str(fields, "text", text);
    events_append(guard->supervisor->session->dir_fd, "limit", fields);
}

void guard_kill(struct guard *guard, enum limit limit, const char *fmt, ...)
{
    if (guard->killed || guard->supervisor->session->reason)
        return;
    char reason[256];
    va_list args;
    va_start(args, fmt);
    vsnprintf(reason, sizeof reason, fmt, args);
    va_end(args);
    guard->killed = true;
    guard->supervisor->session->oom_killed = limit == LIMIT_MEMORY;
    guard_log(guard, limit, reason);
    supervisor_kill(guard->supervisor, STATUS_OVER_LIMIT, reason);
}

static int plan(void *data, struct supervisor *supervisor, struct error *err)
{
    struct guard *guard = &((struct state *)data)->guard;
    guard->supervisor = supervisor;
    int result = limits_set_up(&guard->limits, &supervisor->policy->limits, &supervisor->plan, err);
    if (result < 0)
        return result;
    cJSON_DeleteItemFromObject(supervisor->session->extra, "usage");
    json_set(supervisor->session->extra, "limits", limits_to_json(&guard->limits));
    return 0;
}

/* The kernel kills one process; the rest follow, as they do without a cgroup. */
static void check_oom(struct guard *guard)
{
    if (guard->limits.by[LIMIT_MEMORY] == MECHANISM_CGROUP &&
        cgroup_number(&guard->limits.cgroup, "memory.events", "oom_kill"))
        guard_kill(guard, LIMIT_MEMORY, "killed: it used more than %s of memory (--memory)",
                   units_size(guard->limits.values.memory_bytes).text);
}

static void stop_watching(struct watch *watch)
{
    if (!watch->loop)
        return;
    watch_stop(watch);
    close(watch->fd);
}

static void check_events(void *data, uint32_t events)
{
    (void)events;
    struct state *state = data;
    struct guard *guard = &state->guard;
    struct watch *watches[] = { &state->memory_events, &state->pids_events };
    for (size_t i = 0; i < ARRAY_LEN(watches); i++) /* reading is what re-arms them */
        if (watches[i]->loop && pread(watches[i]->fd, &(char){ 0 }, 1, 0) < 0)
            stop_watching(watches[i]);
    check_oom(guard);
    if (state->pids_events.loop && cgroup_number(&guard->limits.cgroup, "pids.events", "max")) {
        AUTO_FREE char *text =
            xasprintf("a new process was refused: the limit is %" PRIu64 " (--pids)",
                      guard->limits.values.pids);
        stop_watching(&state->pids_events);
        guard_log(guard, LIMIT_PIDS, text);
        supervisor_say(guard->supervisor, "%s", text);
    }
}

static void watch_events(struct state *state, struct watch *watch, enum limit limit,
                         const char *file)
{
    const struct limits *limits = &state->guard.limits;
    if (limits->by[limit] != MECHANISM_CGROUP)
        return;
    AUTO_FD int fd = openat(limits->cgroup.fd, file, O_RDONLY | O_CLOEXEC);
    if (watch_start(watch, state->guard.supervisor->loop, fd, EPOLLPRI, check_events, state) == 0)
        take_fd(&fd);
}

static int spawned(void *data, struct error *err)
{
    (void)err;
    struct state *state = data;
    watch_events(state, &state->memory_events, LIMIT_MEMORY, "memory.events");
    watch_events(state, &state->pids_events, LIMIT_PIDS, "pids.events");
    return 0;
}

/* Until the first job, init's root is still the host's. */
static void job_started(void *data, struct job *job)
{
    struct guard *guard = &((struct state *)data)->guard;
    if (job->id != 0)
        return;
    guard_start_sampling(guard);
    guard_start_disk(guard);
}

static void job_exited(void *data, struct job *job)
{
    struct guard *guard = &((struct state *)data)->guard;
    uint64_t size = guard->limits.values.file_size_bytes;
    if (!size || job->status != 128 + SIGXFSZ)
        return;
    AUTO_FREE char *text =
        xasprintf("killed: it wrote a file past %s (--max-file-size)", units_size(size).text);
    guard_log(guard, LIMIT_FILE_SIZE, text);
    supervisor_say(guard->supervisor, "%s", text);
    if (job->id == 0 && !guard->supervisor->session->reason)
        guard->supervisor->session->reason = take_ptr(&text);
}

/* A cgroup also knows of processes that nobody waited for, and of the true peak. */
static cJSON *totals(struct guard *guard, const struct usage *usage)
{
    const struct cgroup *cgroup = &guard->limits.cgroup;
    uint64_t cpu_ms = cgroup_number(cgroup, "cpu.stat", "usage_usec") / 1000;
    uint64_t peak = cgroup_number(cgroup, "memory.peak", NULL);
    guard->peak_memory = MAX(guard->peak_memory, MAX(peak, usage->memory_bytes));
    cJSON *json = cJSON_CreateObject();
    json_set_int(json, "cpu_ms", (int64_t)MAX(cpu_ms, usage->cpu_ms));
    json_set_int(json, "peak_memory_bytes", (int64_t)guard->peak_memory);
    json_set_int(json, "read_bytes", (int64_t)usage->read_bytes);
    json_set_int(json, "written_bytes", (int64_t)usage->written_bytes);
    return json;
}

static int on_usage(void *data, struct client *client, struct message *request, struct error *err)
{
    (void)err;
    struct guard *guard = &((struct state *)data)->guard;
    AUTO_USAGE struct usage usage = { 0 };
    usage_sample(guard->supervisor->init_pid, &usage);
    guard->peak_memory = MAX(guard->peak_memory, usage.largest_peak_bytes);
    cJSON *reply = totals(guard, &usage);
    json_set_str(reply, "op", "ok");
    json_set_int(reply, "memory_bytes", (int64_t)usage.memory_bytes);
    json_set_int(reply, "processes", (int64_t)usage.process_count);
    cJSON *tree = cJSON_AddArrayToObject(reply, "tree");
    for (size_t i = 0; json_bool(request->json, "tree") && i < usage.process_count; i++) {
        const struct process_usage *process = &usage.processes[i];
        cJSON *row = cJSON_CreateObject();
        json_set_int(row, "pid", process->proc.pid);
        json_set_int(row, "depth", process->proc.depth);
        json_set_str(row, "state", (char[]){ process->state, '\0' });
        json_set_int(row, "cpu_ms", (int64_t)process->cpu_ms);
        json_set_int(row, "memory_bytes", (int64_t)process->resident_bytes);
        cJSON_AddItemToArray(tree, row);
    }
    client_ok(client, reply, NULL);
    return 0;
}

static uint64_t to_ms(struct timeval time)
{
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_usec / 1000;
}

static void stop(void *data)
{
    struct state *state = data;
    struct guard *guard = &state->guard;
    const struct rusage *final = &guard->supervisor->usage;
    check_events(state, 0);
    struct usage usage = { .cpu_ms = to_ms(final->ru_utime) + to_ms(final->ru_stime),
                           .memory_bytes = (uint64_t) final->ru_maxrss << 10,
                           .read_bytes = (uint64_t) final->ru_inblock * 512,
                           .written_bytes = (uint64_t) final->ru_oublock * 512 };
    json_set(guard->supervisor->session->extra, "usage", totals(guard, &usage));
    timer_stop(&guard->sample_timer);
    guard_stop_disk(guard);
    stop_watching(&state->memory_events);
    stop_watching(&state->pids_events);
    limits_clear(&guard->limits, guard->supervisor->init_pid);
}

const struct service service_limits = {
    .state_size = sizeof(struct state),
    .plan = plan,
    .spawned = spawned,
    .job_started = job_started,
    .job_exited = job_exited,
    .requests = (const struct request_handler[]){ { "usage", on_usage }, { 0 } },
    .stop = stop,
};
