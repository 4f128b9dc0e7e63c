#include <stdio.h>

#include "sessions/api/history.h"
#include "tui/cli/command.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL, *fork = NULL;
    int result = args_session(args, &session, err);
    if (result == 0 &&
        (result = history_fork(session, args_value(args, "from"), args->words[1], &fork, err)) == 0)
        puts(fork->id);
    return result;
}

const struct command cmd_fork = {
    .name = "fork",
    .group = GROUP_HISTORY,
    .usage = "SESSION NEW",
    .summary = "Copy a session, to try another approach",
    .details = "NEW gets the policy, the private home and the staged files, and its id is printed. "
               "Start it with 'holdfast resume NEW', and see how the two differ with 'holdfast "
               "compare SESSION now NEW'.",
    .flags =
        (const struct flag[]){ { "from", "LABEL", "Start from this checkpoint, not from now", 0 },
                               { 0 } },
    .min_words = 2,
    .max_words = 2,
    .run = run,
};
