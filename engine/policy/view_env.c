/* The environment: a short list of harmless names, then what the policy adds. */
#include "engine/base/mem.h"
#include "engine/policy/view_parts.h"

/* A final `*` stands for any rest. */
static const char passed[] =
    "PATH USER LOGNAME SHELL TZ LANG LANGUAGE LC_* EDITOR VISUAL PAGER LESS CI "
    "TERM COLORTERM COLORFGBG NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE LS_COLORS "
    "GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL "
    "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS PKG_CONFIG_PATH CMAKE_GENERATOR SOURCE_DATE_EPOCH "
    "RUSTFLAGS RUSTUP_TOOLCHAIN RUST_BACKTRACE GOFLAGS GOPRIVATE GOTOOLCHAIN CGO_ENABLED "
    "NODE_ENV PYENV_VERSION PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE";

/* Passed unless the address holds a login or a query. */
static const char mirrors[] = "GOPROXY GOSUMDB PIP_INDEX_URL PIP_EXTRA_INDEX_URL UV_INDEX_URL "
                              "UV_DEFAULT_INDEX NPM_CONFIG_REGISTRY npm_config_registry";

/* Whether the list, separated by spaces, names the variable in `entry`. */
static bool is_listed(const char *list, const char *entry)
{
    for (size_t length; (length = strcspn(list, " ")); list += length + (list[length] == ' ')) {
        bool is_prefix = list[length - 1] == '*';
        if (strncmp(list, entry, length - is_prefix) == 0 && (is_prefix || entry[length] == '='))
            return true;
    }
    return false;
}

static void set_entry(struct strv *env, const char *entry)
{
    const char *equals = strchr(entry, '=');
    if (!equals)
        return;
    AUTO_FREE char *name = xstrndup(entry, (size_t)(equals - entry));
    strv_set_env(env, name, equals + 1);
}

void view_add_environment(struct view *view)
{
    const struct policy *policy = view->policy;
    struct strv *env = &view->plan->env;
    for (char **entry = environ; entry && *entry; entry++)
        if (is_listed(passed, *entry) || (is_listed(mirrors, *entry) && !strpbrk(*entry, "@?")))
            set_entry(env, *entry);
    if (policy->rootfs || !strv_get_env(env, "PATH"))
        strv_set_env(env, "PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    strv_set_env(env, "PWD", policy->work_dir);
    /* Each grant is a file system of its own, where git's search for its directory would stop. */
    if (view->git.work_tree &&
        (policy->grant_count || !str_eq(view->git.work_tree, policy->project)))
        strv_set_env(env, "GIT_DISCOVERY_ACROSS_FILESYSTEM", "1");

    for (size_t i = 0; i < policy->env.count; i++) {
        const char *wanted = policy->env.items[i];
        set_entry(env, wanted);
        for (char **entry = environ; entry && *entry && !strchr(wanted, '='); entry++)
            if (is_listed(wanted, *entry))
                set_entry(env, *entry);
    }
    for (size_t i = 0; i < policy->kept_key_count; i++)
        strv_set_env(env, policy->kept_keys[i].key_var, NULL);
}
