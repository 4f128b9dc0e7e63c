#include "engine/base/git_layout.h"

#include <limits.h>
#include <strings.h>

#include "engine/base/git_config.h"
#include "engine/base/git_id.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"

static bool holds(int dir_fd, const char *name, mode_t type)
{
    struct stat st;
    return fstatat(dir_fd, name, &st, 0) == 0 && (st.st_mode & S_IFMT) == type;
}

bool git_is_directory(int dir_fd, const char *path)
{
    AUTO_FD int fd = tree_open(dir_fd, path, O_PATH | O_DIRECTORY, 0);
    return fd >= 0 && holds(fd, "HEAD", S_IFREG) &&
           (holds(fd, "objects", S_IFDIR) || holds(fd, "commondir", S_IFREG));
}

static bool is_git_path(const char *path)
{
    AUTO_FD int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && git_is_directory(fd, "");
}

static char *resolve(const char *base, const char *path)
{
    AUTO_FREE char *joined = path[0] == '/' ? xstrdup(path) : path_join(base, path);
    return realpath(joined, NULL);
}

/* The existing path that a one-line file in `dir` names after `prefix`, or NULL. */
static char *read_pointer(const char *dir, const char *name, const char *prefix)
{
    AUTO_FREE char *path = path_join(dir, name);
    AUTO_BUF struct buf text = { 0 };
    if (!gitconfig_read_file(path, &text) || !str_starts(buf_str(&text), prefix) || !text.len)
        return NULL;
    text.data[strcspn(text.data, "\r\n")] = '\0';
    return resolve(dir, text.data + strlen(prefix));
}

struct settings {
    struct git_layout *layout;
    char *work_tree;
    bool bare;
};

static void note_setting(void *data, const char *key, const char *value)
{
    struct settings *settings = data;
    if (str_eq(key, "extensions.objectformat") && strcasecmp(value, "sha256") == 0)
        settings->layout->id_size = GIT_ID_SHA256;
    else if (str_eq(key, "extensions.refstorage"))
        settings->layout->reftable = strcasecmp(value, "files") != 0;
    else if (str_eq(key, "extensions.partialclone") || str_ends(key, ".promisor"))
        settings->layout->partial = true;
    else if (str_eq(key, "core.bare"))
        settings->bare = strcasecmp(value, "true") == 0;
    else if (str_eq(key, "core.worktree")) {
        free(settings->work_tree);
        settings->work_tree = resolve(settings->layout->common_dir, value);
    }
}

/* Fills in what the configuration says, and returns the main work tree, or NULL. */
static char *read_settings(struct git_layout *layout)
{
    AUTO_FREE char *path = path_join(layout->common_dir, "config");
    AUTO_BUF struct buf text = { 0 };
    struct settings settings = { .layout = layout };
    layout->id_size = GIT_ID_SHA1;
    if (gitconfig_read_file(path, &text))
        gitconfig_parse(buf_str(&text), text.len, note_setting, &settings);
    if (!settings.work_tree && !settings.bare && str_ends(layout->common_dir, "/.git"))
        return path_parent(layout->common_dir);
    return settings.work_tree;
}

void git_layout_of(const char *common_dir, struct git_layout *layout)
{
    *layout =
        (struct git_layout){ .git_dir = xstrdup(common_dir), .common_dir = xstrdup(common_dir) };
    layout->work_tree = read_settings(layout);
}

/* `git_dir` was named by the `.git` of a linked work tree or of a submodule. */
static bool points_back(struct git_layout *layout, const char *git_dir, const char *dot_git)
{
    if (!is_git_path(git_dir))
        return false;
    layout->common_dir = read_pointer(git_dir, "commondir", "");
    if (!layout->common_dir) {
        layout->common_dir = xstrdup(git_dir);
        AUTO_FREE char *work_tree = read_settings(layout);
        return str_eq(work_tree, layout->work_tree);
    }
    AUTO_FREE char *back = read_pointer(git_dir, "gitdir", "");
    AUTO_FREE char *parent = path_parent(git_dir);
    AUTO_FREE char *worktrees = path_join(layout->common_dir, "worktrees");
    free(read_settings(layout));
    return str_eq(back, dot_git) && str_eq(parent, worktrees) && is_git_path(layout->common_dir);
}

static bool find_in(const char *dir, bool any_owner, struct git_layout *layout, bool *stop)
{
    AUTO_FREE char *dot_git = path_join(dir, ".git");
    struct stat st;
    if (lstat(dot_git, &st) < 0)
        return false;
    *stop = !any_owner && st.st_uid != geteuid();
    if (*stop || (S_ISDIR(st.st_mode) && !is_git_path(dot_git)))
        return false;
    layout->work_tree = xstrdup(dir);
    if (S_ISDIR(st.st_mode)) {
        layout->git_dir = xstrdup(dot_git);
        layout->common_dir = xstrdup(dot_git);
        free(read_settings(layout));
        return true;
    }
    char *named =
        S_ISLNK(st.st_mode) ? resolve(dir, ".git") : read_pointer(dir, ".git", "gitdir: ");
    if (named && points_back(layout, named, dot_git)) {
        layout->git_dir = named;
    } else {
        free(take_ptr(&layout->common_dir));
        layout->refused = named ? named : take_ptr(&dot_git);
    }
    return true;
}

int git_layout_find(const char *dir, struct git_layout *layout, struct error *err)
{
    *layout = (struct git_layout){ 0 };
    AUTO_FREE char *at = realpath(dir, NULL);
    struct stat first, st;
    if (!at || stat(at, &first) < 0)
        return error_set(err, errno, "cannot open '%s'", dir);
    bool stop = false;
    for (bool is_first = true; !find_in(at, is_first, layout, &stop); is_first = false) {
        if (stop || str_eq(at, "/"))
            return 0;
        char *slash = strrchr(at, '/');
        slash[slash == at] = '\0';
        if (stat(at, &st) < 0 || st.st_dev != first.st_dev)
            return 0;
    }
    return 1;
}

void git_layout_clear(struct git_layout *layout)
{
    free(layout->work_tree);
    free(layout->git_dir);
    free(layout->common_dir);
    free(layout->refused);
    *layout = (struct git_layout){ 0 };
}
