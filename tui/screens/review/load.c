/* Reads the list and the cursor's page, on workers. Each kind of job runs again when it ends if it
 * was asked for meanwhile. */
#include <sys/socket.h>

#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "tui/screens/review/state.h"

/* A large file that the user has already left must not hold up the next. */
#define MAX_PAGE_JOBS 3
#define SUPERVISOR_PATIENCE_S 2
#define SLOW_PAGE_MS 80

struct memo *memo_find(const struct review_view *view, const char *key)
{
    struct memo *memo = NULL;
    HASH_FIND_STR(view->memos, key, memo);
    return memo;
}

struct memo *memo_get(struct review_view *view, const char *key)
{
    struct memo *memo = memo_find(view, key);
    if (!memo) {
        size_t len = strlen(key);
        memo = xcalloc(1, sizeof *memo + len + 1);
        memcpy(memo->key, key, len + 1);
        HASH_ADD_KEYPTR(hh, view->memos, memo->key, len, memo);
    }
    return memo;
}

bool entry_is_unseen(const struct review_view *view, const struct entry *entry)
{
    if (!entry->change || !entry->change->unseen)
        return false;
    const struct memo *memo = memo_find(view, entry->path);
    return !memo || !memo->seen || memo->seen_stamp != entry->stamp;
}

/* ---- The list ---- */

struct list_job {
    const char *session_id; /* NULL: only record the sightings */
    bool own_change;
    struct sighting *sightings;
    size_t sighting_count;
    struct snapshot *snapshot;
    int notice_fd;
    struct error err;
};

static void record_sightings(const struct sighting *sightings, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        struct snapshot *snapshot = sightings[i].snapshot;
        AUTO_SELECTION struct selection shown = { 0 };
        pthread_mutex_lock(&snapshot->lock);
        if (sightings[i].entry == SIZE_MAX) {
            commits_mark_seen(&snapshot->commits);
        } else {
            selection_add(&shown, sightings[i].entry, false);
            review_mark_shown(snapshot->review, &shown, err);
        }
        pthread_mutex_unlock(&snapshot->lock);
    }
}

static void free_sightings(struct sighting *sightings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        snapshot_release(sightings[i].snapshot);
    free(sightings);
}

/* Returns a connection that becomes readable when the changes move or the session ends. */
static int ask_for_notice(const struct session *session)
{
    AUTO_FD int fd = session_is_live(session) ? session_connect(session, NULL) : -1;
    struct timeval patience = { .tv_sec = SUPERVISOR_PATIENCE_S };
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0 ||
        channel_call(fd, message_new("watch_changes"), NULL, NULL, NULL) < 0)
        return -1;
    return take_fd(&fd);
}

static void list_run(struct work *work, void *data)
{
    (void)work;
    struct list_job *job = data;
    AUTO_STORE struct store store = STORE_INIT;
    struct session *session = NULL;
    record_sightings(job->sightings, job->sighting_count, &job->err);
    if (!job->session_id || store_open(&store, &job->err) < 0 ||
        session_open_id(&session, &store, job->session_id, &job->err) < 0)
        return;
    job->notice_fd = ask_for_notice(session);
    snapshot_load(&job->snapshot, session, &job->err);
}

static void stop_notices(struct review_view *view)
{
    if (view->notices.loop) {
        watch_stop(&view->notices);
        close(view->notices.fd);
    }
}

static void on_notice(void *data, uint32_t events)
{
    (void)events;
    struct review_view *view = data;
    stop_notices(view);
    view->noticed = true; /* a view that is hidden gets no frame, and so does no work */
    host_redraw(view->base.host);
}

static void start_list_job(struct review_view *view);

static void list_done(struct view *base, void *data)
{
    struct review_view *view = as_review(base);
    AUTO_FREE struct list_job *job = data;
    AUTO_FD int notice_fd = job->notice_fd;
    free_sightings(job->sightings, job->sighting_count);
    view->listing = false;
    if (job->session_id) {
        stop_notices(view);
        if (notice_fd >= 0 && watch_start(&view->notices, host_loop(base->host), notice_fd, EPOLLIN,
                                          on_notice, view) == 0)
            take_fd(&notice_fd);
        free(view->failure);
        view->failure = job->snapshot ? NULL : xstrdup(job->err.message);
    }
    if (job->err.code && view->snapshot)
        host_message(base->host, ROLE_ERROR, "%s", job->err.message);
    /* A snapshot that was begun before the user's latest action would only flash by. */
    bool outdated = view->deciding || (view->own_change && view->relist);
    view->relist |= outdated && job->session_id;
    if (job->own_change && !outdated)
        view->own_change = false;
    if (job->snapshot && !outdated && !base->closed)
        files_adopt(view, job->snapshot, job->own_change);
    else
        snapshot_release(job->snapshot);
    start_list_job(view);
    review_replay_keys(view);
}

