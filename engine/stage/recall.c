#include "engine/stage/recall.h"

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/parallel.h"
#include "engine/base/tree.h"

#define WORTH_KEEPING 50 /* changes */

enum fact_kind {
    FACT_ENTRY,
    FACT_LISTING,
    FACT_CHANGE,
    FACT_GIT_DIR,
    FACT_DIR
};

struct fact {
    struct file_state host, agent;
    uint64_t stamp;
    uint32_t kind, change_kind;
    uint32_t covered, base_mode; /* of a change; of a directory */
};

void recall_witness(struct buf *rows, const char *path, const struct file_state *host, bool listed)
{
    struct fact fact = { *host, .kind = listed ? FACT_LISTING : FACT_ENTRY };
    rows_add(rows, &fact, sizeof fact, path);
}

struct reading {
    const struct stage_layer *layer;
    struct scan *scan;
    struct buf witnesses; /* rows, to be checked once all are read */
    size_t *starts, count;
};

/* A link on the way cannot mislead, since each directory above is a fact of its own. */
static bool host_is_still(const struct stage_layer *layer, const char *path,
                          const struct fact *fact)
{
    struct stat st = { 0 };
    if (fstatat(layer->host_fd, *path ? path : ".", &st, AT_SYMLINK_NOFOLLOW) < 0 &&
        errno != ENOENT)
        return false;
    struct file_state now = state_of(&st);
    return state_same(&now, &fact->host) && now.inode == fact->host.inode &&
           (fact->kind == FACT_ENTRY || now.ctime_ns == fact->host.ctime_ns);
}

static int check_witnesses(void *data, size_t first, size_t end, bool on_caller)
{
    (void)on_caller;
    const struct reading *reading = data;
    for (size_t i = first; i < end; i++) {
        const char *row = reading->witnesses.data + reading->starts[i];
        struct fact fact;
        memcpy(&fact, row, sizeof fact);
        if (!host_is_still(reading->layer, row + sizeof fact, &fact))
            return -ESTALE;
    }
    return 0;
}

static bool take_fact(void *data, const void *value, const char *path)
{
    struct reading *reading = data;
    struct scan *scan = reading->scan;
    struct fact fact;
    memcpy(&fact, value, sizeof fact);
    if (fact.kind == FACT_GIT_DIR) {
        strv_add(&scan->git_dirs, path);
    } else if (fact.kind == FACT_DIR) {
        *ARRAY_PUSH(scan->dirs, scan->dir_count) =
            (struct scan_dir){ xstrdup(path), fact.base_mode, fact.host.mode, fact.agent.mode };
    } else if (fact.kind == FACT_CHANGE && fact.change_kind <= CHANGE_MODE) {
        *ARRAY_PUSH(scan->changes, scan->count) =
            (struct change){ .path = xstrdup(path),
                             .kind = (enum change_kind)fact.change_kind,
                             .base = fact.host,
                             .host = fact.host,
                             .agent = fact.agent,
                             .stamp = fact.stamp,
                             .covered = fact.covered,
                             .layer = reading->layer->index };
    } else {
        *ARRAY_PUSH(reading->starts, reading->count) = reading->witnesses.len;
        rows_add(&reading->witnesses, &fact, sizeof fact, path);
    }
    return true;
}

/* Takes `fd`. */
static bool recall(const struct stage_layer *layer, int fd, struct scan *scan)
{
    struct rows_header header = { .value_size = sizeof(struct fact) };
    struct reading reading = { layer, scan };
    bool holds = rows_load(fd, &header, take_fact, &reading) == 0 &&
                 parallel_for(reading.count, check_witnesses, &reading) == 0;
    buf_clear(&reading.witnesses);
    free(reading.starts);
    if (!holds)
        scan_clear(scan);
    return holds;
}

static int open_kept(const struct stage_layer *layer)
{
    return tree_open(layer->stage->session_fd, stage_file(layer, "recall").text,
                     O_RDONLY | O_NONBLOCK, 0);
}

static void keep(const struct stage_layer *layer, const struct scan *scan, struct buf *facts)
{
    for (const struct change *change = scan->changes;
         change < ARRAY_END(scan->changes, scan->count); change++) {
        if (change->conflict || change->refused || !state_same(&change->base, &change->host))
            return;
        struct fact fact = { change->host, change->agent, change->stamp,
                             FACT_CHANGE,  change->kind,  change->covered };
        rows_add(facts, &fact, sizeof fact, change->path);
    }
    for (const struct scan_dir *dir = scan->dirs; dir < ARRAY_END(scan->dirs, scan->dir_count);
         dir++) {
        struct fact fact = { .host.mode = dir->host,
                             .agent.mode = dir->agent,
                             .kind = FACT_DIR,
                             .base_mode = dir->base };
        rows_add(facts, &fact, sizeof fact, dir->path);
    }
    for (size_t i = 0; i < scan->git_dirs.count; i++)
        rows_add(facts, &(struct fact){ .kind = FACT_GIT_DIR }, sizeof(struct fact),
                 scan->git_dirs.items[i]);
    rows_finish(facts);
    tree_write_file(layer->stage->session_fd, stage_file(layer, "recall").text, facts->data,
                    facts->len, false, NULL);
}

int recall_scan(struct stage_layer *layer, struct scan *scan, struct error *err)
{
    if (layer->since_ns)
        return scan_layer(layer, scan, err);
    if (recall(layer, open_kept(layer), scan))
        return 0;
    AUTO_BUF struct buf facts = { 0 };
    int64_t began_ns = clock_ns(CLOCK_REALTIME_COARSE);
    rows_start(&facts, (struct rows_header){ .value_size = sizeof(struct fact) });
    scan->witnesses = &facts;
    int result = scan_layer(layer, scan, err);
    /* A second write in the tick of the newest would not show. */
    if (result == 0 && scan->count >= WORTH_KEEPING && scan->newest_ns < began_ns)
        keep(layer, scan, &facts);
    scan->witnesses = NULL;
    return result;
}

int recall_forget(const struct stage *stage, struct error *err)
{
    for (size_t i = 0; i < stage->layer_count; i++) {
        struct stage_layer *layer = stage->layers[i];
        layer->recall_fd = open_kept(layer);
        if (unlinkat(stage->session_fd, stage_file(layer, "recall").text, 0) < 0 && errno != ENOENT)
            return error_set(err, errno, "cannot write to the state directory");
    }
    return 0;
}

bool recall_last(struct stage_layer *layer, struct scan *scan)
{
    return !layer->since_ns && recall(layer, take_fd(&layer->recall_fd), scan);
}
