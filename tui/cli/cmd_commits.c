#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/git/commit_diff.h"
#include "tui/cli/front/deciding.h"
#include "tui/cli/patching.h"

static void add_text(struct buf *out, const char *text, const char *keep)
{
    text_add_visible(out, text, strlen(text), keep);
}

static int write_commit(struct patching *patching, const struct ref_move *move,
                        const struct commit *commit, struct error *err)
{
    struct buf *text = &patching->out.text;
    AUTO_DIFF_SET struct diff_set *set = NULL;
    buf_printf(text, "\ncommit %s\nAuthor: ", GIT_ID_HEX(&commit->id));
    add_text(text, commit->author, "");
    buf_add_str(text, "\n\n");
    /* Indented, so that a message cannot pass for a part of the patch. */
    for (const char *line = commit->message; *line; line += *line == '\n') {
        size_t len = strcspn(line, "\n");
        buf_add_str(text, "    ");
        text_add_visible(text, line, len, "\t");
        buf_add_char(text, '\n');
        line += len;
    }
    buf_add_char(text, '\n');
    int result = commit_diff_set(move, commit, &set, err);
    return result < 0 ? result : patching_write_set(patching, set, err);
}

static int write_move(struct patching *patching, const struct ref_move *move, bool with_diffs,
                      struct error *err)
{
    struct buf *text = &patching->out.text;
    buf_add_str(text, move->summary);
    if (move->flag)
        buf_printf(text, "  (flagged: %s)", move->flag);
    if (move->problem)
        buf_printf(text, "  (cannot be applied: %s)", move->problem);
    if (move->host_moved)
        buf_add_str(text, "  (yours has moved, so they will get a branch of their own)");
    buf_add_char(text, '\n');
    int result = 0;
    for (size_t i = 0; result >= 0 && i < move->commit_count; i++) {
        if (with_diffs) {
            result = write_commit(patching, move, &move->commits[i], err);
            continue;
        }
        buf_printf(text, "  %.10s ", GIT_ID_HEX(&move->commits[i].id));
        add_text(text, move->commits[i].subject, "");
        buf_add_char(text, '\n');
    }
    return result < 0 ? result : patch_flush(&patching->out, err);
}

static int run(const struct args *args, struct error *err)
{
    AUTO_CHOSEN struct chosen chosen = { 0 };
    AUTO_COMMITS struct commit_set set = { 0 };
    AUTO_JSON cJSON *json = args_has(args, "json") ? cJSON_CreateArray() : NULL;
    struct patching patching;
    int result = patching_start(&patching, args);
    if (result != 0 || (result = chosen_load(&chosen, args, 0, err)) < 0)
        return result;
    review_commits(chosen.review, &set);
    for (size_t i = 0; result >= 0 && i < set.move_count; i++) {
        if (json)
            cJSON_AddItemToArray(json, commits_move_json(&set.moves[i]));
        else
            result =
                write_move(&patching, &set.moves[i], patching.stat || args_has(args, "patch"), err);
    }
    if (json)
        cli_print_json(json);
    else
        commits_mark_seen(&set);
    result = patching_finish(&patching, result);
    return result < 0 ? result
                      : deciding_report_rest(&(struct outcome){ .notes = set.warnings }, "");
}

const struct command cmd_commits = {
    .name = "commits",
    .group = GROUP_REVIEW,
    .usage = "[SESSION]",
    .summary = "List the agent's commits and ref moves",
    .details = "'holdfast apply --all' applies them with the files. Where a branch cannot simply "
               "advance, its commits land on the branch holdfast/SESSION.",
    .flags =
        (const struct flag[]){
            { "patch", NULL, "Show each commit's own diff", 'p' }, PATCH_FLAGS, FLAG_JSON, { 0 } },
    .max_words = 1,
    .run = run,
};
