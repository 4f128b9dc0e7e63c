/* Sees a planned or interrupted step through: its files, then git's refs, then the record of it. */
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/follow.h"
#include "sessions/review/internal.h"
#include "sessions/store/events.h"

#define EVENT_PATHS_MAX 20

struct git_context {
    struct access *access;
    const struct step *step;
    struct table fates; /* by absolute path */
    bool loaded, unsure;
};

static void note_fates(struct git_context *context, const struct step *step, bool overrule)
{
    for (const struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        if ((op->flags & (OP_SKIPPED | OP_DIR)) || step->kind == STEP_EDIT)
            continue;
        AUTO_FREE char *path = path_join(op_layer(step, op)->root, op->path);
        if (overrule || !table_find(&context->fates, path))
            *(enum path_fate *)table_put(&context->fates, path) =
                step->kind == STEP_DISCARD ? FATE_REFUSED : FATE_APPLIED;
    }
}

/* From the disk as it is now, since the files of this very step are in place. */
static void load_fates(struct git_context *context)
{
    struct stage *stage = &context->access->stage;
    for (uint64_t n = history_before(stage->session_fd, UINT64_MAX); n;
         n = history_before(stage->session_fd, n)) {
        AUTO_STEP struct step earlier = STEP_INIT;
        if (journal_load(&earlier, stage, n) == 0)
            note_fates(context, &earlier, false);
    }
    note_fates(context, context->step, true);
    context->loaded = true;
    for (size_t i = 0; i < stage->layer_count; i++) {
        AUTO_SCAN struct scan scan = { 0 };
        context->unsure |= scan_layer(stage->layers[i], &scan, NULL) < 0;
        for (size_t c = 0; c < scan.count; c++) {
            AUTO_FREE char *path = path_join(stage->layers[i]->root, scan.changes[c].path);
            *(enum path_fate *)table_put(&context->fates, path) = FATE_STAGED;
        }
    }
}

static enum path_fate fate_of(void *data, const char *path)
{
    struct git_context *context = data;
    if (!context->loaded)
        load_fates(context);
    const enum path_fate *fate = table_find(&context->fates, path);
    return context->unsure ? FATE_STAGED : fate ? *fate : FATE_APPLIED;
}

/* `git` is NULL after a crash. Returns whether there is anything for an undo to take back. */
static int run_git_half(struct access *access, const struct step *step, const struct git_half *git,
                        struct outcome *outcome, struct error *err)
{
    struct git_context context = { access, step,
                                   .fates.header.value_size = sizeof(enum path_fate) };
    struct git_decision decision = {
        .number = step->number,
        .flagged = git && git->flagged,
        .fate = fate_of,
        .stage = &access->stage,
        .data = &context,
    };
    int result = 0;
    if (step->kind == STEP_UNDO)
        result = commits_undo(access->session, &decision, err);
    else if (!git)
        result = commits_recover(access->session, &decision, err);
    else if (git->set)
        result =
            (step->kind == STEP_APPLY ? commits_apply : commits_discard)(git->set, &decision, err);
    strv_add_all(&outcome->notes, decision.notes.items);
    for (size_t i = 0; i < decision.left.count; i++)
        outcome_leave(outcome, ".git", LEFT_REFUSED, decision.left.items[i]);
    strv_clear(&decision.left);
    outcome->moves += decision.done;
    strv_clear(&decision.notes);
    table_clear(&context.fates);
    return result < 0 ? result : decision.changed;
}

static char *explain_skip(const struct step *step, const struct op *op)
{
    char cause[128];
    switch (-op->error) {
    case ESTALE:
        return xstrdup(step->kind == STEP_UNDO ? "changed since" : "changed at this very moment");
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case EEXIST:
    case ENOTEMPTY:
    case ELOOP:
        return xstrdup(step->kind == STEP_DISCARD
                           ? "another staged change is in its way; discard them together"
                           : "a file or directory on the host is in its way");
    case EINVAL:
        return xstrdup("its file system cannot exchange two files at once");
    default:
        return xstrdup(strerror_r(-op->error, cause, sizeof cause));
    }
}

