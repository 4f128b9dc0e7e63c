/* holdfast grants: list and revoke remembered answers. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "sessions/api/approvals.h"
#include "tui/cli/command.h"

static int list(const struct args *args, const struct session *session, struct error *err)
{
    AUTO_GRANTS struct grants grants = { 0 };
    int result = approvals_grants(session, &grants, err);
    if (result == -EBADMSG)
        error_hint(err, "'holdfast grants %s --revoke-all' starts afresh.", session_label(session));
    if (result < 0)
        return result;
    if (args_has(args, "json")) {
        AUTO_JSON cJSON *array = grants_to_json(&grants);
        cli_print_json(array);
        return 0;
    }
    for (const struct grant *grant = grants.items; grant < ARRAY_END(grants.items, grants.count);
         grant++) {
        AUTO_FREE char *what = grant_describe(grant);
        printf("%s  %-7s  %-5s  %s\n", grant->id, grant->always ? "always" : "session",
               grant->allow ? "allow" : "deny", what);
    }
    if (!grants.count)
        cli_say("%s has no grants", session_label(session));
    return 0;
}

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    if (result == 0 && args_has(args, "revoke-all"))
        result = approvals_revoke(session, NULL, err);
    for (size_t i = 0; result == 0 && i < args->flag_count; i++)
        if (str_eq(args->flags[i].name, "revoke"))
            result = approvals_revoke(session, args->flags[i].value, err);
    return result < 0 ? result : list(args, session, err);
}

const struct command cmd_grants = {
    .name = "grants",
    .group = GROUP_APPROVE,
    .usage = "[SESSION]",
    .summary = "List or revoke remembered answers",
    .details =
        "Lists the answers kept for the session, and those kept for its project ('always').\n"
        "A revocation holds at once, but a file or connection that is open stays open.",
    .flags = (const struct flag[]){ { "revoke", "ID", "Forget this one; repeatable", 0 },
                                    { "revoke-all", NULL, "Forget them all, the project's too", 0 },
                                    FLAG_JSON,
                                    { 0 } },
    .max_words = 1,
    .run = run,
};
