/* The second half of a committed step: what the agent sees, and the ledger. After a crash a live
 * agent may have gone on working, so a staged file is touched only if it is still as planned. */
#include "engine/base/mem.h"
#include "engine/base/parallel.h"
#include "engine/stage/baseline.h"
#include "engine/stage/follow.h"
#include "engine/stage/step.h"

struct restaging {
    struct step *step;
    struct layer_view view;
    struct op *first, *end; /* the layer's */
    struct strv touched;
};

static struct file_state staged_file(struct layer_view *view, const struct op *op)
{
    struct file_state staged;
    node_state(cursor_at(&view->upper, op->path), &staged);
    bool is_file = state_is_file(&staged) && (staged.mode & S_IFMT) != WHITEOUT_MODE;
    return is_file ? staged : (struct file_state){ 0 };
}

static bool is_as_planned(struct layer_view *view, const struct op *op)
{
    if (op->flags & OP_DIR)
        return true;
    struct file_state staged = staged_file(view, op);
    if (!state_is_file(&op->agent) || (op->agent.mode & S_IFMT) == WHITEOUT_MODE)
        return !staged.mode;
    if (op->flags & OP_LINKED)
        return staged.inode == op->agent.inode;
    return (op->agent.links > 1 || !layer_is_mounted(view->layer)
                ? state_same_but_moved
                : state_same)(&staged, &op->agent);
}

static void note_result(struct op *op, int result)
{
    if (result < 0 && !op->error)
        op->error = result;
    /* What was done on the host stays done, and can be undone. */
    if (result < 0 && !(op->flags & OP_HOST))
        op->flags |= OP_SKIPPED;
}

static int stage_from_slot(struct restaging *job, struct op *op)
{
    struct slot slot = slot_name((size_t)(op - job->step->ops));
    bool is_edit = job->step->kind == STEP_EDIT;
    struct node source = { job->step->fd, is_edit ? STEP_CONTENT : slot.text };
    struct stat st;
    int result = node_stat(source, &st);
    /* The sandbox cannot write to a file of another group. */
    bool may_link = !is_edit && st.st_uid == geteuid() && st.st_gid == getegid() &&
                    st.st_nlink <= (op->flags & OP_HOST ? 1 : 2);
    if (result == 0 && (result = view_put(&job->view, op->path, source, may_link)) == 0)
        op->flags |= OP_RESTAGED;
    return result;
}

/* What the agent is to see at the operation's path: a mode, or 0 for nothing. */
static mode_t wanted_mode(const struct step *step, const struct op *op)
{
    return step->kind == STEP_DISCARD ? op->before.mode : op->stage_mode;
}

static int change_view(struct restaging *job, struct op *op)
{
    struct layer_view *view = &job->view;
    mode_t wanted = wanted_mode(job->step, op);
    struct file_state seen;
    int result = node_state(cursor_at(&view->side, op->path), &seen);
    if (result < 0)
        return result;
    /* A file in a directory's place, or the reverse, is another change, which nothing has saved. */
    if (seen.mode && (seen.mode & S_IFMT) != WHITEOUT_MODE &&
        S_ISDIR(seen.mode) != ((op->flags & OP_DIR) != 0))
        return wanted ? -ENOTDIR : 0;
    if (!wanted)
        return view_remove(view, op->path);
    if (job->step->kind == STEP_DISCARD)
        return view_reveal(view, op->path);
    return op->flags & OP_DIR ? view_make_dir(view, op->path, wanted) : stage_from_slot(job, op);
}

/* Removals go deepest first, and then the rest from the top down. */
static void change_views(struct restaging *job)
{
    size_t count = (size_t)(job->end - job->first);
    for (size_t i = 0; i < 2 * count; i++) {
        bool removing = i < count;
        struct op *op = removing ? job->end - 1 - i : job->first + (i - count);
        if ((op->flags & OP_SKIPPED) || !wanted_mode(job->step, op) != removing ||
            (job->step->kind != STEP_DISCARD && !(op->flags & OP_STAGE)))
            continue;
        if (is_as_planned(&job->view, op))
            note_result(op, change_view(job, op));
        else if (job->step->kind == STEP_DISCARD && layer_is_mounted(job->view.layer) &&
                 !view_agrees(&job->view, op->path))
            note_result(op, -ESTALE);
        strv_add(&job->touched, op->path);
    }
}

static void retire(struct layer_view *view, struct op *op)
{
    if ((op->flags & (OP_SKIPPED | OP_CONTENT)) || !is_as_planned(view, op))
        return;
    op->retired = true;
    if (!op->after.mode)
        view_drop_whiteout(view, op->path);
    else if (!(op->flags & OP_DIR))
        note_result(op, view_forget(view, op->path, op->flags & OP_EXPOSED));
}

