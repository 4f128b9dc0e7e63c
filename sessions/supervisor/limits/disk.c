/* Keeps the sandbox's files within --max-staged, and in any case from filling the disk.
 *
 * Counting them is a walk, so it is left to a child, and done only when the disk's free space,
 * which costs one call, has fallen far enough for it to matter. */
#include "sessions/supervisor/limits/guard.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>

#include "engine/base/clock.h"
#include "engine/base/disk_usage.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/units.h"
#include "engine/isolate/limits_usage.h"

#define RESERVE_MAX (512U << 20) /* left for the user, and for applying the work */
#define RESERVE_SHARE 20
#define FILL_BYTES_PER_MS (2U << 20)
#define SOONEST_MS 50
#define LATEST_MS 60000
#define RECOUNT_MS 2000 /* under a cap, since others may free what the sandbox takes */
#define OWN_SHARE 10
#define RESUME_SLACK (1U << 20)

struct space {
    uint64_t free, reserve;
};

static struct space disk_space(const struct guard *guard)
{
    struct statvfs fs;
    if (fstatvfs(guard->supervisor->session->dir_fd, &fs) < 0)
        return (struct space){ UINT64_MAX, 0 };
    return (struct space){ fs.f_bavail * fs.f_frsize,
                           MIN(fs.f_blocks * fs.f_frsize / RESERVE_SHARE, RESERVE_MAX) };
}

static uint64_t count_files(const struct supervisor *supervisor)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < supervisor->plan.mount_count; i++) {
        const struct mount_step *step = &supervisor->plan.mounts[i];
        AUTO_FD int own = step->private ? open(step->source, O_PATH | O_CLOEXEC) : -1;
        AUTO_FREE char *upper = step->layer_dir ? xasprintf("%s/upper", step->layer_dir) : NULL;
        if (own >= 0 || upper)
            bytes += upper ? disk_usage(supervisor->session->dir_fd, upper) : disk_usage(own, "");
    }
    return bytes;
}

__attribute__((noreturn)) static void count_in_child(const struct supervisor *supervisor, int out)
{
    /* In the sandbox's user namespace no mode hides a directory. */
    setns(supervisor->init_pidfd, CLONE_NEWUSER);
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    io_close_others((int[]){ supervisor->session->dir_fd, out }, 2);
    struct procs procs = { 0 };
    procs_below(supervisor->init_pid, &procs);
    uint64_t bytes = count_files(supervisor) + usage_nameless_files(&procs).on_disk;
    _exit(io_write_all(out, &bytes, sizeof bytes) < 0);
}

static void check(void *data);

static void check_after(struct guard *guard, uint64_t room)
{
    int64_t latest = guard->disk_cap ? RECOUNT_MS : LATEST_MS;
    int64_t lasts = (int64_t)MIN(room / FILL_BYTES_PER_MS, (uint64_t)latest);
    timer_start(&guard->disk_timer, guard->supervisor->loop, MAX(lasts, SOONEST_MS), check, guard);
}

void guard_stop_disk(struct guard *guard)
{
    timer_stop(&guard->disk_timer);
    if (!guard->count_watch.loop)
        return;
    watch_stop(&guard->count_watch);
    close(guard->count_watch.fd);
}

static void counted(void *data, uint32_t events)
{
    (void)events;
    struct guard *guard = data;
    uint64_t before = guard->disk_used;
    bool first = !guard->count_took_ms;
    if (read(guard->count_watch.fd, &guard->disk_used, sizeof before) != sizeof before)
        guard->disk_used = before;
    guard_stop_disk(guard);
    guard->count_took_ms = clock_monotonic_ms() - guard->counted_ms + 1;
    guard->counted_ms += guard->count_took_ms;

    /* On a full disk, only a sandbox that holds much of it and still grows is to blame. */
    struct space space = disk_space(guard);
    if (guard->disk_cap && guard->disk_used + guard_temporary_bytes(guard) > guard->disk_cap)
        guard_kill(guard, LIMIT_STAGED,
                   "killed: its staged and temporary files passed %s (--max-staged); they are kept",
                   units_size(guard->limits.values.staged_bytes).text);
    else if (space.free < space.reserve && guard->disk_used > space.reserve && !first &&
             guard->disk_used > before + RESUME_SLACK)
        guard_kill(guard, LIMIT_STAGED, "killed: it was filling the disk; its %s of files are kept",
                   units_size(guard->disk_used).text);
    else
        check_after(guard, 0);
}

static void start_count(struct guard *guard, struct space space)
{
    int ends[2] = { -1, -1 };
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child == 0)
        count_in_child(guard->supervisor, ends[1]);
    drop_fd(&ends[1]);
    if (child < 0) {
        drop_fd(&ends[0]);
        check_after(guard, 0);
        return;
    }
    guard->free_at_count = space.free;
    guard->counted_ms = clock_monotonic_ms();
    watch_start(&guard->count_watch, guard->supervisor->loop, ends[0], EPOLLIN, counted, guard);
}

static uint64_t minus(uint64_t whole, uint64_t part)
{
    return whole - MIN(whole, part);
}

static void check(void *data)
{
    struct guard *guard = data;
    struct space space = disk_space(guard);
    uint64_t taken = minus(guard->free_at_count, space.free);
    uint64_t room = minus(space.free, space.reserve);
    int64_t since_ms = clock_monotonic_ms() - guard->counted_ms;
    bool due = !room && (!guard->count_took_ms || taken > RESUME_SLACK);
    if (guard->disk_cap) {
        uint64_t left =
            minus(guard->disk_cap, guard->disk_used + taken + guard_temporary_bytes(guard));
        due |= !left || since_ms >= MAX(RECOUNT_MS, guard->count_took_ms * OWN_SHARE);
        room = MIN(room, left);
    }
    if (due && since_ms >= guard->count_took_ms)
        start_count(guard, space);
    else
        check_after(guard, room);
}

void guard_start_disk(struct guard *guard)
{
    /* A session that was ended for its size must be able to come back and tidy up. */
    guard->disk_cap = guard->limits.values.staged_bytes;
    if (guard->disk_cap && guard->supervisor->resumed) {
        guard->disk_used = count_files(guard->supervisor);
        if (guard->disk_used > guard->disk_cap)
            guard->disk_cap = guard->disk_used + RESUME_SLACK;
    }
    timer_start(&guard->disk_timer, guard->supervisor->loop, SOONEST_MS, check, guard);
}
