#include "engine/stage/tracking.h"

#include "engine/base/git_ignore.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"

struct repository {
    size_t dir_len; /* of the part of a path that leads to it, with the "/" */
    char *prefix;   /* from its work tree to there */
    struct gitindex index;
};

struct tracking {
    char *root;
    int root_fd;
    bool started;
    struct repository *nest; /* those that enclose `dir`, outermost first */
    size_t depth;
    struct buf dir; /* empty, or ending in "/" */
    struct gitignore *ignore;
};

struct tracking *tracking_new(const char *root, int root_fd)
{
    struct tracking *tracking = xcalloc(1, sizeof *tracking);
    tracking->root = xstrdup(root);
    tracking->root_fd = root_fd;
    return tracking;
}

static void leave_repository(struct tracking *tracking)
{
    struct repository *repository = &tracking->nest[--tracking->depth];
    gitindex_clear(&repository->index);
    free(repository->prefix);
}

void tracking_free(struct tracking *tracking)
{
    while (tracking->depth)
        leave_repository(tracking);
    free(tracking->nest);
    if (tracking->ignore)
        gitignore_free(tracking->ignore);
    buf_clear(&tracking->dir);
    free(tracking->root);
    free(tracking);
}

static void enter_repository(struct tracking *tracking, const char *path, size_t dir_len)
{
    AUTO_FREE char *relative = xstrndup(path, dir_len ? dir_len - 1 : 0);
    AUTO_FREE char *dir = path_join(tracking->root, relative);
    AUTO_GIT_LAYOUT struct git_layout layout = { 0 };
    struct error err;
    if (git_layout_find(dir, &layout, &err) <= 0 || !layout.git_dir)
        return;
    const char *prefix = path_below(layout.work_tree, dir);
    if (!prefix)
        return;
    struct repository *repository = ARRAY_PUSH(tracking->nest, tracking->depth);
    repository->dir_len = dir_len;
    repository->prefix = xstrdup(prefix);
    if (gitindex_open(&repository->index, &layout, &err) == 0)
        gitindex_load(&repository->index, &err);
}

/* Looks for a repository in each directory above `path` that was not above the last one. */
static void move_to(struct tracking *tracking, const char *path)
{
    size_t shared = 0;
    for (size_t i = 0; i < tracking->dir.len && path[i] == tracking->dir.data[i]; i++)
        if (path[i] == '/')
            shared = i + 1;
    while (tracking->depth && tracking->nest[tracking->depth - 1].dir_len > shared)
        leave_repository(tracking);
    buf_truncate(&tracking->dir, shared);
    for (const char *slash; (slash = strchr(path + shared, '/'));) {
        size_t len = (size_t)(slash + 1 - path);
        buf_add(&tracking->dir, path + shared, len - shared);
        buf_add_str(&tracking->dir, ".git");
        AUTO_FD int git = tree_open(tracking->root_fd, tracking->dir.data, O_PATH | O_NOFOLLOW, 0);
        buf_truncate(&tracking->dir, len);
        if (git >= 0)
            enter_repository(tracking, path, len);
        shared = len;
    }
}

static struct tracked ask(const struct repository *repository, const char *path,
                          const struct stat *st)
{
    AUTO_FREE char *name = path_join(repository->prefix, path + repository->dir_len);
    const struct gitindex_entry *entry = gitindex_find(&repository->index, name);
    return (struct tracked){ true, entry, st && gitindex_is_clean(&repository->index, entry, st) };
}

struct tracked tracking_find(struct tracking *tracking, const char *path, const struct stat *st)
{
    if (!tracking->started)
        enter_repository(tracking, "", 0);
    tracking->started = true;
    if (tracking->depth && tracking->nest[0].dir_len == 0) {
        struct tracked outer = ask(&tracking->nest[0], path, st);
        if (outer.entry)
            return outer;
    }
    move_to(tracking, path);
    return tracking->depth ? ask(&tracking->nest[tracking->depth - 1], path, st)
                           : (struct tracked){ 0 };
}

static struct gitignore *rules(struct tracking *tracking)
{
    if (!tracking->ignore)
        tracking->ignore = gitignore_new(tracking->root);
    return tracking->ignore;
}

bool tracking_ignores(struct tracking *tracking, const char *path)
{
    return gitignore_matches(rules(tracking), path, false) || tracking_fold(tracking, path);
}

size_t tracking_fold(struct tracking *tracking, const char *path)
{
    return gitignore_fold(rules(tracking), path);
}

bool tracking_folds_dir(struct tracking *tracking, const char *dir)
{
    AUTO_FREE char *inside = path_join(dir, "x");
    return tracking_fold(tracking, inside) != 0;
}
