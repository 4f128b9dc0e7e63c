#include "sessions/api/launch.h"
#include "tui/cli/command.h"

static int run(const struct args *args, struct error *err)
{
    return launch_supervise(args->words[0], args_has(args, "foreground"), err);
}

const struct command cmd_supervise = {
    .name = "supervise",
    .group = GROUP_HIDDEN,
    .usage = "ID",
    .summary = "Started by Holdfast itself, to run a session",
    .flags =
        (const struct flag[]){ { "foreground", NULL, "Nobody can answer a prompt", 0 }, { 0 } },
    .min_words = 1,
    .max_words = 1,
    .run = run,
};
