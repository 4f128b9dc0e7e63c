#include "sessions/api/launch.h"
#include "tui/cli/command.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    return result < 0 ? result : launch_wait(session, err);
}

const struct command cmd_wait = {
    .name = "wait",
    .group = GROUP_RUN,
    .usage = "SESSION",
    .summary = "Wait for a session to end, and exit with its status",
    .max_words = 1,
    .passes_status = true,
    .run = run,
};
