/* What a session uses, while it runs and after it has ended. Nothing is measured between calls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "sessions/store/session.h"

/* The parts that cost more than a glance at each process. */
enum metrics_part {
    METRICS_TREE = 1,   /* `tree`, with command lines */
    METRICS_STAGED = 2, /* `staged_bytes`: a walk of every staged file */
};

struct metrics_process {
    pid_t pid;  /* on the host */
    int depth;  /* 0 for a job; each process comes straight before its children */
    char state; /* as ps(1) shows it */
    uint64_t cpu_ms, memory_bytes;
    char *command; /* one line, safe for a terminal */
};

struct metrics {
    bool live;
    int64_t sampled_ms; /* monotonic */
    uint64_t elapsed_ms;
    uint64_t cpu_ms;
    double cpu_percent; /* 100 is one core; since the previous reading, else since the start */
    uint64_t memory_bytes, peak_memory_bytes;
    uint64_t processes;
    uint64_t read_bytes, written_bytes;  /* storage */
    uint64_t sent_bytes, received_bytes; /* network, out of and into the sandbox */
    uint64_t staged_bytes;
    struct metrics_process *tree;
    size_t tree_count;
};

/* `metrics` is zeroed, or holds the previous reading of the same session, which is replaced.
 * Without METRICS_STAGED the previous `staged_bytes` is kept. `parts` is a set of metrics_part. */
int metrics_read(struct session *session, unsigned parts, struct metrics *metrics,
                 struct error *err);
void metrics_clear(struct metrics *metrics);
#define AUTO_METRICS __attribute__((cleanup(metrics_clear)))

cJSON *metrics_to_json(const struct metrics *metrics);
