#include "tui/cli/front/deciding.h"

#include <stdarg.h>
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"

#define LEFT_LINES_MAX 50

int chosen_load(struct chosen *chosen, const struct args *args, unsigned review_options,
                struct error *err)
{
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    int result = args_session(args, &chosen->session, err);
    if (result < 0 ||
        (result = review_load(&chosen->review, chosen->session, review_options, err)) < 0)
        return result;
    return review_select(chosen->review, args->words + (args->word_count > 0), cwd,
                         &chosen->selection, err);
}

void chosen_clear(struct chosen *chosen)
{
    selection_clear(&chosen->selection);
    review_free(chosen->review);
    session_free(chosen->session);
}

int deciding_check_words(const struct args *args)
{
    if (args_has(args, "all") == (args->word_count > 1))
        return args_usage(args, args->word_count > 1 ? "give --all or paths, not both"
                                                     : "say what: --all, or some paths");
    return 0;
}

void deciding_print(const char *fmt, ...)
{
    AUTO_FREE char *line = NULL;
    va_list list;
    va_start(list, fmt);
    int len = vasprintf(&line, fmt, list);
    va_end(list);
    AUTO_FREE char *visible = len < 0 ? NULL : text_visible(line);
    if (visible)
        puts(visible);
}

static int report_rest(const struct outcome *outcome, const char *left_as, bool merged)
{
    const char *const advice[] = {
        [LEFT_CONFLICT] = merged ? "pick a side with 'apply --take agent' or '--take host', or "
                                   "stage both with 'merge --markers'"
                                 : "settle a conflict with --merge, --take agent or --take host",
        [LEFT_FLAGGED] = "to apply a flagged file, name it or add --flagged",
        [LEFT_UNSEEN] = "look at the new versions with 'holdfast diff', then apply again",
    };
    unsigned reasons = 0;
    fflush(stdout);
    for (size_t i = 0; i < outcome->notes.count; i++) {
        AUTO_FREE char *note = text_visible(outcome->notes.items[i]);
        cli_say("%s", note);
    }
    for (size_t i = 0; i < outcome->left_count; i++) {
        const struct left *left = &outcome->left[i];
        AUTO_FREE char *path = text_visible(left->path), *why = text_visible(left->why);
        reasons |= 1U << left->reason;
        if (i < LEFT_LINES_MAX)
            cli_say("%s: %s: %s%s", path, left_as,
                    left->reason == LEFT_CONFLICT  ? "a conflict: "
                    : left->reason == LEFT_FLAGGED ? "flagged: "
                                                   : "",
                    why);
    }
    if (outcome->left_count > LEFT_LINES_MAX)
        cli_say("and %zu more", outcome->left_count - LEFT_LINES_MAX);
    for (size_t i = 0; i < ARRAY_LEN(advice); i++)
        if (reasons >> i & 1)
            cli_say("%s", advice[i]);
    return outcome->left_count ? EXIT_PARTIAL : 0;
}

int deciding_report_rest(const struct outcome *outcome, const char *left_as)
{
    return report_rest(outcome, left_as, false);
}

int deciding_report(const struct args *args, const char *verb, const struct outcome *outcome)
{
    if (args_has(args, "json")) {
        AUTO_JSON cJSON *json = review_outcome_json(outcome);
        cli_print_json(json);
        return outcome->left_count ? EXIT_PARTIAL : 0;
    }
    printf("%s %zu change%s", verb, outcome->done, outcome->done == 1 ? "" : "s");
    if (outcome->moves)
        printf(" and %zu ref move%s", outcome->moves, outcome->moves == 1 ? "" : "s");
    putchar('\n');
    return report_rest(outcome, outcome->undone ? "left as it is" : "still staged",
                       args_has(args, "merge") || str_eq(args->command->name, "merge"));
}
