/* The session's one approval queue, its grants and their log. Besides the askers' messages
 * (engine/gate/approval.h) it takes:
 *   pending                              -> requests
 *   follow_approvals                     no reply; then `asked {request}` and `settled {id}`
 *   answer id allow scope always by
 *   reload_grants                        after a revocation was written to the files
 *   refused request                      no reply; a gateway denied this by a rule or a grant */
#include <fcntl.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/gate/grants.h"
#include "engine/policy/policy.h"
#include "sessions/store/events.h"
#include "sessions/supervisor/approvals.h"
#include "sessions/supervisor/approver.h"

#define DEFAULT_TIMEOUT_MS (10 * 60 * 1000)
#define MAX_NOTES 10

struct audience {
    struct client **clients;
    size_t count;
};

struct approvals {
    struct supervisor *supervisor;
    struct queue queue;
    struct approver approver;
    struct grants grants; /* the project's, then the session's */
    bool grants_loaded;
    struct audience followers, gateways;
    struct strv notes;  /* what a foreground run has been told */
    char *last_refusal; /* not logged again while it repeats */
};

extern const struct service service_approvals;

static void audience_send(const struct audience *audience, cJSON *notice)
{
    for (size_t i = 0; i < audience->count; i++)
        client_send(audience->clients[i], cJSON_Duplicate(notice, true), NULL);
    cJSON_Delete(notice);
}

static void audience_remove(struct audience *audience, const struct client *client)
{
    for (size_t i = audience->count; i-- > 0;)
        if (audience->clients[i] == client)
            audience->clients[i] = audience->clients[--audience->count];
}

static bool nobody_to_ask(const struct approvals *approvals)
{
    const struct policy *policy = approvals->supervisor->policy;
    return approvals->supervisor->foreground && !policy->approver && !policy->ask_timeout_ms;
}

static void log_answer(struct approvals *approvals, const struct approval *request,
                       struct answer answer, const char *by)
{
    cJSON *event = cJSON_CreateObject();
    if (request->id)
        json_set_int(event, "id", request->id);
    json_set_str(event, "decision", answer.allow ? "allow" : "deny");
    json_set_str(event, "op", request->op);
    json_add_name(event, "target", request->target);
    json_set_str(event, "by", by);
    if (answer.scope != SCOPE_ONCE)
        json_set_str(event, "scope", approval_scope_name(answer.scope));
    if (answer.always)
        json_set_bool(event, "always", true);
    events_append(approvals->supervisor->session->dir_fd, "answer", event);
}

static void log_request(struct approvals *approvals, const struct approval *request)
{
    static const char *const unlogged[] = { "waiting", "asked_ms", "deadline_ms", "hint", "root" };
    cJSON *event = approval_to_json(request);
    for (size_t i = 0; i < ARRAY_LEN(unlogged); i++)
        cJSON_DeleteItemFromObjectCaseSensitive(event, unlogged[i]);
    events_append(approvals->supervisor->session->dir_fd, "request", event);
}

static char *how_to_allow(const struct approval *request)
{
    if (request->hint)
        return xasprintf("add %s, or ", request->hint);
    if (request->kind != APPROVAL_FILE)
        return xstrdup("");
    char *word = (char *)(request->destination ? request->destination : request->target);
    AUTO_BUF struct buf quoted = { 0 };
    text_add_command(&quoted, (char *[]){ word, NULL });
    return xasprintf("add --allow-path %s, or ", buf_str(&quoted));
}

