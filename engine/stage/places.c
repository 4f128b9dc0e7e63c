#include "engine/stage/places.h"

#include <inttypes.h>

#include "engine/base/mem.h"
#include "engine/base/parallel.h"

#define CANCELLED "cancelled; nothing was changed"

void places_clear(struct places *places)
{
    cursor_clear(&places->host_dirs);
    cursor_clear(&places->anchor_dirs);
    cursor_clear(&places->upper_dirs);
    buf_clear(&places->sibling);
}

void places_go_to(struct places *places, const struct op *op)
{
    const struct step *step = places->step;
    size_t index = (size_t)(op - step->ops);
    if (places->layer != op->layer) {
        places_clear(places);
        places->layer = op->layer;
        places->host_dirs.root = places->anchor_dirs.root = op_layer(step, op)->host_fd;
        places->upper_dirs.root = op_layer(step, op)->upper_fd;
    }
    places->host = cursor_at(&places->host_dirs, op->path);
    places->slot_name = slot_name(index);
    places->holder = places->slot = (struct node){ step->fd, places->slot_name.text };
    if (op->flags & OP_FAR) {
        buf_truncate(&places->sibling, 0);
        buf_add(&places->sibling, op->path, op->anchor);
        buf_printf(&places->sibling, "%s.holdfast-%" PRIx64 "-%zu", op->anchor ? "/" : "",
                   (uint64_t)step->nonce, index);
        places->holder = cursor_at(&places->anchor_dirs, places->sibling.data);
    }
}

int step_tick(struct step *step, size_t units, struct error *err)
{
    size_t total = 2 * step->count;
    step->progress_done = MIN(step->progress_done + units, total);
    if (step->progress && !step->progress(step->data, step->progress_done, total))
        return error_say(err, ECANCELED, CANCELLED);
    return 0;
}

bool step_error_is_fatal(int result)
{
    return result == -ENOSPC || result == -EDQUOT || result == -EIO || result == -EROFS ||
           result == -ENOMEM || result == -EMFILE || result == -ENFILE || result == -EUCLEAN;
}

int step_skip_or_fail(const struct step *step, struct op *op, int result, struct error *err)
{
    if (step_error_is_fatal(result))
        return error_set(err, -result, "cannot write '%s' in '%s'", op->path,
                         op_layer(step, op)->root);
    if (result < 0) {
        op->flags |= OP_SKIPPED;
        op->error = result;
    }
    return 0;
}

static int pass_range(void *data, size_t first, size_t end, bool on_caller)
{
    struct file_pass *pass = data;
    AUTO_PLACES struct places places = PLACES_INIT(pass->step);
    for (struct op *op = pass->step->ops + first; op < pass->step->ops + end; op++) {
        if (!changes_host_file(op) ||
            !(pass->files & (op->after.mode ? FILES_WRITTEN : FILES_REMOVED)))
            continue;
        pass->unreported++;
        if (on_caller && step_tick(pass->step, atomic_exchange(&pass->unreported, 0), NULL) < 0)
            return -ECANCELED;
        places_go_to(&places, op);
        int result = pass->work(pass->data, &places, op);
        if (step_skip_or_fail(pass->step, op, result, NULL) < 0) {
            pass->failed = op;
            return result;
        }
    }
    return 0;
}

int file_pass_run(struct file_pass *pass, struct error *err)
{
    int result = parallel_for(pass->step->count, pass_range, pass);
    if (result == -ECANCELED)
        return error_say(err, ECANCELED, CANCELLED);
    return result < 0 ? step_skip_or_fail(pass->step, pass->failed, result, err) : 0;
}
