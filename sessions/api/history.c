#include "sessions/api/history.h"

#include <inttypes.h>

#include "engine/base/clock.h"
#include "engine/base/disk_usage.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "sessions/api/launch.h"
#include "sessions/review/checkpoint.h"
#include "sessions/store/events.h"

#define USAGE_FILE "disk-usage"
#define USAGE_WORTH_KEEPING_MS 3
#define USAGE_LIVE_MS 30000

/* Does `act`, which gives -EBUSY under a running agent. */
static int without_agent(struct session *session,
                         int (*act)(struct session *, void *, struct error *), void *data,
                         struct error *err)
{
    int result = act(session, data, err);
    if (result != -EBUSY || !session_is_live(session) || (result = launch_stop(session, err)) < 0)
        return result;
    struct error failure;
    AUTO_LAUNCHED struct launched launched = LAUNCHED_INIT;
    result = act(session, data, err);
    int started =
        launch_resume(session->id, &(struct launch){ .io = LAUNCH_EMULATED }, &launched, &failure);
    if (result == 0 && started < 0)
        return error_say(err, -started, "that is done, but the agent did not start again: %s",
                         failure.message);
    return result < 0 ? result : 1;
}

static int restore(struct session *session, void *label, struct error *err)
{
    return checkpoint_restore(session, label, err);
}

int history_restore(struct session *session, const char *label, struct error *err)
{
    int result = checkpoint_check(session, label, err);
    return result < 0 ? result : without_agent(session, restore, (void *)label, err);
}

static int undo(struct session *session, void *outcome, struct error *err)
{
    int result = review_undo(session, NULL, outcome, err);
    return result == -EBUSY && !str_eq(((struct outcome *)outcome)->undone, "restore") ? -EAGAIN
                                                                                       : result;
}

int history_undo(struct session *session, struct outcome *outcome, struct error *err)
{
    return without_agent(session, undo, outcome, err);
}

int history_fork(struct session *session, const char *label, const char *name, struct session **out,
                 struct error *err)
{
    AUTO_SESSION struct session *fork = NULL;
    AUTO_JSON cJSON *policy = NULL;
    int result = session_create(&fork, session->project, name, err);
    if (result < 0)
        return result;
    strv_add_all(&fork->command, session->command.items);
    fork->state = SESSION_EXITED;
    fork->exit_code = 0;
    json_set_str(fork->extra, "forked_from", session->id);
    if ((result = checkpoint_copy_state(session, label, fork, err)) < 0 ||
        (result = json_load(session->dir_fd, "policy.json", &policy, err)) < 0 ||
        (result = json_save(fork->dir_fd, "policy.json", policy, false, err)) < 0 ||
        (result = session_save(fork, err)) < 0) {
        session_delete(fork, NULL);
        return result;
    }
    cJSON *event = cJSON_CreateObject();
    json_set_str(event, "from", session_label(session));
    if (label)
        json_set_str(event, "label", label);
    events_append(fork->dir_fd, "fork", event);
    session_set_listed(fork, true);
    session_unlock(fork);
    *out = take_ptr(&fork);
    return 0;
}

static int64_t modified_ms(int dir_fd, const char *name)
{
    struct stat st;
    return fstatat(dir_fd, name, &st, 0) < 0
               ? 0
               : st.st_mtim.tv_sec * 1000 + st.st_mtim.tv_nsec / 1000000;
}

static int open_dir(const struct store *store, const struct session *session)
{
    AUTO_FREE char *path = path_join("sessions", session->id);
    return tree_open(store->fd, path, O_RDONLY | O_DIRECTORY, 0);
}

uint64_t history_disk_usage(const struct store *store, const struct session *session)
{
    AUTO_FD int dir = open_dir(store, session);
    AUTO_BUF struct buf text = { 0 };
    int64_t kept_ms = modified_ms(dir, USAGE_FILE), began_ms = clock_wall_ms();
    if (kept_ms &&
        kept_ms >
            (session_is_live(session) ? began_ms - USAGE_LIVE_MS : modified_ms(dir, EVENTS_FILE)) &&
        tree_read_file(dir, USAGE_FILE, &text, 32, NULL) == 0)
        return strtoull(buf_str(&text), NULL, 10);
    uint64_t bytes = disk_usage(dir, "");
    buf_printf(&text, "%" PRIu64, bytes);
    if (clock_wall_ms() - began_ms > USAGE_WORTH_KEEPING_MS)
        tree_write_file(dir, USAGE_FILE, text.data, text.len, false, NULL);
    return bytes;
}

static int consider(struct gc *gc, const struct store *store, const char *id, uint64_t bytes,
                    struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    if (session_open_id(&session, store, id, NULL) < 0 || session_lock(session, NULL) < 0)
        return 0;
    int64_t last_ms = MAX(modified_ms(session->dir_fd, EVENTS_FILE), session->created_ms);
    if (session_is_listed(session) &&
        (uint64_t)MAX(clock_wall_ms() - last_ms, 0) < gc->max_age_ms &&
        (!gc->max_bytes || gc->left_bytes <= gc->max_bytes)) {
        if (!gc->dry_run)
            review_expire(session);
        return 0;
    }
    if (!gc->force && review_has_work(session, NULL) != 0) {
        gc->spared++;
        return 0;
    }
    if (gc->removed)
        gc->removed(session, bytes);
    gc->count++;
    gc->freed_bytes += bytes;
    gc->left_bytes -= bytes;
    return gc->dry_run ? 0 : session_delete(session, err);
}

int history_collect(struct gc *gc, struct error *err)
{
    AUTO_STORE struct store store = STORE_INIT;
    __attribute__((cleanup(session_list_clear))) struct session_list list = { 0 };
    int result = store_open(&store, err);
    if (result < 0 || (result = review_recover(&store, err)) < 0 ||
        (result = session_list_load(&list, true, err)) < 0)
        return result;
    AUTO_FREE uint64_t *sizes = xcalloc(list.count + 1, sizeof *sizes);
    for (size_t i = 0; i < list.count; i++)
        gc->left_bytes += sizes[i] = history_disk_usage(&store, list.items[i]);
    for (size_t i = list.count; result == 0 && i-- > 0;)
        result = consider(gc, &store, list.items[i]->id, sizes[i], err);
    return result;
}
