#include "engine/base/git_paths.h"

#include <fnmatch.h>
#include <strings.h>

#include "engine/base/git_config.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"

static bool first_is(const char *path, const char *name)
{
    return path_within(name, path);
}

/* Whether the host has a git directory at the first `length` bytes of `path`. */
static bool host_has(int host_fd, const char *path, size_t length)
{
    AUTO_FREE char *dir = xstrndup(path, length);
    return git_is_directory(host_fd, dir);
}

static enum git_role role_inside(int host_fd, const char *path, const char *rest);

/* Below modules/ and worktrees/ lie further git directories; a module's name may hold slashes. */
static enum git_role role_among_repositories(int host_fd, const char *path, const char *names)
{
    for (const char *end = names; *end;) {
        end = strchrnul(end + 1, '/');
        if (host_has(host_fd, path, (size_t)(end - path)))
            return role_inside(host_fd, path, *end ? end + 1 : end);
    }
    AUTO_FD int existing = tree_open(host_fd, path, O_PATH | O_DIRECTORY, 0);
    return existing >= 0 ? GIT_ROLE_PASSAGE : GIT_ROLE_NEW;
}

/* `rest` points into `path`, just inside a git directory of the host's. */
static enum git_role role_inside(int host_fd, const char *path, const char *rest)
{
    if (!*rest || str_eq(rest, "hooks") || str_eq(rest, "info"))
        return GIT_ROLE_PASSAGE;
    if (first_is(rest, "modules") || first_is(rest, "worktrees"))
        return role_among_repositories(host_fd, path, rest);
    if (first_is(rest, "hooks") || str_eq(rest, "config") || str_eq(rest, "config.worktree") ||
        str_eq(rest, "info/exclude") || str_eq(rest, "info/attributes") ||
        str_eq(rest, "info/sparse-checkout"))
        return GIT_ROLE_SETTING;
    return GIT_ROLE_STATE;
}

enum git_role git_path_role(int host_fd, bool root_is_git_dir, const char *path)
{
    if (root_is_git_dir)
        return role_inside(host_fd, path, path);
    for (const char *at = path; (at = strstr(at, ".git")); at++) {
        const char *end = at + strlen(".git");
        if (*end && *end != '/')
            continue;
        /* A bare repository is "name.git" by custom. */
        if (host_has(host_fd, path, (size_t)(end - path)))
            return role_inside(host_fd, path, *end ? end + 1 : end);
        if (at == path || at[-1] == '/')
            return GIT_ROLE_NEW;
    }
    return GIT_ROLE_ORDINARY;
}

/* What init, clone, remote, submodule and everyday preferences write. Git keeps adding settings
 * that run commands, so anything else is flagged. */
static const char *const harmless_keys[] = {
    "core.repositoryformatversion",
    "core.filemode",
    "core.bare",
    "core.logallrefupdates",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.symlinks",
    "core.autocrlf",
    "core.eol",
    "core.safecrlf",
    "core.quotepath",
    "core.sparsecheckout*",
    "extensions.objectformat",
    "extensions.refstorage",
    "user.name",
    "user.email",
    "init.defaultbranch",
    "branch.*.merge",
    "branch.*.rebase",
    "branch.*.description",
    "remote.*.fetch",
    "remote.*.tagopt",
    "remote.*.promisor",
    "remote.*.partialclonefilter",
    "submodule.*.active",
    "submodule.active",
    "pull.rebase",
    "pull.ff",
    "push.default",
    "push.autosetupremote",
    "fetch.prune",
    "gc.auto",
    "color.*",
    "advice.*",
    "lfs.repositoryformatversion",
};

static bool is_plain_url(const char *value)
{
    return value[0] != '-' && !strstr(value, "::");
}

static bool is_harmless(const char *key, const char *value, bool is_new)
{
    for (size_t i = 0; i < ARRAY_LEN(harmless_keys); i++)
        if (fnmatch(harmless_keys[i], key, 0) == 0)
            return true;
    if (fnmatch("branch.*.remote", key, 0) == 0)
        return !strpbrk(value, ":/");
    /* Where an existing repository pushes and pulls is the user's to decide. */
    if (fnmatch("remote.*.url", key, 0) == 0)
        return is_new && is_plain_url(value);
    if (fnmatch("submodule.*.url", key, 0) == 0)
        return is_plain_url(value);
    return is_new && str_eq(key, "core.worktree") && str_starts(value, "../");
}

struct risky {
    struct buf settings; /* in order, since the last of a key wins */
    bool is_new, has_core;
};

static void note_risky(void *data, const char *key, const char *value)
{
    struct risky *risky = data;
    risky->has_core |= str_starts(key, "core.") || str_starts(key, "include");
    if (!is_harmless(key, value, risky->is_new))
        buf_printf(&risky->settings, "%zu %s=%zu %s\n", strlen(key), key, strlen(value), value);
}

static bool config_is_risky(bool certainly_git, const char *before, size_t before_size,
                            const char *after, size_t after_size)
{
    struct risky old = { .is_new = !before }, new = { .is_new = !before };
    if (before)
        gitconfig_parse(before, before_size, note_risky, &old);
    bool readable = after && gitconfig_parse(after, after_size, note_risky, &new) == 0;
    bool differs = !readable || !str_eq(buf_str(&old.settings), buf_str(&new.settings));
    buf_clear(&old.settings);
    buf_clear(&new.settings);
    return differs && (certainly_git || new.has_core);
}

bool git_path_flag_reads(const char *path)
{
    const char *name = path_name(path);
    return str_eq(name, "config") || str_eq(name, "config.worktree") || str_eq(name, ".gitconfig");
}

const char *git_path_flag(const char *path, enum git_role role, mode_t mode, const char *before,
                          size_t before_size, const char *after, size_t after_size)
{
    const char *name = path_name(path);
    bool in_git = role != GIT_ROLE_ORDINARY;
    if (S_ISDIR(mode))
        return NULL;
    if (git_path_flag_reads(path) && S_ISREG(mode) && !(in_git && strstr(path, "/refs/")) &&
        config_is_risky(in_git, before, before_size, after, after_size))
        return "git configuration that can run commands";
    if (strcasecmp(name, ".git") == 0)
        return "tells git where a repository is";
    if (!in_git)
        return NULL;
    if ((first_is(path, "hooks") || strstr(path, "/hooks/")) && !str_ends(name, ".sample"))
        return "a git hook";
    if (S_ISLNK(mode))
        return "a link inside a git directory";
    if (str_eq(name, "commondir") || str_ends(path, "info/alternates"))
        return "points git at another repository";
    if (str_ends(path, "info/attributes"))
        return "git attributes, which choose filters to run";
    if (str_eq(name, "git-rebase-todo"))
        return "a rebase in progress, which can run commands";
    return NULL;
}
