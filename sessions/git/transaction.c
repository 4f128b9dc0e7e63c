/* Each lock file is a second link to a file in a directory of ours. That is how it can be told from
 * another program's lock after a crash. */
#include "sessions/git/transaction.h"

#include <stdio.h>
#include <time.h>

#include "engine/base/git_config.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "sessions/git/history.h"
#include "sessions/git/index_update.h"

#define PACKED_REFS "packed-refs"
#define LOCK_TRIES 50
#define LOCK_PAUSE_US 20000

struct transaction {
    struct repo *repo;
    const char *from, *to; /* the keys of an edit's two values */
    int twins_fd;
    struct strv written, removed; /* locked paths, in the order that they are committed */
};

/* The file that an edit changes; the caller frees it. */
static char *edit_path(const cJSON *edit)
{
    const char *index = json_str(edit, "index", NULL);
    return index ? path_join(index, "index") : xstrdup(json_str(edit, "ref", ""));
}

static char *twins_path(const char *tag)
{
    return xasprintf("holdfast-%s", tag);
}

static const char *twin_name(const char *path, char hex[GIT_ID_HEX_SIZE])
{
    struct git_id digest = memo_digest(path);
    return git_id_format(&digest, hex);
}

/* Returns the lock file, open for writing. */
static int lock(const struct transaction *job, const char *path, struct error *err)
{
    char twin[GIT_ID_HEX_SIZE];
    AUTO_FREE char *parent = path_parent(path), *name = xasprintf("%s.lock", path_name(path));
    AUTO_FD int dir = tree_make_dirs(job->repo->host_fd, parent, 0777);
    AUTO_FD int fd =
        tree_open(job->twins_fd, twin_name(path, twin), O_WRONLY | O_CREAT | O_EXCL, 0666);
    int result = MIN(dir, fd);
    for (int tries = 0; result >= 0 && linkat(job->twins_fd, twin, dir, name, 0) < 0; tries++) {
        if (errno != EEXIST || tries == LOCK_TRIES)
            result = -errno;
        else
            usleep(LOCK_PAUSE_US);
    }
    if (result == -EEXIST)
        return error_say(err, EBUSY, "another git process holds '%s.lock'", path);
    return result < 0 ? error_set(err, -result, "cannot lock git's '%s'", path) : take_fd(&fd);
}

static int unlock(const struct repo *repo, int twins_fd, const char *path)
{
    char twin[GIT_ID_HEX_SIZE];
    AUTO_FREE char *lock_path = xasprintf("%s.lock", path);
    const char *name = NULL;
    AUTO_FD int dir = tree_open_parent(repo->host_fd, lock_path, &name);
    struct stat ours, found;
    if (dir >= 0 && fstatat(twins_fd, twin_name(path, twin), &ours, 0) == 0 &&
        fstatat(dir, name, &found, AT_SYMLINK_NOFOLLOW) == 0 && ours.st_ino == found.st_ino)
        return unlinkat(dir, name, 0) < 0 ? -errno : 0;
    return 0;
}

/* Removes the lock files that a transaction with this tag has left, and no others. */
static int tidy(const struct repo *repo, const cJSON *edits, const char *tag, struct error *err)
{
    AUTO_FREE char *twins = twins_path(tag);
    AUTO_FD int twins_fd = tree_open(repo->host_fd, twins, O_PATH | O_DIRECTORY, 0);
    if (twins_fd < 0)
        return 0;
    int result = unlock(repo, twins_fd, PACKED_REFS);
    for (const cJSON *edit = edits->child; result == 0 && edit; edit = edit->next) {
        AUTO_FREE char *path = edit_path(edit);
        result = unlock(repo, twins_fd, path);
    }
    if (result < 0 || (result = tree_remove(repo->host_fd, twins)) < 0)
        return error_set(err, -result, "cannot remove a lock in '%s'", repo->layout.common_dir);
    return 0;
}

