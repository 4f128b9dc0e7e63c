#include "engine/isolate/limits.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>

#include "engine/base/json.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "engine/base/units.h"
#include "engine/isolate/limits_usage.h"

#define PIDS_MAX (4U << 20) /* the kernel's own */

static const struct {
    const char *name; /* also its flag */
    size_t offset;
    enum cgroup_controller controller;
    enum mechanism fallback;
    int resource;
} kinds[LIMIT_COUNT] = {
#define AT(field) offsetof(struct policy_limits, field)
    [LIMIT_MEMORY] = { "memory", AT(memory_bytes), CGROUP_MEMORY, MECHANISM_SUPERVISOR },
    [LIMIT_CPU] = { "cpus", AT(cpu_quota_us), CGROUP_CPU, MECHANISM_SUPERVISOR },
    [LIMIT_PIDS] = { "pids", AT(pids), CGROUP_PIDS, MECHANISM_RLIMIT, RLIMIT_NPROC },
    [LIMIT_IO] = { "io", AT(io_bytes_per_s), CGROUP_IO, MECHANISM_SUPERVISOR },
    [LIMIT_FILE_SIZE] = { "max-file-size", AT(file_size_bytes), 0, MECHANISM_RLIMIT, RLIMIT_FSIZE },
    [LIMIT_OPEN_FILES] = { "max-open-files", AT(open_files), 0, MECHANISM_RLIMIT, RLIMIT_NOFILE },
    [LIMIT_STAGED] = { "max-staged", AT(staged_bytes), 0, MECHANISM_SUPERVISOR },
};

static const char *const mechanism_names[] = { "nothing", "cgroup", "rlimit", "supervisor" };

static uint64_t value_of(const struct policy_limits *values, enum limit limit)
{
    return *(const uint64_t *)(const void *)((const char *)values + kinds[limit].offset);
}

/* Init is one of the processes that the kernel counts. */
static uint64_t kernel_value(const struct policy_limits *values, enum limit limit)
{
    return limit == LIMIT_PIDS ? MIN(values->pids + 1, PIDS_MAX) : value_of(values, limit);
}

static enum mechanism fallback_for(enum limit limit)
{
    /* The kernel exempts root from RLIMIT_NPROC. */
    return limit == LIMIT_PIDS && getuid() == 0 ? MECHANISM_SUPERVISOR : kinds[limit].fallback;
}

/* Which disk the sandbox will use is not known, so each gets the limit. */
static int limit_disks(const struct cgroup *cgroup, uint64_t rate)
{
    int result = -ENODEV;
    AUTO_DIR DIR *disks = opendir("/sys/block");
    for (struct dirent *disk; disks && (disk = tree_next(disks));) {
        char name[300], device[32] = "";
        snprintf(name, sizeof name, "%s/dev", disk->d_name);
        AUTO_FD int fd = openat(dirfd(disks), name, O_RDONLY | O_CLOEXEC);
        if (read(fd, device, sizeof device - 1) > 0 &&
            cgroup_write(cgroup, "io.max", "%.*s rbps=%" PRIu64 " wbps=%" PRIu64,
                         (int)strcspn(device, "\n"), device, rate, rate) == 0)
            result = 0;
    }
    return result;
}

static int write_limit(const struct limits *limits, enum limit limit)
{
    const struct cgroup *cgroup = &limits->cgroup;
    uint64_t value = kernel_value(&limits->values, limit);
    switch (limit) {
    case LIMIT_MEMORY:
        cgroup_write(cgroup, "memory.swap.max", "0"); /* absent if the kernel cannot swap */
        return cgroup_write(cgroup, "memory.max", "%" PRIu64, value);
    case LIMIT_CPU:
        return cgroup_write(cgroup, "cpu.max", "%" PRIu64 " %" PRIu64, value,
                            limits->values.cpu_period_us);
    case LIMIT_PIDS:
        return cgroup_write(cgroup, "pids.max", "%" PRIu64, value);
    default:
        return limit_disks(cgroup, value);
    }
}

static int fall_back(struct limits *limits, enum limit limit, bool asked_for, struct plan *plan,
                     struct error *err)
{
    limits->by[limit] = fallback_for(limit);
    if (kinds[limit].fallback == MECHANISM_RLIMIT) {
        struct rlimit present = { 0 };
        getrlimit((__rlimit_resource_t)kinds[limit].resource, &present);
        uint64_t value = MIN(kernel_value(&limits->values, limit), present.rlim_max);
        plan_rlimit(plan, kinds[limit].resource, value, value);
    }
    if (limits->by[limit] != MECHANISM_SUPERVISOR || !asked_for || limit == LIMIT_STAGED ||
        (usage_sees_processes() && (limit != LIMIT_IO || usage_sees_io())))
        return 0;
    error_say(err, ENOTSUP,
              "--%s cannot be enforced: there is no cgroup, and /proc lacks the figures",
              kinds[limit].name);
    return error_hint(err, "run where cgroup v2 is delegated to you; `holdfast doctor` says more");
}

