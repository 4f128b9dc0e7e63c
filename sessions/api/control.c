/* Waiting for sessions, ending them and removing them. */
#include "sessions/api/launch.h"

#include "engine/base/channel.h"
#include "engine/base/mem.h"
#include "sessions/review/review.h"

/* A supervisor that has gone, however it went, is the end that was asked for. */
static int ask(const struct session *session, const char *op, struct error *err)
{
    int result = session_call(session, message_new(op), NULL, err);
    return result == -ESRCH || result == -EPIPE ? 0 : result;
}

static int await_end(struct session *session, struct error *err)
{
    for (;;) {
        int result = session_reload(session, err);
        if (result < 0 || !session_is_live(session) || (result = ask(session, "wait", err)) < 0)
            return result;
        usleep(200); /* its socket closes a moment before its record is saved */
    }
}

int launch_wait(struct session *session, struct error *err)
{
    int result = await_end(session, err);
    if (result < 0 || session->state == SESSION_EXITED)
        return result < 0 ? result : session->exit_code;
    return error_say(err, ECONNABORTED,
                     "session '%s' was interrupted, so it has no status; its staged files are kept",
                     session_label(session));
}

int launch_kill(struct session *session, struct error *err)
{
    int result = ask(session, "kill", err);
    return result < 0 ? result : await_end(session, err);
}

int launch_ask_to_stop(const struct session *session, struct error *err)
{
    return ask(session, "stop", err);
}

int launch_stop(struct session *session, struct error *err)
{
    int result = launch_ask_to_stop(session, err);
    return result < 0 ? result : await_end(session, err);
}

int launch_pause(struct session *session, bool paused, struct error *err)
{
    int result = session_call(session, message_new(paused ? "pause" : "continue"), NULL, err);
    return result < 0 ? result : session_reload(session, err);
}

int launch_remove(struct session *session, bool force, struct error *err)
{
    int result = force ? launch_kill(session, err) : 0;
    if (result < 0 || (result = review_recover(&session->store, err)) < 0)
        return result;
    if ((result = session_lock(session, err)) == -EBUSY)
        return error_say(err, EBUSY, "session '%s' is running: stop it first, or add --force",
                         session_label(session));
    if (result < 0)
        return result;
    if (!force && (result = review_has_work(session, err)) != 0) {
        session_unlock(session);
        const char *label = session_label(session);
        return result < 0 ? result
                          : error_say(err, ENOTEMPTY,
                                      "session '%s' has unapplied work: see 'holdfast changes %s', "
                                      "or drop it with --force",
                                      label, label);
    }
    return session_delete(session, err);
}

cJSON *launch_status_json(const struct session *session)
{
    cJSON *json = cJSON_CreateObject();
    json_set_str(json, "id", session->id);
    json_set_str(json, "name", session->name);
    json_set_str(json, "state", session_state_name(session->state));
    if (session->state == SESSION_EXITED)
        json_set_int(json, "exit_code", session->exit_code);
    else
        json_set_str(json, "exit_code", NULL);
    json_set_bool(json, "oom_killed", session->oom_killed);
    json_set_str(json, "reason", session->reason);
    json_add_name(json, "project", session->project);
    json_set_strv(json, "command", session->command.items);
    json_set_int(json, "created_ms", session->created_ms);
    json_set_int(json, "started_ms", session->started_ms);
    if (session->ended_ms)
        json_set_int(json, "ended_ms", session->ended_ms);
    const cJSON *field = NULL;
    cJSON_ArrayForEach (field, session->extra)
        if (!json_get(json, field->string))
            json_set(json, field->string, cJSON_Duplicate(field, true));
    return json;
}
