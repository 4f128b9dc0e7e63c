/* The recorded terminal keeps its own size, so the panels take the room that it leaves: at its
 * side if that is enough, else below it. */
#include "engine/base/mem.h"
#include "tui/screens/timeline/model.h"

#define SIDE_MIN_COLS 30
#define BELOW_MIN_ROWS 6

static struct timeline_layout lay_out(const struct timeline *timeline, struct term_info info)
{
    int width = timeline->base.width, height = MAX(timeline->base.height - TRANSPORT_ROWS, 0);
    struct timeline_layout layout = { .terminal = { 0, 0, width, height }, .bar_y = height };
    bool with_changes = timeline->session != NULL;
    bool panels = !timeline->hides_panels && (with_changes || timeline->transport.story.count);
    int side = width - info.cols - 2;

    if (panels && side >= SIDE_MIN_COLS) {
        int split = with_changes ? height * 2 / 5 : height;
        layout.terminal.width -= side;
        layout.events = (struct rect){ width - side, 0, side, split };
        layout.changes = (struct rect){ width - side, split, side, height - split };
    } else if (panels && height >= 2 * BELOW_MIN_ROWS) {
        int below = MAX(height - info.rows - 2, MAX(height / 4, BELOW_MIN_ROWS));
        int split = with_changes ? width / 2 : width;
        layout.terminal.height -= below;
        layout.events = (struct rect){ 0, height - below, split, below };
        layout.changes = (struct rect){ split, height - below, width - split, below };
    }

    /* The border gives way before the recording does. */
    struct rect box = layout.terminal;
    layout.screen = side >= 0 ? (struct rect){ 1, 1, box.width - 2, MAX(box.height - 2, 0) }
                              : (struct rect){ 0, 1, box.width, MAX(box.height - 1, 0) };
    return layout;
}

/* If not all rows fit, the last that are in use do. */
static int64_t natural_row(const struct term *term, struct term_info info, int height)
{
    int last = info.rows - 1;
    AUTO_BUF struct buf text = { 0 };
    for (; last >= height && last > info.cursor_y; last--) {
        int64_t row = info.top_row + last;
        term_copy(term, (struct term_range){ { row, 0 }, { row, info.cols } }, &text);
        if (text.len)
            break;
    }
    return info.top_row + MAX(last + 1 - height, 0);
}

void timeline_forget_lines(struct timeline *timeline)
{
    while (timeline->line_count--) {
        free(timeline->lines[timeline->line_count].type);
        free(timeline->lines[timeline->line_count].text);
    }
    free(take_ptr(&timeline->lines));
    timeline->line_count = 0;
}

/* The present stays two thirds of the way down, so that a little of what comes next shows. */
static void fetch_lines(struct timeline *timeline)
{
    struct story *story = &timeline->transport.story;
    size_t count = MIN((size_t)MAX(timeline->layout.events.height - 2, 0), story->count);
    size_t before = count - count / 3, passed = timeline->transport.passed;
    size_t first = MIN(passed - MIN(passed, before), story->count - count);
    if (first == timeline->first_line && count == timeline->line_count)
        return;

    timeline_forget_lines(timeline);
    timeline->first_line = first;
    for (size_t i = first; i < first + count; i++) {
        AUTO_JSON cJSON *event = story_event(story, i);
        struct buf text = { 0 };
        if (event)
            event_describe(&text, event);
        *ARRAY_PUSH(timeline->lines, timeline->line_count) =
            (struct event_line){ xstrdup(json_str(event, "type", "")), buf_take(&text) };
    }
}

static void find_matches(struct timeline *timeline, const struct term *term)
{
    free(take_ptr(&timeline->matches));
    timeline->match_count = 0;
    struct term_range match = { .end = { timeline->first_row, -1 } };
    while (timeline->search && timeline->match_count < TERM_MAX_ROWS &&
           term_search(term, timeline->search, match.end, false, &match) &&
           match.start.row < timeline->first_row + timeline->layout.screen.height)
        *ARRAY_PUSH(timeline->matches, timeline->match_count) = match;
}

void timeline_arrange(struct timeline *timeline)
{
    const struct term *term = player_term(timeline->transport.player);
    struct term_info info = term_info(term);
    timeline->layout = lay_out(timeline, info);

    int height = timeline->layout.screen.height;
    int64_t natural = natural_row(term, info, height);
    int64_t lowest = info.top_row + MAX(info.rows - height, 0);
    timeline->first_row = MAX(info.first_row, MIN(natural + timeline->scroll, lowest));
    timeline->scroll = timeline->first_row - natural;
    fetch_lines(timeline);
    find_matches(timeline, term);
    timeline_follow_changes(timeline, false);
}

static int last_column(const struct timeline *timeline)
{
    return MAX(timeline->base.width - 3, 1);
}

int timeline_column(const struct timeline *timeline, int64_t time_ms)
{
    const struct transport *transport = &timeline->transport;
    if (time_ms >= transport->end_ms)
        return 1 + last_column(timeline);
    return 1 + (int)((time_ms - transport->start_ms) * last_column(timeline) /
                     MAX(transport->end_ms - transport->start_ms, 1));
}

int64_t timeline_time_at(const struct timeline *timeline, int x)
{
    const struct transport *transport = &timeline->transport;
    int64_t last = last_column(timeline), span_ms = transport->end_ms - transport->start_ms;
    return transport->start_ms + ((x - 1) * span_ms + last - 1) / last;
}
