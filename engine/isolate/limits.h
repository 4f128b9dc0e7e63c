/* Chooses what enforces each resource limit, and sets up all that the kernel does. What is left to
 * the supervisor is in sessions/supervisor/limits. */
#pragma once

#include "engine/base/buf.h"
#include "engine/isolate/cgroup.h"
#include "engine/policy/policy.h"

#define LIMITS_DEFAULT_PIDS 8192

enum limit {
    LIMIT_MEMORY,
    LIMIT_CPU,
    LIMIT_PIDS,
    LIMIT_IO,
    LIMIT_FILE_SIZE,
    LIMIT_OPEN_FILES,
    LIMIT_STAGED,
    LIMIT_COUNT
};

enum mechanism {
    MECHANISM_NONE, /* no such limit is set */
    MECHANISM_CGROUP,
    MECHANISM_RLIMIT,
    MECHANISM_SUPERVISOR,
};

struct limits {
    struct policy_limits values; /* with the default cap on processes */
    enum mechanism by[LIMIT_COUNT];
    struct cgroup cgroup;
};

/* Extends the plan. Fails if a limit cannot be enforced. Clear the limits after a failure too. */
int limits_set_up(struct limits *limits, const struct policy_limits *wanted, struct plan *plan,
                  struct error *err);
void limits_clear(struct limits *limits, pid_t init_pid);

const char *limits_name(enum limit limit); /* its flag, without dashes */
/* {"memory": "512M by cgroup", ...} */
cJSON *limits_to_json(const struct limits *limits);

/* For `doctor`; changes nothing. Appends one line on how limits would be enforced here, and
 * returns how many of the four that a cgroup can hold it would not hold. */
int limits_explain(struct buf *out, struct error *err);
