#include "sessions/review/access.h"

#include <poll.h>
#include <sys/file.h>

#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/recall.h"
#include "sessions/review/picture.h"
#include "sessions/review/review.h"

/* In the state directory: a file for each session with an open step, locked by whoever runs it. */
#define MARKERS "deciding"
#define SETTLE_PATIENCE_MS 30000 /* for a session that is just starting or ending */

int access_open_stage(struct stage *stage, const struct session *session, struct error *err)
{
    int result = stage_init(stage, session->dir_fd, session->created_ms, err);
    for (size_t i = 0; result == 0 && i < session->layer_count; i++) {
        const struct layer *layer = &session->layers[i];
        AUTO_STRV struct strv hidden = { 0 };
        strv_add_all(&hidden, layer->hidden.items);
        for (size_t other = 0; other < session->layer_count; other++) {
            const char *inner = path_below(layer->root, session->layers[other].root);
            if (inner && *inner)
                strv_add(&hidden, inner);
        }
        int upper_fd = session_open_upper(session, i, err);
        if (upper_fd < 0)
            return upper_fd;
        int host_fd = stage_add_layer(stage, layer->root, upper_fd, &hidden)->host_fd;
        if (host_fd < 0 && !means_absent(host_fd))
            result = error_set(err, -host_fd, "cannot open '%s'", layer->root);
    }
    return result;
}

static int reach_sandbox(struct access *access, bool freeze, struct error *err)
{
    access->connection = session_connect(access->session, err);
    int result = MIN(access->connection, 0);
    if (result == 0 && freeze)
        result = channel_call(access->connection, message_new("hold"), NULL, NULL, err);
    if (result == 0 && (result = session_reload(access->session, err)) == 0)
        result = access_open_stage(&access->stage, access->session, err);
    for (size_t i = 0; result == 0 && i < access->stage.layer_count; i++) {
        AUTO_MESSAGE struct message reply = { 0 };
        cJSON *request = message_new("layer");
        json_set_int(request, "layer", (int64_t)i);
        result = channel_call(access->connection, request, NULL, &reply, err);
        if (result == 0 && reply.fd_count == 2) {
            access->stage.layers[i]->merged_fd = take_fd(&reply.fds[0]);
            access->stage.layers[i]->remount_fd = take_fd(&reply.fds[1]);
        } else if (result == 0) {
            result = error_say(err, EPROTO, "the supervisor sent no directory");
        }
    }
    if (result < 0) {
        stage_clear(&access->stage);
        drop_fd(&access->connection);
    }
    return result;
}

static int exclude_agent(struct access *access, struct error *err)
{
    struct session *session = access->session;
    for (int64_t deadline = clock_monotonic_ms() + SETTLE_PATIENCE_MS;; poll(NULL, 0, 5)) {
        bool had_lock = session->lock_fd >= 0;
        int result = session_lock(session, err);
        access->locked = result == 0 && !had_lock;
        if (result != -EBUSY)
            return result < 0 ? result : access_open_stage(&access->stage, session, err);
        result = reach_sandbox(access, true, err);
        if ((result != -ESRCH && result != -EPIPE && result != -ECONNRESET) ||
            clock_monotonic_ms() > deadline)
            return result;
    }
}

static bool is_restoring(const struct session *session)
{
    return faccessat(session->dir_fd, CHECKPOINT_RESTORING, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool has_open_step(const struct session *session)
{
    return faccessat(session->dir_fd, OPEN_STEP, F_OK, AT_SYMLINK_NOFOLLOW) == 0 ||
           is_restoring(session);
}

int access_begin(struct access *access, struct session *session, enum access_kind kind,
                 struct error *err)
{
    for (enum access_kind now = kind;; now = now == ACCESS_CHANGE ? kind : ACCESS_CHANGE) {
        access->session = session;
        int result = now == ACCESS_CHANGE ? exclude_agent(access, err)
                     : now == ACCESS_LOOK ? reach_sandbox(access, false, err)
                                          : access_open_stage(&access->stage, session, err);
        if (result < 0 || (result = stage_load(&access->stage, err)) < 0 ||
            (now == ACCESS_CHANGE && (result = recall_forget(&access->stage, err)) < 0))
            return result;
        bool interrupted = has_open_step(session);
        if (interrupted && now == ACCESS_CHANGE &&
            ((result = access_announce(access, err)) < 0 ||
             (result = (is_restoring(session) ? restore_interrupted
                                              : conclude_interrupted)(access, err)) < 0))
            return result;
        if (now == kind && (!interrupted || now == ACCESS_CHANGE))
            return 0;
        access_end(access);
    }
}

int access_announce(struct access *access, struct error *err)
{
    const struct session *session = access->session;
    if (access->project_lock >= 0)
        return 0;
    AUTO_FD int project = store_project_dir(&session->store, session->project, err);
    if (project < 0)
        return project;
    access->project_lock = tree_open(project, "apply.lock", O_RDWR | O_CREAT, 0600);
    int result = MIN(access->project_lock, 0);
    while (result == 0 && flock(access->project_lock, LOCK_EX) < 0)
        result = errno == EINTR ? 0 : -errno;
    /* Whoever leaves the directory empty removes it. */
    for (int tries = 0; result == 0 && access->marker < 0; tries++) {
        AUTO_FD int dir = tree_make_dirs(session->store.fd, MARKERS, 0700);
        access->marker = dir < 0 ? dir : tree_open(dir, session->id, O_RDWR | O_CREAT, 0600);
        if (access->marker < 0 && (access->marker != -ENOENT || tries == 100))
            result = access->marker;
    }
    if (result < 0)
        return error_set(err, -result, "cannot write to '%s'", session->store.path);
    flock(access->marker, LOCK_SH);
    return 0;
}

static void remove_marker(const struct store *store, const char *id)
{
    AUTO_FREE char *marker = path_join(MARKERS, id);
    unlinkat(store->fd, marker, 0);
    unlinkat(store->fd, MARKERS, AT_REMOVEDIR);
}

void access_end(struct access *access)
{
    if (access->marker >= 0 && !has_open_step(access->session))
        remove_marker(&access->session->store, access->session->id);
    drop_fd(&access->marker);
    if (access->project_lock >= 0)
        flock(access->project_lock, LOCK_UN);
    drop_fd(&access->project_lock);
    stage_clear(&access->stage);
    drop_fd(&access->connection);
    if (access->locked)
        session_unlock(access->session);
    access->locked = false;
}

static int recover_session(const struct store *store, int dir_fd, const char *id, struct error *err)
{
    AUTO_FD int marker = tree_open(dir_fd, id, O_RDONLY, 0);
    if (marker < 0 || flock(marker, LOCK_EX | LOCK_NB) < 0)
        return 0; /* still at work */
    drop_fd(&marker);
    AUTO_SESSION struct session *session = NULL;
    AUTO_ACCESS struct access access = ACCESS_INIT;
    int result = session_open_id(&session, store, id, err);
    if (result == 0)
        result = access_begin(&access, session, ACCESS_READ, err);
    if (result < 0 && session)
        return error_hint(err, "an interrupted decision in session %s is still unfinished",
                          session_label(session));
    remove_marker(store, id);
    return 0;
}

int review_recover(const struct store *store, struct error *err)
{
    AUTO_DIR DIR *dir = tree_open_dir(store->fd, MARKERS);
    int result = 0;
    for (struct dirent *entry; dir && (entry = tree_next(dir));) {
        struct error failure;
        if (recover_session(store, dirfd(dir), entry->d_name, &failure) < 0) {
            result = -failure.code;
            if (err)
                *err = failure;
        }
    }
    return result;
}
