/* What tools need from outside the system's directories: each PATH directory with the targets of
 * its links, and the toolchains and caches that the tables name. A parent is never inferred: that
 * is where credentials lie. */
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/policy/follow.h"
#include "engine/policy/view_parts.h"

/* `parts` are shown beneath the directory that `variable` names, or else beneath `usual`, which is
 * relative to the home directory. "." is the whole of it. */
struct tool {
    const char *variable, *usual;
    const char *parts;  /* read-only; separated by spaces */
    const char *caches; /* under a throw-away overlay */
};

static const struct tool tools[] = {
    /* JavaScript */
    { "NVM_DIR", ".nvm", "versions alias nvm.sh nvm-exec" },
    { "FNM_DIR", ".local/share/fnm", "node-versions aliases" },
    { "VOLTA_HOME", ".volta", "bin tools layout.v3 layout.v4" },
    { "BUN_INSTALL", ".bun", "bin install/global", "install/cache" },
    { "PNPM_HOME", ".local/share/pnpm", "global nodejs .tools", "store" },
    { "npm_config_cache", ".npm", NULL, "_cacache" },
    { "COREPACK_HOME", ".cache/node/corepack", NULL, "." },
    { "YARN_CACHE_FOLDER", ".cache/yarn", NULL, "." },
    { NULL, ".cache/pnpm", NULL, "." },
    { NULL, ".cache/node-gyp", "." },
    { "PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright", "." },
    /* Rust */
    { "RUSTUP_HOME", ".rustup", "toolchains settings.toml" },
    { "CARGO_HOME", ".cargo", "bin", "registry git" },
    /* Python */
    { "PYENV_ROOT", ".pyenv", "versions version shims bin libexec pyenv.d plugins" },
    { "VIRTUAL_ENV", NULL, "bin lib lib64 include share pyvenv.cfg" },
    { "CONDA_PREFIX", NULL, "bin lib libexec include share ssl conda-meta" },
    { "PIPX_HOME", ".local/share/pipx", "venvs shared" },
    { NULL, ".local/pipx", "venvs shared" },
    { NULL, ".local/lib", "." },
    { "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "." },
    { "UV_TOOL_DIR", ".local/share/uv/tools", "." },
    { "UV_CACHE_DIR", ".cache/uv", NULL, "." },
    { "PIP_CACHE_DIR", ".cache/pip", NULL, "." },
    /* Go */
    { "GOROOT", NULL, "." },
    { NULL, "sdk", "." },
    { "GOPATH", "go", "bin", "pkg" },
    { "GOMODCACHE", NULL, NULL, "." },
    { "GOCACHE", ".cache/go-build", NULL, "." },
    /* C, Java, Ruby and version managers */
    { "CCACHE_DIR", ".cache/ccache", NULL, "." },
    { "JAVA_HOME", NULL, "." },
    { "SDKMAN_DIR", ".sdkman", "candidates" },
    { NULL, ".m2", NULL, "repository wrapper" },
    { "GRADLE_USER_HOME", ".gradle", NULL, "caches wrapper" },
    { "RBENV_ROOT", ".rbenv", "versions version shims bin libexec rbenv.d" },
    { "ASDF_DATA_DIR", ".asdf", "installs plugins shims bin lib" },
    { NULL, ".tool-versions", "." },
    { "MISE_DATA_DIR", ".local/share/mise", "installs shims" },
    { "HOMEBREW_PREFIX", NULL, "bin sbin lib include share opt Cellar" },
    /* Trusted certificates */
    { "SSL_CERT_FILE", NULL, "." },
    { "SSL_CERT_DIR", NULL, "." },
    { "NODE_EXTRA_CA_CERTS", NULL, "." },
    { "REQUESTS_CA_BUNDLE", NULL, "." },
    { "CURL_CA_BUNDLE", NULL, "." },
};

/* Whether the user has decided on this path. A cache still goes over a read-only grant. */
static bool is_decided(const struct view *view, const char *path, enum mount_kind kind)
{
    const struct policy *policy = view->policy;
    for (size_t i = 0; i < policy->grant_count; i++) {
        const struct policy_grant *grant = &policy->grants[i];
        if (grant->access != GRANT_RO && path_within(grant->path, path))
            return true;
        if (kind == MOUNT_CACHE && str_eq(grant->path, path))
            return true;
    }
    return path_within(policy->project, path) || path_within(view->state, path) ||
           path_within(view->config, path) ||
           (view->git.work_tree && path_within(view->git.work_tree, path));
}

static bool is_too_wide(const struct view *view, const char *path)
{
    static const char *const private[] = { "/tmp", "/var/tmp", "/run", "/dev/shm" };
    for (size_t i = 0; i < ARRAY_LEN(private); i++)
        if (path_within(path, private[i]))
            return true;
    return path_within(path, view->home) || path_within("/proc", path);
}

/* Returns the resolved path if it is now visible. A path that passes a link in the project, or in
 * anything else that an agent may have written, is not believed. */
static char *show(struct view *view, const char *spelled, enum mount_kind kind)
{
    struct stat st;
    if (stat(spelled, &st) < 0 || !(S_ISDIR(st.st_mode) || S_ISREG(st.st_mode)) ||
        (kind == MOUNT_CACHE && !S_ISDIR(st.st_mode)) || access(spelled, R_OK) < 0)
        return NULL;
    AUTO_STRV struct strv links = { 0 };
    AUTO_FREE char *path = follow_path(spelled, &links);
    for (size_t i = 0; i < links.count; i++)
        if (is_decided(view, links.items[i], MOUNT_RO))
            return NULL;
    if (is_decided(view, path, kind) || is_too_wide(view, path))
        return NULL;
    for (size_t i = links.count; i-- > 0;)
        if (view_shows_host(view_cover(view, view->plan->mount_count, links.items[i])))
            strv_remove(&links, i);
    view_add_links(view, &links);
    if (kind == MOUNT_CACHE || !view_shows_host(view_cover(view, view->plan->mount_count, path)))
        plan_mount(view->plan, kind, path, path)->optional = true;
    return take_ptr(&path);
}

static void show_parts(struct view *view, const char *dir, const char *parts, enum mount_kind kind)
{
    for (size_t length; parts && (length = strcspn(parts, " "));) {
        AUTO_FREE char *part = xstrndup(parts, length);
        AUTO_FREE char *path = path_absolute(dir, part);
        free(show(view, path, kind));
        parts += length + (parts[length] == ' ');
    }
}

static void show_tool(struct view *view, const struct tool *tool)
{
    const char *moved = tool->variable ? getenv(tool->variable) : NULL;
    if (moved && *moved != '/')
        moved = NULL;
    if (!moved && (!tool->usual || faccessat(view->real_home_fd, tool->usual, F_OK, 0) < 0))
        return;
    AUTO_FREE char *dir = moved ? xstrdup(moved) : path_join(view->home, tool->usual);
    show_parts(view, dir, tool->parts, MOUNT_RO);
    if (view->policy->bare && !tool->parts)
        return;
    show_parts(view, dir, view->policy->bare ? NULL : tool->caches, MOUNT_CACHE);
    if (moved && !strv_get_env(&view->plan->env, tool->variable))
        strv_set_env(&view->plan->env, tool->variable, moved);
}

/* A program from a JavaScript package needs the packages installed with it. */
static void show_program(struct view *view, const char *spelled)
{
    struct stat st;
    if (stat(spelled, &st) < 0 || !S_ISREG(st.st_mode) || !(st.st_mode & 0111))
        return;
    AUTO_FREE char *path = show(view, spelled, MOUNT_RO);
    char *packages = path ? strstr(path, "/node_modules/") : NULL;
    if (packages) {
        packages[strlen("/node_modules")] = '\0';
        free(show(view, path, MOUNT_RO));
    }
}

static void show_path_dir(struct view *view, const char *spelled)
{
    AUTO_FREE char *path = show(view, spelled, MOUNT_RO);
    /* The system's own directories are large, and their links stay within the system. */
    static const char *const system[] = { "/usr", "/bin", "/sbin", "/nix/store", "/gnu/store" };
    for (size_t i = 0; path && i < ARRAY_LEN(system); i++)
        if (path_within(system[i], path))
            return;
    AUTO_DIR DIR *dir = path ? opendir(path) : NULL;
    for (struct dirent *entry; dir && (entry = tree_next(dir));) {
        if (entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN) {
            AUTO_FREE char *link = path_join(path, entry->d_name);
            show_program(view, link);
        }
    }
}

static void show_path(struct view *view)
{
    const struct policy *policy = view->policy;
    const char *command = policy->command.count ? policy->command.items[0] : NULL;
    AUTO_FREE char *found = command && *command == '/' ? xstrdup(command) : NULL;
    AUTO_FREE char *dirs = xstrdup(strv_get_env(&view->plan->env, "PATH"));
    char *rest = NULL;
    for (char *dir = strtok_r(dirs, ":", &rest); dir; dir = strtok_r(NULL, ":", &rest)) {
        if (*dir != '/')
            continue;
        if (!path_within("/usr", dir))
            show_path_dir(view, dir);
        AUTO_FREE char *candidate =
            command && !found && !strchr(command, '/') ? path_join(dir, command) : NULL;
        if (candidate && access(candidate, X_OK) == 0)
            found = take_ptr(&candidate);
    }
    if (found)
        show_program(view, found);
}

void view_add_tools(struct view *view)
{
    const struct policy *policy = view->policy;
    for (size_t i = 0; i < ARRAY_LEN(tools); i++)
        show_tool(view, &tools[i]);
    for (size_t i = 0; i < policy->toolchains.count; i++)
        free(show(view, policy->toolchains.items[i], MOUNT_RO));
    for (size_t i = 0; i < policy->caches.count; i++)
        free(show(view, policy->caches.items[i], MOUNT_CACHE));
    show_path(view);
}