static void start_list_job(struct review_view *view)
{
    if (view->listing || view->deciding || view->base.closed ||
        (!view->relist && view->sighting_count == 0))
        return;
    struct list_job *job = xmalloc(sizeof *job);
    *job = (struct list_job){ .session_id = view->relist ? view->session_id : NULL,
                              .own_change = view->own_change,
                              .sightings = take_ptr(&view->sightings),
                              .sighting_count = view->sighting_count,
                              .notice_fd = -1 };
    view->sighting_count = 0;
    view->listing = true;
    view->relist = false;
    host_work(&view->base, NULL, list_run, list_done, job);
}

void load_list(struct review_view *view, bool own_change)
{
    if (!view->session_id)
        return;
    if (own_change && !view->own_change)
        view->busy_since_ms = clock_monotonic_ms();
    view->own_change |= own_change;
    view->relist = true;
    start_list_job(view);
}

void load_finish(struct review_view *view)
{
    stop_notices(view);
    snapshot_release(view->undrawn.snapshot);
    record_sightings(view->sightings, view->sighting_count, NULL);
    free_sightings(view->sightings, view->sighting_count);
    struct memo *memo = view->memos;
    HASH_CLEAR(hh, view->memos);
    while (memo) {
        struct memo *next = memo->hh.next;
        free(memo);
        memo = next;
    }
}

/* ---- The page ---- */

struct page_job {
    struct snapshot *snapshot;
    const struct extra *extra; /* or else `entry` */
    size_t entry;
    enum comparison comparison;
    uint64_t request;
    struct page *page;
};

static void page_run(struct work *work, void *data)
{
    struct page_job *job = data;
    job->page = job->extra ? page_of_extra(job->snapshot, job->extra)
                           : page_of_entry(job->snapshot, job->entry, job->comparison, work);
}

/* Makes the job's page the one that the next frame shows. */
static void take_page(struct review_view *view, const struct page_job *job)
{
    const struct page *page = job->page;
    snapshot_release(take_ptr(&view->undrawn.snapshot));
    if (view->session_id && !page->failed && page->comparison != COMPARE_BASE_HOST &&
        (!job->extra || job->extra->move))
        view->undrawn =
            (struct sighting){ snapshot_hold(job->snapshot), job->extra ? SIZE_MAX : job->entry };
    if (page->is_text && page->comparison == COMPARE_HOST_AGENT)
        memo_get(view, page->key)->count = (struct count){
            true, page->stamp, { page->layout.diff.added, page->layout.diff.removed }
        };
    view->page_is_due = false;
    view_set_timer(&view->base, -1);
    diff_pane_show(view, job->page);
}

void load_before_frame(struct review_view *view)
{
    if (view->undrawn.snapshot && view->page && !view->page_is_due && !view->inner &&
        diff_pane_geometry(view).pane.width > 0) {
        struct memo *memo = memo_get(view, view->page->key);
        if (!memo->seen || memo->seen_stamp != view->page->stamp)
            *ARRAY_PUSH(view->sightings, view->sighting_count) =
                (struct sighting){ take_ptr(&view->undrawn.snapshot), view->undrawn.entry };
        snapshot_release(take_ptr(&view->undrawn.snapshot));
        memo->seen = true;
        memo->seen_stamp = view->page->stamp;
    }
    view->relist |= view->noticed;
    view->noticed = false;
    start_list_job(view);
    counts_load(view);
}

static void page_done(struct view *base, void *data)
{
    struct review_view *view = as_review(base);
    AUTO_FREE struct page_job *job = data;
    view->page_jobs--;
    if (job->request == view->page_request && view->page_is_due && !base->closed)
        take_page(view, job);
    else
        page_release(job->page);
    snapshot_release(job->snapshot);
    if (view->page_is_due && view->page_started != view->page_request)
        load_page(view);
    review_replay_keys(view);
}

static bool pane_shows(const struct review_view *view, struct item item)
{
    const struct page *page = view->page;
    if (item.extra)
        return page && str_eq(page->key, item.extra->key) && page->stamp == item.extra->stamp;
    return page && str_eq(page->key, item.file->path) && page->stamp == item.file->stamp &&
           page->comparison == view->comparison;
}

void load_page(struct review_view *view)
{
    struct item item = files_current(view);
    if (!item.file || !item.file->conflict)
        view->comparison = COMPARE_HOST_AGENT;
    if (!item.file && !item.extra && view->stale == FRESH) {
        page_release(take_ptr(&view->page));
        view->in_diff = false;
    }
    bool was_due = view->page_is_due;
    view->page_is_due =
        (item.file || item.extra) && view->stale == FRESH && !pane_shows(view, item);
    view->page_request++;
    if (!view->page_is_due) {
        diff_pane_arrange(view);
        return;
    }
    if (!was_due) {
        view->page_is_slow = false;
        view->busy_since_ms = clock_monotonic_ms();
        view_set_timer(&view->base, SLOW_PAGE_MS);
    }
    if (view->page_jobs == MAX_PAGE_JOBS || view->base.closed)
        return;
    struct page_job *job = xmalloc(sizeof *job);
    *job = (struct page_job){ snapshot_hold(view->snapshot), item.extra,
                              item.file ? (size_t)(item.file - view->snapshot->tree.entries) : 0,
                              view->comparison, view->page_request };
    view->page_jobs++;
    view->page_started = view->page_request;
    host_work(&view->base, NULL, page_run, page_done, job);
}
