/* The Timeline view's life, keys and clock. While it is paused and nothing is recorded, no timer
 * runs. */
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "sessions/store/growth.h"
#include "tui/screens/timeline.h"
#include "tui/screens/timeline/model.h"
#include "tui/widgets/host.h"

#define FRAME_MS 20
#define CLOCK_MS 250 /* the longest between two redraws while playing */
#define FOLLOW_MS 100
#define SHORT_SEEK_MS 5000
#define LONG_SEEK_MS 60000
#define WHEEL_ROWS 3

enum action {
    ACT_PLAY,
    ACT_FORWARD,
    ACT_BACKWARD,
    ACT_FAR_FORWARD,
    ACT_FAR_BACKWARD,
    ACT_START,
    ACT_END,
    ACT_GO_TO,
    ACT_NEXT_OUTPUT,
    ACT_NEXT_EVENT,
    ACT_PREVIOUS_EVENT,
    ACT_NEXT_MARKER,
    ACT_PREVIOUS_MARKER,
    ACT_FASTER,
    ACT_SLOWER,
    ACT_SKIP_IDLE,
    ACT_SEARCH,
    ACT_NEXT_MATCH,
    ACT_PREVIOUS_MATCH,
    ACT_SCROLL_DOWN,
    ACT_SCROLL_UP,
    ACT_DIFF,
    ACT_TURN,
    ACT_PANELS,
    ACT_BACK,
};

static const struct binding bindings[] = {
    { "Space", ACT_PLAY, "play", "Play or pause", "play" },
    { "l Right", ACT_FORWARD, "forward", "Go 5 seconds on", "seek" },
    { "h Left", ACT_BACKWARD, "backward", "Go 5 seconds back", NULL },
    { "L PgDn", ACT_FAR_FORWARD, "far-forward", "Go a minute on", NULL },
    { "H PgUp", ACT_FAR_BACKWARD, "far-backward", "Go a minute back", NULL },
    { "g Home", ACT_START, "start", "Go to the start", NULL },
    { "G End", ACT_END, "end", "Go to the end, and follow the session", NULL },
    { "t", ACT_GO_TO, "go-to", "Go to a time, such as 12:30 or 90s", NULL },
    { ".", ACT_NEXT_OUTPUT, "next-output", "Go to the next output", NULL },
    { "j Down", ACT_NEXT_EVENT, "next-event", "Go to the next event", "event" },
    { "k Up", ACT_PREVIOUS_EVENT, "previous-event", "Go to the previous event", NULL },
    { "]", ACT_NEXT_MARKER, "next-marker", "Go to the next marker", "marker" },
    { "[", ACT_PREVIOUS_MARKER, "previous-marker", "Go to the previous marker", NULL },
    { "+ =", ACT_FASTER, "faster", "Play faster", "speed" },
    { "-", ACT_SLOWER, "slower", "Play slower", NULL },
    { "i", ACT_SKIP_IDLE, "skip-idle", "Skip idle time, or play it", NULL },
    { "/", ACT_SEARCH, "search", "Search the output", "search" },
    { "n", ACT_NEXT_MATCH, "next-match", "Go to when the text next appears", NULL },
    { "N", ACT_PREVIOUS_MATCH, "previous-match", "Go to when it appeared before", NULL },
    { "J Ctrl-d", ACT_SCROLL_DOWN, "scroll-down", "Scroll the terminal down", NULL },
    { "K Ctrl-u", ACT_SCROLL_UP, "scroll-up", "Scroll the terminal up", NULL },
    { "Enter", ACT_DIFF, "diff", "Open the diff of the changes panel", "diff" },
    { "c", ACT_TURN, "turn", "Show all changes, or only those of the last turn", NULL },
    { "Tab", ACT_PANELS, "panels", "Hide or show the panels", NULL },
    { "q Esc", ACT_BACK, "back", "Leave", "leave" },
};
const struct key_table timeline_keys = KEY_TABLE("timeline", "Timeline", bindings);

static void timeline_tick(struct view *view)
{
    struct timeline *timeline = (struct timeline *)view;
    if (timeline->stale) {
        timeline->stale = transport_refresh(&timeline->transport);
        watch_change(&timeline->growth, EPOLLIN);
    }
    int64_t now_ms = clock_monotonic_ms();
    /* After a stall, playback goes on where it was. */
    int64_t elapsed_ms = MIN(now_ms - timeline->ticked_ms, 2 * CLOCK_MS);
    int64_t wait_ms = transport_advance(&timeline->transport, elapsed_ms);
    timeline->ticked_ms = now_ms;
    if (wait_ms >= 0)
        wait_ms = MIN(MAX(wait_ms, FRAME_MS), CLOCK_MS);
    view_set_timer(view, timeline->stale ? 0 : (int)wait_ms);
    timeline_arrange(timeline);
}

