#include "engine/stage/follow.h"

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/stage/baseline.h"
#include "engine/stage/scan.h"
#include "engine/stage/survey.h"

static bool was_not_met(void *data, void *value, const char *path)
{
    struct record *record = value;
    (void)data, (void)path;
    record->flags &= ~(uint32_t)(RECORD_FRESH | RECORD_MOVED | RECORD_LISTED | RECORD_STIRRED);
    return !(record->flags & RECORD_MET);
}

int follow_reopen(struct stage_layer *layer, struct error *err)
{
    AUTO_SCAN struct scan scan = { 0 };
    AUTO_VIEW struct layer_view view;
    layer_view_init(&view, layer);
    int64_t now_ns = clock_ns(CLOCK_REALTIME);
    int result = scan_layer(layer, &scan, err);
    if (result < 0)
        return result;
    /* From here on a path without a record is no longer taken to be new. */
    for (size_t i = 0; i < scan.count; i++)
        if (!str_ends(scan.changes[i].path, "/"))
            ((struct record *)table_put(&layer->ledger, scan.changes[i].path))->flags |= RECORD_MET;
    for (size_t i = 0; i < scan.dir_count; i++)
        ((struct record *)table_put(&layer->ledger, scan.dirs[i].path))->flags |= RECORD_MET;
    for (size_t i = scan.stale.count; i-- > 0;) {
        const char *path = scan.stale.items[i];
        if (view_reveal(&view, path) == 0)
            table_remove(&layer->ledger, path);
        else
            ((struct record *)table_put(&layer->ledger, path))->flags |= RECORD_MET;
    }
    table_filter(&layer->ledger, was_not_met, NULL);
    survey_remove(layer);
    layer->since_ns = now_ns;
    layer->dirty = true;
    return 0;
}

int follow_seal(struct stage *stage, struct error *err)
{
    for (size_t i = 0; i < stage->layer_count; i++) {
        AUTO_SCAN struct scan scan = { .purpose = SCAN_SEAL };
        int result = scan_layer(stage->layers[i], &scan, err);
        if (result < 0)
            return result;
        stage->layers[i]->since_ns = 0;
        stage->layers[i]->dirty = true;
    }
    int result = stage_save(stage, false, err);
    for (size_t i = 0; result == 0 && i < stage->layer_count; i++)
        survey_remove(stage->layers[i]);
    return result;
}

static void settle_as(struct layer_view *view, const char *path, const struct file_state *host,
                      const struct file_state *staged)
{
    struct record *record = baseline_settle(view->layer, path, cursor_at(&view->host, path), host);
    if (S_ISREG(staged->mode) || S_ISLNK(staged->mode)) {
        record->judged = state_stamp(staged);
        record->flags |= RECORD_SAME;
    }
    view->layer->dirty = true;
}

void follow_settle(struct layer_view *view, const char *path, const struct file_state *host)
{
    struct stage_layer *layer = view->layer;
    struct file_state staged;
    if (!layer->since_ns && !S_ISDIR(host->mode)) {
        table_remove(&layer->ledger, path);
        layer->dirty = true;
    } else if (node_state(cursor_at(&view->upper, path), &staged) == 0) {
        settle_as(view, path, host, &staged);
    }
}

/* Entries of one directory end up side by side. */
static int by_parent(const void *a, const void *b)
{
    const char *first = *(char *const *)a, *second = *(char *const *)b;
    ptrdiff_t first_len = path_name(first) - first, second_len = path_name(second) - second;
    return first_len != second_len ? (first_len < second_len ? -1 : 1) : strcmp(first, second);
}

bool follow_listings(struct layer_view *view, const struct strv *paths, bool frozen)
{
    if (!paths->count || !layer_is_mounted(view->layer))
        return true;
    AUTO_FREE char **order = xmemdup(paths->items, paths->count * sizeof *order);
    qsort(order, paths->count, sizeof *order, by_parent);
    bool right = true;
    for (size_t i = 0; i < paths->count;) {
        AUTO_FREE char *dir = path_parent(order[i]);
        AUTO_STRV struct strv names = { 0 };
        const char *first = order[i];
        ptrdiff_t len = path_name(first) - first;
        for (; i < paths->count && path_name(order[i]) - order[i] == len &&
               memcmp(order[i], first, (size_t)len) == 0;
             i++)
            strv_add(&names, order[i] + len);
        if (view_lists(view, dir, &names))
            continue;
        right = false;
        if (frozen)
            view_refresh_listing(view, dir);
    }
    return right;
}

static bool agent_changed(const struct scan *scan, const char *path)
{
    const struct scan_dir *dir = scan_find_dir(scan, path);
    return scan_find(scan, path) || (dir && scan_dir_changed(dir));
}

