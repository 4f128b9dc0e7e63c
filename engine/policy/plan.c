#include "engine/policy/plan.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"

void plan_init(struct plan *plan)
{
    *plan = (struct plan){ .cgroup_fd = -1 };
}

static void step_clear(struct mount_step *step)
{
    free(step->target);
    free(step->source);
    free(step->layer_dir);
    strv_clear(&step->hidden);
}

void plan_clear(struct plan *plan)
{
    for (size_t i = 0; i < plan->mount_count; i++)
        step_clear(&plan->mounts[i]);
    free(plan->mounts);
    free(plan->cwd);
    free(plan->rlimits);
    strv_clear(&plan->env);
    strv_clear(&plan->seccomp_allow);
    strv_clear(&plan->seccomp_deny);
    drop_fd(&plan->cgroup_fd);
    plan_init(plan);
}

struct mount_step *plan_mount(struct plan *plan, enum mount_kind kind, const char *target,
                              const char *source)
{
    struct mount_step step = { .kind = kind,
                               .target = xstrdup(target),
                               .source = xstrdup(source),
                               .mode = 0755,
                               .layer = -1 };
    struct mount_step *slot = ARRAY_PUSH(plan->mounts, plan->mount_count);
    *slot = step;
    return slot;
}

void plan_rlimit(struct plan *plan, int resource, uint64_t soft, uint64_t hard)
{
    *ARRAY_PUSH(plan->rlimits, plan->rlimit_count) = (struct plan_rlimit){ resource, soft, hard };
}

static bool is_mount(const struct mount_step *step)
{
    return step->kind != MOUNT_SYMLINK && step->kind != MOUNT_DIR;
}

/* By target; at one target, the step that wins comes last. */
static int compare_steps(const void *a, const void *b)
{
    const struct mount_step *left = *(struct mount_step *const *)a;
    const struct mount_step *right = *(struct mount_step *const *)b;
    int order = path_compare(left->target, right->target);
    if (order == 0)
        order = is_mount(left) - is_mount(right);
    return order ? order : (left > right) - (left < right);
}

/* Whether `step` asks for just what `outer` already shows there. */
static bool repeats(const struct mount_step *outer, const struct mount_step *step)
{
    if (step->kind != outer->kind || step->kind > MOUNT_ASK || step->private != outer->private)
        return false;
    const char *below = path_below(outer->target, step->target);
    for (size_t i = 0; i < outer->hidden.count; i++)
        if (path_within(outer->hidden.items[i], below))
            return false;
    return str_eq(path_below(outer->source, step->source), below);
}

static bool shows_host_files(const struct mount_step *step)
{
    return step && step->kind <= MOUNT_ASK && !step->private;
}

/* Returns whether the step is still needed. `next` is the step after it, or NULL. */
static bool settle(struct mount_step *outer, const struct mount_step *step,
                   const struct mount_step *next)
{
    if (next && str_eq(next->target, step->target))
        return false;
    if (step->kind != MOUNT_HIDE)
        return !outer || !repeats(outer, step);
    if (!shows_host_files(outer))
        return false;
    if (outer->kind == MOUNT_RO || outer->kind == MOUNT_RW)
        return true;
    /* With a grant beneath it, the hidden directory must exist to hold the mount point. */
    bool holds_grant = next && next->kind != MOUNT_HIDE && path_within(step->target, next->target);
    strv_add(&outer->hidden, path_below(outer->target, step->target));
    return holds_grant;
}

void plan_finish(struct plan *plan)
{
    size_t count = plan->mount_count, depth = 0;
    AUTO_FREE struct mount_step *old = take_ptr(&plan->mounts);
    AUTO_FREE struct mount_step **sorted = xcalloc(count + 1, sizeof *sorted);
    AUTO_FREE size_t *enclosing = xcalloc(count, sizeof *enclosing);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &old[i];
    qsort(sorted, count, sizeof *sorted, compare_steps);

    plan->mount_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct mount_step *step = sorted[i];
        while (depth && !path_within(plan->mounts[enclosing[depth - 1]].target, step->target))
            depth--;
        if (!settle(depth ? &plan->mounts[enclosing[depth - 1]] : NULL, step, sorted[i + 1])) {
            step_clear(step);
            continue;
        }
        if (is_mount(step))
            enclosing[depth++] = plan->mount_count;
        *ARRAY_PUSH(plan->mounts, plan->mount_count) = *step;
    }
}

const struct mount_step *plan_find(const struct plan *plan, const char *path)
{
    for (size_t i = plan->mount_count; i-- > 0;)
        if (is_mount(&plan->mounts[i]) && path_within(plan->mounts[i].target, path))
            return &plan->mounts[i];
    return NULL;
}
