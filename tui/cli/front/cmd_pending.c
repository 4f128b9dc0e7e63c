/* holdfast pending: the requests that wait for an answer. */
#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "sessions/api/approvals.h"
#include "tui/cli/command.h"

static void print_request(const struct approval *request)
{
    AUTO_FREE char *what = approval_describe(request);
    AUTO_FREE char *command = text_visible(request->command ? request->command : "unknown");
    int64_t left_ms = MAX(request->deadline_ms - clock_wall_ms(), 0);
    printf("%-4lld %s\n     asked by %s", (long long)request->id, what, command);
    if (request->pid)
        printf(" (pid %d)", request->pid);
    if (request->waiting > 1)
        printf(" and %lld more", (long long)request->waiting - 1);
    printf("; no answer within %s means no\n", units_duration((uint64_t)left_ms).text);
    if (request->flagged) {
        AUTO_FREE char *reason = text_visible(request->flagged);
        printf("     flagged: %s\n", reason);
    }
}

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_APPROVAL_LIST struct approval_list pending = { 0 };
    int result = args_session(args, &session, err);
    if (result < 0 || (result = approvals_pending(session, &pending, err)) < 0)
        return result;

    if (args_has(args, "json")) {
        AUTO_JSON cJSON *array = cJSON_CreateArray();
        for (size_t i = 0; i < pending.count; i++)
            cJSON_AddItemToArray(array, approval_to_json(&pending.items[i]));
        cli_print_json(array);
        return 0;
    }
    for (size_t i = 0; i < pending.count; i++)
        print_request(&pending.items[i]);
    if (pending.count)
        cli_say("answer with: holdfast answer %s %lld allow|deny", session_label(session),
                (long long)pending.items[0].id);
    else
        cli_say("no request is waiting in %s", session_label(session));
    return 0;
}

const struct command cmd_pending = {
    .name = "pending",
    .group = GROUP_APPROVE,
    .usage = "[SESSION]",
    .summary = "List the requests that wait for an answer",
    .flags = (const struct flag[]){ FLAG_JSON, { 0 } },
    .max_words = 1,
    .run = run,
};
