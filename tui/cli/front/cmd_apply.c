#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/spawn.h"
#include "sessions/git/commits.h"
#include "tui/cli/front/deciding.h"

/* In the full program, which has libgit2. What it cannot merge is reported as a conflict later. */
static int merge_first(const struct args *args, struct error *err)
{
    AUTO_STRV struct strv argv = { 0 };
    strv_add_owned(&argv, dirs_program("full"));
    strv_add_all(&argv, (char *[]){ "merge", args_has(args, "all") ? "--all" : "--json", "--json",
                                    "--", NULL });
    strv_add_all(&argv, args->words);
    pid_t pid = spawn_start(
        &(struct spawn){ .argv = argv.items, .fds = (int[]){ -1, -1 }, .fd_count = 2 }, err);
    int status = pid < 0 ? pid : spawn_wait(pid);
    return status == EXIT_PARTIAL ? 0 : status;
}

static void mention_commits(const struct chosen *chosen, struct outcome *outcome)
{
    AUTO_COMMITS struct commit_set commits = { 0 };
    review_commits(chosen->review, &commits);
    for (size_t i = 0; i < commits.move_count; i++)
        strv_add_owned(&outcome->notes,
                       xasprintf("%s: waiting for --all", commits.moves[i].summary));
}

static int run(const struct args *args, struct error *err)
{
    const char *take = args_value(args, "take");
    struct decision how = { .flagged = args_has(args, "flagged"),
                            .take = str_eq(take, "agent")  ? TAKE_AGENT
                                    : str_eq(take, "host") ? TAKE_HOST
                                                           : TAKE_NONE };
    if (take && how.take == TAKE_NONE)
        return args_usage(args, "--take is followed by 'agent' or 'host', not '%s'", take);
    AUTO_CHOSEN struct chosen chosen = { 0 };
    AUTO_OUTCOME struct outcome outcome = { 0 };
    int result = deciding_check_words(args);
    if (result != 0 || (args_has(args, "merge") && (result = merge_first(args, err)) != 0) ||
        (result = chosen_load(&chosen, args, 0, err)) < 0 ||
        (result = review_apply(chosen.review, &chosen.selection, &how, &outcome, err)) < 0)
        return result;
    if (!chosen.selection.all)
        mention_commits(&chosen, &outcome);
    return deciding_report(args, "Applied", &outcome);
}

const struct command cmd_apply = {
    .name = "apply",
    .group = GROUP_REVIEW,
    .usage = "SESSION (--all | PATH...)",
    .summary = "Put staged changes into the real project",
    .details = "A directory selects all that is in it. A conflict, a flagged file and a file that "
               "changed after it was last shown stay staged, and the status is then 3. "
               "'holdfast undo' takes an apply back.",
    .flags =
        (const struct flag[]){
            { "all", NULL, "Every change, and the agent's commits", 'a' },
            { "flagged", NULL, "Also flagged changes that are not named", 0 },
            { "merge", NULL, "Merge a conflict, if the two edits do not overlap", 0 },
            { "take", "agent|host", "Settle conflicts with that side's version", 0 },
            FLAG_JSON,
            { 0 } },
    .min_words = 1,
    .max_words = ANY_WORDS,
    .run = run,
};
