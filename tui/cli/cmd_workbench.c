#include "tui/cli/command.h"
#include "tui/screens/workbench/workbench.h"

static int run(const struct args *args, struct error *err)
{
    (void)args;
    struct workbench_end end = { 0 };
    int result = workbench_run((struct workbench_start){ 0 }, &end, err);
    if (result == -ENOTTY)
        return error_hint(err, "'holdfast --help' lists the commands for scripts.");
    return result < 0 ? result : end.signal ? 128 + end.signal : 0;
}

const struct command cmd_workbench = {
    .name = "workbench",
    .group = GROUP_RUN,
    .usage = "",
    .summary = "Open every session in one screen (just 'holdfast')",
    .details = "Quitting leaves sessions running. While an agent has the keyboard, workbench keys "
               "follow Ctrl-\\; Ctrl-\\ ? lists them.",
    .run = run,
};
