#include "engine/base/mem.h"
#include "engine/policy/agent.h"
#include "tui/cli/front/start.h"

static int run(const struct args *args, struct error *err)
{
    char *const *command = args->word_count > 1 ? args->words + 1 : NULL;
    AUTO_SESSION struct session *session = NULL;
    AUTO_POLICY struct policy policy = { 0 };
    int result = args_session(args, &session, err);
    if (result < 0 || (result = launch_load_policy(session, &policy, err)) < 0)
        return result;
    if (!session_is_live(session))
        agent_note_changes(&policy, &policy.notices);
    result = start_show_notices(args, &policy, err);
    return result < 0 ? result : start_command(args, NULL, session->id, command, err);
}

const struct command cmd_resume = {
    .name = "resume",
    .group = GROUP_RUN,
    .usage = "SESSION [-- CMD...]",
    .summary = "Run again, or run CMD, on a session's staged files",
    .details = "The session keeps the policy it was started with. If it is running, CMD joins its "
               "sandbox, and the session lasts until both have ended.",
    .flags = start_flags,
    .max_words = ANY_WORDS,
    .command_at = 2,
    .passes_status = true,
    .run = run,
};
