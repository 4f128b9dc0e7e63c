#include "engine/policy/agent.h"

#include <stdio.h>

#include "engine/base/dirs.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"

enum {
    MAX_SEED_DEPTH = 16
};

char *agent_dir(const struct policy *policy)
{
    AUTO_FREE char *state = dirs_state();
    return xasprintf("%s/agents/%s", state, policy->profile ? policy->profile : "none");
}

char *agent_kept_path(const struct policy *policy, const char *path)
{
    const char *first_dir = NULL;
    for (size_t i = 0; i < policy->persist.count; i++) {
        const char *kept = policy->persist.items[i];
        if (!str_ends(kept, "/"))
            continue;
        AUTO_FREE char *dir = xstrndup(kept, strlen(kept) - 1);
        if (path_within(dir, path))
            return xstrdup(path);
        first_dir = first_dir ? first_dir : kept;
    }
    return first_dir && strv_has(&policy->persist, path) ? path_join(first_dir, path_name(path))
                                                         : NULL;
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* Copies a file unless the copy is the newer one. Returns 1 if it did. */
static int seed_file(const char *source, const struct stat *st, int root_fd, const char *path,
                     struct error *err)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FD int dir_fd = tree_make_dirs(root_fd, parent, 0700);
    const char *name = path_name(path);
    struct stat old;
    if (dir_fd == -ELOOP || dir_fd == -ENOTDIR)
        return 0; /* the agent put something else there */
    if (fstatat(dir_fd, name, &old, AT_SYMLINK_NOFOLLOW) == 0 &&
        (S_ISDIR(old.st_mode) || !is_later(st->st_ctim, old.st_ctim)))
        return 0;
    AUTO_FREE char *sibling = xasprintf(".seed-%d", (int)gettid());
    AUTO_FD int from = open(source, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return error_set(err, errno, "cannot read '%s' for the agent", source);
    unlinkat(dir_fd, sibling, 0);
    AUTO_FD int to = dir_fd < 0 ? dir_fd
                                : tree_open(dir_fd, sibling, O_WRONLY | O_CREAT | O_EXCL,
                                            0600 | (st->st_mode & 0100));
    int result = to < 0 ? to : io_copy_file(from, to);
    if (result == 0 && renameat(dir_fd, sibling, dir_fd, name) < 0)
        result = -errno;
    return result < 0 ? error_set(err, -result, "cannot copy '%s' for the agent", source) : 1;
}

/* Returns the number of files copied. The user's links are followed: dotfiles are often links. */
static int seed_tree(const char *source, int root_fd, const char *path, int depth,
                     struct error *err)
{
    struct stat st;
    if (stat(source, &st) < 0 || depth > MAX_SEED_DEPTH)
        return 0;
    if (S_ISREG(st.st_mode))
        return seed_file(source, &st, root_fd, path, err);
    int copied = 0;
    AUTO_DIR DIR *dir = opendir(source);
    for (struct dirent *entry; dir && (entry = tree_next(dir));) {
        /* Deeper down, in a skill that was cloned, a link may be a stranger's. */
        if (str_eq(entry->d_name, ".git") || (depth && entry->d_type == DT_LNK))
            continue;
        AUTO_FREE char *from = path_join(source, entry->d_name);
        AUTO_FREE char *to = path_join(path, entry->d_name);
        int result = seed_tree(from, root_fd, to, depth + 1, err);
        if (result < 0)
            return result;
        copied += result;
    }
    return copied;
}

static int seed_all(const struct policy *policy, const struct strv *paths, int kept_fd, int home_fd,
                    struct error *err)
{
    AUTO_FREE char *home = dirs_home();
    int copied = 0;
    for (size_t i = 0; i < paths->count; i++) {
        AUTO_FREE char *source = path_join(home, paths->items[i]);
        AUTO_FREE char *kept = agent_kept_path(policy, paths->items[i]);
        int result =
            seed_tree(source, kept ? kept_fd : home_fd, kept ? kept : paths->items[i], 0, err);
        if (result < 0)
            return result;
        copied += kept ? result : 0;
    }
    return copied;
}

static int add_kept(const struct policy *policy, const char *path, const char *home,
                    const char *kept_home, int kept_fd, struct plan *plan, struct error *err)
{
    AUTO_FREE char *target = path_absolute(home, path);
    if (!str_ends(path, "/")) {
        AUTO_FREE char *kept = agent_kept_path(policy, path);
        if (!kept)
            return error_say(err, EINVAL,
                             "to keep the file '%s', a directory must be kept too; "
                             "if it is one, write 'persist = %s/'",
                             path, path);
        AUTO_FREE char *place = path_join(home, kept);
        if (!str_eq(kept, path))
            plan_mount(plan, MOUNT_SYMLINK, target, place);
        return 0;
    }
    AUTO_FREE char *source = path_absolute(kept_home, path);
    AUTO_FD int made = tree_make_dirs(kept_fd, path_below(kept_home, source), 0700);
    if (made < 0 && kept_fd >= 0)
        return error_set(err, -made, "cannot make '%s'", source);
    plan_mount(plan, MOUNT_RW, target, source)->private = true;
    return 0;
}

int agent_prepare(const struct policy *policy, const char *home, int home_fd, struct plan *plan,
                  struct error *err)
{
    AUTO_FREE char *dir = agent_dir(policy);
    AUTO_FREE char *kept_home = path_join(dir, "home");
    AUTO_FD int kept_fd = -1;
    if (policy->persist.count && home_fd >= 0) {
        AUTO_FREE char *state = dirs_state();
        AUTO_FD int state_fd = open(state, O_PATH | O_DIRECTORY | O_CLOEXEC);
        kept_fd =
            state_fd < 0 ? -errno : tree_make_dirs(state_fd, path_below(state, kept_home), 0700);
        if (kept_fd < 0)
            return error_set(err, -kept_fd, "cannot make '%s'", kept_home);
    }
    for (size_t i = 0; i < policy->persist.count; i++)
        if (add_kept(policy, policy->persist.items[i], home, kept_home, kept_fd, plan, err) < 0)
            return -EINVAL;

    if (home_fd < 0)
        return 0;

    AUTO_STRV struct strv seeds = { 0 };
    strv_add_all(&seeds, policy->seed.items);
    strv_add_all(&seeds, policy->seed_settings ? policy->settings.items : NULL);
    /* The user's own files are no news to them, but must not pass off an agent's change as seen. */
    AUTO_STRV struct strv unseen = { 0 };
    agent_note_changes(policy, &unseen);
    int copied = seed_all(policy, &seeds, kept_fd, home_fd, err);
    return copied > 0 && !unseen.count ? agent_mark_seen(policy, err) : MIN(copied, 0);
}
