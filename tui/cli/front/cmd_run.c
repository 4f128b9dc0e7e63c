#include "engine/base/mem.h"
#include "engine/policy/policy.h"
#include "tui/cli/front/start.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_POLICY struct policy policy = { 0 };
    int result = args_policy(args, args->words, &policy, err);
    if (result < 0 || (result = start_show_notices(args, &policy, err)) < 0)
        return result;
    return start_command(args, &policy, NULL, args->words, err);
}

const struct command cmd_run = {
    .name = "run",
    .group = GROUP_RUN,
    .usage = "[OPTIONS] -- CMD...",
    .summary = "Run a command in a new sandboxed session",
    .details =
        "On a terminal this opens the workbench on the session. Otherwise it behaves like CMD "
        "itself: its input, its two outputs, its signals and its status. 124 means a "
        "time-out, 125 that Holdfast failed, 126 and 127 that CMD could not be run.",
    .flags = start_flags,
    .takes_policy = true,
    .min_words = 1,
    .max_words = ANY_WORDS,
    .command_at = 1,
    .passes_status = true,
    .run = run,
};
