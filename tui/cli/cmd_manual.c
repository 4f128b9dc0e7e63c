/* The man pages, written by the build from the same tables as --help. */
#include <fcntl.h>

#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "tui/cli/dispatch.h"

static const char overview_start[] =
    ".SH SYNOPSIS\n.B holdfast\n.RI [ COMMAND \" [\" OPTIONS ]...]\n"
    ".SH DESCRIPTION\n"
    "Holdfast runs a command, typically a coding agent, in a rootless sandbox. Its edits are "
    "staged,\n"
    "anything beyond its grants raises a prompt, and you apply or discard the result file by "
    "file.\n"
    "With no command it opens the workbench.\n.PP\n"
    ".I SESSION\nis a name, an id or its unique prefix, or\n.B last\n(this project's newest).\n"
    ".SH COMMANDS\n";

static const char overview_end[] =
    ".SH \"EXIT STATUS\"\n"
    ".BR run \", \" resume \" and \" wait\n"
    "give the command's own status: 128+N after signal N, 124 after a time-out, 125 if Holdfast\n"
    "failed, 126 and 127 as a shell does. Other commands give 0, 1 for an error, 2 for bad usage,\n"
    "and 3 if some of what was asked was left undone.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B HOLDFAST_STATE_DIR\nWhere sessions are kept; otherwise\n.IR $XDG_STATE_HOME/holdfast "
    ".\n"
    ".TP\n.B XDG_CONFIG_HOME\nIts\n.I holdfast\ndirectory holds settings, profiles, themes and "
    "keys.\n"
    ".TP\n.B NO_COLOR\nTurns colour off.\n"
    ".SH \"SEE ALSO\"\nThe manual is installed in\n.IR share/doc/holdfast .\n";

/* Adds a line of plain text. */
static void add_text(struct buf *page, const char *text)
{
    buf_add_str(page, "\\&");
    for (; *text; text++) {
        if (*text == '\n')
            buf_add_str(page, text[1] == '\n' ? "\n.PP" : text[1] == ' ' ? "\n.br\n" : "\n\\&");
        else if (*text == '-' || *text == '\\')
            buf_add_str(page, *text == '-' ? "\\-" : "\\e");
        else
            buf_add_char(page, *text);
    }
    buf_add_char(page, '\n');
}

static void add_title(struct buf *page, const char *name, const char *summary)
{
    buf_printf(page, ".TH %s 1 \"\" \"Holdfast " HOLDFAST_VERSION "\"\n.SH NAME\n%s \\- %s\n", name,
               name, summary);
}

static void add_command(struct buf *page, const char *name, const struct command *command)
{
    add_title(page, name, command->summary);
    buf_printf(page, ".SH SYNOPSIS\n.B holdfast %s\n", command->name);
    add_text(page, command->usage ? command->usage : "");
    buf_printf(page, ".SH DESCRIPTION\n%s.\n.PP\n", command->summary);
    add_text(page, command->details ? command->details : "");
    buf_add_str(page, ".SH OPTIONS\n");
    AUTO_FREE struct flag *flags = command_flags(command);
    for (const struct flag *flag = flags; flag->name; flag++) {
        AUTO_BUF struct buf spelled = { 0 };
        if (flag->letter)
            buf_printf(&spelled, "-%c, ", flag->letter);
        buf_printf(&spelled, "--%s %s", flag->name, flag->value ? flag->value : "");
        buf_add_str(page, ".TP\n.B ");
        add_text(page, spelled.data);
        add_text(page, flag->help);
    }
    buf_add_str(page, ".SH \"SEE ALSO\"\n.BR holdfast (1)\n");
}

static int save(int dir, const char *name, const struct buf *page, struct error *err)
{
    AUTO_FREE char *file = xasprintf("%s.1", name);
    int result = tree_write_file(dir, file, page->data, page->len, false, err);
    return result == 0 && fchmodat(dir, file, 0644, 0) < 0
               ? error_set(err, errno, "cannot write '%s'", file)
               : result;
}

static int run(const struct args *args, struct error *err)
{
    AUTO_FD int dir = open(args->words[0], O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return error_set(err, errno, "cannot open '%s'", args->words[0]);
    AUTO_BUF struct buf overview = { 0 };
    add_title(&overview, "holdfast", "supervise coding agents in a sandbox");
    buf_add_str(&overview, overview_start);
    for (enum command_group group = GROUP_RUN; group < GROUP_HIDDEN; group++) {
        for (size_t i = 0; commands[i]; i++) {
            if (commands[i]->group != group)
                continue;
            AUTO_BUF struct buf page = { 0 };
            AUTO_FREE char *name = xasprintf("holdfast-%s", commands[i]->name);
            buf_printf(&overview, ".TP\n.BR %s (1)\n", name);
            add_text(&overview, commands[i]->summary);
            add_command(&page, name, commands[i]);
            int result = save(dir, name, &page, err);
            if (result < 0)
                return result;
        }
    }
    buf_add_str(&overview, overview_end);
    return save(dir, "holdfast", &overview, err);
}

const struct command cmd_manual = {
    .name = "manual",
    .group = GROUP_HIDDEN,
    .usage = "DIR",
    .summary = "Write the man pages into a directory",
    .min_words = 1,
    .max_words = 1,
    .run = run,
};
