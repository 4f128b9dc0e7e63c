#include <fcntl.h>
#include <stdio.h>

#include "engine/stage/swap.h"

#include "engine/base/mem.h"
#include "engine/stage/owner.h"
#include "engine/stage/places.h"

static int move(struct node from, struct node to, unsigned how)
{
    return from.dir < 0 || to.dir < 0 ? MIN(from.dir, to.dir)
                                      : owner_rename(from.dir, from.name, to.dir, to.name, how);
}

static int swap_file(const void *data, struct places *places, struct op *op)
{
    (void)data;
    if (!op->before.mode)
        return move(places->holder, places->host, RENAME_NOREPLACE);
    struct file_state found;
    int result = node_state(places->host, &found);
    if (result < 0)
        return result;
    /* Swapping another link of the same file has changed its ctime. */
    if (!(op->before.links > 1 ? state_same_but_moved : state_same)(&found, &op->before))
        return -ESTALE;
    unsigned how = op->after.mode ? RENAME_EXCHANGE : RENAME_NOREPLACE;
    if ((result = move(places->host, places->holder, how)) < 0)
        return result;
    if (node_state(places->holder, &found) == 0 && state_same_but_moved(&found, &op->before))
        return 0;
    /* The user saved at that very moment. */
    return move(places->holder, places->host, how) < 0 ? -EIO : -ESTALE;
}

static int swap_dir(struct places *places, const struct op *op)
{
    struct node node = places->host;
    if (node.dir < 0)
        return node.dir;
    if (!op->after.mode)
        return owner_unlink(node.dir, node.name, AT_REMOVEDIR);
    /* It stays writable for now, and others get no more than they will in the end. */
    return op->before.mode ? 0 : owner_mkdir(node.dir, node.name, (op->after.mode & 0777) | 0700);
}

enum round {
    ROUND_REMOVE, /* contents first */
    ROUND_CREATE, /* directories first */
    ROUND_MODES,
};

static int swap_dirs(struct step *step, enum round round, struct error *err)
{
    AUTO_PLACES struct places places = PLACES_INIT(step);
    for (size_t i = 0; i < step->count; i++) {
        struct op *op = &step->ops[round == ROUND_CREATE ? i : step->count - 1 - i];
        if (!changes_host(op) || !(op->flags & OP_DIR) ||
            !op->after.mode != (round == ROUND_REMOVE))
            continue;
        int result = round == ROUND_MODES ? 0 : step_tick(step, 1, err);
        if (result < 0)
            return result;
        places_go_to(&places, op);
        result = round == ROUND_MODES ? node_set_dir_mode(places.host, op->after.mode)
                                      : swap_dir(&places, op);
        if ((result = step_skip_or_fail(step, op, result, err)) < 0)
            return result;
    }
    return 0;
}

int swap_forward(struct step *step, struct error *err)
{
    int result = file_pass_run(&(struct file_pass){ step, FILES_REMOVED, swap_file }, err);
    if (result < 0 || (result = swap_dirs(step, ROUND_REMOVE, err)) < 0 ||
        (result = swap_dirs(step, ROUND_CREATE, err)) < 0 ||
        (result = file_pass_run(&(struct file_pass){ step, FILES_WRITTEN, swap_file }, err)) < 0)
        return result;
    return swap_dirs(step, ROUND_MODES, err);
}

/* Returns 1 if the operation stays done. */
static int unswap_file(const struct places *places, const struct op *op)
{
    struct file_state host, held;
    int result = node_state(places->host, &host);
    if (result < 0 || (result = node_state(places->holder, &held)) < 0)
        return result;
    if (!op->after.mode) {
        result = held.mode ? move(places->holder, places->host, RENAME_NOREPLACE) : 0;
        return result < 0 && !step_error_is_fatal(result) ? 1 : result;
    }
    if (!op->after.inode || (held.mode && held.inode == op->after.inode))
        return 0;
    if (!state_same_but_moved(&host, &op->after))
        return op->before.mode ? held.mode != 0 : host.mode && host.inode == op->after.inode;
    return move(places->host, places->holder, held.mode ? RENAME_EXCHANGE : RENAME_NOREPLACE);
}

static int unswap_dir(const struct places *places, const struct op *op)
{
    struct file_state host;
    struct node node = places->host;
    int result = node_state(node, &host);
    if (result < 0 || node.dir < 0)
        return result;
    if (!op->before.mode)
        result = S_ISDIR(host.mode) ? owner_unlink(node.dir, node.name, AT_REMOVEDIR) : 0;
    else if (op->after.mode
                 ? S_ISDIR(host.mode) && mode_bits(host.mode) == mode_bits(op->after.mode)
                 : !host.mode && (result = owner_mkdir(node.dir, node.name, 0700)) == 0)
        result = node_set_dir_mode(node, op->before.mode);
    return step_error_is_fatal(result) ? result : 0;
}

int swap_back(struct step *step, struct error *err)
{
    int kept = 0;
    for (int round = ROUND_CREATE; round >= ROUND_REMOVE; round--) {
        AUTO_PLACES struct places places = PLACES_INIT(step);
        for (size_t i = 0; i < step->count; i++) {
            struct op *op = &step->ops[round == ROUND_REMOVE ? i : step->count - 1 - i];
            if (!(op->flags & OP_HOST) || !op->after.mode != (round == ROUND_REMOVE))
                continue;
            places_go_to(&places, op);
            int result = op->flags & OP_DIR ? unswap_dir(&places, op) : unswap_file(&places, op);
            if (result < 0)
                return error_set(err, -result, "cannot put back '%s' in '%s'", op->path,
                                 op_layer(step, op)->root);
            op->flags = result ? op->flags & ~(uint32_t)OP_SKIPPED : op->flags | OP_SKIPPED;
            kept += result;
        }
    }
    return kept;
}

void swap_tidy(struct step *step)
{
    AUTO_PLACES struct places places = PLACES_INIT(step);
    for (const struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        if ((op->flags & (OP_HOST | OP_DIR)) != OP_HOST || !(op->flags & (OP_FAR | OP_SKIPPED)))
            continue;
        places_go_to(&places, op);
        if (places.holder.dir >= 0)
            owner_unlink(places.holder.dir, places.holder.name, 0);
    }
}
