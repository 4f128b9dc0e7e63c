/* Finding sessions: by what the user typed, and all of them. */
#include "sessions/store/session.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"

#define LIST_HINT "'holdfast list' shows the sessions"

/* Reads the project's ids from the end, and opens the first that still exists. */
static int open_newest(struct session **out, const struct store *store, const char *project,
                       struct error *err)
{
    AUTO_FREE char *dir = store_project_path(project);
    AUTO_FREE char *path = path_join(dir, "sessions");
    AUTO_FD int fd = tree_open(store->fd, path, O_RDONLY, 0);
    char id[SESSION_ID_LENGTH + 1] = "";
    off_t at = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    while ((at -= (off_t)sizeof id) >= 0 && pread(fd, id, SESSION_ID_LENGTH, at) > 0) {
        int result = session_open_id(out, store, id, err);
        if (result != -ENOENT)
            return result;
    }
    return -ENOENT;
}

static int open_last(struct session **out, const struct store *store, struct error *err)
{
    AUTO_FREE char *dir = getcwd(NULL, 0);
    if (!dir)
        return error_set(err, errno, "cannot tell the current directory");
    for (;;) {
        int result = open_newest(out, store, dir, err);
        if (result != -ENOENT)
            return result;
        if (!strchr(dir + 1, '/'))
            return error_say(err, ENOENT, "this project has no session yet; " LIST_HINT);
        AUTO_FREE char *child = take_ptr(&dir);
        dir = path_parent(child);
    }
}

static int open_prefix(struct session **out, const struct store *store, const char *prefix,
                       struct error *err)
{
    AUTO_DIR DIR *dir = *prefix ? tree_open_dir(store->fd, "sessions") : NULL;
    AUTO_FREE char *found = NULL;
    for (struct dirent *entry; dir && (entry = tree_next(dir));) {
        if (!str_starts(entry->d_name, prefix))
            continue;
        if (found)
            return error_say(err, ENOTUNIQ, "'%s' could be %s or %s; give more of the id", prefix,
                             found, entry->d_name);
        found = xstrdup(entry->d_name);
    }
    if (!found)
        return error_say(err, ENOENT, "there is no session '%s'; " LIST_HINT, prefix);
    return session_open_id(out, store, found, err);
}

int session_open(struct session **out, const char *reference, struct error *err)
{
    AUTO_STORE struct store store = STORE_INIT;
    int result = store_open(&store, err);
    if (result < 0)
        return result;
    if (str_eq(reference, "last"))
        return open_last(out, &store, err);
    AUTO_FREE char *link = xasprintf("names/%s", reference);
    AUTO_BUF struct buf id = { 0 };
    bool named = !strchr(reference, '/') && tree_read_link(store.fd, link, &id) == 0;
    result = session_open_id(out, &store, named ? id.data : reference, err);
    return result == -ENOENT ? open_prefix(out, &store, reference, err) : result;
}

static int newest_first(const void *a, const void *b)
{
    const struct session *left = *(struct session *const *)a, *right = *(struct session *const *)b;
    if (left->created_ms != right->created_ms)
        return left->created_ms < right->created_ms ? 1 : -1;
    return strcmp(left->id, right->id);
}

static size_t count_folded(const struct store *store, size_t listed)
{
    AUTO_DIR DIR *dir = tree_open_dir(store->fd, "sessions");
    size_t count = 0;
    while (dir && count < listed + SESSION_FOLDED_MAX && tree_next(dir))
        count++;
    return count > listed ? count - listed : 0;
}

int session_list_load(struct session_list *list, bool all, struct error *err)
{
    AUTO_STORE struct store store = STORE_INIT;
    AUTO_STRV struct strv ids = { 0 };
    *list = (struct session_list){ 0 };
    int result = store_open(&store, err);
    if (result < 0)
        return result;
    if ((result = tree_list(store.fd, all ? "sessions" : "listed", &ids)) < 0)
        return error_set(err, -result, "cannot list the sessions in '%s'", store.path);
    for (size_t i = 0; i < ids.count; i++) {
        struct session *session = NULL;
        result = session_open_id(&session, &store, ids.items[i], NULL);
        if (result < 0) {
            list->damaged += result != -ENOENT;
            continue;
        }
        drop_fd(&session->dir_fd);
        drop_fd(&session->store.fd);
        *ARRAY_PUSH(list->items, list->count) = session;
    }
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, newest_first);
    list->folded = all ? 0 : count_folded(&store, ids.count);
    return 0;
}

void session_list_clear(struct session_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        session_free(list->items[i]);
    free(list->items);
    *list = (struct session_list){ 0 };
}
