/* holdfast export: a session as an asciicast. */
#include "engine/base/mem.h"
#include "sessions/replay/cast.h"
#include "tui/cli/command.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    struct recording_info info;
    return result < 0 ? result
                      : cast_export(session, 0, args_has(args, "v3") ? 3 : 2, stdout, &info, err);
}

static const struct flag flags[] = {
    { "cast", NULL, "Write the terminal output as an asciicast", 0 },
    { "v3", NULL, "Use asciicast version 3, not 2", 0 },
    { 0 },
};

const struct command cmd_export = {
    .name = "export",
    .group = GROUP_HISTORY,
    .usage = "[--cast] [SESSION]",
    .summary = "Write a session to one file",
    .flags = flags,
    .max_words = 1,
    .run = run,
};