static int fill(struct transaction *job, int fd, const char *path, const struct buf *bytes,
                struct error *err)
{
    int result = io_write_all(fd, buf_str(bytes), bytes->len);
    if (result == 0 && fsync(fd) < 0)
        result = -errno;
    strv_add(&job->written, path);
    return result < 0 ? error_set(err, -result, "cannot write git's '%s'", path) : 0;
}

/* The text that a ref has now; the caller frees it. */
static char *value_of(const struct repo *repo, const char *path)
{
    char *loose = refs_read_line(repo->host_fd, path);
    const struct ref *ref = table_find(&repo->host.by_name, path);
    return loose ? loose : xstrdup(ref && ref->packed ? GIT_ID_HEX(&ref->id) : "");
}

static int prepare_ref(struct transaction *job, const cJSON *edit, const char *path, int fd,
                       struct error *err)
{
    AUTO_FREE char *now = value_of(job->repo, path);
    const char *to = json_str(edit, job->to, "");
    if (str_eq(now, to))
        return 0;
    if (!str_eq(now, json_str(edit, job->from, "")))
        return error_say(err, ESTALE, "%s has moved meanwhile", move_short_name(path));
    if (!*to) {
        strv_add(&job->removed, path);
        return 0;
    }
    AUTO_BUF struct buf line = { 0 };
    buf_printf(&line, "%s\n", to);
    return fill(job, fd, path, &line, err);
}

static struct git_id commit_of(const struct repo *repo, const cJSON *edit, const char *key)
{
    return refs_resolve(&repo->host, json_str(edit, key, ""));
}

static int prepare_index(struct transaction *job, const cJSON *edit, const char *path, int fd,
                         struct error *err)
{
    struct repo *repo = job->repo;
    struct git_id from = commit_of(repo, edit, job->from), to = commit_of(repo, edit, job->to);
    AUTO_FD int dir =
        tree_open(repo->host_fd, json_str(edit, "index", ""), O_PATH | O_DIRECTORY, 0);
    AUTO_FREE char *head = refs_read_line(dir, "HEAD");
    struct git_id now = refs_resolve(&repo->host, head);
    if (!git_id_equal(&now, &from) && !git_id_equal(&now, &to))
        return 0; /* the user has checked out something else */
    AUTO_COMMIT_FILES struct commit_files files = { 0 };
    AUTO_BUF struct buf bytes = { 0 };
    struct index_update update = { dir, json_str(edit, "tree", "/"), repo->layout.id_size, &files,
                                   true };
    int result = history_compare(repo, &from, &to, &files, err);
    if (result < 0 || (result = index_update_make(&update, &bytes, err)) < 0)
        return result;
    return fill(job, fd, path, &bytes, err);
}

static int prepare_packed(struct transaction *job, struct error *err)
{
    AUTO_FD int fd = lock(job, PACKED_REFS, err);
    AUTO_BUF struct buf before = { 0 }, after = { 0 };
    if (fd < 0)
        return fd;
    int result = tree_read_file(job->repo->host_fd, PACKED_REFS, &before, SIZE_MAX / 2, err);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    refs_drop_packed(&before, &job->removed, &after);
    return after.len == before.len ? 0 : fill(job, fd, PACKED_REFS, &after, err);
}

static int commit_path(const struct repo *repo, const char *path, bool removing)
{
    const char *name = NULL;
    AUTO_FD int parent = tree_open_parent(repo->host_fd, path, &name);
    AUTO_FD int dir = parent < 0 ? parent : tree_open(parent, "", O_RDONLY | O_DIRECTORY, 0);
    if (dir < 0)
        return dir;
    AUTO_FREE char *lock_name = xasprintf("%s.lock", name), *log = path_join("logs", path);
    if (removing)
        tree_remove(repo->host_fd, log);
    else
        unlinkat(dir, name, AT_REMOVEDIR); /* an empty one, from refs that are gone */
    if (removing ? unlinkat(dir, name, 0) < 0 && errno != ENOENT
                 : renameat(dir, lock_name, dir, name) < 0)
        return -errno;
    return fsync(dir) < 0 ? -errno : 0;
}

