/* The tools that work on a staged session. A model reaches only the sessions that this server
 * started, under the policy that the person gave it. */
#include <poll.h>

#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/api/launch.h"
#include "sessions/review/patch.h"
#include "tui/cli/mcp.h"

enum {
    MAX_SESSIONS = 64,
    MAX_CHANGES_LISTED = 500,
    DEFAULT_TIMEOUT_S = 120,
    MAX_TIMEOUT_S = 3600,
};

static struct mcp_named *find_session(const struct mcp_call *call)
{
    const char *name = json_str(call->arguments, "session", "");
    for (size_t i = 0; i < call->tools->session_count; i++)
        if (str_eq(call->tools->sessions[i].name, name) ||
            str_eq(call->tools->sessions[i].session_id, name))
            return &call->tools->sessions[i];
    return NULL;
}

static int start(struct mcp_call *call, struct launch launch, struct launched *out)
{
    struct mcp_tools *tools = call->tools;
    struct mcp_named *known = find_session(call);
    AUTO_SESSION struct session *session = NULL;
    /* If the person has removed it, the name starts over. */
    if (known && session_open(&session, known->session_id, NULL) == 0)
        return launch_resume(known->session_id, &launch, out, &call->err);
    if (!known && tools->session_count == MAX_SESSIONS)
        return error_say(&call->err, EINVAL, "there are %d sessions already; use one of them",
                         MAX_SESSIONS);
    AUTO_POLICY struct policy policy = { 0 };
    if (args_policy(tools->args, launch.command, &policy, &call->err) < 0 ||
        (policy.mode == GRANT_RW && policy_set(&policy, "mode", "cow", "/", &call->err) < 0))
        return -EINVAL;
    for (size_t i = 0; i < policy.notices.count; i++)
        cli_say("%s", policy.notices.items[i]);
    launch.policy = &policy;
    int result = launch_new(&launch, out, &call->err);
    if (result < 0)
        return result;
    if (!known) {
        known = ARRAY_PUSH(tools->sessions, tools->session_count);
        known->name = xstrdup(json_str(call->arguments, "session", ""));
    }
    memcpy(known->session_id, out->session->id, sizeof known->session_id);
    return 0;
}

/* Holds the start and the end of the stream, however long it is. */
static void read_stream(int *fd, struct buf *stream)
{
    enum {
        CHUNK = MCP_MAX_TEXT_BYTES
    };
    ssize_t got = read(*fd, buf_reserve(stream, CHUNK), CHUNK);
    if (got <= 0) {
        drop_fd(fd);
        return;
    }
    buf_commit(stream, (size_t)got);
    if (stream->len > (size_t)4 * CHUNK) {
        memmove(stream->data + CHUNK, stream->data + stream->len - CHUNK, CHUNK);
        buf_truncate(stream, (size_t)2 * CHUNK);
    }
}

static void read_notice(struct launched *launched, struct guest_result *result)
{
    AUTO_MESSAGE struct message notice = { 0 };
    bool gone = channel_read(launched->connection, &notice) < 0;
    if (str_eq(notice.op, "say"))
        buf_printf(&result->err, "holdfast: %s\n", json_str(notice.json, "text", ""));
    if (gone ||
        (str_eq(notice.op, "job_exited") && json_int(notice.json, "job", 0) == launched->job)) {
        result->exit_code = (int)json_int(notice.json, "status", STATUS_FAILED);
        drop_fd(&launched->connection);
    }
}

static int follow(struct mcp_call *call, struct launched *launched, int64_t timeout_s,
                  struct guest_result *result)
{
    int64_t deadline_ms = clock_monotonic_ms() + timeout_s * 1000;
    drop_fd(&launched->input_fd);
    while (launched->connection >= 0 || launched->output_fd >= 0 || launched->error_fd >= 0) {
        struct pollfd watched[] = { { launched->output_fd, POLLIN, 0 },
                                    { launched->error_fd, POLLIN, 0 },
                                    { launched->connection, POLLIN, 0 },
                                    { call->tools->cancel_fd, POLLIN, 0 } };
        int64_t left_ms = deadline_ms - clock_monotonic_ms();
        if (left_ms <= 0)
            return error_say(&call->err, ETIMEDOUT, "the command passed its time limit of %d s",
                             (int)timeout_s);
        poll(watched, ARRAY_LEN(watched), (int)left_ms);
        if (watched[3].revents)
            return error_say(&call->err, ECANCELED, "the command was cancelled");
        if (watched[0].revents)
            read_stream(&launched->output_fd, &result->out);
        if (watched[1].revents)
            read_stream(&launched->error_fd, &result->err);
        if (watched[2].revents)
            read_notice(launched, result);
    }
    return 0;
}