static int retire_exposed(void *data, size_t first, size_t end, bool on_caller)
{
    (void)on_caller;
    const struct restaging *job = data;
    AUTO_VIEW struct layer_view view;
    layer_view_init(&view, job->view.layer);
    for (struct op *op = job->first + first; op < job->first + end; op++)
        if (op->flags & OP_EXPOSED)
            retire(&view, op);
    return 0;
}

/* With nothing mounted, what was applied leaves the upper directory. A file that is not exposed
 * changes the directories above it as it goes, so those take turns. */
static void retire_applied(struct restaging *job)
{
    parallel_for((size_t)(job->end - job->first), retire_exposed, job);
    for (struct op *op = job->first; op < job->end; op++)
        if (!(op->flags & OP_EXPOSED))
            retire(&job->view, op);
}

/* Our own renames and links have changed the ctime. */
static int refresh_after(void *data, size_t first, size_t end, bool on_caller)
{
    (void)on_caller;
    const struct restaging *job = data;
    AUTO_CURSOR struct cursor dirs = { .root = job->view.layer->host_fd };
    for (struct op *op = job->first + first; op < job->first + end; op++) {
        struct file_state host;
        if (!(op->flags & OP_SKIPPED) && (op->flags & (OP_HOST | OP_DIR)) && op->after.mode &&
            node_state(cursor_at(&dirs, op->path), &host) == 0 &&
            (op->flags & OP_DIR ? S_ISDIR(host.mode) : state_same_but_moved(&host, &op->after)))
            op->after = host;
    }
    return 0;
}

static void settle(struct restaging *job, const struct op *op)
{
    struct layer_view *view = &job->view;
    const struct record *old = table_find(&view->layer->ledger, op->path);
    /* A file that gave way to a directory, or the reverse, is two operations with one record. */
    if (!op->after.mode && old && old->base.mode &&
        S_ISDIR(old->base.mode) != ((op->flags & OP_DIR) != 0))
        return;
    bool same_sides = job->step->kind == STEP_DISCARD ||
                      (!(op->flags & OP_CONTENT) && !op->error &&
                       (op->retired || !staged_file(view, op).mode || is_as_planned(view, op)));
    if (same_sides)
        follow_settle(view, op->path, &op->after);
    else
        baseline_settle(view->layer, op->path, cursor_at(&view->host, op->path), &op->after);
    /* What came from the agent is not the user's uncommitted work. */
    struct record *record = table_find(&view->layer->ledger, op->path);
    if (record && job->step->kind == STEP_APPLY && !(op->record.flags & RECORD_UNCOMMITTED))
        record->flags |= RECORD_DESCRIBED;
}

static void restore_record(struct stage_layer *layer, const struct op *op)
{
    if ((op->flags & OP_DIR) && state_is_file(&op->record.base))
        return;
    struct record *record = table_put(&layer->ledger, op->path);
    *record = op->record;
    record->judged = 0;
    if ((op->flags & OP_HOST) && op->after.mode && state_same(&record->base, &op->origin))
        record->base = op->after;
    layer->dirty = true;
}

/* The host's edits at, above or below a path were not shown while the agent's change stood there.
 */
static void uncover_host(struct restaging *job)
{
    if (job->touched.count &&
        follow_host(job->view.layer, &job->touched, true, &job->step->unshown, NULL) < 0)
        strv_add(&job->step->unshown, job->touched.items[0]);
}

static void restage_layer(struct restaging *job)
{
    const struct step *step = job->step;
    struct stage_layer *layer = job->view.layer;
    view_remount(layer);
    if (step->kind != STEP_APPLY)
        change_views(job);
    else if (!layer_is_mounted(layer))
        retire_applied(job);
    layer_view_clear(&job->view);
    parallel_for((size_t)(job->end - job->first), refresh_after, job);
    for (struct op *op = job->first; op < job->end; op++) {
        if (op->flags & OP_SKIPPED)
            continue;
        if (step->kind == STEP_UNDO)
            restore_record(layer, op);
        else if (step->kind != STEP_EDIT || (op->flags & OP_MERGED))
            settle(job, op);
    }
    follow_listings(&job->view, &job->touched, true);
    if (step->kind == STEP_DISCARD && layer_is_mounted(layer))
        uncover_host(job);
}

void step_restage(struct step *step)
{
    for (struct op *first = step->ops, *end; first < ARRAY_END(step->ops, step->count);
         first = end) {
        for (end = first; end < step->ops + step->count && end->layer == first->layer;)
            end++;
        struct restaging job = { .step = step, .first = first, .end = end };
        layer_view_init(&job.view, op_layer(step, first));
        restage_layer(&job);
        layer_view_clear(&job.view);
        strv_clear(&job.touched);
    }
}