static void append_log(const struct repo *repo, const char *path, const struct git_id ids[2],
                       const struct gitconfig *user, const char *tag)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FD int dir = tree_make_dirs(repo->host_fd, parent, 0777);
    AUTO_FD int fd =
        dir < 0 ? dir : tree_open(dir, path_name(path), O_WRONLY | O_APPEND | O_CREAT, 0666);
    AUTO_BUF struct buf line = { 0 };
    for (size_t i = 0; i < 2; i++) {
        struct git_id id =
            ids[i].size ? ids[i] : (struct git_id){ .size = (uint8_t)repo->layout.id_size };
        buf_printf(&line, "%s ", GIT_ID_HEX(&id));
    }
    const char *name = user->name ? user->name : "Holdfast",
               *email = user->email ? user->email : "";
    buf_printf(&line, "%.*s <%.*s> %lld +0000\tholdfast: session %s\n", (int)strcspn(name, "<>\n"),
               name, (int)strcspn(email, "<>\n"), email, (long long)time(NULL), tag);
    if (fd >= 0)
        io_write_all(fd, line.data, line.len);
}

/* The reflog is how people find a commit that a ref has left. */
static void write_logs(const struct transaction *job, const cJSON *edits, const char *tag)
{
    const struct repo *repo = job->repo;
    AUTO_GITCONFIG struct gitconfig user = { 0 };
    if (!repo->layout.work_tree && faccessat(repo->host_fd, "logs", F_OK, 0) < 0)
        return;
    gitconfig_load(&user, &repo->layout, true);
    const cJSON *edit = NULL;
    cJSON_ArrayForEach (edit, edits) {
        AUTO_FREE char *path = edit_path(edit);
        const char *index = json_str(edit, "index", NULL);
        const struct git_id ids[] = { commit_of(repo, edit, job->from),
                                      commit_of(repo, edit, job->to) };
        AUTO_FREE char *log = index ? path_join(index, "logs/HEAD") : path_join("logs", path);
        if (strv_has(&job->written, path) && ids[1].size && (index || str_starts(path, REFS_HEADS)))
            append_log(repo, log, ids, &user, tag);
    }
}

static int prepare_all(struct transaction *job, const cJSON *edits, struct error *err)
{
    refs_clear(&job->repo->host);
    refs_read(&job->repo->host, job->repo->host_fd, -1);
    const cJSON *edit = NULL;
    cJSON_ArrayForEach (edit, edits) {
        AUTO_FREE char *path = edit_path(edit);
        AUTO_FD int fd = lock(job, path, err);
        int result = fd < 0 ? fd
                            : (json_get(edit, "index") ? prepare_index
                                                       : prepare_ref)(job, edit, path, fd, err);
        if (result < 0)
            return result;
    }
    return job->removed.count ? prepare_packed(job, err) : 0;
}

int transaction_run(struct repo *repo, const cJSON *edits, bool backwards, const char *tag,
                    struct error *err)
{
    if (!cJSON_GetArraySize(edits))
        return 0;
    tidy(repo, edits, tag, NULL);
    AUTO_FREE char *twins = twins_path(tag);
    AUTO_FD int twins_fd = tree_make_dirs(repo->host_fd, twins, 0700);
    if (twins_fd < 0)
        return error_set(err, -twins_fd, "cannot write in '%s'", repo->layout.common_dir);
    struct transaction job = { repo, backwards ? "new" : "old", backwards ? "old" : "new",
                               twins_fd };
    int result = prepare_all(&job, edits, err);
    for (size_t i = 0; result == 0 && i < job.written.count + job.removed.count; i++) {
        bool removing = i >= job.written.count;
        const char *path =
            removing ? job.removed.items[i - job.written.count] : job.written.items[i];
        if ((result = commit_path(repo, path, removing)) < 0)
            error_set(err, -result, "cannot replace git's '%s'", path);
    }
    if (result == 0)
        write_logs(&job, edits, tag);
    int tidied = tidy(repo, edits, tag, result < 0 ? NULL : err);
    strv_clear(&job.written);
    strv_clear(&job.removed);
    return result < 0 ? result : tidied;
}