/* A foreground run has no screen for prompts, so it is told of each, within reason. */
static void tell_foreground(struct approvals *approvals, const struct approval *request)
{
    struct supervisor *supervisor = approvals->supervisor;
    const char *label = session_label(supervisor->session);
    AUTO_FREE char *what = approval_describe(request);
    if (!nobody_to_ask(approvals)) {
        supervisor_say(supervisor,
                       "waiting %s for leave to %s\n  holdfast answer %s %lld allow|deny",
                       units_duration((uint64_t)approvals->queue.timeout_ms).text, what, label,
                       (long long)request->id);
        return;
    }
    if (approvals->notes.count > MAX_NOTES || strv_has(&approvals->notes, what))
        return;
    strv_add(&approvals->notes, what);
    AUTO_FREE char *how = how_to_allow(request);
    if (approvals->notes.count > MAX_NOTES)
        supervisor_say(supervisor, "more was denied: see 'holdfast log %s'", label);
    else
        supervisor_say(supervisor,
                       "denied a request to %s: nobody is here to ask\n  To allow it, %sbe asked: "
                       "use the workbench, --approver CMD or --ask-timeout 5m",
                       what, how);
}

static cJSON *asked_notice(const struct pending *pending)
{
    cJSON *notice = message_new("asked");
    json_set(notice, "request", approval_to_json(&pending->request));
    return notice;
}

static void on_changed(void *data, struct pending *pending, bool is_new)
{
    struct approvals *approvals = data;
    if (!nobody_to_ask(approvals))
        audience_send(&approvals->followers, asked_notice(pending));
    if (!is_new)
        return;
    log_request(approvals, &pending->request);
    approver_wake(&approvals->approver);
    if (approvals->supervisor->foreground && !approvals->supervisor->policy->approver)
        tell_foreground(approvals, &pending->request);
}

static void send_verdict(struct waiter waiter, bool allow, const char *by)
{
    cJSON *notice = message_new("verdict");
    json_set_int(notice, "tag", waiter.tag);
    json_set_bool(notice, "allow", allow);
    json_set_str(notice, "by", by);
    client_send(waiter.asker, notice, NULL);
}

static void on_settled(void *data, const struct pending *pending, struct answer answer,
                       const char *by)
{
    struct approvals *approvals = data;
    log_answer(approvals, &pending->request, answer, by);
    for (int64_t i = 0; i < pending->request.waiting; i++)
        send_verdict(pending->waiters[i], answer.allow, by);
    cJSON *notice = message_new("settled");
    json_set_int(notice, "id", pending->request.id);
    audience_send(&approvals->followers, notice);
    approver_cancel(&approvals->approver, pending->request.id);
}

static cJSON *grants_notice(const struct approvals *approvals, bool revoked)
{
    cJSON *notice = message_new("grants");
    json_set(notice, "grants", grants_to_json(&approvals->grants));
    json_set_bool(notice, "revoked", revoked);
    return notice;
}

/* The files are the truth: other sessions and commands write them too. One that cannot be read
 * grants nothing. */
static void load_grants(struct approvals *approvals, bool revoked)
{
    const struct session *session = approvals->supervisor->session;
    struct error err = { 0 };
    grants_clear(&approvals->grants);
    AUTO_FD int project_fd = store_project_dir(&session->store, session->project, &err);
    if (project_fd >= 0)
        grants_load(&approvals->grants, project_fd, &err);
    grants_load(&approvals->grants, session->dir_fd, &err);
    if (err.code && !approvals->grants_loaded)
        supervisor_say(
            approvals->supervisor,
            "saved grants are ignored: %s\n  'holdfast grants %s --revoke-all' starts afresh",
            err.message, session_label(session));
    approvals->grants_loaded = true;
    audience_send(&approvals->gateways, grants_notice(approvals, revoked));

    struct pending *next = NULL;
    for (struct pending *pending = approvals->queue.pending; pending; pending = next) {
        next = pending->next;
        enum verdict verdict = grants_judge(&approvals->grants, &pending->request);
        if (verdict != VERDICT_ASK)
            queue_settle(pending, (struct answer){ .allow = verdict == VERDICT_ALLOW }, "grant");
    }
}

