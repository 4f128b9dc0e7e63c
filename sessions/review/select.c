/* Choosing changes, and reporting what became of them. */
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "sessions/review/internal.h"

void selection_add(struct selection *selection, size_t index, bool named)
{
    *ARRAY_PUSH(selection->picks, selection->count) = (struct pick){ index, named };
}

void selection_clear(struct selection *selection)
{
    free(selection->picks);
    *selection = (struct selection){ 0 };
}

enum match {
    MATCH_NONE,
    MATCH_BELOW,
    MATCH_ITSELF
};

/* `wanted` holds a bool for each absolute path: whether it has matched. */
static enum match match(const struct table *wanted, const char *project, const char *path)
{
    AUTO_FREE char *absolute = path_absolute(project, path);
    enum match best = MATCH_NONE;
    for (enum match how = MATCH_ITSELF;; how = MATCH_BELOW) {
        bool *matched = table_find(wanted, absolute);
        if (matched) {
            *matched = true;
            best = MAX(best, how);
        }
        char *slash = strrchr(absolute, '/');
        if (!slash[1])
            return best;
        slash[slash == absolute] = '\0';
    }
}

int review_select(const struct review *review, char *const *words, const char *cwd,
                  struct selection *out, struct error *err)
{
    const char *project = review->session->project;
    const char *base = cwd && path_within(project, cwd) ? cwd : project;
    AUTO_TABLE struct table wanted = { .header.value_size = sizeof(bool) };
    for (char *const *word = words; word && *word; word++) {
        AUTO_FREE char *absolute = path_absolute(base, *word);
        if (!**word)
            return error_say(err, ENOENT, "an empty PATH matches nothing");
        table_put(&wanted, absolute);
    }
    for (size_t i = 0; i < review->count; i++) {
        const struct change *change = &review->changes[i];
        enum match how = wanted.rows ? match(&wanted, project, change->path) : MATCH_BELOW;
        /* The yes that a flagged file needs is for where it will be. */
        if (wanted.rows && change->old_path && match(&wanted, project, change->old_path))
            how = MAX(how, MATCH_BELOW);
        if (how != MATCH_NONE)
            selection_add(out, i, how == MATCH_ITSELF);
    }
    bool *root = table_find(&wanted, project);
    out->all = !wanted.rows || (root && out->count == review->count);
    if (root && review->git_dirs.count)
        *root = true;
    for (char *const *word = words; word && *word; word++) {
        AUTO_FREE char *absolute = path_absolute(base, *word);
        if (!*(bool *)table_find(&wanted, absolute)) {
            struct error failure;
            error_say(&failure, ENOENT, "no staged change matches '%.400s'", *word);
            error_hint(&failure, "`holdfast changes %s` lists them",
                       session_label(review->session));
            if (err)
                *err = failure;
            return -ENOENT;
        }
    }
    return 0;
}

const char *left_reason_name(enum left_reason reason)
{
    static const char *const names[] = {
        [LEFT_CONFLICT] = "conflict", [LEFT_FLAGGED] = "flagged", [LEFT_UNSEEN] = "unseen",
        [LEFT_CHANGED] = "changed",   [LEFT_REFUSED] = "refused", [LEFT_FAILED] = "failed",
    };
    return names[reason];
}

void outcome_leave(struct outcome *outcome, const char *path, enum left_reason reason,
                   const char *why)
{
    *ARRAY_PUSH(outcome->left, outcome->left_count) =
        (struct left){ xstrdup(path), reason, xstrdup(why) };
}

void outcome_clear(struct outcome *outcome)
{
    for (size_t i = 0; i < outcome->left_count; i++) {
        free(outcome->left[i].path);
        free(outcome->left[i].why);
    }
    free(outcome->left);
    strv_clear(&outcome->notes);
    *outcome = (struct outcome){ 0 };
}

cJSON *review_outcome_json(const struct outcome *outcome)
{
    cJSON *json = cJSON_CreateObject();
    json_set_int(json, "done", (int64_t)outcome->done);
    json_set_int(json, "ref_moves", (int64_t)outcome->moves);
    if (outcome->undone)
        json_set_str(json, "undone", outcome->undone);
    json_set_strv(json, "notes", outcome->notes.items);
    cJSON *rows = cJSON_AddArrayToObject(json, "left");
    for (size_t i = 0; i < outcome->left_count; i++) {
        cJSON *row = cJSON_CreateObject();
        json_add_name(row, "path", outcome->left[i].path);
        json_set_str(row, "reason", left_reason_name(outcome->left[i].reason));
        json_set_str(row, "why", outcome->left[i].why);
        cJSON_AddItemToArray(rows, row);
    }
    return json;
}
