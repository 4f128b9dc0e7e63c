#include "sessions/api/launch.h"
#include "tui/cli/command.h"

static int kill_one(const struct args *args, struct session *session, struct error *err)
{
    (void)args;
    return launch_kill(session, err);
}

static int run(const struct args *args, struct error *err)
{
    return args_each_session(args, kill_one, err);
}

const struct command cmd_kill = {
    .name = "kill",
    .group = GROUP_RUN,
    .usage = "SESSION...",
    .summary = "End sessions at once; their staged files stay",
    .min_words = 1,
    .max_words = ANY_WORDS,
    .run = run,
};
