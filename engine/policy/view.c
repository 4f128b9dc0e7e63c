#include "engine/policy/view.h"

#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/policy/agent.h"
#include "engine/policy/follow.h"
#include "engine/policy/view_parts.h"

static const enum mount_kind mount_for_access[] = {
    [GRANT_COW] = MOUNT_COW, [GRANT_RO] = MOUNT_RO,        [GRANT_ASK] = MOUNT_ASK,
    [GRANT_RW] = MOUNT_RW,   [GRANT_ASK_READ] = MOUNT_ASK, [GRANT_HIDE] = MOUNT_HIDE,
};

static void view_clear(struct view *view)
{
    free(view->home);
    free(view->state);
    free(view->config);
    drop_fd(&view->real_home_fd);
    drop_fd(&view->home_fd);
    git_layout_clear(&view->git);
    strv_clear(&view->masked);
}

static void add_spelling(struct view *view, const char *spelled)
{
    AUTO_STRV struct strv links = { 0 };
    free(follow_path(spelled, &links));
    view_add_links(view, &links);
}

/* A resumed session must not follow a link that has taken a granted path's place. */
static int check_source(const struct view *view, const char *path, struct error *err)
{
    if (path_within(view->state, path) || path_within(view->config, path))
        return error_say(err, EPERM, "'%s' cannot be shown: it is Holdfast's own %s", path,
                         path_within(view->state, path) ? "state" : "configuration");
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real)
        return error_say(err, EINVAL, "'%s' was granted, but is no longer there", path);
    if (!str_eq(real, path))
        return error_say(err, EINVAL, "'%s' was granted, but is now a link to '%s'", path, real);
    return 0;
}

