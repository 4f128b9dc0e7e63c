#include "engine/stage/step.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/owner.h"
#include "engine/stage/swap.h"
#include "engine/stage/view.h"

#define RESERVE "reserve"

/* Holds the room that the journal and the ledgers will need once there is no way back. */
static int reserve_room(const struct step *step)
{
    size_t bytes = 65536;
    for (size_t i = 0; i < step->count; i++)
        bytes += sizeof(struct op) + sizeof(struct record) + 2 * strlen(step->ops[i].path);
    for (size_t i = 0; i < step->stage->layer_count; i++) {
        struct stat st;
        struct stage_name ledger = stage_file(step->stage->layers[i], "ledger");
        if (fstatat(step->stage->session_fd, ledger.text, &st, 0) == 0)
            bytes += (size_t)st.st_size;
    }
    AUTO_FD int fd = tree_open(step->fd, RESERVE, O_WRONLY | O_CREAT, 0600);
    return fd < 0 ? fd : fallocate(fd, 0, 0, (off_t)bytes) < 0 && errno != EOPNOTSUPP ? -errno : 0;
}

static int open_step(struct step *step, struct error *err)
{
    step->fd = tree_make_dirs(step->stage->session_fd, OPEN_STEP, 0700);
    int result = step->fd < 0 ? step->fd : reserve_room(step);
    for (size_t i = 0; result == 0 && i < step->count; i++)
        if (step->ops[i].flags & OP_CONTENT)
            result = node_write((struct node){ step->fd, STEP_CONTENT }, step->content,
                                step->content_len, step->ops[i].stage_mode);
    return result < 0 ? error_set(err, -result, "cannot write to the state directory") : 0;
}

/* Fills the slot of an operation that changes only the staged side. */
static int save_staged(struct step *step, struct op *op, struct layer_view *view, int target_fd)
{
    bool undoing = step->kind == STEP_UNDO;
    if ((op->flags & (OP_HOST | OP_DIR | OP_SKIPPED)) ||
        !(undoing ? op->stage_mode : op->agent.mode))
        return 0;
    struct slot slot = slot_name((size_t)(op - step->ops)), undone = slot_name(op->source);
    struct node source =
        undoing ? (struct node){ target_fd, undone.text } : cursor_at(&view->upper, op->path);
    if ((undoing || (!layer_is_mounted(view->layer) && op->agent.links == 1)) &&
        owner_link(source.dir, source.name, step->fd, slot.text) == 0) {
        op->flags |= undoing ? 0 : OP_LINKED;
        return 0;
    }
    return node_copy(source, (struct node){ step->fd, slot.text });
}

static int prepare_staged_side(struct step *step, int target_fd, struct error *err)
{
    AUTO_VIEW struct layer_view view = { 0 };
    for (struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        if (view.layer != op_layer(step, op)) {
            layer_view_clear(&view);
            layer_view_init(&view, op_layer(step, op));
        }
        int result = save_staged(step, op, &view, target_fd);
        if (step->kind == STEP_APPLY && (op->flags & OP_DIR) && !op->before.mode &&
            layer_is_mounted(view.layer))
            result = view_detach_dir(&view, op->path);
        if (result < 0)
            return error_set(err, -result, "cannot keep '%s' for undo", op->path);
        if (!(op->flags & OP_HOST) && (result = step_tick(step, 1, err)) < 0)
            return result;
    }
    return 0;
}

static bool reaches_host(const struct step *step)
{
    for (size_t i = 0; i < step->count; i++)
        if (step->ops[i].flags & OP_HOST)
            return true;
    return false;
}

static int run_to_commit(struct step *step, int target_fd, struct error *err)
{
    int result = open_step(step, err);
    /* A sibling on the host is never made before a journal that names it is on the disk. */
    if (result == 0)
        result = journal_save(step, swap_locate(step), err);
    if (result < 0 || (result = prepare_staged_side(step, target_fd, err)) < 0 ||
        (result = swap_prepare(step, target_fd, err)) < 0)
        return result;
    if (reaches_host(step) &&
        ((result = step_flush(step, err)) < 0 || (result = journal_save(step, true, err)) < 0 ||
         (result = swap_forward(step, err)) < 0))
        return result;
    return step_flush(step, err);
}