static void report(const struct session *session, const struct step *step, const struct slot *kept,
                   struct outcome *outcome, cJSON *event)
{
    cJSON *paths = cJSON_AddArrayToObject(event, "paths");
    size_t done = 0;
    for (const struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        bool skipped = op->flags & OP_SKIPPED;
        if (!(op->flags & OP_COUNTS) && (!skipped || (op->flags & OP_DIR)))
            continue;
        if (!skipped && done++ >= EVENT_PATHS_MAX)
            continue;
        AUTO_FREE char *inner = xasprintf("%s%s", op->path, op->flags & OP_DIR ? "/" : "");
        AUTO_FREE char *path = review_spell(session, op_layer(step, op)->root, inner);
        if (!skipped) {
            cJSON_AddItemToArray(paths, cJSON_CreateString(path));
            continue;
        }
        AUTO_FREE char *why = explain_skip(step, op);
        AUTO_FREE char *slot = path_join(kept->text, slot_name(op->source).text);
        if (*kept->text && faccessat(session->dir_fd, slot, F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
            AUTO_FREE char *cause = why;
            why = xasprintf("%s; the earlier version is %s/%s", cause, session->dir, slot);
        }
        outcome_leave(outcome, path, op->error == -ESTALE ? LEFT_CHANGED : LEFT_FAILED, why);
    }
    if (step->unshown.count)
        strv_add_owned(&outcome->notes, xasprintf(FOLLOW_FAILED, step->unshown.items[0]));
    json_set_int(event, "count", (int64_t)done);
    outcome->done += done;
}

static int finish(struct access *access, struct step *step, const struct git_half *git,
                  struct outcome *outcome, struct error *err)
{
    struct error git_error;
    int moves = run_git_half(access, step, git, outcome, &git_error);
    /* The step is closed all the same, or every later command would meet that failure. */
    if (moves < 0) {
        outcome_leave(outcome, ".git", LEFT_FAILED, git_error.message);
        run_git_half(access, step, NULL, outcome, &git_error);
    }
    struct slot kept = { "" };
    int result = step_close(step, moves != 0 || (!git && !step->count), &kept, err);
    shown_refresh(access->session, step);
    cJSON *event = cJSON_CreateObject();
    report(access->session, step, &kept, outcome, event);
    if (!git)
        json_set_bool(event, "recovered", true);
    events_append(access->session->dir_fd, step_kind_name(step->kind), event);
    return result;
}

int conclude_step(struct access *access, struct step *step, const struct step *target,
                  const struct git_half *git, struct outcome *outcome, struct error *err)
{
    if (!target)
        commits_forget(access->session, step->number); /* the number may have been used before */
    struct error failure;
    int result = step_run(step, target, &failure);
    if (result == 0)
        result = finish(access, step, git, outcome, &failure);
    else
        shown_refresh(access->session, step);
    if (result == 0)
        return 0;
    bool open = faccessat(access->session->dir_fd, OPEN_STEP, F_OK, 0) == 0;
    if (result != -ECANCELED)
        error_hint(&failure, open ? "nothing is lost: once that is mended, the next command "
                                    "finishes this or rolls it back"
                                  : "nothing was changed");
    if (err)
        *err = failure;
    return result;
}

int conclude_interrupted(struct access *access, struct error *err)
{
    AUTO_STEP struct step step = STEP_INIT;
    AUTO_OUTCOME struct outcome outcome = { 0 };
    int result = journal_load(&step, &access->stage, 0);
    if (result == -EBADMSG ||
        step.kind == STEP_RESTORE) /* it had not begun, or was being removed */
        result = tree_remove(access->session->dir_fd, OPEN_STEP);
    else if (result == 0)
        result = 1;
    if (result <= 0)
        return result < 0 ? error_set(err, -result, "cannot read an interrupted decision") : 0;
    if ((result = step_recover(&step, err)) == 1)
        return finish(access, &step, NULL, &outcome, err);
    if (result == 0) {
        shown_refresh(access->session, &step);
        cJSON *event = cJSON_CreateObject();
        json_set_str(event, "of", step_kind_name(step.kind));
        events_append(access->session->dir_fd, "rollback", event);
    }
    return result;
}
