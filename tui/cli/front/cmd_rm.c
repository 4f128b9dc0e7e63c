#include "sessions/api/launch.h"
#include "tui/cli/command.h"

static int remove_one(const struct args *args, struct session *session, struct error *err)
{
    return launch_remove(session, args_has(args, "force"), err);
}

static int run(const struct args *args, struct error *err)
{
    return args_each_session(args, remove_one, err);
}

const struct command cmd_rm = {
    .name = "rm",
    .group = GROUP_RUN,
    .usage = "[--force] SESSION...",
    .summary = "Delete sessions, with their records and undo history",
    .flags =
        (const struct flag[]){
            { "force", NULL, "Even one that is running, or has unapplied work", 'f' }, { 0 } },
    .min_words = 1,
    .max_words = ANY_WORDS,
    .run = run,
};