static int save_answer(struct approvals *approvals, const struct approval *request,
                       struct answer answer, struct error *err)
{
    const struct session *session = approvals->supervisor->session;
    AUTO_FD int project_fd =
        answer.always ? store_project_dir(&session->store, session->project, err) : -1;
    int dir_fd = answer.always ? project_fd : session->dir_fd;
    AUTO_FD int lock = dir_fd < 0 ? dir_fd : grants_lock(dir_fd, err);
    AUTO_GRANTS struct grants grants = { 0 };
    int result = lock < 0 ? lock : grants_load(&grants, dir_fd, err);
    if (result < 0)
        return result;
    grants_remember(&grants, request, answer);
    return grants_save(&grants, dir_fd, answer.always, err);
}

void approvals_share_grants(struct supervisor *supervisor, struct client *client)
{
    struct approvals *approvals = supervisor_service(supervisor, &service_approvals);
    *ARRAY_PUSH(approvals->gateways.clients, approvals->gateways.count) = client;
    load_grants(approvals, false);
}

static int handle_ask(void *state, struct client *client, struct message *message,
                      struct error *err)
{
    struct approvals *approvals = state;
    struct waiter waiter = { client, json_int(message->json, "tag", 0) };
    AUTO_APPROVAL struct approval request = { 0 };
    if (approval_from_json(&request, json_get(message->json, "request")) < 0)
        return error_say(err, EINVAL, "a request needs a kind, an operation and a target");
    request.id = 0;

    enum verdict verdict = grants_judge(&approvals->grants, &request);
    if (verdict == VERDICT_ASK) { /* another session may have said "always" since */
        load_grants(approvals, false);
        verdict = grants_judge(&approvals->grants, &request);
    }
    if (verdict != VERDICT_ASK) {
        send_verdict(waiter, verdict == VERDICT_ALLOW, "grant");
        return 0;
    }

    AUTO_FREE char *command = NULL;
    if (!request.command) {
        AUTO_FD int proc_fd = open("/proc", O_PATH | O_CLOEXEC);
        AUTO_BUF struct buf session_command = { 0 };
        text_add_command(&session_command, approvals->supervisor->session->command.items);
        command = request.pid > 0 ? approval_command(proc_fd, request.pid) : NULL;
        request.command = command = command ? command : buf_take(&session_command);
    }
    struct pending *pending = queue_add(&approvals->queue, &request, waiter);
    if (!pending) {
        log_answer(approvals, &request, (struct answer){ .allow = false }, "a full queue");
        send_verdict(waiter, false, "a full queue");
    } else if (nobody_to_ask(approvals)) {
        queue_settle(pending, (struct answer){ .allow = false }, "default");
    }
    return 0;
}

static int handle_withdraw(void *state, struct client *client, struct message *message,
                           struct error *err)
{
    (void)err;
    struct approvals *approvals = state;
    queue_withdraw(&approvals->queue, client, json_int(message->json, "tag", 0));
    return 0;
}

static int handle_refused(void *state, struct client *client, struct message *message,
                          struct error *err)
{
    (void)client;
    (void)err;
    struct approvals *approvals = state;
    AUTO_APPROVAL struct approval request = { 0 };
    if (approval_from_json(&request, json_get(message->json, "request")) < 0)
        return 0;
    AUTO_FREE char *what = approval_describe(&request);
    if (str_eq(what, approvals->last_refusal))
        return 0;
    bool by_grant = grants_judge(&approvals->grants, &request) == VERDICT_DENY;
    log_answer(approvals, &request, (struct answer){ .allow = false }, by_grant ? "grant" : "rule");
    free(approvals->last_refusal);
    approvals->last_refusal = take_ptr(&what);
    return 0;
}

static int handle_pending(void *state, struct client *client, struct message *message,
                          struct error *err)
{
    (void)message;
    (void)err;
    struct approvals *approvals = state;
    cJSON *reply = cJSON_CreateObject(), *requests = cJSON_AddArrayToObject(reply, "requests");
    for (const struct pending *pending = approvals->queue.pending; pending; pending = pending->next)
        cJSON_AddItemToArray(requests, approval_to_json(&pending->request));
    client_ok(client, reply, NULL);
    return 0;
}