/* A staged file that we linked elsewhere has a new stamp, and must be ours alone again. */
static void reclaim_staged(struct step *step)
{
    for (struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        if (!(op->flags & OP_SKIPPED) || (op->flags & OP_DIR) || step->kind == STEP_UNDO)
            continue;
        AUTO_VIEW struct layer_view view;
        layer_view_init(&view, op_layer(step, op));
        struct file_state staged;
        unlinkat(step->fd, slot_name((size_t)(op - step->ops)).text, 0);
        if (layer_is_mounted(view.layer) || view_staged(&view, op->path, &staged) < 0 ||
            !staged.mode || staged.inode != op->agent.inode)
            continue;
        op->flags |= OP_RESTAGED;
        AUTO_CURSOR struct cursor source = { .root = view.layer->upper_fd };
        if (staged.links > op->agent.links)
            view_put(&view, op->path, cursor_at(&source, op->path), false);
    }
}

static int by_place(const void *key, const void *element)
{
    const struct op *a = key, *b = element;
    if (a->layer != b->layer)
        return a->layer < b->layer ? -1 : 1;
    int order = path_compare(a->path, b->path);
    return order ? order : (int)(a->flags & OP_DIR) - (int)(b->flags & OP_DIR);
}

/* A file that was put back has a new ctime. Earlier steps must not take that for an edit. */
static void update_history(const struct step *step, uint64_t below)
{
    int session_fd = step->stage->session_fd;
    for (uint64_t n = history_before(session_fd, below); n; n = history_before(session_fd, n)) {
        AUTO_STEP struct step earlier = STEP_INIT;
        struct stat dir;
        bool changed = false;
        if (journal_load(&earlier, step->stage, n) < 0 || fstat(earlier.fd, &dir) < 0)
            continue;
        for (struct op *op = earlier.ops; op < ARRAY_END(earlier.ops, earlier.count); op++) {
            const struct op *back = bsearch(op, step->ops, step->count, sizeof *op, by_place);
            if (!back || !state_is_file(&back->origin) || !back->after.inode)
                continue;
            struct file_state *states[] = { &op->after, &op->record.base };
            for (size_t i = 0; i < ARRAY_LEN(states); i++)
                if (state_same(states[i], &back->origin)) {
                    *states[i] = back->after;
                    changed = true;
                }
        }
        if (changed && journal_save(&earlier, true, NULL) == 0)
            futimens(earlier.fd, (struct timespec[]){ dir.st_atim, dir.st_mtim }); /* its age */
    }
}

/* Has the ledger and the history recognise the files that a rollback put back. */
static void recognise_restored(struct step *step)
{
    for (struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        struct stage_layer *layer = op_layer(step, op);
        AUTO_CURSOR struct cursor host = { .root = layer->host_fd };
        op->origin = (struct file_state){ 0 };
        if (!(op->flags & OP_HOST) || !state_is_file(&op->before) ||
            node_state(cursor_at(&host, op->path), &op->after) < 0 ||
            !state_same_but_moved(&op->after, &op->before))
            continue;
        op->origin = op->before;
        struct record *record = table_find(&layer->ledger, op->path);
        if (record && state_same(&record->base, &op->before)) {
            record->base = op->after;
            layer->dirty = true;
        }
    }
    stage_save(step->stage, true, NULL);
    if (step->count)
        update_history(step, UINT64_MAX);
}

/* A file that an undo put back is still linked to its old slot. Unlinking changes its ctime, so
 * that comes before the ledger notes it. */
static void unlink_restored(const struct step *step)
{
    AUTO_FREE char *dir = xasprintf(UNDO_DIR "/%" PRIu64, step->number);
    AUTO_FD int target_fd = tree_open(step->stage->session_fd, dir, O_PATH | O_DIRECTORY, 0);
    for (const struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++)
        if (changes_host_file(op))
            unlinkat(target_fd, slot_name(op->source).text, 0);
}

