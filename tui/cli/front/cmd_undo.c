#include <stdio.h>

#include "engine/base/mem.h"
#include "sessions/api/history.h"
#include "tui/cli/front/deciding.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_OUTCOME struct outcome outcome = { 0 };
    int result = args_session(args, &session, err);
    if (result < 0 || (result = history_undo(session, &outcome, err)) < 0)
        return result;
    if (str_eq(outcome.undone, "restore") && !args_has(args, "json")) {
        puts(result ? "Took back the restore, and started the agent again"
                    : "Took back the restore");
        return 0;
    }
    AUTO_FREE char *verb = xasprintf("Took back the %s of", outcome.undone);
    return deciding_report(args, verb, &outcome);
}

const struct command cmd_undo = {
    .name = "undo",
    .group = GROUP_REVIEW,
    .usage = "[SESSION]",
    .summary = "Take back the last apply, discard or restore",
    .details =
        "What was applied is staged again. A file that you have edited since is left as it is. "
        "Decisions can be undone for 14 days, newest first.",
    .flags = (const struct flag[]){ FLAG_JSON, { 0 } },
    .max_words = 1,
    .run = run,
};
