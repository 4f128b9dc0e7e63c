/* A session's directory, its record and its lock. */
#include "sessions/store/session.h"

#include <stdio.h>
#include <sys/random.h>

#include "engine/base/clock.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"

/* Bytes of the lock file. They are locks of the open file, so they pass to a forked supervisor. */
enum {
    LOCK_BYTE_OWNER,
    LOCK_BYTE_LIVE
};

static const char *const state_names[] = { "running", "paused", "exited", "interrupted" };

const char *session_state_name(enum session_state state)
{
    return state_names[state];
}

const char *session_label(const struct session *session)
{
    return session->name ? session->name : session->id;
}

static void clear_record(struct session *session)
{
    free(take_ptr(&session->name));
    free(take_ptr(&session->project));
    free(take_ptr(&session->reason));
    strv_clear(&session->command);
    for (size_t i = 0; i < session->layer_count; i++) {
        free(session->layers[i].root);
        free(session->layers[i].dir);
        strv_clear(&session->layers[i].hidden);
    }
    free(take_ptr(&session->layers));
    session->layer_count = 0;
    cJSON_Delete(take_ptr(&session->extra));
}

void session_free(struct session *session)
{
    if (!session)
        return;
    clear_record(session);
    store_clear(&session->store);
    drop_fd(&session->lock_fd);
    drop_fd(&session->dir_fd);
    free(session->dir);
    free(session);
}

static struct session *session_new(const struct store *store, const char *id)
{
    struct session *session = xcalloc(1, sizeof *session);
    snprintf(session->id, sizeof session->id, "%s", id);
    session->store.fd = fcntl(store->fd, F_DUPFD_CLOEXEC, 3);
    session->store.path = xstrdup(store->path);
    session->dir = xasprintf("%s/sessions/%s", store->path, id);
    session->dir_fd = session->lock_fd = session->exit_code = -1;
    return session;
}

static struct layer *push_layer(struct session *session, const char *root)
{
    struct layer *layer = ARRAY_PUSH(session->layers, session->layer_count);
    layer->root = xstrdup(root);
    layer->dir = xasprintf("layers/%zu", session->layer_count - 1);
    return layer;
}

static void read_record(struct session *session, const cJSON *json)
{
    clear_record(session);
    session->name = xstrdup(json_str(json, "name", NULL));
    session->project = xstrdup(json_str(json, "project", "/"));
    session->reason = xstrdup(json_str(json, "reason", NULL));
    json_strv(json, "command", &session->command);
    const cJSON *item = NULL, *layers = json_get(json, "layers"), *extra = json_get(json, "extra");
    cJSON_ArrayForEach (item, layers)
        json_strv(item, "hidden", &push_layer(session, json_str(item, "root", "/"))->hidden);
    session->state = SESSION_INTERRUPTED;
    for (size_t i = 0; i < ARRAY_LEN(state_names); i++)
        if (str_eq(json_str(json, "state", NULL), state_names[i]))
            session->state = (enum session_state)i;
    session->exit_code = (int)json_int(json, "exit_code", -1);
    session->oom_killed = json_bool(json, "oom_killed");
    session->created_ms = json_int(json, "created_ms", 0);
    session->started_ms = json_int(json, "started_ms", 0);
    session->ended_ms = json_int(json, "ended_ms", 0);
    session->extra = cJSON_IsObject(extra) ? cJSON_Duplicate(extra, true) : cJSON_CreateObject();
}

int session_save(const struct session *session, struct error *err)
{
    AUTO_JSON cJSON *json = cJSON_CreateObject();
    json_set_str(json, "name", session->name);
    json_set_str(json, "project", session->project);
    json_set_strv(json, "command", session->command.items);
    cJSON *layers = cJSON_AddArrayToObject(json, "layers");
    for (size_t i = 0; i < session->layer_count; i++) {
        cJSON *layer = cJSON_CreateObject();
        json_set_str(layer, "root", session->layers[i].root);
        json_set_strv(layer, "hidden", session->layers[i].hidden.items);
        cJSON_AddItemToArray(layers, layer);
    }
    json_set_str(json, "state", state_names[session->state]);
    json_set_int(json, "exit_code", session->exit_code);
    json_set_bool(json, "oom_killed", session->oom_killed);
    json_set_str(json, "reason", session->reason);
    json_set_int(json, "created_ms", session->created_ms);
    json_set_int(json, "started_ms", session->started_ms);
    json_set_int(json, "ended_ms", session->ended_ms);
    cJSON_AddItemReferenceToObject(json, "extra", session->extra);
    int result = json_save(session->dir_fd, "session.json", json, false, NULL);
    return result < 0 ? error_set(err, -result, "cannot save the session in '%s'", session->dir)
                      : 0;
}

static int lock_byte(int fd, int command, off_t byte)
{
    struct flock range = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };
    if (fcntl(fd, command, &range) < 0)
        return -errno;
    return command == F_OFD_GETLK && range.l_type != F_UNLCK;
}

