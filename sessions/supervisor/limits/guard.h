/* The limits that the supervisor holds by measuring, where the kernel cannot hold them. */
#pragma once

#include "engine/isolate/limits.h"
#include "sessions/supervisor/service.h"

#define STATUS_OVER_LIMIT 137 /* as for SIGKILL */

/* What may still be spent; the sandbox is stopped while it is below zero. */
struct allowance {
    double left;
    uint64_t counted;
};

struct guard {
    struct supervisor *supervisor;
    struct limits limits;
    bool killed;
    uint64_t peak_memory;

    struct timer sample_timer;
    int64_t sampled_ms, files_checked_ms;
    uint64_t nameless_memory;
    struct allowance cpu, reads, writes;
    bool throttled;
    int64_t throttled_ms;
    uint64_t cpu_while_stopped_ms;

    struct timer disk_timer;
    struct watch count_watch; /* a child is counting */
    uint64_t disk_cap, disk_used, free_at_count;
    int64_t counted_ms, count_took_ms;
};

/* Logs the limit, and ends the sandbox. Only the first call does anything. */
void guard_kill(struct guard *guard, enum limit limit, const char *fmt, ...)
    __attribute__((format(printf, 3, 4)));
void guard_log(struct guard *guard, enum limit limit, const char *text);

/* sampler.c: memory, CPU, I/O and processes. */
void guard_start_sampling(struct guard *guard);
uint64_t guard_temporary_bytes(const struct guard *guard); /* in the sandbox's tmpfs mounts */

/* disk.c: staged and temporary bytes. */
void guard_start_disk(struct guard *guard);
void guard_stop_disk(struct guard *guard);