static int make_cgroup(struct limits *limits, const struct policy_limits *wanted, bool *required,
                       struct error *err)
{
    unsigned needed = 0;
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
        needed |= value_of(wanted, limit) ? kinds[limit].controller : 0;
    struct cgroup_source source;
    int result = needed ? cgroup_find_source(&source, err) : 0;
    if (!needed || result < 0)
        return result;
    *required = source.required;
    /* Writes are charged to a cgroup by the memory that holds them. */
    unsigned helpful = CGROUP_PIDS | (needed & CGROUP_IO ? CGROUP_MEMORY : 0);
    if (needed & source.controllers)
        result = cgroup_create(&limits->cgroup, &source, needed | helpful, err);
    return source.required ? result : 0;
}

int limits_set_up(struct limits *limits, const struct policy_limits *wanted, struct plan *plan,
                  struct error *err)
{
    *limits = (struct limits){ .values = *wanted, .cgroup.fd = -1 };
    if (!wanted->pids)
        limits->values.pids = LIMITS_DEFAULT_PIDS;
    bool required = false;
    int result = make_cgroup(limits, wanted, &required, err);
    for (enum limit limit = 0; limit < LIMIT_COUNT && result == 0; limit++) {
        if (!value_of(&limits->values, limit))
            continue;
        bool asked_for = value_of(wanted, limit);
        bool offered = limits->cgroup.controllers & kinds[limit].controller;
        int written = offered ? write_limit(limits, limit) : -ENOTSUP;
        if (written == 0) {
            limits->by[limit] = MECHANISM_CGROUP;
        } else if (required && asked_for && kinds[limit].controller) {
            error_say(err, ENOTSUP, "--%s cannot be enforced by a cgroup: %s", kinds[limit].name,
                      offered ? strerror(-written)
                              : "none with that controller is delegated to you");
            result = error_hint(err, "unset HOLDFAST_CGROUP to let Holdfast enforce it by itself");
        } else {
            result = fall_back(limits, limit, asked_for, plan, err);
        }
    }
    if (result < 0)
        return result;
    if (limits->cgroup.fd >= 0 &&
        (plan->cgroup_fd = fcntl(limits->cgroup.fd, F_DUPFD_CLOEXEC, 3)) < 0)
        return error_set(err, errno, "cannot use the cgroup");
    uint64_t memory = wanted->memory_bytes, staged = wanted->staged_bytes;
    plan->tmpfs_bytes = memory && staged ? MIN(memory, staged) : MAX(memory, staged);
    return 0;
}

void limits_clear(struct limits *limits, pid_t init_pid)
{
    cgroup_remove(&limits->cgroup, init_pid);
}

const char *limits_name(enum limit limit)
{
    return kinds[limit].name;
}

cJSON *limits_to_json(const struct limits *limits)
{
    cJSON *json = cJSON_CreateObject();
    for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
        uint64_t value = value_of(&limits->values, limit);
        if (!value)
            continue;
        struct unit_text amount;
        if (limit == LIMIT_CPU)
            snprintf(amount.text, sizeof amount.text, "%g",
                     (double)value / (double)limits->values.cpu_period_us);
        else if (limit == LIMIT_PIDS || limit == LIMIT_OPEN_FILES)
            snprintf(amount.text, sizeof amount.text, "%" PRIu64, value);
        else
            amount = units_size(value);
        AUTO_FREE char *text = xasprintf("%s%s by %s", amount.text, limit == LIMIT_IO ? "/s" : "",
                                         mechanism_names[limits->by[limit]]);
        json_set_str(json, kinds[limit].name, text);
    }
    return json;
}

int limits_explain(struct buf *out, struct error *err)
{
    struct cgroup_source source;
    int result = cgroup_find_source(&source, err), without = 0;
    if (result < 0)
        return result;
    for (enum limit limit = 0; kinds[limit].controller; limit++) {
        bool held = source.controllers & kinds[limit].controller;
        enum mechanism other = source.required ? MECHANISM_NONE : fallback_for(limit);
        buf_printf(out, "%s%s by %s", limit ? ", " : "", kinds[limit].name,
                   mechanism_names[held ? MECHANISM_CGROUP : other]);
        without += !held;
    }
    if (source.kind == SOURCE_DELEGATED)
        buf_printf(out, " (in %s)", source.path);
    else
        buf_add_str(out, source.kind == SOURCE_SYSTEMD ? " (in a systemd user scope)"
                                                       : " (no cgroup v2 is delegated)");
    return without;
}
