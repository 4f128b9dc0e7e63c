/* `holdfast-full`: every command, with the screens and libgit2. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "tui/cli/dispatch.h"

static int unknown_command(const char *name)
{
    const struct command *nearest = NULL;
    size_t best = 3;
    for (size_t i = 0; commands[i]; i++) {
        size_t distance = text_distance(name, commands[i]->name);
        if (distance < best && commands[i]->group != GROUP_HIDDEN) {
            nearest = commands[i];
            best = distance;
        }
    }
    if (nearest)
        cli_say("unknown command '%s'; did you mean '%s'?", name, nearest->name);
    else if (name[0] == '-')
        cli_say("unknown option '%s'; options follow a command (see 'holdfast --help')", name);
    else
        cli_say("unknown command '%s'; to run it in a sandbox: holdfast run -- %s", name, name);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "workbench";
    if (str_eq(name, "--version") || str_eq(name, "-V")) {
        puts("holdfast " HOLDFAST_VERSION);
        return 0;
    }
    bool wants_help = str_eq(name, "help") || str_eq(name, "--help") || str_eq(name, "-h");
    if (wants_help && argc == 2) {
        help_print_overview();
        return 0;
    }
    if (wants_help)
        name = argv[2];
    const struct command *command = command_find(name);
    if (!command)
        return unknown_command(name);
    if (!wants_help)
        return command_dispatch(command, argv + MIN(argc, 2));
    help_print_command(command);
    return 0;
}
