#include "tui/cli/front/deciding.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_CHOSEN struct chosen chosen = { 0 };
    AUTO_OUTCOME struct outcome outcome = { 0 };
    int result = deciding_check_words(args);
    if (result != 0 || (result = chosen_load(&chosen, args, 0, err)) < 0 ||
        (result = review_discard(chosen.review, &chosen.selection, NULL, &outcome, err)) < 0)
        return result;
    return deciding_report(args, "Discarded", &outcome);
}

const struct command cmd_discard = {
    .name = "discard",
    .group = GROUP_REVIEW,
    .usage = "SESSION (--all | PATH...)",
    .summary = "Drop staged changes",
    .details = "The agent then sees the host's version again. 'holdfast undo' brings them back.",
    .flags = (const struct flag[]){ { "all", NULL, "Every change, and the agent's commits", 'a' },
                                    FLAG_JSON,
                                    { 0 } },
    .min_words = 1,
    .max_words = ANY_WORDS,
    .run = run,
};
