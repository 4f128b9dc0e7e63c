#include "sessions/review/patch.h"
#include "tui/cli/front/deciding.h"
#include "tui/cli/patching.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_CHOSEN struct chosen chosen = { 0 };
    AUTO_OUTCOME struct outcome outcome = { 0 };
    struct patching patching;
    int result = patching_start(&patching, args);
    if (result != 0 || (result = chosen_load(&chosen, args, 0, err)) < 0)
        return result;
    if (patching.stat) {
        AUTO_DIFF_SET struct diff_set *set = review_diff_set(chosen.review, &chosen.selection);
        result = patching_write_set(&patching, set, err);
    } else {
        result = review_patch(chosen.review, &chosen.selection, &patching.options, &patching.out,
                              &outcome, err);
    }
    result = patching_finish(&patching, result);
    return result < 0 ? result : deciding_report_rest(&outcome, "left out");
}

const struct command cmd_diff = {
    .name = "diff",
    .group = GROUP_REVIEW,
    .usage = "[SESSION [PATH...]]",
    .summary = "Print the staged changes as a patch",
    .details = "In a pipe or a file the patch is exact, and 'git apply' takes it. A file that the "
               "agent changes afterwards is not applied until it has been shown again.",
    .flags = (const struct flag[]){ PATCH_FLAGS, { 0 } },
    .max_words = ANY_WORDS,
    .run = run,
};
