#include "sessions/git/commit_diff.h"

#include "engine/base/mem.h"

struct commit_diff {
    struct diff_set base;
    const struct ref_move *move;
    struct commit_files files;
    struct commit_file *pairs; /* one for each file of `base`; their paths are borrowed */
};

static int open_file(struct diff_set *base, size_t index, struct diff_side *old_side,
                     struct diff_side *new_side, struct error *err)
{
    const struct commit_diff *set = (struct commit_diff *)base;
    const struct commit_file *file = &set->pairs[index];
    old_side->mode = file->old_mode;
    new_side->mode = file->new_mode;
    int rc = commit_file_read(set->move, file, false, &old_side->bytes, DIFF_MAX_TEXT_BYTES, err);
    return rc < 0 ? rc
                  : commit_file_read(set->move, file, true, &new_side->bytes, DIFF_MAX_TEXT_BYTES,
                                     err);
}

static void destroy(struct diff_set *base)
{
    struct commit_diff *set = (struct commit_diff *)base;
    commit_files_clear(&set->files);
    free(set->pairs);
    free(set);
}

/* A deleted file, which an added one with the same content makes a rename. */
struct source {
    struct git_id id;
    size_t index;
    size_t taken; /* in the first source with this id: how many of them */
};

static int compare_sources(const void *a, const void *b)
{
    const struct source *left = a, *right = b;
    int order = memcmp(left->id.bytes, right->id.bytes, left->id.size);
    return order ? order : (left->index > right->index) - (left->index < right->index);
}

static struct source *first_source(struct source *sources, size_t count, const struct git_id *id)
{
    struct source key = { .id = *id };
    while (count > 0) {
        size_t half = count / 2;
        bool before = compare_sources(&sources[half], &key) < 0;
        sources += before ? half + 1 : 0;
        count = before ? count - half - 1 : half;
    }
    return sources;
}

/* For each file, the index of the other end of its rename, or its own. */
static size_t *pair_renames(const struct commit_files *files)
{
    size_t *partners = xcalloc(files->count + 1, sizeof *partners), count = 0;
    AUTO_FREE struct source *sources = xcalloc(files->count + 1, sizeof *sources);
    for (size_t i = 0; i < files->count; i++) {
        partners[i] = i;
        if (!files->items[i].new_mode)
            sources[count++] = (struct source){ files->items[i].old_id, i };
    }
    qsort(sources, count, sizeof *sources, compare_sources);
    for (size_t i = 0; i < files->count; i++) {
        const struct commit_file *file = &files->items[i];
        struct source *first = first_source(sources, file->old_mode ? 0 : count, &file->new_id);
        const struct source *next = first + first->taken;
        if (!file->old_mode && next < sources + count && git_id_equal(&next->id, &file->new_id)) {
            partners[partners[next->index] = i] = next->index;
            first->taken++;
        }
    }
    return partners;
}

int commit_diff_set(const struct ref_move *move, const struct commit *commit, struct diff_set **out,
                    struct error *err)
{
    struct commit_diff *set = xmalloc(sizeof *set);
    *set = (struct commit_diff){ { .open = open_file, .destroy = destroy }, move };
    int rc = commit_files_load(&set->files, move, commit, err);
    if (rc < 0) {
        diff_set_free(&set->base);
        return rc;
    }
    AUTO_FREE size_t *partners = pair_renames(&set->files);
    set->pairs = xcalloc(set->files.count + 1, sizeof *set->pairs);
    for (size_t i = 0; i < set->files.count; i++) {
        struct commit_file file = set->files.items[i];
        const struct commit_file *old = &set->files.items[partners[i]];
        if (partners[i] != i && !file.new_mode)
            continue;
        file.old_mode = old->old_mode;
        file.old_id = old->old_id;
        set->pairs[diff_set_add(&set->base, file.path, partners[i] != i ? old->path : NULL,
                                file.old_mode, file.new_mode)] = file;
    }
    *out = &set->base;
    return 0;
}
