#include "sessions/api/launch.h"
#include "tui/cli/command.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    return result < 0 ? result : launch_pause(session, false, err);
}

const struct command cmd_continue = {
    .name = "continue",
    .group = GROUP_RUN,
    .usage = "SESSION",
    .summary = "Let a paused session go on",
    .max_words = 1,
    .run = run,
};