/* After anything that the user did. */
static void settle(struct timeline *timeline)
{
    timeline->ticked_ms = clock_monotonic_ms();
    timeline_tick(&timeline->base);
}

static void timeline_refresh(struct view *view)
{
    struct timeline *timeline = (struct timeline *)view;
    if (timeline->session)
        session_reload(timeline->session, NULL);
    timeline->stale = true;
    view_set_timer(view, FOLLOW_MS);
}

static void on_growth(void *data, uint32_t events)
{
    (void)events;
    struct timeline *timeline = data;
    if (!growth_drain(timeline->growth_fd, timeline->dir_fd))
        return;
    watch_change(&timeline->growth, 0);
    timeline_refresh(&timeline->base);
}

static void on_search(struct view *view, enum line_event event, const char *text)
{
    struct timeline *timeline = (struct timeline *)view;
    if (event != LINE_ACCEPTED)
        return;
    free(timeline->search);
    timeline->search = *text ? xstrdup(text) : NULL;
    timeline_arrange(timeline);
    timeline_search(timeline, false, timeline->transport.at_end);
}

static void on_go_to(struct view *view, enum line_event event, const char *text)
{
    struct timeline *timeline = (struct timeline *)view;
    struct error err = { 0 };
    int64_t at_ms = 0;
    if (event != LINE_ACCEPTED || !*text)
        return;
    if (transport_parse_position(text, &at_ms, &err) < 0)
        host_message(view->host, ROLE_ERROR, "%s", err.message);
    else
        transport_seek(&timeline->transport, timeline->transport.start_ms + at_ms);
    settle(timeline);
}

/* Returns whether the action was one that moves through time. */
static bool move(struct transport *transport, int action)
{
    int64_t next_ms = 0;
    switch (action) {
    case ACT_PLAY:
        transport_play(transport, !transport->playing);
        return true;
    case ACT_FORWARD:
    case ACT_FAR_FORWARD:
        transport_seek(transport,
                       transport->now_ms + (action == ACT_FORWARD ? SHORT_SEEK_MS : LONG_SEEK_MS));
        return true;
    case ACT_BACKWARD:
    case ACT_FAR_BACKWARD:
        transport_seek(transport,
                       transport->now_ms - (action == ACT_BACKWARD ? SHORT_SEEK_MS : LONG_SEEK_MS));
        return true;
    case ACT_START:
    case ACT_END:
        transport_seek(transport, action == ACT_START ? transport->start_ms : transport->end_ms);
        return true;
    case ACT_NEXT_OUTPUT:
        next_ms = player_next_ms(transport->player);
        transport->playing = false;
        transport_seek(transport, next_ms < 0 ? transport->end_ms : next_ms);
        return true;
    case ACT_NEXT_EVENT:
    case ACT_PREVIOUS_EVENT:
        transport_step(transport, action == ACT_PREVIOUS_EVENT, false);
        return true;
    case ACT_NEXT_MARKER:
    case ACT_PREVIOUS_MARKER:
        transport_step(transport, action == ACT_PREVIOUS_MARKER, true);
        return true;
    default:
        return false;
    }
}

static void timeline_act(struct view *view, int action)
{
    struct timeline *timeline = (struct timeline *)view;
    struct transport *transport = &timeline->transport;
    int page = MAX(timeline->layout.screen.height / 2, 1);
    if (timeline->inner)
        return;
    if (move(transport, action))
        timeline->scroll = 0;
    else if (action == ACT_FASTER)
        transport->speed = MIN(transport->speed * 2, TRANSPORT_MAX_SPEED);
    else if (action == ACT_SLOWER)
        transport->speed = MAX(transport->speed / 2, TRANSPORT_MIN_SPEED);
    else if (action == ACT_SKIP_IDLE)
        transport->skips_idle = !transport->skips_idle;
    else if (action == ACT_GO_TO)
        host_read_line(view, "Go to:", NULL, on_go_to);
    else if (action == ACT_SEARCH)
        host_read_line(view, "Search the output:", NULL, on_search);
    else if (action == ACT_NEXT_MATCH || action == ACT_PREVIOUS_MATCH)
        timeline_search(timeline, action == ACT_PREVIOUS_MATCH, false);
    else if (action == ACT_SCROLL_DOWN || action == ACT_SCROLL_UP)
        timeline->scroll += action == ACT_SCROLL_UP ? -page : page;
    else if (action == ACT_DIFF)
        timeline_follow_changes(timeline, true);
    else if (action == ACT_TURN)
        timeline->last_turn_only = !timeline->last_turn_only;
    else if (action == ACT_PANELS)
        timeline->hides_panels = !timeline->hides_panels;
    else
        view_close(view);
    settle(timeline);
}

