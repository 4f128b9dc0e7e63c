/* Gets a step's files to the disk. */
#include "engine/base/mem.h"
#include "engine/stage/places.h"

/* Up to here each file is flushed by itself, which does not wait for other programs' writes. */
#define FEW_OPERATIONS 24

/* Passes over what is absent, or is a link. */
static int flush_node(int dir, const char *name)
{
    AUTO_FD int fd = node_open((struct node){ dir, name });
    return fd >= 0 && fsync(fd) < 0 && errno != EINVAL ? -errno : 0;
}

static int flush_each(const struct step *step)
{
    AUTO_PLACES struct places places = PLACES_INIT((struct step *)step);
    int result = 0;
    for (const struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        places_go_to(&places, op);
        struct node upper = cursor_at(&places.upper_dirs, op->path);
        const struct node nodes[] = {
            places.slot,
            { op->flags & OP_FAR ? places.holder.dir : -1, places.holder.name },
            { op->flags & OP_FAR ? places.holder.dir : -1, "." },
            { op->flags & OP_HOST ? places.host.dir : -1, "." },
            { op->flags & OP_RESTAGED ? upper.dir : -1, upper.name },
            { step->committed ? upper.dir : -1, "." },
        };
        for (size_t i = 0; result == 0 && i < ARRAY_LEN(nodes); i++)
            result = flush_node(nodes[i].dir, nodes[i].name);
    }
    const char *const ours[] = { OPEN_STEP "/" STEP_CONTENT, OPEN_STEP, UNDO_DIR, "" };
    for (size_t i = 0; result == 0 && i < ARRAY_LEN(ours); i++)
        result = flush_node(step->stage->session_fd, ours[i]);
    return result;
}

static int flush_all(const struct step *step)
{
    struct stat ours, theirs;
    if (fstat(step->fd, &ours) < 0 || syncfs(step->fd) < 0)
        return -errno;
    uint32_t flushed = UINT32_MAX;
    for (const struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        if (!(op->flags & OP_HOST) || op->layer == flushed)
            continue;
        flushed = op->layer;
        int fd = op_layer(step, op)->host_fd;
        if (fstat(fd, &theirs) == 0 && theirs.st_dev != ours.st_dev && syncfs(fd) < 0)
            return -errno;
    }
    return 0;
}

int step_flush(const struct step *step, struct error *err)
{
    int result = step->count <= FEW_OPERATIONS ? flush_each(step) : flush_all(step);
    return result < 0 ? error_set(err, -result, "cannot flush to the disk") : 0;
}