static bool has_supervisor(const struct session *session)
{
    AUTO_FD int fd = openat(session->dir_fd, "lock", O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    return fd >= 0 && lock_byte(fd, F_OFD_GETLK, LOCK_BYTE_LIVE) == 1;
}

static int load(struct session *session, struct error *err)
{
    AUTO_JSON cJSON *json = NULL;
    int result = json_load(session->dir_fd, "session.json", &json, NULL);
    if (result == -ENOENT)
        return error_say(err, ENOENT, "there is no session '%s'", session->id);
    if (result < 0 || !json_str(json, "project", NULL))
        return error_set(err, result < 0 ? -result : EBADMSG, "cannot read '%s/session.json'",
                         session->dir);
    read_record(session, json);
    return 0;
}

int session_reload(struct session *session, struct error *err)
{
    int result = load(session, err);
    if (result < 0 || !session_is_live(session) || has_supervisor(session))
        return result;
    result = load(session, err); /* it may have ended well between the two looks */
    if (result == 0 && session_is_live(session) && !has_supervisor(session))
        session->state = SESSION_INTERRUPTED;
    return result;
}

int session_open_id(struct session **out, const struct store *store, const char *id,
                    struct error *err)
{
    if (strlen(id) != SESSION_ID_LENGTH || id[strspn(id, "0123456789abcdef")])
        return error_say(err, ENOENT, "there is no session '%s'", id);
    AUTO_SESSION struct session *session = session_new(store, id);
    AUTO_FREE char *path = xasprintf("sessions/%s", id);
    session->dir_fd = tree_open(store->fd, path, O_RDONLY | O_DIRECTORY, 0);
    if (session->dir_fd == -ENOENT)
        return error_say(err, ENOENT, "there is no session '%s'", id);
    if (session->dir_fd < 0)
        return error_set(err, -session->dir_fd, "cannot open '%s'", session->dir);
    int result = session_reload(session, err);
    if (result == 0)
        *out = take_ptr(&session);
    return result;
}

static int take_lock(struct session *session, struct error *err)
{
    AUTO_FD int fd = tree_open(session->dir_fd, "lock", O_RDWR | O_CREAT, 0600);
    int result = fd;
    /* The holder may turn into a supervisor at any moment, so a blocking wait will not do. */
    for (useconds_t pause_us = 200; fd >= 0; pause_us = MIN(pause_us * 2, 20000)) {
        result = lock_byte(fd, F_OFD_SETLK, LOCK_BYTE_OWNER);
        if (result != -EAGAIN && result != -EACCES)
            break;
        if (session_reload(session, NULL) == 0 && session_is_live(session))
            return error_say(err, EBUSY, "session '%s' is running", session_label(session));
        usleep(pause_us);
    }
    if (result < 0)
        return error_set(err, -result, "cannot lock '%s'", session->dir);
    session->lock_fd = take_fd(&fd);
    return 0;
}

int session_lock(struct session *session, struct error *err)
{
    if (session->lock_fd >= 0)
        return 0;
    int result = take_lock(session, err);
    if (result == 0 && (result = session_reload(session, err)) < 0)
        session_unlock(session);
    return result;
}

void session_unlock(struct session *session)
{
    /* Closing would not do: a forked child may still share the open file. */
    if (session->lock_fd >= 0)
        fcntl(session->lock_fd, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
    drop_fd(&session->lock_fd);
}

int session_go_live(struct session *session, struct error *err)
{
    int result = lock_byte(session->lock_fd, F_OFD_SETLK, LOCK_BYTE_LIVE);
    return result < 0 ? error_set(err, -result, "cannot lock '%s'", session->dir) : 0;
}

/* Names also become git branches and file names. */
static int check_name(const char *name, struct error *err)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+";
    if (str_eq(name, "last"))
        return error_say(err, EINVAL, "'last' means the newest session; choose another name");
    if (!*name || strlen(name) > SESSION_NAME_MAX || name[strspn(name, allowed)] ||
        strchr(".-", name[0]) || strstr(name, "..") || str_ends(name, ".") ||
        str_ends(name, ".lock"))
        return error_say(err, EINVAL,
                         "'%.100s' cannot name a session: use up to %d letters, digits, '-', '_' "
                         "and inner dots, starting with a letter or digit",
                         name, SESSION_NAME_MAX);
    return 0;
}

static int claim_name(const struct session *session, const char *name, struct error *err)
{
    AUTO_FREE char *link = xasprintf("names/%s", name);
    while (symlinkat(session->id, session->store.fd, link) < 0) {
        AUTO_BUF struct buf holder = { 0 };
        buf_add_str(&holder, "sessions/");
        if (errno != EEXIST || tree_read_link(session->store.fd, link, &holder) < 0)
            return error_set(err, errno, "cannot name the session '%s'", name);
        if (faccessat(session->store.fd, holder.data, F_OK, 0) == 0)
            return error_say(err, EEXIST,
                             "a session named '%s' exists: choose another name, or use "
                             "'holdfast resume %s' or 'holdfast rm %s'",
                             name, name, name);
        if (unlinkat(session->store.fd, link, 0) < 0 && errno != ENOENT)
            return error_set(err, errno, "cannot name the session '%s'", name);
    }
    return 0;
}

/* projects/KEY/sessions holds the project's ids, a line each, oldest first. */
static int add_to_project(const struct session *session, struct error *err)
{
    AUTO_FD int dir = store_project_dir(&session->store, session->project, err);
    if (dir < 0)
        return dir;
    char line[SESSION_ID_LENGTH + 2];
    snprintf(line, sizeof line, "%s\n", session->id);
    AUTO_FD int fd = tree_open(dir, "sessions", O_WRONLY | O_CREAT | O_APPEND, 0600);
    int result = fd < 0 ? fd : io_write_all(fd, line, SESSION_ID_LENGTH + 1);
    return result < 0 ? error_set(err, -result, "cannot write in '%s'", session->store.path) : 0;
}

int session_create(struct session **out, const char *project, const char *name, struct error *err)
{
    AUTO_STORE struct store store = STORE_INIT;
    int result = name ? check_name(name, err) : 0;
    if (result < 0 || (result = store_open(&store, err)) < 0)
        return result;
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, 0) < 0)
        return error_set(err, errno, "cannot choose a session id");
    char path[32];
    snprintf(path, sizeof path, "sessions/%012llx", (unsigned long long)(random >> 16));
    AUTO_SESSION struct session *session = session_new(&store, strchr(path, '/') + 1);
    if (mkdirat(store.fd, path, 0700) < 0 ||
        (session->dir_fd = openat(store.fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_set(err, errno, "cannot create a session in '%s'", store.path);
    session->project = xstrdup(project);
    session->state = SESSION_INTERRUPTED;
    session->created_ms = clock_wall_ms();
    session->extra = cJSON_CreateObject();
    result = take_lock(session, err);
    if (result == 0 && name && (result = claim_name(session, name, err)) == 0)
        session->name = xstrdup(name);
    if (result < 0 || (result = add_to_project(session, err)) < 0) {
        session_delete(session, NULL);
        return result;
    }
    *out = take_ptr(&session);
    return 0;
}

int session_add_layer(struct session *session, const char *root, struct error *err)
{
    for (size_t i = 0; i < session->layer_count; i++)
        if (str_eq(session->layers[i].root, root))
            return (int)i;
    AUTO_FREE char *path = xasprintf("layers/%zu", session->layer_count);
    AUTO_FD int dir = tree_make_dirs(session->dir_fd, path, 0700);
    /* The upper directory's own mode is what the sandbox shows for the root. */
    struct stat st = { .st_mode = 0755 };
    (void)stat(root, &st);
    if (dir < 0 || (mkdirat(dir, "upper", 0700) < 0 && errno != EEXIST) ||
        fchmodat(dir, "upper", st.st_mode & 01777, 0) < 0 ||
        (mkdirat(dir, "work", 0700) < 0 && errno != EEXIST))
        return error_set(err, dir < 0 ? -dir : errno, "cannot create '%s/%s'", session->dir, path);
    push_layer(session, root);
    return (int)session->layer_count - 1;
}

int session_open_upper(const struct session *session, size_t layer, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/upper", session->layers[layer].dir);
    int fd = tree_open(session->dir_fd, path, O_RDONLY | O_DIRECTORY, 0);
    return fd < 0 ? error_set(err, -fd, "cannot open '%s/%s'", session->dir, path) : fd;
}

void session_set_listed(const struct session *session, bool listed)
{
    char marker[32];
    snprintf(marker, sizeof marker, "listed/%s", session->id);
    if (!listed)
        unlinkat(session->store.fd, marker, 0);
    else if (linkat(session->dir_fd, "lock", session->store.fd, marker, 0) < 0)
        utimensat(session->store.fd, marker, NULL, 0); /* a link needs no new inode */
}

bool session_is_listed(const struct session *session)
{
    AUTO_FREE char *marker = xasprintf("listed/%s", session->id);
    return faccessat(session->store.fd, marker, F_OK, 0) == 0;
}

int session_delete(struct session *session, struct error *err)
{
    /* Without its record the rest is no session, however far its removal gets. */
    if (unlinkat(session->dir_fd, "session.json", 0) < 0 && errno != ENOENT)
        return error_set(err, errno, "cannot remove '%s'", session->dir);
    if (session->name) {
        AUTO_FREE char *link = xasprintf("names/%s", session->name);
        unlinkat(session->store.fd, link, 0);
    }
    session_set_listed(session, false);
    AUTO_FREE char *path = xasprintf("sessions/%s", session->id);
    int result = tree_remove(session->store.fd, path);
    return result < 0 ? error_set(err, -result, "cannot remove '%s'", session->dir) : 0;
}
