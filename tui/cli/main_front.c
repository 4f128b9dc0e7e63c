/* `holdfast`: the launch path and the quick commands. It loads no heavy library, and hands every
 * other command to the full program. */
#include "tui/cli/dispatch.h"

int main(int argc, char **argv)
{
    const struct command *command = argc > 1 ? command_find(argv[1]) : NULL;
    if (command)
        return command_dispatch(command, argv + 2);
    struct error err = { 0 };
    command_exec_full(argv, &err);
    cli_say("%s", err.message);
    return 1;
}
