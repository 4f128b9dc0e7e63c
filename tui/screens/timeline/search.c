/* Searching the output plays the recording on a thread, in a player of its own. */
#include "engine/base/mem.h"
#include "tui/screens/timeline/model.h"
#include "tui/widgets/host.h"

struct search_work {
    int dir_fd, job;
    char *text;
    struct output_search search;
    int64_t start_ms, end_ms, found_ms;
    struct player *player;
    struct work *work;
    bool cancelled;
};

static bool keep_posted(void *data)
{
    struct search_work *job = data;
    int64_t at_ms = MAX(player_next_ms(job->player) - job->start_ms, 0);
    size_t total = (size_t)(job->end_ms - job->start_ms), done = MIN((size_t)at_ms, total);
    work_progress(job->work, job->search.backwards ? total - done : done, total);
    return job->cancelled = work_cancelled(job->work);
}

static void run(struct work *work, void *data)
{
    struct search_work *job = data;
    job->work = work;
    if (player_open(&job->player, job->dir_fd, job->job, NULL) == 0)
        job->found_ms = player_search(job->player, &job->search);
    player_close(job->player);
}

/* Scrolls to the last match, if none is in sight. */
static void reveal(struct timeline *timeline)
{
    const struct term *term = player_term(timeline->transport.player);
    struct term_range match;
    timeline->scroll = 0;
    timeline_arrange(timeline);
    if (timeline->match_count ||
        !term_search(term, timeline->search, (struct term_point){ INT64_MAX, 0 }, true, &match))
        return;
    timeline->scroll = match.start.row - timeline->first_row - timeline->layout.screen.height / 2;
    timeline_arrange(timeline);
}

static void done(struct view *view, void *data)
{
    struct timeline *timeline = (struct timeline *)view;
    AUTO_FREE struct search_work *job = data;
    AUTO_FREE char *text = job->text;
    timeline->searching = false;
    if (view->closed || job->cancelled || !str_eq(text, timeline->search))
        return;
    if (job->found_ms >= 0) {
        transport_seek(&timeline->transport, job->found_ms);
        reveal(timeline);
    } else if (job->search.from_ms < job->start_ms || job->search.from_ms > job->end_ms) {
        host_message(view->host, ROLE_WARNING, "'%s' never appears", text);
    } else {
        host_message(view->host, ROLE_WARNING, "'%s' does not appear %s this", text,
                     job->search.backwards ? "before" : "after");
    }
}

void timeline_search(struct timeline *timeline, bool backwards, bool from_edge)
{
    struct transport *transport = &timeline->transport;
    if (!timeline->search || timeline->searching)
        return;
    int64_t edge_ms = backwards ? transport->end_ms + 1 : transport->start_ms - 1;
    struct search_work *job = xmalloc(sizeof *job);
    *job = (struct search_work){
        .dir_fd = timeline->dir_fd,
        .job = timeline->job,
        .text = xstrdup(timeline->search),
        .start_ms = transport->start_ms,
        .end_ms = transport->end_ms,
        .found_ms = -1,
    };
    job->search = (struct output_search){
        .text = job->text,
        .from_ms = from_edge ? edge_ms : transport->now_ms,
        .backwards = backwards,
        .cancelled = keep_posted,
        .data = job,
    };
    transport->playing = false;
    timeline->searching = true;
    host_work(&timeline->base, "Searching", run, done, job);
}
