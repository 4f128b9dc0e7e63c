/* holdfast answer: allow or deny one waiting request. */
#include "engine/base/mem.h"
#include "sessions/api/approvals.h"
#include "tui/cli/command.h"

static int run(const struct args *args, struct error *err)
{
    const char *number = args->words[1] + (args->words[1][0] == '#'), *decision = args->words[2];
    char *end = NULL;
    long long id = strtoll(number, &end, 10);
    if (id <= 0 || *end)
        return args_usage(args, "'%s' is not the number of a request", args->words[1]);
    if (!str_eq(decision, "allow") && !str_eq(decision, "deny"))
        return args_usage(args, "the answer is 'allow' or 'deny', not '%s'", decision);

    struct answer answer = { str_eq(decision, "allow"), SCOPE_ONCE, args_has(args, "always") };
    const char *scope_name = args_value(args, "scope");
    if (str_eq(scope_name, "always")) {
        answer.always = true;
    } else if (scope_name) {
        int scope = approval_scope_parse(scope_name);
        if (scope < 0)
            return args_usage(args, "--scope is once, path, dir or root, not '%s'", scope_name);
        if (scope == SCOPE_ONCE && answer.always)
            return args_usage(args, "an answer cannot be both once and always");
        answer.scope = (enum approval_scope)scope;
    }
    if (answer.always && answer.scope == SCOPE_ONCE)
        answer.scope = SCOPE_PATH;

    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    return result < 0 ? result : approvals_answer(session, id, answer, "command", err);
}

const struct command cmd_answer = {
    .name = "answer",
    .group = GROUP_APPROVE,
    .usage = "SESSION ID allow|deny",
    .summary = "Allow or deny a waiting request",
    .details =
        "ID is a number from 'holdfast pending'. The scope 'path' covers that file from now on, "
        "'dir' its directory and all below, 'root' the whole approval root. For a host or a "
        "tool, all three mean that host or tool. A flagged file is covered only by 'path'. "
        "Denying with a scope stops the asking too.",
    .flags =
        (const struct flag[]){ { "scope", "once|path|dir|root", "How far it reaches (once)", 0 },
                               { "always", NULL, "Keep it for every session of the project", 0 },
                               { 0 } },
    .min_words = 3,
    .max_words = 3,
    .run = run,
};
