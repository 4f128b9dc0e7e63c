/* From a locked session to a running init. Whatever can wait is done while init, on another
 * processor, makes its namespaces. */
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "engine/isolate/sandbox.h"
#include "engine/policy/policy.h"
#include "engine/policy/view.h"
#include "sessions/supervisor/core.h"

int supervisor_hand_out(int link, const char *tag, int index, int fd)
{
    return sandbox_hand_out(link, tag, index, fd);
}

static int plan_services(struct supervisor *supervisor, struct error *err)
{
    struct supervisor_core *core = supervisor->core;
    size_t count = 0;
    while (services[count])
        count++;
    core->states = xcalloc(count + 1, sizeof *core->states);
    for (size_t i = 0; i < count; i++)
        core->states[i] = xcalloc(1, services[i]->state_size + 1);
    while (core->planned < count) {
        size_t i = core->planned++;
        int result = services[i]->plan ? services[i]->plan(core->states[i], supervisor, err) : 0;
        if (result < 0)
            return result;
    }
    return 0;
}

static int assign_layers(struct supervisor *supervisor, struct error *err)
{
    struct session *session = supervisor->session;
    if (supervisor->resumed) /* a throw-away overlay cannot be mounted a second time */
        tree_remove(session->dir_fd, "caches");
    for (size_t i = 0; i < supervisor->plan.mount_count; i++) {
        struct mount_step *step = &supervisor->plan.mounts[i];
        if (step->kind == MOUNT_CACHE)
            step->layer_dir = xasprintf("caches/%zu", i);
        if (step->kind != MOUNT_COW)
            continue;
        if ((step->layer = session_add_layer(session, step->source, err)) < 0)
            return step->layer;
        struct layer *layer = &session->layers[step->layer];
        step->layer_dir = xstrdup(layer->dir);
        /* What was hidden once stays so: a file the agent left under that name is no change. */
        struct strv *hidden = &step->hidden;
        strv_add_all(hidden, layer->hidden.items);
        strv_clear(&layer->hidden);
        strv_sort(hidden);
        for (size_t j = 0; j < hidden->count; j++)
            if (j == 0 || !str_eq(hidden->items[j], hidden->items[j - 1]))
                strv_add(&layer->hidden, hidden->items[j]);
    }
    return 0;
}

static int run_inside(void *data, enum sandbox_moment moment, int link, struct error *err)
{
    struct supervisor *supervisor = data;
    int result = 0;
    for (size_t i = 0; services[i] && result >= 0; i++)
        if (services[i]->inside[moment])
            result = services[i]->inside[moment](supervisor->core->states[i], link, err);
    return result;
}

static int go_live(struct supervisor *supervisor, struct error *err)
{
    struct session *session = supervisor->session;
    session->state = SESSION_RUNNING;
    session->exit_code = -1;
    session->oom_killed = false;
    free(take_ptr(&session->reason));
    session->started_ms = clock_wall_ms();
    session->ended_ms = 0;
    int result = clients_listen(supervisor, err);
    if (result < 0 || (result = session_go_live(session, err)) < 0)
        return result;
    if (!supervisor->resumed) {
        AUTO_JSON cJSON *policy = policy_to_json(supervisor->policy);
        if ((result = json_save(session->dir_fd, "policy.json", policy, false, err)) < 0)
            return result;
    }
    if ((result = session_save(session, err)) == 0)
        session_set_listed(session, true);
    return result;
}

static void use_every_descriptor(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

int setup_session(struct supervisor *supervisor, int *link, struct error *err)
{
    struct session *session = supervisor->session;
    int result = children_watch(supervisor, err);
    if (result < 0 ||
        (result = view_build(supervisor->policy, session->dir, &supervisor->plan, err)) < 0 ||
        (result = plan_services(supervisor, err)) < 0)
        return result;
    plan_finish(&supervisor->plan);
    if ((result = assign_layers(supervisor, err)) < 0)
        return result;
    if (chdir("/") < 0)
        return error_set(err, errno, "cannot leave the current directory");

    struct sandbox sandbox;
    struct sandbox_setup setup = { &supervisor->plan, session->dir, run_inside, supervisor };
    if ((result = sandbox_start(&sandbox, &setup, err)) < 0)
        return result;
    supervisor->init_pid = sandbox.pid;
    supervisor->init_pidfd = sandbox.pidfd;
    *link = sandbox.link;
    use_every_descriptor(); /* only now, so that the command gets the user's own limit */
    result = go_live(supervisor, err);
    for (size_t i = 0; services[i] && result >= 0; i++)
        if (services[i]->spawned)
            result = services[i]->spawned(supervisor->core->states[i], err);
    return MIN(result, 0);
}
