#include "sessions/api/launch.h"
#include "tui/cli/command.h"

static int stop_one(const struct args *args, struct session *session, struct error *err)
{
    (void)args;
    return launch_stop(session, err);
}

/* All are asked before any is waited for, so that their grace periods run together. */
static int stop_all(struct error *err)
{
    __attribute__((cleanup(session_list_clear))) struct session_list list = { 0 };
    int result = session_list_load(&list, false, err);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; result >= 0 && i < list.count; i++) {
            AUTO_SESSION struct session *session = NULL;
            if (session_is_live(list.items[i]) &&
                session_open(&session, list.items[i]->id, NULL) == 0)
                result = round ? launch_stop(session, err) : launch_ask_to_stop(session, err);
        }
    }
    return result;
}

static int run(const struct args *args, struct error *err)
{
    return args->word_count ? args_each_session(args, stop_one, err) : stop_all(err);
}

const struct command cmd_stop = {
    .name = "stop",
    .group = GROUP_RUN,
    .usage = "[SESSION...]",
    .summary = "Ask sessions to end; with no name, all of them",
    .details = "Every process gets TERM, and KILL five seconds later. Staged files stay.",
    .max_words = ANY_WORDS,
    .run = run,
};
