/* From argv to a command's exit status. */
#pragma once

#include "tui/cli/command.h"

const struct command *command_find(const char *name); /* in this program, or NULL */

/* Parses `argv`, the words after the command's name, runs it and reports its failure. */
int command_dispatch(const struct command *command, char **argv);

/* The command's flags, its own first; ends with a zeroed row. The caller frees the array. */
struct flag *command_flags(const struct command *command);

/* Replaces this process with the full program; returns only on failure. */
int command_exec_full(char **argv, struct error *err);

void help_print_command(const struct command *command);
void help_print_overview(void);