static int handle_follow(void *state, struct client *client, struct message *message,
                         struct error *err)
{
    (void)message;
    (void)err;
    struct approvals *approvals = state;
    *ARRAY_PUSH(approvals->followers.clients, approvals->followers.count) = client;
    for (const struct pending *pending = approvals->queue.pending; pending; pending = pending->next)
        client_send(client, asked_notice(pending), NULL);
    return 0;
}

static int handle_answer(void *state, struct client *client, struct message *message,
                         struct error *err)
{
    struct approvals *approvals = state;
    int64_t id = json_int(message->json, "id", 0);
    int scope = approval_scope_parse(json_str(message->json, "scope", NULL));
    struct pending *pending = queue_find(&approvals->queue, id);
    if (!pending) {
        error_say(err, ENOENT, "request %lld is not waiting", (long long)id);
        return error_hint(err, "'holdfast pending %s' lists those that are.",
                          session_label(approvals->supervisor->session));
    }
    if (scope < 0)
        return error_say(err, EINVAL, "an answer needs a scope");
    struct answer answer = { json_bool(message->json, "allow"), (enum approval_scope)scope,
                             json_bool(message->json, "always") };
    bool lasts = answer.scope != SCOPE_ONCE || answer.always;
    int result = lasts ? save_answer(approvals, &pending->request, answer, err) : 0;
    if (result < 0) {
        supervisor_say(approvals->supervisor, "request %lld still waits: %s", (long long)id,
                       err->message);
        return result;
    }
    queue_settle(pending, answer, json_str(message->json, "by", "unknown"));
    if (lasts)
        load_grants(approvals, false);
    client_ok(client, NULL, NULL);
    return 0;
}

static int handle_reload(void *state, struct client *client, struct message *message,
                         struct error *err)
{
    (void)message;
    (void)err;
    load_grants(state, true);
    client_ok(client, NULL, NULL);
    return 0;
}

static int plan(void *state, struct supervisor *supervisor, struct error *err)
{
    (void)err;
    static const struct queue_ops ops = { on_changed, on_settled };
    struct approvals *approvals = state;
    uint64_t timeout_ms = supervisor->policy->ask_timeout_ms;
    approvals->supervisor = supervisor;
    approvals->queue = (struct queue){ supervisor->loop, &ops, approvals,
                                       timeout_ms ? (int64_t)timeout_ms : DEFAULT_TIMEOUT_MS };
    approvals->approver = (struct approver){ supervisor, &approvals->queue };
    return 0;
}

static void client_closed(void *state, struct client *client)
{
    struct approvals *approvals = state;
    audience_remove(&approvals->followers, client);
    audience_remove(&approvals->gateways, client);
    queue_withdraw(&approvals->queue, client, -1);
}

static void stop(void *state)
{
    struct approvals *approvals = state;
    while (approvals->queue.pending)
        queue_settle(approvals->queue.pending, (struct answer){ .allow = false },
                     "the session's end");
    grants_clear(&approvals->grants);
    strv_clear(&approvals->notes);
    free(approvals->followers.clients);
    free(approvals->gateways.clients);
    free(take_ptr(&approvals->last_refusal));
    approvals->followers = approvals->gateways = (struct audience){ 0 };
}

const struct service service_approvals = {
    .state_size = sizeof(struct approvals),
    .plan = plan,
    .requests = (const struct request_handler[]){ { "ask", handle_ask },
                                                  { "ask_withdraw", handle_withdraw },
                                                  { "refused", handle_refused },
                                                  { "pending", handle_pending },
                                                  { "follow_approvals", handle_follow },
                                                  { "answer", handle_answer },
                                                  { "reload_grants", handle_reload },
                                                  { 0 } },
    .client_closed = client_closed,
    .stop = stop,
};
