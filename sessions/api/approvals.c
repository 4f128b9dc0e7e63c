#include "sessions/api/approvals.h"

#include <poll.h>

#include "engine/base/channel.h"
#include "engine/base/mem.h"

void approval_list_clear(struct approval_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        approval_clear(&list->items[i]);
    free(list->items);
    *list = (struct approval_list){ 0 };
}

static struct approval *list_find(struct approval_list *list, int64_t id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].id == id)
            return &list->items[i];
    return NULL;
}

static void list_put(struct approval_list *list, const cJSON *json)
{
    struct approval request = { 0 };
    if (approval_from_json(&request, json) < 0)
        return;
    struct approval *slot = list_find(list, request.id);
    if (!slot)
        slot = ARRAY_PUSH(list->items, list->count);
    approval_clear(slot);
    *slot = request;
}

static void list_drop(struct approval_list *list, int64_t id)
{
    struct approval *slot = list_find(list, id);
    if (!slot)
        return;
    approval_clear(slot);
    list->count--;
    memmove(slot, slot + 1, (size_t)(list->items + list->count - slot) * sizeof *slot);
}

static bool session_is_gone(int result)
{
    return result == -ESRCH || result == -EPIPE;
}

int approvals_pending(const struct session *session, struct approval_list *out, struct error *err)
{
    AUTO_MESSAGE struct message reply = { 0 };
    int result = session_call(session, message_new("pending"), &reply, err);
    const cJSON *requests = json_get(reply.json, "requests"), *item = NULL;
    cJSON_ArrayForEach (item, requests)
        list_put(out, item);
    return session_is_gone(result) ? 0 : result;
}

static cJSON *answer_message(int64_t id, struct answer answer, const char *by)
{
    cJSON *message = message_new("answer");
    json_set_int(message, "id", id);
    json_set_bool(message, "allow", answer.allow);
    json_set_str(message, "scope", approval_scope_name(answer.scope));
    json_set_bool(message, "always", answer.always);
    json_set_str(message, "by", by);
    return message;
}

int approvals_answer(const struct session *session, int64_t id, struct answer answer,
                     const char *by, struct error *err)
{
    int result = session_call(session, answer_message(id, answer, by), NULL, err);
    if (session_is_gone(result))
        return error_say(err, ENOENT, "session '%s' has ended, so no request is waiting",
                         session_label(session));
    return result;
}

int approval_feed_open(struct approval_feed *feed, const struct session *session, struct error *err)
{
    AUTO_FD int fd = session_connect(session, err);
    if (fd < 0)
        return fd;
    if (channel_write(fd, message_new("follow_approvals"), NULL) < 0)
        return error_say(err, ESRCH, "session '%s' has ended", session_label(session));
    *feed = (struct approval_feed){ .fd = take_fd(&fd) };
    return 0;
}

int approval_feed_read(struct approval_feed *feed)
{
    /* Bounded, so that a flood of requests cannot keep a screen from drawing. */
    for (int i = 0; i < 256; i++) {
        if (poll(&(struct pollfd){ .fd = feed->fd, .events = POLLIN }, 1, 0) <= 0)
            break;
        AUTO_MESSAGE struct message message = { 0 };
        if (channel_read(feed->fd, &message) < 0) {
            approval_list_clear(&feed->pending);
            return -EPIPE;
        }
        if (str_eq(message.op, "asked"))
            list_put(&feed->pending, json_get(message.json, "request"));
        else if (str_eq(message.op, "settled"))
            list_drop(&feed->pending, json_int(message.json, "id", 0));
    }
    return 0;
}

int approval_feed_answer(struct approval_feed *feed, int64_t id, struct answer answer,
                         const char *by)
{
    return channel_write(feed->fd, answer_message(id, answer, by), NULL);
}

void approval_feed_clear(struct approval_feed *feed)
{
    drop_fd(&feed->fd);
    approval_list_clear(&feed->pending);
}

int approvals_grants(const struct session *session, struct grants *out, struct error *err)
{
    AUTO_FD int project_fd = store_project_dir(&session->store, session->project, err);
    int result = project_fd < 0 ? project_fd : grants_load(out, project_fd, err);
    return result < 0 ? result : grants_load(out, session->dir_fd, err);
}

/* Returns whether any grant was removed. */
static int revoke_in(int dir_fd, const char *id, struct error *err)
{
    AUTO_GRANTS struct grants grants = { 0 };
    AUTO_FD int lock = grants_lock(dir_fd, err);
    if (lock < 0)
        return lock;
    int result = grants_load(&grants, dir_fd, err);
    if (!id)
        grants_clear(&grants); /* also the way out of a damaged file */
    else if (result < 0 || !grants_remove(&grants, id))
        return result;
    result = grants_save(&grants, dir_fd, true, err);
    return result < 0 ? result : 1;
}

static int reload_project(const char *project, struct error *err)
{
    __attribute__((cleanup(session_list_clear))) struct session_list list = { 0 };
    int result = session_list_load(&list, false, err);
    for (size_t i = 0; i < list.count; i++) {
        AUTO_SESSION struct session *live = NULL;
        if (!session_is_live(list.items[i]) || !str_eq(list.items[i]->project, project) ||
            session_open(&live, list.items[i]->id, NULL) < 0)
            continue;
        int told = session_call(live, message_new("reload_grants"), NULL, result < 0 ? NULL : err);
        if (result == 0 && !session_is_gone(told))
            result = told;
    }
    return result;
}

int approvals_revoke(const struct session *session, const char *id, struct error *err)
{
    AUTO_FD int project_fd = store_project_dir(&session->store, session->project, err);
    int own = project_fd < 0 ? project_fd : revoke_in(session->dir_fd, id, err);
    if (own < 0)
        return own;
    int shared = id && own ? 0 : revoke_in(project_fd, id, err);
    if (!own && !shared) {
        error_say(err, ENOENT, "there is no grant '%s'", id);
        return error_hint(err, "'holdfast grants %s' lists them.", session_label(session));
    }
    int result = reload_project(session->project, shared < 0 ? NULL : err);
    return shared < 0 ? shared : result;
}