static int add_home(struct view *view, const char *session_dir, struct error *err)
{
    AUTO_FREE char *own = path_join(session_dir ? session_dir : view->state, "home");
    if (session_dir && (mkdir(own, 0700) == 0 || errno == EEXIST))
        view->home_fd = open(own, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (session_dir && view->home_fd < 0)
        return error_set(err, errno, "cannot make '%s'", own);
    plan_mount(view->plan, MOUNT_RW, view->home, own)->private = true;

    /* A grant above the home directory reaches into it. If that grant is read-only, the home
     * itself and its cache stay private and writable, since few programs start otherwise. */
    const struct policy_grant *above = NULL;
    for (size_t i = 0; i < view->policy->grant_count; i++)
        if (path_within(view->policy->grants[i].path, view->home))
            above = &view->policy->grants[i];
    if (!above || above->access == GRANT_HIDE || str_eq(above->path, view->home) ||
        view->real_home_fd < 0)
        return 0;
    if (above->access != GRANT_RO) {
        plan_mount(view->plan, mount_for_access[above->access], view->home, view->home);
        return 0;
    }
    AUTO_FREE char *cache = path_join(view->home, ".cache");
    plan_mount(view->plan, MOUNT_DIR, cache, NULL);
    view_add_entries(view, view->home, view->home);
    return 0;
}

static int add_project(struct view *view, struct error *err)
{
    const struct policy *policy = view->policy;
    const struct git_layout *git = &view->git;
    enum mount_kind kind = mount_for_access[policy->mode];
    if (check_source(view, policy->project, err) < 0)
        return -EINVAL;
    /* With the rest of its work tree missing, git would take those files for deleted. */
    if (!policy->bare && git->work_tree && !str_eq(git->work_tree, policy->project))
        plan_mount(view->plan, MOUNT_RO, git->work_tree, git->work_tree);
    if (!policy->bare && git->common_dir && !path_within(policy->project, git->common_dir))
        plan_mount(view->plan, kind, git->common_dir, git->common_dir);
    plan_mount(view->plan, kind, policy->project, policy->project);

    const char *typed = getenv("PWD");
    if (typed && *typed == '/' && !path_within(policy->project, typed)) {
        AUTO_FREE char *real = realpath(typed, NULL);
        if (real && path_within(policy->project, real))
            add_spelling(view, typed);
    }
    for (size_t i = 0; i < policy->entry_count; i++) {
        const struct policy_entry *entry = &policy->entries[i];
        if (str_eq(entry->real, policy->project) && str_eq(entry->setting->key, "project"))
            add_spelling(view, entry->value);
    }
    return 0;
}

static int add_grants(struct view *view, struct error *err)
{
    const struct policy *policy = view->policy;
    for (size_t i = 0; i < policy->grant_count; i++) {
        const struct policy_grant *grant = &policy->grants[i];
        if (grant->access == GRANT_HIDE)
            continue;
        if (check_source(view, grant->path, err) < 0)
            return -EINVAL;
        plan_mount(view->plan, mount_for_access[grant->access], grant->path, grant->path);
        if (!str_eq(grant->path, grant->spelled))
            add_spelling(view, grant->spelled);
    }
    for (size_t i = 0; i < policy->bind_count; i++) {
        const struct policy_bind *bind = &policy->binds[i];
        if (check_source(view, bind->source, err) < 0)
            return -EINVAL;
        AUTO_STRV struct strv links = { 0 };
        AUTO_FREE char *target =
            follow_path_in(policy->rootfs ? policy->rootfs : "/", bind->target, &links);
        if (!policy->rootfs)
            view_add_links(view, &links);
        plan_mount(view->plan, bind->read_only ? MOUNT_RO : MOUNT_RW, target, bind->source);
    }
    for (size_t i = 0; i < policy->tmpfs.count; i++)
        plan_mount(view->plan, MOUNT_TMPFS, policy->tmpfs.items[i], NULL);
    return 0;
}

static void find_places(struct view *view)
{
    AUTO_FREE char *home = dirs_home();
    AUTO_FREE char *state = dirs_state();
    AUTO_FREE char *config = dirs_config();
    AUTO_STRV struct strv links = { 0 };
    view->home = follow_path(home, &links);
    view->state = follow_path(state, NULL);
    view->config = follow_path(config, NULL);
    view->real_home_fd = open(view->home, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (str_eq(view->home, "/")) { /* as in containers that run under a bare uid */
        free(view->home);
        view->home = xstrdup("/home/user");
    }
    bool respelled = links.count && !view->policy->rootfs;
    if (respelled)
        view_add_links(view, &links);
    strv_set_env(&view->plan->env, "HOME", respelled ? home : view->home);

    if (git_layout_find(view->policy->project, &view->git, NULL) <= 0 ||
        path_within(view->git.work_tree, view->home))
        git_layout_clear(&view->git);
}

int view_build(const struct policy *policy, const char *session_dir, struct plan *plan,
               struct error *err)
{
    __attribute__((cleanup(view_clear))) struct view view = {
        .policy = policy, .plan = plan, .real_home_fd = -1, .home_fd = -1
    };
    plan->cwd = xstrdup(policy->work_dir);
    plan->seccomp = policy->seccomp;
    plan->allow_nested = policy->allow_nested;
    strv_add_all(&plan->seccomp_allow, policy->allow_syscalls.items);
    strv_add_all(&plan->seccomp_deny, policy->deny_syscalls.items);

    find_places(&view);
    view_add_environment(&view);
    view_add_system(&view);
    view_find_masked(&view);
    if ((policy->rootfs && check_source(&view, policy->rootfs, err) < 0) ||
        add_home(&view, session_dir, err) < 0 || view_add_settings(&view, err) < 0 ||
        agent_prepare(policy, view.home, view.home_fd, plan, err) < 0)
        return -EINVAL;
    if (!policy->rootfs)
        view_add_tools(&view);
    if (add_project(&view, err) < 0 || add_grants(&view, err) < 0 || view_make_room(&view, err) < 0)
        return -EINVAL;
    view_hide(&view);
    return 0;
}
