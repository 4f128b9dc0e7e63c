/* Makes the files of other groups and owners writable inside (engine/isolate/foreign.h).
 *
 * Finding them takes a walk of the tree, and a launch must not. So a large tree that had none is
 * remembered as such: its launches look at its top levels only, and a session that lasts checks
 * the rest in the background, for the next launch. */
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/isolate/foreign.h"
#include "sessions/supervisor/service.h"

#define QUICK_ENTRIES 150
#define GLANCE_ENTRIES 40 /* for a tree that is remembered */
#define RECHECK_AFTER_MS 2000
#define MARKER "one-owner" /* in the root's project directory */

struct foreign {
    struct supervisor *supervisor;
    struct timer recheck;
};

static int plan(void *state, struct supervisor *supervisor, struct error *err)
{
    (void)err;
    ((struct foreign *)state)->supervisor = supervisor;
    return 0;
}

/* With `budget` 0, also brings the marker up to date. Returns how many entries are foreign. */
static int search(const struct supervisor *supervisor, const struct mount_step *step, bool copy,
                  size_t budget)
{
    const struct session *session = supervisor->session;
    AUTO_STRV struct strv skipped = { 0 };
    strv_add_all(&skipped, step->hidden.items);
    for (size_t i = 0; i < supervisor->plan.mount_count; i++) {
        const struct mount_step *inner = &supervisor->plan.mounts[i];
        if (inner->kind <= MOUNT_ASK && path_within(step->target, inner->target))
            strv_add(&skipped, path_below(step->target, inner->target));
    }
    AUTO_FD int lower = open(step->source, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FD int upper = copy ? session_open_upper(session, (size_t)step->layer, NULL) : -1;
    struct foreign_search walk = { lower, upper, &skipped, budget, 0 };
    int result = foreign_copy_up(&walk);
    if (result < 0)
        return result == -E2BIG && walk.found ? -EAGAIN : result;
    AUTO_FD int dir = budget ? -1 : store_project_dir(&session->store, step->source, NULL);
    if (dir >= 0 && walk.found)
        unlinkat(dir, MARKER, 0);
    else if (dir >= 0)
        mknodat(dir, MARKER, 0600, 0);
    return walk.found > 0;
}

static bool is_marked(const struct session *session, const char *root)
{
    AUTO_FREE char *dir = store_project_path(root);
    AUTO_FREE char *path = path_join(dir, MARKER);
    return faccessat(session->store.fd, path, F_OK, 0) == 0;
}

static void rechecked(void *data, int status)
{
    if (status == 1)
        supervisor_say(data, "some files have moved to another group since the last session, and "
                             "cannot be written until this one is resumed");
}

static void recheck(void *data)
{
    struct supervisor *supervisor = data;
    pid_t pid = fork();
    if (pid > 0)
        supervisor_watch_child(supervisor, pid, rechecked, supervisor);
    if (pid != 0)
        return;
    io_close_others(&supervisor->session->store.fd, 1);
    bool found = false;
    for (size_t i = 0; nice(10) >= 0 && i < supervisor->plan.mount_count; i++) {
        const struct mount_step *step = &supervisor->plan.mounts[i];
        if (step->kind == MOUNT_COW && is_marked(supervisor->session, step->source))
            found |= search(supervisor, step, false, 0) > 0;
    }
    _exit(found);
}

static int spawned(void *state, struct error *err)
{
    struct foreign *foreign = state;
    struct supervisor *supervisor = foreign->supervisor;
    for (size_t i = 0; i < supervisor->plan.mount_count; i++) {
        const struct mount_step *step = &supervisor->plan.mounts[i];
        if (step->kind != MOUNT_COW)
            continue;
        bool marked = is_marked(supervisor->session, step->source);
        int result = search(supervisor, step, true, marked ? GLANCE_ENTRIES : QUICK_ENTRIES);
        if (result == -E2BIG && marked) {
            timer_start(&foreign->recheck, supervisor->loop, RECHECK_AFTER_MS, recheck, supervisor);
            continue;
        }
        if (result == -E2BIG || result == -EAGAIN)
            result = search(supervisor, step, true, 0);
        if (result < 0)
            return error_set(err, -result, "cannot stage the files of other groups in '%s'",
                             step->source);
    }
    return 0;
}

const struct service service_foreign = {
    .state_size = sizeof(struct foreign),
    .plan = plan,
    .spawned = spawned,
};
