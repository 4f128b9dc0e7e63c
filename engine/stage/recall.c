#include "engine/stage/recall.h"

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"

#define WORTH_KEEPING 50 /* changes */

enum fact_kind {
    FACT_ENTRY,
    FACT_LISTING,
    FACT_CHANGE,
    FACT_GIT_DIR
};

struct fact {
    struct file_state host, agent;
    uint64_t stamp;
    uint32_t kind, change_kind;
};

void recall_witness(struct buf *rows, const char *path, const struct file_state *host, bool listed)
{
    struct fact fact = { *host, .kind = listed ? FACT_LISTING : FACT_ENTRY };
    rows_add(rows, &fact, sizeof fact, path);
}

struct reading {
    const struct stage_layer *layer;
    struct scan *scan;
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

static bool take_fact(void *data, const void *value, const char *path)
{
    struct reading *reading = data;
    struct scan *scan = reading->scan;
    struct fact fact;
    memcpy(&fact, value, sizeof fact);
    if (fact.kind == FACT_GIT_DIR)
        strv_add(&scan->git_dirs, path);
    else if (fact.kind == FACT_CHANGE && fact.change_kind <= CHANGE_MODE)
        *ARRAY_PUSH(scan->changes, scan->count) =
            (struct change){ .path = xstrdup(path),
                             .kind = (enum change_kind)fact.change_kind,
                             .base = fact.host,
                             .host = fact.host,
                             .agent = fact.agent,
                             .stamp = fact.stamp,
                             .layer = reading->layer->index };
    else
        return host_is_still(reading->layer, path, &fact);
    return true;
}

static void keep(const struct stage_layer *layer, const struct scan *scan, struct buf *facts)
{
    for (const struct change *change = scan->changes;
         change < ARRAY_END(scan->changes, scan->count); change++) {
        if (change->conflict || change->refused || !state_same(&change->base, &change->host))
            return;
        struct fact fact = { change->host, change->agent, change->stamp, FACT_CHANGE,
                             change->kind };
        rows_add(facts, &fact, sizeof fact, change->path);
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
    struct rows_header header = { .value_size = sizeof(struct fact) };
    if (layer->since_ns)
        return scan_layer(layer, scan, err);
    if (rows_load(layer->stage->session_fd, stage_file(layer, "recall").text, &header, take_fact,
                  &(struct reading){ layer, scan }) == 0)
        return 0;
    AUTO_BUF struct buf facts = { 0 };
    int64_t began_ns = clock_ns(CLOCK_REALTIME_COARSE);
    rows_start(&facts, header);
    scan_clear(scan);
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
    for (size_t i = 0; i < stage->layer_count; i++)
        if (unlinkat(stage->session_fd, stage_file(stage->layers[i], "recall").text, 0) < 0 &&
            errno != ENOENT)
            return error_set(err, errno, "cannot write to the state directory");
    return 0;
}
