#include "engine/base/mem.h"
#include "tui/cli/front/deciding.h"
#include "tui/screens/review.h"
#include "tui/screens/screen.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_CHOSEN struct chosen chosen = { 0 };
    struct host *host = NULL;
    int result = args->word_count > 1 ? chosen_load(&chosen, args, 0, err)
                                      : args_session(args, &chosen.session, err);
    if (result == 0 && (result = screen_open(&host, err)) == -ENOTTY)
        return error_hint(err, "In a script, use 'holdfast changes', 'diff' and 'apply'.");
    if (result < 0)
        return result;
    struct view *view = review_view_new(host, chosen.session);
    if (chosen.selection.count)
        review_view_select(view, chosen.review->changes[chosen.selection.picks[0].index].path);
    return screen_show(host, view, err);
}

const struct command cmd_review = {
    .name = "review",
    .group = GROUP_REVIEW,
    .usage = "[SESSION [PATH...]]",
    .summary = "Review the staged changes, and apply or discard each",
    .details = "It opens at the first change that a PATH selects. Press ? for its keys.",
    .max_words = ANY_WORDS,
    .run = run,
};