static int finish(struct step *step, struct error *err)
{
    if (step->kind == STEP_UNDO)
        unlink_restored(step);
    swap_tidy(step);
    step_restage(step);
    reclaim_staged(step);
    for (const struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++)
        if (op->error && changes_host_file(op) &&
            (op->error == -ENOSPC || op->error == -EDQUOT || op->error == -EIO))
            return error_set(err, -op->error, "cannot update the staged '%s'", op->path);
    return stage_save(step->stage, true, err);
}

static int commit(struct step *step, struct error *err)
{
    unlinkat(step->fd, RESERVE, 0);
    step->committed = true;
    int result = journal_save(step, true, err);
    if (result < 0) {
        /* It may have reached the disk all the same; that one decides. */
        AUTO_STEP struct step stored = STEP_INIT;
        int loaded = journal_load(&stored, step->stage, 0);
        step->committed = loaded == 0 ? stored.committed : loaded != -EBADMSG;
    }
    return result;
}

int step_recover(struct step *step, struct error *err)
{
    if (!step->committed) {
        unlinkat(step->fd, RESERVE, 0);
        int kept = swap_back(step, err);
        if (kept < 0)
            return kept;
        for (size_t i = 0; i < step->count; i++)
            if (!(step->ops[i].flags & OP_HOST))
                step->ops[i].flags |= OP_SKIPPED;
        int result = step_flush(step, err);
        if (result < 0 || (kept && (result = commit(step, err)) < 0))
            return result;
        if (!kept) {
            swap_tidy(step);
            reclaim_staged(step);
            recognise_restored(step);
            result = tree_remove(step->stage->session_fd, OPEN_STEP);
            return result < 0 ? error_set(err, -result, "cannot remove the journal") : 0;
        }
    }
    int result = finish(step, err);
    return result < 0 ? result : 1;
}

int step_run(struct step *step, const struct step *target, struct error *err)
{
    int result = run_to_commit(step, target ? target->fd : -1, err);
    if (result == 0)
        result = commit(step, err);
    if (result == 0)
        return finish(step, err);
    if (step->fd >= 0 && !step->committed && step_recover(step, NULL) == 1)
        step_close(step, false, NULL, NULL);
    return result;
}

static int close_undo(struct step *step, struct slot *kept_dir)
{
    int session_fd = step->stage->session_fd;
    AUTO_STEP struct step target = STEP_INIT;
    bool keep = false;
    journal_load(&target, step->stage, step->number);
    for (struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        if (op->flags & OP_SKIPPED)
            op->origin = (struct file_state){ 0 };
        if ((op->flags & OP_DIR) || target.fd < 0)
            continue;
        if (op->flags & OP_SKIPPED)
            keep = true;
        else
            unlinkat(target.fd, slot_name(op->source).text, 0);
    }
    if (step->count)
        update_history(step, step->number);
    struct slot dir = history_retire(session_fd, step, keep);
    if (keep && kept_dir)
        *kept_dir = dir;
    return tree_remove(session_fd, OPEN_STEP);
}

int step_close(struct step *step, bool keep, struct slot *kept_dir, struct error *err)
{
    int session_fd = step->stage->session_fd;
    for (size_t i = 0; i < step->count; i++)
        keep |= !(step->ops[i].flags & OP_SKIPPED);
    int result = step_flush(step, err);
    if (result < 0)
        return result;
    if (step->kind == STEP_UNDO) {
        result = close_undo(step, kept_dir);
    } else if (!keep) {
        result = tree_remove(session_fd, OPEN_STEP);
    } else {
        char name[48];
        snprintf(name, sizeof name, UNDO_DIR "/%" PRIu64, step->number);
        if ((result = journal_save(step, true, err)) < 0)
            return result;
        result = renameat(session_fd, OPEN_STEP, session_fd, name) < 0 ? -errno : 0;
    }
    return result < 0 ? error_set(err, -result, "cannot close the journal") : 0;
}
