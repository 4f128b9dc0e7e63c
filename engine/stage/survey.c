#include "engine/stage/survey.h"

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/baseline.h"
#include "engine/stage/tracking.h"

#define COPY_MAX_BYTES (1U << 20)
#define COPIES_MAX_BYTES (64U << 20)
#define SURVEY_MAX_PATHS 2000000

struct waiting_dir {
    char *path;
    struct record record;
};

struct walk {
    struct stage_layer *layer;
    const struct survey_hooks *hooks;
    dev_t device;
    int fd, copies_fd;
    uint64_t copied, paths;
    struct buf rows;
    struct waiting_dir *stack;
    size_t depth;
};

bool survey_covers(const struct stage_layer *layer, const char *path)
{
    return !layer_hides(layer, path) && !layer->is_git_dir && !str_eq(path_name(path), ".git");
}

static void note_file(struct walk *walk, const char *path, struct node node, const struct stat *st,
                      struct record *record)
{
    struct tracking *tracking = walk->layer->tracking;
    if (record->flags & RECORD_UNKNOWN) {
        walk->hooks->late(walk->hooks->data, path);
        return;
    }
    struct tracked tracked = tracking_find(tracking, path, st);
    if (tracked.clean) {
        record->id = tracked.entry->id;
        record->flags = RECORD_DESCRIBED | RECORD_TRACKED | RECORD_CLEAN;
    } else if (record->base.size <= COPY_MAX_BYTES && walk->copied < COPIES_MAX_BYTES &&
               (tracked.entry || !tracking_ignores(tracking, path))) {
        record->kept = originals_append(walk->copies_fd, node, &record->base);
        walk->copied += record->base.size;
    }
}

static int note_entry(struct walk *walk, const struct waiting_dir *dir, struct node node)
{
    AUTO_FREE char *path = path_join(dir->path, node.name);
    struct stat st;
    if (layer_hides(walk->layer, path))
        return 0;
    int result = node_stat(node, &st);
    if (result < 0 || !st.st_mode)
        return result;
    struct file_state state = state_of(&st);
    struct record record = baseline_guess(&state, &dir->record, walk->layer->since_ns);
    if (!S_ISDIR(st.st_mode))
        note_file(walk, path, node, &st, &record);
    rows_add(&walk->rows, &record, sizeof record, path);
    walk->paths++;
    if (S_ISDIR(st.st_mode) && st.st_dev == walk->device && survey_covers(walk->layer, path) &&
        !tracking_folds_dir(walk->layer->tracking, path))
        *ARRAY_PUSH(walk->stack, walk->depth) = (struct waiting_dir){ take_ptr(&path), record };
    return 0;
}

/* A directory that cannot be read is left unlisted, and its files are judged by their ctime. */
static void list_dir(struct walk *walk, struct waiting_dir *dir)
{
    AUTO_FD int fd = tree_open(walk->layer->host_fd, dir->path, O_RDONLY | O_DIRECTORY, 0);
    AUTO_STRV struct strv names = { 0 };
    struct stat st;
    if (fd < 0)
        return;
    walk->hooks->entering(walk->hooks->data, dir->path, fd);
    if (node_list(fd, &names) < 0)
        return;
    for (size_t i = 0; i < names.count; i++)
        if (note_entry(walk, dir, (struct node){ fd, names.items[i] }) < 0)
            return;
    if (fstat(fd, &st) < 0)
        return;
    dir->record.flags |= RECORD_LISTED;
    if (state_of(&st).ctime_ns >= walk->layer->since_ns || (dir->record.flags & RECORD_MOVED)) {
        dir->record.flags |= RECORD_STIRRED;
        walk->hooks->late(walk->hooks->data, dir->path);
    }
    rows_add(&walk->rows, &dir->record, sizeof dir->record, dir->path);
}

void survey_remove(const struct stage_layer *layer)
{
    unlinkat(layer->stage->session_fd, stage_file(layer, "survey").text, 0);
    unlinkat(layer->stage->session_fd, stage_file(layer, "copies").text, 0);
}

static int create(const struct stage_layer *layer, const char *kind)
{
    return tree_open(layer->stage->session_fd, stage_file(layer, kind).text,
                     O_WRONLY | O_APPEND | O_CREAT | O_EXCL, 0600);
}

int survey_run(struct stage_layer *layer, const struct survey_hooks *hooks)
{
    struct stat root;
    if (layer->is_git_dir || !layer->since_ns || fstat(layer->host_fd, &root) < 0)
        return 0;
    stage_make_dir(layer->stage);
    AUTO_FD int fd = create(layer, "survey"), copies_fd = create(layer, "copies");
    struct walk walk = { layer, hooks, root.st_dev, fd, copies_fd };
    rows_start(&walk.rows, (struct rows_header){ .value_size = sizeof(struct record),
                                                 .count = ROWS_GROWING,
                                                 .fields[0] = layer->since_ns });
    *ARRAY_PUSH(walk.stack, walk.depth) =
        (struct waiting_dir){ xstrdup(""), { .base = state_of(&root) } };
    /* Even if it cannot be written, or is there already, the walk goes on for the sake of the
     * hooks. */
    int result = MIN(MIN(fd, copies_fd), 0);
    while (walk.depth) {
        struct waiting_dir dir = walk.stack[--walk.depth];
        if (walk.paths < SURVEY_MAX_PATHS)
            list_dir(&walk, &dir);
        free(dir.path);
        if (result == 0)
            result = io_write_all(fd, walk.rows.data, walk.rows.len);
        buf_truncate(&walk.rows, 0);
    }
    free(walk.stack);
    buf_clear(&walk.rows);
    return result;
}
