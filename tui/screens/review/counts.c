/* Counts the changed lines of the rows on screen, on a worker. */
#include "engine/base/mem.h"
#include "tui/screens/review/state.h"

/* A larger file is counted only when it is opened. */
#define MAX_COUNTED_BYTES (2U << 20)

struct count_job {
    struct snapshot *snapshot;
    struct counted {
        size_t entry;
        struct count count;
    } * items;
    size_t item_count;
};

static void count_run(struct work *work, void *data)
{
    struct count_job *job = data;
    for (size_t i = 0; i < job->item_count && !work_cancelled(work); i++) {
        AUTO_SIDES struct diff_side sides[2] = SIDES_INIT;
        if (snapshot_sides(job->snapshot, job->items[i].entry, COMPARE_HOST_AGENT, sides, NULL) >=
            0)
            diff_sides_count(&sides[0], &sides[1], &job->items[i].count.lines, NULL);
    }
}

static void count_done(struct view *base, void *data)
{
    struct review_view *view = as_review(base);
    AUTO_FREE struct count_job *job = data;
    for (size_t i = 0; i < job->item_count; i++)
        memo_get(view, job->snapshot->tree.entries[job->items[i].entry].path)->count =
            job->items[i].count;
    free(job->items);
    snapshot_release(job->snapshot);
    view->counting = false;
}

const struct count *entry_count(const struct review_view *view, const struct entry *entry)
{
    const struct memo *memo = memo_find(view, entry->path);
    return memo && memo->count.known && memo->count.stamp == entry->stamp ? &memo->count : NULL;
}

bool entry_is_counted(const struct entry *entry)
{
    const struct change *change = entry->change;
    return !change || MAX(change->host.size, change->agent.size) <= MAX_COUNTED_BYTES;
}

void counts_load(struct review_view *view)
{
    if (view->counting || view->page_is_due || view->base.closed || !view->snapshot)
        return;
    struct count_job job = { 0 };
    for (size_t row = view->list.top; row < list_end(&view->list); row++) {
        const struct entry *file = files_item(view, row).file;
        if (file && !entry_count(view, file) && entry_is_counted(file))
            *ARRAY_PUSH(job.items, job.item_count) =
                (struct counted){ (size_t)(file - view->snapshot->tree.entries),
                                  { .known = true, .stamp = file->stamp } };
    }
    if (job.item_count == 0)
        return;
    job.snapshot = snapshot_hold(view->snapshot);
    view->counting = true;
    host_work(&view->base, NULL, count_run, count_done, xmemdup(&job, sizeof job));
}
