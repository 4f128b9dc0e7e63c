/* One session on disk. Its directory holds:
 *
 *   session.json    what is in struct session; written only by whoever holds the lock
 *   policy.json     the policy, for `resume`; may hold values given with --env
 *   lock            held by the supervisor for as long as an upper directory may be mounted
 *   socket          the supervisor's
 *   home/           the private home
 *   layers/N/       upper/ and work/ of each staged root
 *
 * Other modules keep their own files there. A session that has ended, has no name and changed
 * nothing is "folded": still there by its id, but not listed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "engine/base/json.h"
#include "engine/base/strv.h"
#include "sessions/store/store.h"

#define SESSION_ID_LENGTH 12
#define SESSION_NAME_MAX 64
#define SESSION_FOLDED_MAX 1000

enum session_state {
    SESSION_RUNNING,
    SESSION_PAUSED,
    SESSION_EXITED,
    SESSION_INTERRUPTED
};
const char *session_state_name(enum session_state state);

/* A staged root. Where one lies inside another, the inner one owns its subtree. */
struct layer {
    char *root;         /* on the host and inside; absolute, without links */
    char *dir;          /* "layers/N", in the session's directory */
    struct strv hidden; /* relative to `root`: masked inside, never changes, never overwritten */
};

struct session {
    struct store store; /* its own */
    int dir_fd;
    char *dir; /* absolute */
    int lock_fd;

    char id[SESSION_ID_LENGTH + 1];
    char *name;    /* or NULL */
    char *project; /* absolute, without links */
    struct strv command;
    struct layer *layers;
    size_t layer_count;

    enum session_state state;
    int exit_code; /* -1 until the end, and when interrupted */
    bool oom_killed;
    char *reason; /* why Holdfast ended it, or NULL */
    /* Wall clock. The session's layers were first mounted after `created_ms`. */
    int64_t created_ms, started_ms, ended_ms;
    cJSON *extra; /* an object; services' own fields, which `status` prints */
};

/* Makes the directory and takes the lock. Fill in the rest, then session_save. */
int session_create(struct session **out, const char *project, const char *name, struct error *err);

/* By name, else by id or its unique prefix, or "last": the newest of the project that encloses
 * the current directory. */
int session_open(struct session **out, const char *reference, struct error *err);
void session_free(struct session *session);

/* Reads the session with exactly this id from an open store. -ENOENT if there is none. */
int session_open_id(struct session **out, const struct store *store, const char *id,
                    struct error *err);

static inline void drop_session(struct session **session)
{
    session_free(*session);
}
#define AUTO_SESSION __attribute__((cleanup(drop_session)))

int session_reload(struct session *session, struct error *err);
int session_save(const struct session *session, struct error *err); /* needs the lock */

/* The name, else the id. */
const char *session_label(const struct session *session);

static inline bool session_is_live(const struct session *session)
{
    return session->state == SESSION_RUNNING || session->state == SESSION_PAUSED;
}

/* Adds a layer with its directories, or returns the one that has this root. Returns its index. */
int session_add_layer(struct session *session, const char *root, struct error *err);
int session_open_upper(const struct session *session, size_t layer, struct error *err);

/* Excludes a supervisor and every other holder, so the upper directories may be changed directly.
 * Waits for a holder that is not a live supervisor, and reloads the session. Returns -EBUSY if the
 * session is live. Released by session_unlock or session_free. */
int session_lock(struct session *session, struct error *err);
void session_unlock(struct session *session);
/* With the lock: until it is released, the session counts as live. */
int session_go_live(struct session *session, struct error *err);

/* Returns a blocking connection to the supervisor (engine/base/channel.h; the requests are in
 * sessions/supervisor/service.h), or -ESRCH if there is none. */
int session_connect(const struct session *session, struct error *err);
/* Connects, makes one request, and hangs up. Takes `request`; `reply` may be NULL. */
struct message;
int session_call(const struct session *session, cJSON *request, struct message *reply,
                 struct error *err);
/* For the supervisor: returns the listening socket. */
int session_listen(const struct session *session, struct error *err);

/* Folds or unfolds. */
void session_set_listed(const struct session *session, bool listed);
bool session_is_listed(const struct session *session);

/* Deletes everything, whatever is staged. Needs the lock. */
int session_delete(struct session *session, struct error *err);

/* Sessions, newest first. They hold no descriptors (`dir_fd` is -1): open one by id to use it.
 * The state directory's listed/ is worth an inotify watch: an entry is touched whenever its
 * session starts, pauses or ends. */
struct session_list {
    struct session **items;
    size_t count;
    size_t folded;  /* left out, unless `all`; counted only up to SESSION_FOLDED_MAX */
    size_t damaged; /* could not be read */
};
int session_list_load(struct session_list *list, bool all, struct error *err);
void session_list_clear(struct session_list *list);
