/* From changes, or from an earlier step, to operations. Nothing here writes to the disk. */
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/stage/step.h"
#include "engine/stage/view.h"

void step_init(struct step *step, struct stage *stage, enum step_kind kind)
{
    *step = (struct step){
        .stage = stage,
        .fd = -1,
        .kind = kind,
        .number = history_before(stage->session_fd, UINT64_MAX) + 1,
        .nonce = clock_ns(CLOCK_REALTIME),
    };
}

static void plan_op(struct step *step, struct stage_layer *layer, const char *path, uint32_t flags,
                    const struct change *change)
{
    bool applying = step->kind == STEP_APPLY;
    struct op *op =
        step_add(step, layer, path, (flags & ~(uint32_t)OP_CHOSEN) | (applying ? OP_HOST : 0));
    op->before = change->host;
    op->agent = change->agent;
    op->after = applying ? (struct file_state){ .mode = change->agent.mode } : change->host;
}

void step_plan(struct step *step, struct stage_layer *layer, const struct scan *scan,
               const uint16_t *chosen)
{
    size_t next_dir = 0;
    for (size_t i = 0; i < scan->count; i++) {
        const struct change *change = &scan->changes[i];
        if (!chosen[i])
            continue;
        for (; next_dir < scan->dir_count &&
               path_compare(scan->dirs[next_dir].path, change->path) < 0;
             next_dir++) {
            const struct scan_dir *dir = &scan->dirs[next_dir];
            const char *below = path_below(dir->path, change->path);
            if (below && (!*below || (!dir->host != !dir->agent && step->kind != STEP_EDIT)))
                plan_op(step, layer, dir->path, OP_DIR | (*below ? 0 : chosen[i]),
                        &(struct change){ .host.mode = dir->host, .agent.mode = dir->agent });
        }
        if (!str_ends(change->path, "/"))
            plan_op(step, layer, change->path, chosen[i] | (change->covered ? 0 : OP_EXPOSED),
                    change);
    }
}

/* The host's mode, unless the agent chose one. */
static mode_t content_mode(const struct op *op, bool for_host, bool merged)
{
    bool agent_chose = mode_bits(op->agent.mode) != mode_bits(op->record.base.mode);
    bool hosts = for_host || !op->agent.mode || (merged && !agent_chose);
    const struct file_state *from = hosts && S_ISREG(op->before.mode) ? &op->before : &op->agent;
    return S_IFREG | (S_ISREG(from->mode) ? mode_bits(from->mode) : 0644);
}

void step_use_content(struct step *step, const void *data, size_t len, bool merged)
{
    step->content = data ? data : "";
    step->content_len = len;
    for (struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        if (op->flags & OP_DIR) {
            if (!op->after.mode)
                op->flags |= OP_SKIPPED; /* the file stays, and so does its directory */
            continue;
        }
        op->flags |= OP_CONTENT | (merged ? OP_MERGED : 0);
        op->stage_mode = content_mode(op, step->kind == STEP_APPLY, merged);
        if (step->kind == STEP_APPLY)
            op->after.mode = op->stage_mode;
        else
            op->flags |= OP_STAGE | OP_SEEN;
    }
}

static bool host_is_as_left(const struct op *done, const struct file_state *host)
{
    if (!(done->flags & OP_DIR))
        return done->after.mode ? state_same(&done->after, host) : !state_is_file(host);
    if (!done->after.mode || !S_ISDIR(host->mode))
        return !done->after.mode && !S_ISDIR(host->mode);
    return !done->before.mode || mode_bits(host->mode) == mode_bits(done->after.mode);
}

static int reverse_apply(struct op *op, const struct op *done, struct layer_view *view,
                         bool shows_host)
{
    struct file_state host;
    int result = node_state(cursor_at(&view->host, op->path), &host);
    if (result < 0 || !host_is_as_left(done, &host))
        return result < 0 ? result : -ESTALE;
    op->flags |= OP_HOST | (shows_host ? OP_STAGE : 0);
    if (done->after.mode)
        op->before = host;
    op->after.mode = done->before.mode;
    op->origin = done->before;
    op->stage_mode = done->after.mode;
    return 0;
}

static int reverse_staging(struct op *op, const struct step *target, struct layer_view *view,
                           const struct scan *scan)
{
    const struct op *done = &target->ops[op->source];
    op->flags |= OP_STAGE;
    op->stage_mode = done->agent.mode;
    if ((op->flags & OP_DIR) || !scan_find(scan, op->path))
        return 0;
    struct node content = { target->fd, STEP_CONTENT };
    struct file_state state;
    bool as_edited =
        target->kind == STEP_EDIT && node_state(content, &state) == 0 &&
        state.mode == op->agent.mode && state.size == op->agent.size &&
        node_equal(content, cursor_at(&view->upper, op->path), state.mode, state.size) > 0;
    return as_edited ? 0 : -ESTALE;
}

static int reverse_layer(struct step *step, const struct step *target, struct stage_layer *layer,
                         struct error *err)
{
    AUTO_STRV struct strv paths = { 0 };
    for (size_t i = 0; i < target->count; i++)
        if (target->ops[i].layer == layer->index && !(target->ops[i].flags & OP_DIR))
            strv_add(&paths, target->ops[i].path);
    AUTO_SCAN struct scan scan = { .only = &paths };
    int result = target->kind == STEP_APPLY ? 0 : scan_layer(layer, &scan, err);
    AUTO_VIEW struct layer_view view;
    layer_view_init(&view, layer);
    for (size_t i = 0; result == 0 && i < target->count; i++) {
        const struct op *done = &target->ops[i];
        if (done->layer != layer->index || (done->flags & OP_SKIPPED))
            continue;
        struct op *op =
            step_add(step, layer, done->path, done->flags & (OP_DIR | OP_COUNTS | OP_SEEN));
        op->source = (uint32_t)i;
        op->record = done->record;
        op->error = view_staged(&view, op->path, &op->agent);
        if (op->error >= 0)
            op->error = target->kind == STEP_APPLY ? reverse_apply(op, done, &view, op->error)
                                                   : reverse_staging(op, target, &view, &scan);
        if (op->error < 0)
            op->flags |= OP_SKIPPED;
    }
    return result;
}

int step_plan_undo(struct step *step, const struct step *target, struct error *err)
{
    struct stage *stage = target->stage;
    step_init(step, stage, STEP_UNDO);
    step->number = target->number;
    int result = 0;
    for (size_t i = 0; result == 0 && i < stage->layer_count; i++)
        result = reverse_layer(step, target, stage->layers[i], err);
    return result;
}
