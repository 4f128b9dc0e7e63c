/* holdfast export: a session as one file, or its output as an asciicast. */
#include "engine/base/mem.h"
#include "sessions/api/bundle.h"
#include "sessions/replay/cast.h"
#include "tui/cli/recorded.h"

static int run(const struct args *args, struct error *err)
{
    int job = args_number(args, "job", 0);
    if (job < 0)
        return EXIT_USAGE;
    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    if (result < 0 || (result = recorded_check_job(session, job, err)) < 0)
        return result;
    if (!args_has(args, "cast") && !args_has(args, "v3"))
        return isatty(STDOUT_FILENO)
                   ? args_usage(args, "send it to a file: holdfast export SESSION >FILE")
                   : bundle_export(session, STDOUT_FILENO, err);
    struct recording_info info;
    result = cast_export(session, job, args_has(args, "v3") ? 3 : 2, stdout, &info, err);
    return result < 0 ? result : recorded_report(info, session_is_live(session));
}

static const struct flag flags[] = {
    { "cast", NULL, "Write the terminal output as an asciicast", 0 },
    { "v3", NULL, "Use asciicast version 3, not 2", 0 },
    FLAG_JOB,
    { 0 },
};

const struct command cmd_export = {
    .name = "export",
    .group = GROUP_HISTORY,
    .usage = "[--cast] [SESSION]",
    .summary = "Write a session to one file",
    .details =
        "It goes to the standard output. Without --cast it is for 'holdfast import', and holds "
        "the terminal output, the events, the checkpoints and both sides of each change.",
    .flags = flags,
    .max_words = 1,
    .run = run,
};