cJSON *mcp_run_command(struct mcp_call *call)
{
    int64_t timeout_s = json_int(call->arguments, "timeout_seconds", DEFAULT_TIMEOUT_S);
    if (timeout_s < 1 || timeout_s > MAX_TIMEOUT_S) {
        error_say(&call->err, EINVAL, "'timeout_seconds' must be from 1 to %d", MAX_TIMEOUT_S);
        return NULL;
    }
    char *command[] = { "sh", "-c", (char *)json_str(call->arguments, "command", ""), NULL };
    AUTO_LAUNCHED struct launched launched = LAUNCHED_INIT;
    if (start(call, (struct launch){ .command = command, .io = LAUNCH_PIPES, .tied = true },
              &launched) < 0)
        return NULL;
    AUTO_GUEST_RESULT struct guest_result result = { 0 };
    int outcome = follow(call, &launched, timeout_s, &result);
    drop_fd(&launched.output_fd);
    drop_fd(&launched.error_fd);
    drop_fd(&launched.connection); /* which ends the command */
    if (outcome < 0 && launched.job == 0)
        launch_kill(launched.session, NULL);
    cJSON *report = mcp_report_run(call, &result, outcome);
    json_set_str(report, "session", launched.session->id);
    return report;
}

static int load(struct mcp_call *call, struct session **session, struct review **review)
{
    const struct mcp_named *known = find_session(call);
    if (!known)
        return error_say(&call->err, ENOENT, "run_command has not started that session");
    int result = session_open(session, known->session_id, &call->err);
    return result < 0 ? result : review_load(review, *session, 0, &call->err);
}

cJSON *mcp_list_changes(struct mcp_call *call)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_REVIEW struct review *review = NULL;
    if (load(call, &session, &review) < 0)
        return NULL;
    cJSON *report = cJSON_CreateObject();
    cJSON *rows = cJSON_AddArrayToObject(report, "changes");
    for (size_t i = 0; i < MIN(review->count, MAX_CHANGES_LISTED); i++) {
        cJSON *row = review_change_json(&review->changes[i]);
        AUTO_FREE char *path = text_visible(json_str(row, "path", ""));
        buf_printf(&call->text, "%s %s%s\n", json_str(row, "kind", ""), path,
                   json_bool(row, "conflict") ? " (conflicts with the user's edit)" : "");
        cJSON_AddItemToArray(rows, row);
    }
    json_set_int(report, "total", (int64_t)review->count);
    json_set_str(report, "session", session->id);
    buf_printf(&call->text, "[%zu staged; the user decides with `holdfast review %s`]",
               review->count, session->id);
    return report;
}

static int take_patch(void *data, const char *text, size_t len)
{
    struct buf *patch = data;
    size_t room = (size_t)4 * MCP_MAX_TEXT_BYTES - patch->len;
    buf_add(patch, text, MIN(len, room));
    return len > room ? -EFBIG : 0;
}

cJSON *mcp_diff_changes(struct mcp_call *call)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_REVIEW struct review *review = NULL;
    AUTO_SELECTION struct selection selection = { 0 };
    char *paths[] = { (char *)json_str(call->arguments, "path", NULL), NULL };
    if (load(call, &session, &review) < 0 ||
        review_select(review, paths, NULL, &selection, &call->err) < 0)
        return NULL;
    /* Not review_patch: what the model was shown, the person has not seen. */
    struct diff_set *set = review_diff_set(review, &selection);
    struct patch_options options = { PATCH_VISIBLE, PATCH_DEFAULT_CONTEXT };
    struct patch_out out = { .flush = take_patch, .data = &call->text };
    int result = patch_write_set(set, &options, &out, &call->err);
    buf_clear(&out.text);
    diff_set_free(set);
    if (result < 0 && result != -EFBIG) {
        buf_truncate(&call->text, 0);
        return NULL;
    }
    cJSON *report = cJSON_CreateObject();
    code_set_bytes(report, "diff", &call->text);
    json_set_bool(report, "truncated", result < 0);
    if (result < 0 || !call->text.len)
        buf_add_str(&call->text, result < 0 ? "\n[cut short; ask for one path]" : "[no changes]");
    return report;
}
