/* --help, written from the commands' own tables. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/strv.h"
#include "tui/cli/dispatch.h"

enum {
    HELP_WIDTH = 80,
    FLAG_COLUMN = 28
};

static const char *const group_titles[] = {
    [GROUP_RUN] = "Run",         [GROUP_REVIEW] = "Review", [GROUP_APPROVE] = "Approve",
    [GROUP_HISTORY] = "History", [GROUP_OTHER] = "More",
};

/* Prints from column `indent`, wrapping back to it. */
static void print_wrapped(const char *text, int indent)
{
    for (int column = indent; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > HELP_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
    }
    putchar('\n');
}

static void print_flag(const struct flag *flag)
{
    int column = flag->letter ? printf("  -%c, ", flag->letter) : printf("  ");
    column +=
        printf("--%s%s%s", flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
    if (column >= FLAG_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", FLAG_COLUMN - column, "");
    print_wrapped(flag->help, FLAG_COLUMN);
}

/* A line that is too long is wrapped; the others stay as they are. */
static void print_paragraphs(const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    putchar('\n');
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
        if (strlen(line) > HELP_WIDTH)
            print_wrapped(line, 0);
        else
            puts(line);
    }
}

void help_print_command(const struct command *command)
{
    printf("usage: holdfast %s %s\n\n%s.\n", command->name, command->usage ? command->usage : "",
           command->summary);
    if (command->details)
        print_paragraphs(command->details);
    puts("\nOptions:");
    AUTO_FREE struct flag *flags = command_flags(command);
    for (const struct flag *flag = flags; flag->name; flag++)
        print_flag(flag);
}

void help_print_overview(void)
{
    puts("Holdfast runs a coding agent in a sandbox; you review its changes before they land.\n\n"
         "  holdfast run -- claude     start an agent on this project\n"
         "  holdfast                   open the workbench\n"
         "  holdfast review last       apply or discard what the agent did");
    for (size_t group = 0; group < ARRAY_LEN(group_titles); group++) {
        printf("\n%s:\n", group_titles[group]);
        AUTO_STRV struct strv rows = { 0 };
        for (size_t i = 0; commands[i]; i++)
            if (commands[i]->group == group)
                strv_add_owned(&rows,
                               xasprintf("%-12s %s", commands[i]->name, commands[i]->summary));
        strv_sort(&rows);
        for (size_t i = 0; i < rows.count; i++)
            printf("  %s\n", rows.items[i]);
    }
    puts("\nSESSION is a name, an id or its prefix, or 'last' (this project's newest).\n"
         "'holdfast COMMAND --help' explains one command.");
}