static bool is_below_any(void *data, void *value, const char *path)
{
    const struct strv *gone = data;
    struct record *record = value;
    size_t at = paths_position(gone, path);
    return at > 0 && path_within(gone->items[at - 1], path) && !(record->flags & RECORD_MET);
}

/* Forgets the files of directories that the host has moved away or replaced. */
static void forget_below(struct layer_view *view, const struct strv *paths)
{
    AUTO_STRV struct strv gone = { 0 };
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        const struct record *record = baseline_peek(view->layer, path);
        struct file_state host;
        if (record && S_ISDIR(record->base.mode) &&
            !(gone.count && path_within(gone.items[gone.count - 1], path)) &&
            node_state(cursor_at(&view->host, path), &host) == 0 &&
            (!S_ISDIR(host.mode) || host.inode != record->base.inode))
            strv_add(&gone, path);
    }
    if (gone.count)
        table_filter(&view->layer->ledger, is_below_any, &gone);
}

static int follow_path(struct layer_view *view, const char *path, bool frozen)
{
    struct file_state host, staged;
    int result = node_state(cursor_at(&view->host, path), &host);
    if (result == 0 && state_is_file(&host) && !S_ISREG(host.mode) && !S_ISLNK(host.mode))
        return 0;
    const struct record *record = table_find(&view->layer->ledger, path);
    if (record && state_is_file(&host) && state_same(&record->base, &host) &&
        !(record->flags & RECORD_UNKNOWN))
        return 0; /* a decision has dealt with it */
    if (result == 0 && !view_agrees(view, path))
        result = frozen ? view_reveal(view, path) : -EAGAIN;
    if (result < 0 || (result = node_state(cursor_at(&view->upper, path), &staged)) < 0)
        return result;
    /* A running agent may be changing its copy at this moment. */
    if (!frozen && (S_ISREG(staged.mode) || S_ISLNK(staged.mode)))
        return -EAGAIN;
    settle_as(view, path, &host, &staged);
    return 0;
}

/* A stale directory above one of the paths is followed too, which takes a look at all of it. */
static int scan_around(struct stage_layer *layer, struct strv *paths, struct scan *scan,
                       struct error *err)
{
    *scan = (struct scan){ .only = paths };
    int result = scan_layer(layer, scan, err);
    AUTO_STRV struct strv above = { 0 };
    for (size_t i = 0; i < scan->stale.count; i++) {
        const char *stale = scan->stale.items[i];
        size_t at = paths_position(paths, stale);
        if (at < paths->count && !str_eq(stale, paths->items[at]) &&
            path_within(stale, paths->items[at]))
            strv_add(&above, stale);
    }
    if (result < 0 || !above.count)
        return result;
    strv_add_all(paths, above.items);
    paths_sort(paths);
    scan_clear(scan);
    scan->only = paths;
    return scan_layer(layer, scan, err);
}

int follow_host(struct stage_layer *layer, struct strv *paths, bool frozen, struct strv *failed,
                struct error *err)
{
    AUTO_SCAN struct scan scan = { 0 };
    paths_sort(paths);
    AUTO_VIEW struct layer_view view;
    layer_view_init(&view, layer);
    int result = view_remount(layer);
    if (result < 0)
        return error_set(err, -result, "cannot refresh the sandbox's view of '%s'", layer->root);
    if ((result = scan_around(layer, paths, &scan, err)) < 0)
        return result;
    AUTO_STRV struct strv wanted = { 0 };
    strv_add_all(&wanted, scan.stale.items);
    for (size_t i = 0; i < paths->count; i++)
        if (*paths->items[i] && !agent_changed(&scan, paths->items[i]))
            strv_add(&wanted, paths->items[i]);
    paths_sort(&wanted);
    forget_below(&view, &wanted);
    /* What is in a directory comes first, since that may have to go. The second round is for what
     * a stale file stood in the way of. */
    AUTO_STRV struct strv again = { 0 };
    for (size_t i = wanted.count; i-- > 0;) {
        result = follow_path(&view, wanted.items[i], frozen);
        if (result == -EAGAIN)
            return result;
        if (result < 0)
            strv_add(&again, wanted.items[i]);
    }
    for (size_t i = again.count; i-- > 0;) {
        result = follow_path(&view, again.items[i], frozen);
        if (result < 0 && result != -ENOTEMPTY && result != -ENOTDIR) /* the agent's own work */
            strv_add(failed, again.items[i]);
    }
    return follow_listings(&view, &wanted, frozen) || frozen ? 0 : -EAGAIN;
}
