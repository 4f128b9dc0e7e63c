/* Samples the sandbox only as often as its limits need: ends it past its memory or its processes,
 * and stops it for a while when it has run ahead of its CPU or I/O rate. */
#include "sessions/supervisor/limits/guard.h"

#include <inttypes.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/units.h"
#include "engine/isolate/limits_usage.h"

#define SOONEST_MS 10
#define RATE_MS 50
#define LATEST_MS 250
#define DEFAULT_CAP_MS 1000
#define FILES_MS 200
#define FILL_BYTES_PER_MS (4U << 20) /* how fast memory is assumed to be taken, at worst */
#define OWN_SHARE 10                 /* sampling takes at most this fraction of a core */
#define CPU_BURST_MS 100
#define IO_BURST_MS 250
#define STOP_SETTLES_MS 500
#define EVASION_MS 2000

static bool ours(const struct guard *guard, enum limit limit)
{
    return guard->limits.by[limit] == MECHANISM_SUPERVISOR;
}

uint64_t guard_temporary_bytes(const struct guard *guard)
{
    const struct plan *plan = &guard->supervisor->plan;
    uint64_t bytes = 0;
    for (size_t i = 0; i < plan->mount_count; i++) {
        const struct mount_step *step = &plan->mounts[i];
        if (step->kind != MOUNT_TMPFS && step->kind != MOUNT_DEV)
            continue;
        AUTO_FREE char *path = xasprintf("/proc/%d/root%s%s", guard->supervisor->init_pid,
                                         step->target, step->kind == MOUNT_DEV ? "/shm" : "");
        struct statfs fs;
        if (statfs(path, &fs) == 0 && fs.f_type == TMPFS_MAGIC)
            bytes += (fs.f_blocks - fs.f_bfree) * (uint64_t)fs.f_bsize;
    }
    return bytes;
}

/* Returns how long the rest would last. */
static int64_t check_memory(struct guard *guard, const struct usage *usage, int64_t now)
{
    uint64_t limit = guard->limits.values.memory_bytes;
    if (now - guard->files_checked_ms >= FILES_MS) {
        AUTO_PROCS struct procs procs = { 0 };
        procs_below(guard->supervisor->init_pid, &procs);
        guard->nameless_memory = usage_nameless_files(&procs).in_memory;
        guard->files_checked_ms = now;
    }
    uint64_t in_files = guard_temporary_bytes(guard) + guard->nameless_memory;
    uint64_t used = usage->resident_bytes + in_files;
    if (used > limit)
        used = usage_held_memory(usage, in_files);
    if (used <= limit)
        return (int64_t)MIN((limit - used) / FILL_BYTES_PER_MS, LATEST_MS);
    guard->peak_memory = MAX(guard->peak_memory, used);
    guard_kill(guard, LIMIT_MEMORY, "killed: it used more than %s of memory (--memory)",
               units_size(limit).text);
    return 0;
}

/* Returns how long the sandbox must rest. A total falls when a process ends unawaited. */
static int64_t spend(struct allowance *allowance, uint64_t total, double per_ms, int64_t elapsed_ms,
                     int burst_ms)
{
    double spent = total > allowance->counted ? (double)(total - allowance->counted) : 0;
    allowance->counted = total;
    allowance->left = MIN(allowance->left + per_ms * (double)elapsed_ms - spent, per_ms * burst_ms);
    return allowance->left < 0 ? (int64_t)(-allowance->left / per_ms) + 1 : 0;
}

static int64_t check_rates(struct guard *guard, const struct usage *usage, int64_t now)
{
    const struct policy_limits *values = &guard->limits.values;
    int64_t elapsed = now - guard->sampled_ms, rest = 0;
    if (ours(guard, LIMIT_CPU)) {
        if (guard->throttled && guard->sampled_ms - guard->throttled_ms > STOP_SETTLES_MS)
            guard->cpu_while_stopped_ms += usage->cpu_ms - MIN(usage->cpu_ms, guard->cpu.counted);
        if (guard->cpu_while_stopped_ms > EVASION_MS)
            guard_kill(guard, LIMIT_CPU, "killed: it kept running past its CPU share (--cpus)");
        double share = (double)values->cpu_quota_us / (double)values->cpu_period_us;
        rest = spend(&guard->cpu, usage->cpu_ms, share, elapsed, CPU_BURST_MS);
    }
    if (ours(guard, LIMIT_IO)) {
        double rate = (double)values->io_bytes_per_s / 1000;
        int64_t reading = spend(&guard->reads, usage->read_bytes, rate, elapsed, IO_BURST_MS);
        int64_t writing = spend(&guard->writes, usage->written_bytes, rate, elapsed, IO_BURST_MS);
        rest = MAX(rest, MAX(reading, writing));
    }
    if (guard->throttled != (rest > 0)) {
        guard->throttled = rest > 0;
        guard->throttled_ms = now;
        guard->cpu_while_stopped_ms = 0;
        supervisor_throttle(guard->supervisor, guard->throttled);
    }
    return rest ? MIN(rest, LATEST_MS) : RATE_MS;
}

static void sample(void *data)
{
    struct guard *guard = data;
    int64_t now = clock_monotonic_ms(), began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    AUTO_USAGE struct usage usage = { 0 };
    usage_sample(guard->supervisor->init_pid, &usage);
    guard->peak_memory = MAX(guard->peak_memory, usage.memory_bytes);

    int64_t next = ours(guard, LIMIT_PIDS) && guard->supervisor->policy->limits.pids
                       ? RATE_MS
                       : DEFAULT_CAP_MS;
    if (ours(guard, LIMIT_PIDS) && usage.threads > guard->limits.values.pids)
        guard_kill(guard, LIMIT_PIDS, "killed: it ran more than %" PRIu64 " processes (--pids)",
                   guard->limits.values.pids);
    if (ours(guard, LIMIT_MEMORY)) {
        int64_t lasts = check_memory(guard, &usage, now);
        next = MIN(next, lasts);
    }
    if (ours(guard, LIMIT_CPU) || ours(guard, LIMIT_IO)) {
        int64_t due = check_rates(guard, &usage, now);
        next = MIN(next, due);
    }
    guard->sampled_ms = now;
    int64_t cost = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) * OWN_SHARE / 1000000;
    if (!guard->killed)
        timer_start(&guard->sample_timer, guard->supervisor->loop,
                    MAX(MAX(next, SOONEST_MS), MIN(cost, DEFAULT_CAP_MS)), sample, guard);
}

void guard_start_sampling(struct guard *guard)
{
    guard->sampled_ms = clock_monotonic_ms();
    if (ours(guard, LIMIT_MEMORY) || ours(guard, LIMIT_CPU) || ours(guard, LIMIT_IO) ||
        ours(guard, LIMIT_PIDS))
        timer_start(&guard->sample_timer, guard->supervisor->loop, SOONEST_MS, sample, guard);
}
