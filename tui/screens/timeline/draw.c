/* The terminal, the panels beside it, and below them the bar with its markers. */
#include <stdio.h>
#include <time.h>

#include "engine/base/mem.h"
#include "engine/base/units.h"
#include "tui/screens/timeline/model.h"
#include "tui/widgets/event_style.h"
#include "tui/widgets/grid.h"

#define TYPE_COLS 11

/* "4:07", "1:04:07" */
static struct unit_text position(const struct timeline *timeline, int64_t time_ms)
{
    struct unit_text out;
    long long seconds = (time_ms - timeline->transport.start_ms) / 1000;
    if (seconds < 3600)
        snprintf(out.text, sizeof out.text, "%lld:%02lld", seconds / 60, seconds % 60);
    else
        snprintf(out.text, sizeof out.text, "%lld:%02lld:%02lld", seconds / 3600, seconds / 60 % 60,
                 seconds % 60);
    return out;
}

static void draw_terminal(const struct timeline *timeline, struct canvas *canvas)
{
    const struct timeline_layout *layout = &timeline->layout;
    const struct term *term = player_term(timeline->transport.player);
    struct recording_info recording = player_info(timeline->transport.player);
    struct term_info info = term_info(term);
    bool cropped = info.cols > layout->screen.width || info.rows > layout->screen.height;
    AUTO_FREE char *title = xasprintf("%s · %dx%d%s", timeline->title, info.cols, info.rows,
                                      cropped ? ", shown in part" : "");
    if (layout->screen.x) {
        canvas_box(canvas, layout->terminal, title, true);
    } else {
        canvas_hline(canvas, 0, 0, layout->terminal.width, ROLE_BORDER_FOCUSED);
        canvas_printf(canvas, 2, 0, ROLE_TITLE, " %s ", title);
    }

    struct canvas screen = canvas_sub(canvas, layout->screen);
    if (recording.empty)
        canvas_text(&screen, 1, 0, ROLE_MUTED, "There is no output.");
    else if (timeline->transport.now_ms + 1000 < recording.first_ms)
        canvas_printf(&screen, 1, 0, ROLE_MUTED, "The recorded output starts at %s.",
                      position(timeline, recording.first_ms).text);
    else
        grid_draw(&screen, term, timeline->first_row);
    if (timeline->transport.playing)
        grid_draw_cursor(&screen, term, timeline->first_row);
    for (size_t i = 0; i < timeline->match_count; i++)
        grid_tint(&screen, timeline->first_row, timeline->matches[i], ROLE_MATCH);
}

static void draw_events(const struct timeline *timeline, struct canvas *canvas)
{
    const struct transport *transport = &timeline->transport;
    AUTO_FREE char *title =
        xasprintf("Event %zu of %zu", transport->passed, transport->story.count);
    struct canvas rows = canvas_box(canvas, timeline->layout.events, title, false);
    int time_cols = (int)strlen(position(timeline, transport->end_ms).text) + 1;
    for (size_t i = 0; i < timeline->line_count; i++) {
        size_t index = timeline->first_line + i;
        const struct moment *moment = &transport->story.moments[index];
        bool future = index >= transport->passed;
        int y = (int)i, x = time_cols + 1;
        canvas_printf(&rows, 0, y, ROLE_MUTED, "%*s", time_cols,
                      moment->time_ms > transport->end_ms + 1000
                          ? "+"
                          : position(timeline, moment->time_ms).text);
        int end = canvas_fit(&rows, x, y, TYPE_COLS - 1,
                             future ? ROLE_MUTED : event_group_role(moment->group),
                             timeline->lines[i].type);
        x = rows.width > 50 ? x + TYPE_COLS : end + 1;
        enum role role = moment->trouble ? ROLE_WARNING : ROLE_TEXT;
        canvas_fit(&rows, x, y, rows.width - x, future ? ROLE_MUTED : role,
                   timeline->lines[i].text);
        if (index + 1 == transport->passed)
            canvas_tint(&rows, (struct rect){ 0, y, rows.width, 1 },
                        canvas_role(&rows, ROLE_SELECTED_IDLE));
    }
}

