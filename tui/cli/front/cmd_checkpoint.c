#include "sessions/review/checkpoint.h"
#include "tui/cli/command.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    return result < 0 ? result : checkpoint_take(session, args->words[1], err);
}

const struct command cmd_checkpoint = {
    .name = "checkpoint",
    .group = GROUP_HISTORY,
    .usage = "SESSION LABEL",
    .summary = "Keep the staged files as they are now",
    .details = "A running agent is paused meanwhile. Checkpoints are also taken automatically, "
               "whenever the agent goes quiet after changing something.",
    .min_words = 2,
    .max_words = 2,
    .run = run,
};
