#include "sessions/review/merge.h"
#include "tui/cli/front/deciding.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_CHOSEN struct chosen chosen = { 0 };
    AUTO_OUTCOME struct outcome outcome = { 0 };
    int result = deciding_check_words(args);
    if (result != 0 || (result = chosen_load(&chosen, args, 0, err)) < 0)
        return result;
    for (size_t i = 0; result >= 0 && i < chosen.selection.count; i++) {
        const struct change *change = &chosen.review->changes[chosen.selection.picks[i].index];
        if (change->conflict && change->unseen)
            outcome_leave(&outcome, change->path, LEFT_UNSEEN, "changed after it was last shown");
        else if (change->conflict)
            result = review_merge(chosen.review, change, args_has(args, "markers"), &outcome, err);
    }
    return result < 0 ? result : deciding_report(args, "Merged", &outcome);
}

const struct command cmd_merge = {
    .name = "merge",
    .group = GROUP_REVIEW,
    .usage = "SESSION (--all | PATH...)",
    .summary = "Merge your edits into conflicting staged files",
    .details = "The result is staged, for you to review; the project is not touched. "
               "'holdfast apply --merge' merges and applies in one go.",
    .flags = (const struct flag[]){ { "all", NULL, "Every conflict", 'a' },
                                    { "markers", NULL,
                                      "Where the edits overlap, stage both between markers", 0 },
                                    FLAG_JSON,
                                    { 0 } },
    .min_words = 1,
    .max_words = ANY_WORDS,
    .run = run,
};