/* Shapes as well as colours tell the markers apart. */
static const char *marker(const struct moment *moment)
{
    if (moment->trouble)
        return "!";
    return moment->group == EVENT_APPROVAL ? "?" : moment->group == EVENT_DECISION ? "■" : "◆";
}

static void draw_bar(const struct timeline *timeline, struct canvas *canvas)
{
    const struct transport *transport = &timeline->transport;
    const struct story *story = &transport->story;
    int y = timeline->layout.bar_y, head = timeline_column(timeline, transport->now_ms);
    for (int x = 1; x < canvas->width - 1; x++)
        canvas_text(canvas, x, y, x < head ? ROLE_ACCENT : ROLE_BORDER, x < head ? "━" : "─");

    int taken = 0; /* by trouble, which nothing covers */
    for (size_t i = 0; i < story->milestone_count; i++) {
        const struct moment *moment = &story->moments[story->milestones[i]];
        int x = timeline_column(timeline, moment->time_ms);
        if (x == taken)
            continue;
        canvas_text(canvas, x, y, moment->trouble ? ROLE_ERROR : event_group_role(moment->group),
                    marker(moment));
        taken = moment->trouble ? x : taken;
    }
    canvas_text(canvas, head, y, ROLE_TITLE, "●");
}

static void describe_damage(const struct timeline *timeline, bool live, struct buf *out)
{
    struct recording_info info = player_info(timeline->transport.player);
    if (timeline->warning)
        buf_add_str(out, timeline->warning);
    else if (info.damaged)
        buf_printf(out, "recording damaged at %s", position(timeline, info.damage_ms).text);
    else if (info.cut && !live)
        buf_printf(out, "recording cut off at %s", position(timeline, info.last_ms).text);
    else if (events_damaged(timeline->transport.story.indexer))
        buf_add_str(out, "some events are damaged");
}

static void draw_status(const struct timeline *timeline, struct canvas *canvas)
{
    const struct transport *transport = &timeline->transport;
    bool live = timeline->session && session_is_live(timeline->session);
    const char *state = transport->playing ? "Playing" : "Paused";
    if (transport->at_end)
        state = live ? "Live" : "End";
    int y = timeline->layout.bar_y + 1;
    int x = canvas_printf(canvas, 1, y, ROLE_ACCENT, "%-8s", state);
    x = canvas_printf(canvas, x, y, ROLE_TEXT, "%s / %s",
                      position(timeline, transport->now_ms).text,
                      position(timeline, transport->end_ms).text);
    x = canvas_printf(canvas, x + 2, y, ROLE_MUTED, "%gx%s", transport->speed,
                      transport->skips_idle ? ", skipping idle time" : "");

    AUTO_BUF struct buf note = { 0 };
    describe_damage(timeline, live, &note);
    enum role role = note.len ? ROLE_WARNING : ROLE_MUTED;
    struct tm local;
    if (!note.len && timeline->session &&
        localtime_r(&(time_t){ transport->now_ms / 1000 }, &local))
        buf_commit(&note, strftime(buf_reserve(&note, 32), 32, "%F %T", &local));
    x = MAX(x + 2, canvas->width - 1 - canvas_measure(buf_str(&note), note.len));
    canvas_fit(canvas, x, y, canvas->width - x, role, buf_str(&note));
}

void timeline_draw(const struct view *view, struct canvas *canvas)
{
    const struct timeline *timeline = (const struct timeline *)view;
    if (timeline->inner) {
        timeline->inner->ops->draw(timeline->inner, canvas);
        return;
    }
    draw_terminal(timeline, canvas);
    if (timeline->layout.changes.height && timeline->layout.changes.width)
        timeline_draw_changes(timeline, canvas);
    if (timeline->layout.events.height)
        draw_events(timeline, canvas);
    draw_bar(timeline, canvas);
    draw_status(timeline, canvas);
}
