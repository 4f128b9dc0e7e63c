#include "engine/stage/stage.h"

#include <stdio.h>
#include <sys/file.h>

#include "engine/base/git_layout.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/tracking.h"

#define KEEP_BUDGET_BYTES (256U << 20)

int stage_init(struct stage *stage, int session_fd, int64_t created_ms, struct error *err)
{
    /* An open file of its own, since the lock belongs to that. */
    int fd = tree_open(session_fd, "", O_RDONLY | O_DIRECTORY, 0);
    if (fd < 0)
        return error_set(err, -fd, "cannot open the session's directory");
    *stage = (struct stage){
        .session_fd = fd,
        .created_ns = (created_ms + 1) * 1000000, /* the time was rounded down */
        .originals_fd = -1,
        .keep_budget = KEEP_BUDGET_BYTES,
    };
    return 0;
}

struct stage_layer *stage_add_layer(struct stage *stage, const char *root, int upper_fd,
                                    const struct strv *hidden)
{
    struct stage_layer *layer = xcalloc(1, sizeof *layer);
    layer->stage = stage;
    layer->index = (uint32_t)stage->layer_count;
    layer->root = xstrdup(root);
    strv_add_all(&layer->hidden, hidden->items);
    paths_sort(&layer->hidden);
    AUTO_FD int top = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    layer->host_fd = tree_open(top, root + 1, O_RDONLY | O_DIRECTORY, 0);
    layer->is_git_dir = layer->host_fd >= 0 && git_is_directory(layer->host_fd, "");
    layer->upper_fd = upper_fd;
    layer->merged_fd = layer->remount_fd = layer->recall_fd = -1;
    layer->ledger.header.value_size = layer->survey.header.value_size = sizeof(struct record);
    layer->tracking = tracking_new(root, layer->host_fd);
    *ARRAY_PUSH(stage->layers, stage->layer_count) = layer;
    return layer;
}

struct stage_name stage_file(const struct stage_layer *layer, const char *kind)
{
    struct stage_name name;
    snprintf(name.text, sizeof name.text, STAGE_DIR "/%s-%u", kind, layer->index);
    return name;
}

int stage_make_dir(const struct stage *stage)
{
    return mkdirat(stage->session_fd, STAGE_DIR, 0700) < 0 && errno != EEXIST ? -errno : 0;
}

int stage_load(struct stage *stage, struct error *err)
{
    while (flock(stage->session_fd, LOCK_EX) < 0)
        if (errno != EINTR)
            return error_set(err, errno, "cannot lock the session's directory");
    for (size_t i = 0; i < stage->layer_count; i++) {
        struct stage_layer *layer = stage->layers[i];
        int result =
            table_load(&layer->ledger, stage->session_fd, stage_file(layer, "ledger").text);
        /* Without a ledger, whatever the host changed since the session began is a conflict. */
        if (result < 0 && result != -ENOENT && result != -EBADMSG)
            return error_set(err, -result, "cannot read the baseline of '%s'", layer->root);
        layer->since_ns = result < 0 ? stage->created_ns : layer->ledger.header.fields[0];
        layer->dirty = result < 0;
    }
    return 0;
}

int stage_save(struct stage *stage, bool durable, struct error *err)
{
    for (size_t i = 0; i < stage->layer_count; i++) {
        struct stage_layer *layer = stage->layers[i];
        if (!layer->dirty)
            continue;
        int result = stage_make_dir(stage);
        if (result < 0)
            return error_set(err, -result, "cannot record the baseline of '%s'", layer->root);
        layer->ledger.header.fields[0] = layer->since_ns;
        result = table_save(&layer->ledger, stage->session_fd, stage_file(layer, "ledger").text,
                            durable, err);
        if (result < 0)
            return result;
        layer->dirty = false;
    }
    return 0;
}

void stage_release(struct stage *stage)
{
    /* In this order: the next holder of the lock may mount the upper directories again. */
    for (size_t i = 0; i < stage->layer_count; i++) {
        drop_fd(&stage->layers[i]->merged_fd);
        drop_fd(&stage->layers[i]->remount_fd);
    }
    flock(stage->session_fd, LOCK_UN);
}

void stage_move(struct stage *to, struct stage *from)
{
    *to = *from;
    *from = (struct stage){ 0 };
    for (size_t i = 0; i < to->layer_count; i++)
        to->layers[i]->stage = to;
}

void stage_clear(struct stage *stage)
{
    if (!stage->created_ns)
        return;
    stage_release(stage);
    for (size_t i = 0; i < stage->layer_count; i++) {
        struct stage_layer *layer = stage->layers[i];
        tracking_free(layer->tracking);
        table_clear(&layer->ledger);
        table_clear(&layer->survey);
        drop_fd(&layer->host_fd);
        drop_fd(&layer->upper_fd);
        drop_fd(&layer->recall_fd);
        strv_clear(&layer->hidden);
        free(layer->root);
        free(layer);
    }
    free(stage->layers);
    drop_fd(&stage->originals_fd);
    drop_fd(&stage->session_fd);
    *stage = (struct stage){ 0 };
}

size_t paths_position(const struct strv *sorted, const char *path)
{
    size_t low = 0, high = sorted->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (path_compare(sorted->items[middle], path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int by_path(const void *a, const void *b)
{
    return path_compare(*(char *const *)a, *(char *const *)b);
}

void paths_sort(struct strv *paths)
{
    if (!paths->count)
        return;
    qsort(paths->items, paths->count, sizeof *paths->items, by_path);
    size_t kept = 1;
    for (size_t i = 1; i < paths->count; i++) {
        if (str_eq(paths->items[i], paths->items[kept - 1]))
            free(paths->items[i]);
        else
            paths->items[kept++] = paths->items[i];
    }
    paths->count = kept;
    paths->items[kept] = NULL;
}

/* Only the path itself: callers do not descend into what is hidden. */
bool layer_hides(const struct stage_layer *layer, const char *path)
{
    size_t at = paths_position(&layer->hidden, path);
    return at < layer->hidden.count && str_eq(layer->hidden.items[at], path);
}
