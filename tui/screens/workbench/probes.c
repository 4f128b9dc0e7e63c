/* Readings that take time: how much each session on view has changed, and what the selected one
 * uses. One of each kind runs at a time, and none while nothing moves. */
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "tui/screens/workbench/state.h"

#define GAUGE_INTERVAL_MS 1000
#define BUSY_PERCENT 1.0
/* Counting a live session's changes takes at most one part in this many of the time. */
#define TALLY_REST_FACTOR 5

struct reading {
    char session_id[SESSION_ID_LENGTH + 1];
    bool detailed, was_live;
    int64_t began_ms;
    int result;
    struct tally tally;
    struct metrics metrics;
};

static struct reading *reading_new(const struct entry *entry, bool detailed)
{
    struct reading *reading = xcalloc(1, sizeof *reading);
    memcpy(reading->session_id, entry->session->id, sizeof reading->session_id);
    reading->detailed = detailed;
    reading->was_live = session_is_live(entry->session);
    reading->began_ms = clock_monotonic_ms();
    return reading;
}

static void on_rested(void *data)
{
    probes_schedule(data);
}

/* If the probe must still rest, arranges to be asked again. */
static bool is_ready(struct workbench *bench, struct probe *probe)
{
    int64_t rest_ms = probe->not_before_ms - clock_monotonic_ms();
    if (!probe->busy && rest_ms > 0)
        timer_start(&probe->timer, host_loop(bench->base.host), rest_ms, on_rested, bench);
    return !probe->busy && rest_ms <= 0;
}

static void read_tally(struct work *work, void *data)
{
    struct reading *reading = data;
    (void)work;
    struct error err = { 0 };
    reading->result = tally_read(&reading->tally, reading->session_id, reading->detailed, &err);
}

static void on_tally(struct view *view, void *data)
{
    struct workbench *bench = (struct workbench *)view;
    AUTO_FREE struct reading *reading = data;
    struct entry *entry = roster_find(&bench->roster, reading->session_id);
    int64_t now = clock_monotonic_ms();
    bench->tally_probe.busy = false;
    if (reading->was_live)
        bench->tally_probe.not_before_ms = now + (now - reading->began_ms) * TALLY_REST_FACTOR;
    if (entry && reading->result == 0)
        entry->change_count = reading->tally.changes;
    if (entry && entry == bench->selected && reading->detailed && !view->closed) {
        tally_clear(&bench->tally);
        bench->tally = reading->tally;
        bench->tallied = reading->result == 0;
        if (!reading->was_live)
            workbench_tallied(bench, reading->result < 0);
    } else {
        tally_clear(&reading->tally);
    }
    workbench_sync(bench);
}

static struct entry *next_to_tally(const struct workbench *bench)
{
    if (bench->selected && bench->selected->changes_stale)
        return bench->selected;
    for (size_t i = bench->list.top; bench->layout.sidebar.width && i < list_end(&bench->list); i++)
        if (bench->rows[i]->changes_stale)
            return bench->rows[i];
    return NULL;
}

static void schedule_tally(struct workbench *bench)
{
    struct entry *entry = next_to_tally(bench);
    if (bench->ending)
        bench->tally_probe.not_before_ms = 0;
    if (!entry || !is_ready(bench, &bench->tally_probe))
        return;
    bench->tally_probe.busy = true;
    entry_watch_changes(entry);
    host_work(&bench->base, NULL, read_tally, on_tally,
              reading_new(entry, entry == bench->selected));
}

static void read_metrics(struct work *work, void *data)
{
    struct reading *reading = data;
    (void)work;
    struct error err = { 0 };
    AUTO_SESSION struct session *session = NULL;
    reading->result = session_open(&session, reading->session_id, &err);
    if (reading->result == 0)
        reading->result =
            metrics_read(session, reading->detailed ? METRICS_TREE : 0, &reading->metrics, &err);
}

static void on_metrics(struct view *view, void *data)
{
    struct workbench *bench = (struct workbench *)view;
    AUTO_FREE struct reading *reading = data;
    struct view *activity = bench->tabs[TAB_ACTIVITY];
    bench->gauge_probe.busy = false;
    if (reading->result == 0 && bench->selected &&
        str_eq(bench->selected->session->id, reading->session_id)) {
        bench->gauge_due |= reading->metrics.live && reading->metrics.cpu_percent >= BUSY_PERCENT;
        gauge_add(&bench->gauge, &reading->metrics);
        if (activity)
            activity->ops->resize(activity);
    }
    metrics_clear(&reading->metrics);
    probes_schedule(bench);
}

static void schedule_gauge(struct workbench *bench)
{
    const struct entry *entry = bench->selected;
    bool on_view = bench->tab == TAB_ACTIVITY;
    if (!entry)
        return;
    bool moving = entry_standing(entry) == STANDING_WORKING ||
                  (on_view && entry->session->state == SESSION_RUNNING);
    if (bench->gauge_due && (!bench->gauge.count || (on_view && !bench->gauge.latest.tree)))
        bench->gauge_probe.not_before_ms = 0;
    if ((!bench->gauge_due && !moving) || !is_ready(bench, &bench->gauge_probe))
        return;
    struct reading *reading = reading_new(entry, on_view);
    reading->metrics = bench->gauge.latest;
    reading->metrics.tree = NULL;
    reading->metrics.tree_count = 0;
    bench->gauge_due = false;
    bench->gauge_probe.busy = true;
    bench->gauge_probe.not_before_ms = reading->began_ms + GAUGE_INTERVAL_MS;
    host_work(&bench->base, NULL, read_metrics, on_metrics, reading);
}

void probes_schedule(struct workbench *bench)
{
    if (bench->base.closed || bench->tabs_held)
        return;
    schedule_tally(bench);
    schedule_gauge(bench);
}
