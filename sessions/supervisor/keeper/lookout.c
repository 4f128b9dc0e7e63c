#include "sessions/supervisor/keeper/lookout.h"

#include <stdio.h>
#include <sys/inotify.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/survey.h"
#include "engine/stage/tracking.h"

#define SPARED_INSTANCES 16

#define EVENTS                                                                                     \
    (IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_ATTRIB | IN_ONLYDIR | IN_EXCL_UNLINK)
#define UPPER_WATCHES_MAX 4096

enum post_kind {
    POST_HOST,
    POST_UPPER,
    POST_GIT
};

struct post {
    enum post_kind kind;
    size_t layer;
    char *path;
};

struct post_key {
    char text[16];
};

static struct post_key key_of(int wd)
{
    struct post_key key;
    snprintf(key.text, sizeof key.text, "%d", wd);
    return key;
}

/* A user gets 128 instances by default, and their editors and the workbench need some too. */
static int take_instance(void)
{
    int fds[1 + SPARED_INSTANCES];
    size_t count = 0;
    while (count < ARRAY_LEN(fds) && (fds[count] = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) >= 0)
        count++;
    int taken = count == ARRAY_LEN(fds) ? fds[--count] : -1;
    while (count > 0)
        drop_fd(&fds[--count]);
    return taken;
}

int lookout_init(struct lookout *lookout, const struct stage *stage)
{
    *lookout =
        (struct lookout){ take_instance(), stage, .posts.header.value_size = sizeof(struct post) };
    int result = lookout->fd < 0 ? -errno : 0;
    lookout->edited = xcalloc(stage->layer_count, sizeof *lookout->edited);
    lookout->read_ns = clock_ns(CLOCK_REALTIME_COARSE);
    for (size_t i = 0; i < stage->layer_count; i++)
        strv_add_owned(&lookout->fired, xasprintf("%zu", i));
    return result;
}

static bool add_post(struct lookout *lookout, int dir_fd, enum post_kind kind, size_t layer,
                     const char *path)
{
    char link[48];
    snprintf(link, sizeof link, "/proc/self/fd/%d", dir_fd);
    int wd =
        inotify_add_watch(lookout->fd, link, kind == POST_UPPER ? EVENTS | IN_ONESHOT : EVENTS);
    lookout->short_of_watches |= wd < 0 && errno == ENOSPC;
    if (wd < 0)
        return false;
    struct post *post = table_put(&lookout->posts, key_of(wd).text);
    if (post->path && post->kind == POST_UPPER)
        table_remove(&lookout->armed, post->path); /* it was renamed */
    free(post->path);
    *post = (struct post){ kind, layer, xstrdup(path) };
    return true;
}

void lookout_watch_host(struct lookout *lookout, size_t layer, const char *dir, int dir_fd)
{
    add_post(lookout, dir_fd, POST_HOST, layer, dir);
}

void lookout_watch_git(struct lookout *lookout, const char *absolute_dir)
{
    AUTO_FD int fd = open(absolute_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    add_post(lookout, fd, POST_GIT, 0, "");
}

void lookout_rearm(struct lookout *lookout)
{
    while (lookout->fired.count) {
        AUTO_FREE char *name = take_ptr(&lookout->fired.items[--lookout->fired.count]);
        char *path = NULL;
        size_t layer = strtoul(name, &path, 10);
        AUTO_DIR DIR *dir =
            tree_open_dir(lookout->stage->layers[layer]->upper_fd, path + (*path == '/'));
        if (!dir || HASH_COUNT(lookout->armed.rows) >= UPPER_WATCHES_MAX ||
            !add_post(lookout, dirfd(dir), POST_UPPER, layer, name))
            continue;
        table_put(&lookout->armed, name);
        if (str_ends(name, "/node_modules") || str_ends(name, ".git/objects"))
            continue;
        for (struct dirent *entry; (entry = tree_next(dir));) {
            AUTO_FREE char *child = entry->d_type == DT_DIR ? path_join(name, entry->d_name) : NULL;
            if (child && !table_find(&lookout->armed, child))
                strv_add(&lookout->fired, child);
        }
    }
}

/* Watches a tree of the host's, and notes what changed in it since `since_ns`. */
static void explore(struct lookout *lookout, size_t index, const char *top, int64_t since_ns)
{
    struct stage_layer *layer = lookout->stage->layers[index];
    AUTO_STRV struct strv dirs = { 0 };
    strv_add(&dirs, top);
    while (dirs.count) {
        AUTO_FREE char *path = take_ptr(&dirs.items[--dirs.count]);
        AUTO_DIR DIR *dir = *path && tracking_folds_dir(layer->tracking, path)
                                ? NULL
                                : tree_open_dir(layer->host_fd, path);
        if (dir)
            lookout_watch_host(lookout, index, path, dirfd(dir));
        for (struct dirent *entry; dir && (entry = tree_next(dir));) {
            AUTO_FREE char *child = path_join(path, entry->d_name);
            struct file_state state;
            if (!survey_covers(layer, child) ||
                node_state((struct node){ dirfd(dir), entry->d_name }, &state) < 0)
                continue;
            if (state.ctime_ns >= since_ns)
                strv_add(&lookout->edited[index], child);
            if (S_ISDIR(state.mode))
                strv_add(&dirs, child);
        }
    }
}

static void take_host_event(struct lookout *lookout, struct post post,
                            const struct inotify_event *event)
{
    AUTO_FREE char *path = path_join(post.path, event->name);
    struct strv *edited = &lookout->edited[post.layer];
    if (!survey_covers(lookout->stage->layers[post.layer], path))
        return;
    if (!edited->count || !str_eq(edited->items[edited->count - 1], path))
        strv_add(edited, path);
    if ((event->mask & IN_ISDIR) && (event->mask & (IN_CREATE | IN_MOVED_TO)))
        explore(lookout, post.layer, path, 0);
}

static void take_event(struct lookout *lookout, const struct inotify_event *event, int64_t since_ns)
{
    for (size_t i = 0; (event->mask & IN_Q_OVERFLOW) && i < lookout->stage->layer_count; i++) {
        strv_add(&lookout->edited[i], "");
        strv_add_owned(&lookout->fired, xasprintf("%zu", i));
        table_clear(&lookout->armed);
        lookout->git_stirred = true;
        explore(lookout, i, "", since_ns);
    }
    struct post *post = table_find(&lookout->posts, key_of(event->wd).text);
    if (!post)
        return;
    if (post->kind == POST_UPPER) {
        table_remove(&lookout->armed, post->path);
        strv_add(&lookout->fired, post->path);
    }
    if (post->kind == POST_UPPER || (event->mask & IN_IGNORED)) {
        free(post->path);
        table_remove(&lookout->posts, key_of(event->wd).text);
    } else if (post->kind == POST_GIT) {
        lookout->git_stirred |= event->len && !str_ends(event->name, ".lock");
    } else if (event->len) {
        take_host_event(lookout, *post, event);
    }
}

void lookout_read(struct lookout *lookout)
{
    _Alignas(struct inotify_event) char bytes[16384];
    int64_t since_ns = lookout->read_ns, now_ns = clock_ns(CLOCK_REALTIME_COARSE);
    ssize_t size = read(lookout->fd, bytes, sizeof bytes);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(bytes + at);
        take_event(lookout, event, since_ns);
        at += (ssize_t)(sizeof *event + event->len);
    }
    if (size < (ssize_t)sizeof bytes / 2) /* so the queue is empty */
        lookout->read_ns = now_ns;
}
