#include "engine/stage/renames.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"

#define RENAME_MAX_BYTES (256U << 20) /* a larger file is shown as deleted and added */

struct candidate {
    struct change *change;
    const struct file_state *state;
    struct git_id id;
    bool paired;
};

static int by_shape(const void *a, const void *b)
{
    const struct file_state *first = ((const struct candidate *)a)->state;
    const struct file_state *second = ((const struct candidate *)b)->state;
    if (first->size != second->size)
        return first->size < second->size ? -1 : 1;
    return S_ISLNK(first->mode) - S_ISLNK(second->mode);
}

static int by_content(const struct candidate *a, const struct candidate *b)
{
    return memcmp(&a->id, &b->id, sizeof a->id);
}

static int by_content_and_name(const struct candidate *a, const struct candidate *b)
{
    int order = by_content(a, b);
    return order ? order : strcmp(path_name(a->change->path), path_name(b->change->path));
}

static int in_full(const void *a, const void *b)
{
    const struct candidate *first = a, *second = b;
    int order = by_content_and_name(first, second);
    return order ? order : (first->change > second->change) - (first->change < second->change);
}

static void pair(struct candidate *gone, struct candidate *added)
{
    struct change *change = added->change;
    change->kind = CHANGE_RENAMED;
    change->old_path = xstrdup(gone->change->path);
    change->base = gone->change->base;
    change->host = gone->change->host;
    change->stamp = change->stamp * 31 + gone->change->stamp;
    gone->paired = added->paired = true;
}

static void pair_up(struct candidate *group, size_t count,
                    int (*compare)(const struct candidate *, const struct candidate *))
{
    for (size_t gone = 0, added = 0; gone < count && added < count;) {
        int order = 0;
        if (group[gone].paired || !group[gone].id.size || group[gone].change->agent.mode)
            order = -1;
        else if (group[added].paired || group[added].change->kind != CHANGE_ADDED)
            order = 1;
        else if ((order = compare(&group[gone], &group[added])) == 0)
            pair(&group[gone], &group[added]);
        gone += order <= 0;
        added += order >= 0;
    }
}

/* `group` has one size and type. */
static void match_group(const struct stage_layer *layer, struct candidate *group, size_t count)
{
    size_t added = 0;
    for (size_t i = 0; i < count; i++)
        added += group[i].change->kind == CHANGE_ADDED;
    if (added == 0 || added == count)
        return;
    AUTO_CURSOR struct cursor upper = { .root = layer->upper_fd },
                              host = { .root = layer->host_fd };
    for (struct candidate *one = group; one < ARRAY_END(group, count); one++) {
        struct cursor *side = one->change->kind == CHANGE_ADDED ? &upper : &host;
        if (node_blob_id(cursor_at(side, one->change->path), one->state, GIT_ID_SHA256, &one->id) <
            0)
            one->id = (struct git_id){ 0 };
    }
    qsort(group, count, sizeof *group, in_full);
    pair_up(group, count, by_content_and_name);
    if (group->state->size) /* empty files have nothing but their name to go by */
        pair_up(group, count, by_content);
}

void renames_find(const struct stage_layer *layer, struct scan *scan)
{
    AUTO_FREE struct candidate *all = NULL;
    size_t count = 0, deleted = 0;
    for (struct change *change = scan->changes; change < ARRAY_END(scan->changes, scan->count);
         change++) {
        const struct file_state *state =
            change->kind == CHANGE_ADDED ? &change->agent : &change->host;
        if ((change->kind != CHANGE_ADDED && change->kind != CHANGE_DELETED) || change->conflict ||
            !(S_ISREG(state->mode) || S_ISLNK(state->mode)) || state->size > RENAME_MAX_BYTES)
            continue;
        *ARRAY_PUSH(all, count) = (struct candidate){ change, state };
        deleted += change->kind == CHANGE_DELETED;
    }
    if (deleted == 0 || deleted == count)
        return;
    qsort(all, count, sizeof *all, by_shape);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first; end < count && by_shape(&all[first], &all[end]) == 0;)
            end++;
        match_group(layer, all + first, end - first);
    }
    for (size_t i = 0; i < count; i++)
        if (all[i].paired && all[i].change->kind == CHANGE_DELETED)
            free(take_ptr(&all[i].change->path));
    size_t kept = 0;
    for (size_t i = 0; i < scan->count; i++)
        if (scan->changes[i].path)
            scan->changes[kept++] = scan->changes[i];
    scan->count = kept;
}
