#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/git/commits.h"
#include "tui/cli/front/deciding.h"

static const struct change *picked(const struct chosen *chosen, size_t index)
{
    return &chosen->review->changes[chosen->selection.picks[index].index];
}

/* Row by row, so that a million changes need no tree of a million objects. */
static void print_json(const struct chosen *chosen)
{
    AUTO_BUF struct buf text = { 0 };
    putchar('[');
    for (size_t i = 0; i < chosen->selection.count; i++) {
        AUTO_JSON cJSON *row = review_change_json(picked(chosen, i));
        buf_truncate(&text, 0);
        buf_add_str(&text, i ? "," : "");
        json_print(&text, row);
        fputs(text.data, stdout);
    }
    puts("]");
}

static void print_change(const struct change *change, struct buf *line)
{
    const char *const marks[][2] = {
        { "conflict: ", change->conflict },
        { "flagged: ", change->flagged },
        { "", change->refused },
        { "", change->unseen ? "changed since it was shown" : NULL },
    };
    buf_truncate(line, 0);
    buf_add(line, (char[]){ change_kind_letter(change->kind), ' ' }, 2);
    if (change->old_path) {
        text_add_visible(line, change->old_path, strlen(change->old_path), "");
        buf_add_str(line, " -> ");
    }
    text_add_visible(line, change->path, strlen(change->path), "");
    for (size_t i = 0; i < ARRAY_LEN(marks); i++)
        if (marks[i][1])
            buf_printf(line, "  (%s%s)", marks[i][0], marks[i][1]);
    puts(line->data);
}

/* A folded tree is one row, and after it come those of its files that need attention. */
static void print_rows(const struct chosen *chosen)
{
    AUTO_BUF struct buf line = { 0 };
    for (size_t i = 0, end; i < chosen->selection.count; i = end) {
        const struct change *first = picked(chosen, i);
        for (end = i + 1; first->fold && end < chosen->selection.count &&
                          strncmp(picked(chosen, end)->path, first->path, first->fold) == 0;)
            end++;
        bool folded = end - i > 1;
        if (folded)
            deciding_print("> %.*s  (%zu changes)", (int)first->fold, first->path, end - i);
        for (; i < end; i++)
            if (!folded || picked(chosen, i)->conflict || picked(chosen, i)->flagged)
                print_change(picked(chosen, i), &line);
    }
}

static int run(const struct args *args, struct error *err)
{
    bool json = args_has(args, "json");
    AUTO_CHOSEN struct chosen chosen = { 0 };
    int result = chosen_load(
        &chosen, args, json || args->word_count > 1 || args_has(args, "unfold") ? 0 : REVIEW_FOLD,
        err);
    if (result < 0)
        return result;
    AUTO_COMMITS struct commit_set commits = { 0 };
    if (json) {
        print_json(&chosen);
    } else {
        if (chosen.selection.all)
            review_commits(chosen.review, &commits);
        print_rows(&chosen);
        for (size_t i = 0; i < commits.move_count; i++)
            printf("# %s\n", commits.moves[i].summary);
        if (!chosen.selection.count && !commits.move_count && isatty(STDOUT_FILENO))
            puts("Nothing is staged.");
    }
    strv_add_all(&commits.warnings, chosen.review->warnings.items);
    return deciding_report_rest(&(struct outcome){ .notes = commits.warnings }, "");
}

const struct command cmd_changes = {
    .name = "changes",
    .group = GROUP_REVIEW,
    .usage = "[SESSION [PATH...]]",
    .summary = "List the staged changes",
    .details =
        "A is added, M modified, D deleted, R renamed, T another type and P other permissions. "
        "A tree that git ignores is one row, marked >, and a ref move is marked #.",
    .flags = (const struct flag[]){ { "unfold", NULL, "List every file of ignored trees too", 0 },
                                    FLAG_JSON,
                                    { 0 } },
    .max_words = ANY_WORDS,
    .run = run,
};