static void timeline_mouse(struct view *view, const struct mouse *mouse)
{
    struct timeline *timeline = (struct timeline *)view;
    if (timeline->inner) {
        timeline->inner->ops->mouse(timeline->inner, mouse);
        return;
    }
    const struct timeline_layout *layout = &timeline->layout;
    bool press = mouse->kind == MOUSE_PRESS, up = mouse->kind == MOUSE_WHEEL_UP;
    bool wheel = up || mouse->kind == MOUSE_WHEEL_DOWN;
    bool on_events = rect_contains(layout->events, mouse->x, mouse->y);
    size_t line = (size_t)(mouse->y - layout->events.y - 1);
    if (press || mouse->kind == MOUSE_RELEASE)
        timeline->dragging = press && mouse->y == layout->bar_y;

    if (timeline->dragging)
        transport_seek(&timeline->transport, timeline_time_at(timeline, mouse->x));
    else if (on_events && press && line < timeline->line_count)
        transport_go_to_moment(&timeline->transport, timeline->first_line + line);
    else if (on_events && wheel)
        transport_step(&timeline->transport, up, false);
    else if (wheel && rect_contains(layout->terminal, mouse->x, mouse->y))
        timeline->scroll += up ? -WHEEL_ROWS : WHEEL_ROWS;
    else
        return;
    settle(timeline);
}

static void timeline_resize(struct view *view)
{
    struct timeline *timeline = (struct timeline *)view;
    if (timeline->inner)
        view_resize(timeline->inner, view->width, view->height);
    timeline_arrange(timeline);
}

static bool timeline_input(struct view *view, const struct input *input)
{
    struct timeline *timeline = (struct timeline *)view;
    if (!timeline->inner)
        return false;
    bool used = view_input(timeline->inner, input);
    if (timeline->inner->closed)
        view_free(take_ptr(&timeline->inner));
    return used;
}

static size_t timeline_layers(const struct view *view, struct key_layer layers[KEY_LAYERS_MAX])
{
    const struct view *inner = ((const struct timeline *)view)->inner,
                      *front = inner ? inner : view;
    layers[0] = (struct key_layer){ front->ops->keys, front };
    layers[1] = (struct key_layer){ &general_keys };
    return 2;
}

static void timeline_prepare(struct view *view)
{
    view_prepare(((struct timeline *)view)->inner);
}

static void timeline_destroy(struct view *view)
{
    struct timeline *timeline = (struct timeline *)view;
    watch_stop(&timeline->growth);
    drop_fd(&timeline->growth_fd);
    transport_clear(&timeline->transport);
    timeline_forget_lines(timeline);
    session_free(timeline->session);
    view_free(timeline->inner);
    free(timeline->preview);
    free(timeline->preview_title);
    free(timeline->matches);
    free(timeline->search);
    free(timeline->title);
    free(timeline->warning);
    free(timeline);
}

struct view *timeline_view_of(struct host *host, const struct timeline_source *source,
                              struct error *err)
{
    static const struct view_ops ops = {
        .keys = &timeline_keys,
        .act = timeline_act,
        .layers = timeline_layers,
        .input = timeline_input,
        .prepare = timeline_prepare,
        .mouse = timeline_mouse,
        .resize = timeline_resize,
        .tick = timeline_tick,
        .refresh = timeline_refresh,
        .draw = timeline_draw,
        .destroy = timeline_destroy,
    };
    struct session *session = NULL;
    if (source->session_id && session_open(&session, source->session_id, err) < 0)
        return NULL;
    struct timeline *timeline = xmalloc(sizeof *timeline);
    *timeline = (struct timeline){
        .session = session,
        .dir_fd = session ? session->dir_fd : source->dir_fd,
        .job = source->job,
        .title = xstrdup(session ? session_label(session) : source->title),
        .warning = xstrdup(source->warning),
        .growth_fd = session ? growth_watch(session->dir_fd) : -1,
        .stale = true,
    };
    view_init(&timeline->base, &ops, host);
    struct transport *transport = &timeline->transport;
    if (transport_init(transport, timeline->dir_fd, source->job, err) < 0) {
        view_free(&timeline->base);
        return NULL;
    }
    if (timeline->growth_fd >= 0)
        watch_start(&timeline->growth, host_loop(host), timeline->growth_fd, EPOLLIN, on_growth,
                    timeline);
    transport->speed = source->speed;
    if (source->at_ms < 0)
        transport_play(transport, true);
    else
        transport_seek(transport, transport->start_ms + source->at_ms);
    settle(timeline);
    return &timeline->base;
}

struct view *timeline_view_new(struct host *host, const char *session_id, struct error *err)
{
    struct timeline_source source = { .session_id = session_id,
                                      .at_ms = RECORDING_MAX_TIME,
                                      .speed = 1 };
    return timeline_view_of(host, &source, err);
}
