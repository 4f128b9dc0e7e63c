#include "sessions/api/history.h"
#include "tui/cli/front/deciding.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    if (result < 0 || (result = history_restore(session, args->words[1], err)) < 0)
        return result;
    deciding_print("Restored %s%s; 'holdfast undo %s' takes that back", args->words[1],
                   result ? " and started the agent again" : "", session_label(session));
    return 0;
}

const struct command cmd_restore = {
    .name = "restore",
    .group = GROUP_HISTORY,
    .usage = "SESSION LABEL",
    .summary = "Put the staged files back as a checkpoint has them",
    .details =
        "The project is not touched. A running agent is stopped, and started again afterwards.",
    .min_words = 2,
    .max_words = 2,
    .run = run,
};
