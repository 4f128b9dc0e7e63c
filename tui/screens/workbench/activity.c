#include "tui/screens/workbench/activity.h"

#include <time.h>

#include "engine/base/mem.h"
#include "sessions/store/events.h"
#include "tui/screens/workbench/resources.h"
#include "tui/widgets/event_style.h"
#include "tui/widgets/host.h"
#include "tui/widgets/list.h"

/* The view holds the end of the log, and reads it a slice at a time. */
#define TAIL_BYTES (2U << 20)
#define MAX_LINES 32768
#define SLICE_EVENTS 1000
#define PACE_MS 30
#define KIND_WIDTH 11

enum action {
    ACT_DETAILS = LIST_ACTIONS,
    ACT_KIND,
    ACT_FILTER,
    ACT_PROCESSES,
    ACT_BACK,
};

static const struct binding bindings[] = {
    LIST_BINDINGS,
    { "Enter", ACT_DETAILS, "details", "Show all of an event or command", "details" },
    { "f", ACT_KIND, "kind", "Show one kind of event", "kind" },
    { "/", ACT_FILTER, "filter", "Filter events by their text", "filter" },
    { "Tab p", ACT_PROCESSES, "processes", "Switch between events and processes", "processes" },
    { "q Esc", ACT_BACK, "back", "Drop the filter, or go back", "back" },
};
const struct key_table activity_keys = KEY_TABLE("activity", "Activity", bindings);

enum {
    KIND_TROUBLE = EVENT_GROUP_COUNT,
    KIND_ANY,
};

struct line {
    int64_t time_ms;
    uint64_t offset;
    enum event_group group;
    bool trouble, routine;
    char *type, *text;
};

struct activity {
    struct view base;
    struct session *session;
    const struct gauge *gauge;
    struct event_reader *reader;
    struct watch watch;
    bool is_partial; /* earlier events were left out */

    struct line *lines;
    size_t line_count;
    size_t *shown; /* indices of the lines that pass the filters */
    struct list events;
    int kind;
    char *filter;

    bool on_processes;
    struct list processes;
};

struct boxes {
    struct rect resources, processes, events;
};

static struct boxes boxes_of(const struct activity *activity)
{
    int width = activity->base.width, height = activity->base.height;
    int wanted = MAX(RESOURCES_ROWS, (int)activity->gauge->latest.tree_count) + 2;
    int most = activity->on_processes ? height - 4 : MAX(height / 3, RESOURCES_ROWS + 2);
    int top = height < 14 && !activity->on_processes ? 0 : MAX(MIN(wanted, most), 0);
    int left = MIN(width / 2, 70);
    return (struct boxes){ { 0, 0, left, top },
                           { left, 0, width - left, top },
                           { 0, top, width, height - top } };
}

static void activity_resize(struct view *view)
{
    struct activity *activity = (struct activity *)view;
    struct boxes boxes = boxes_of(activity);
    list_set_size(&activity->events, activity->events.count, boxes.events.height - 2);
    list_set_size(&activity->processes, activity->gauge->latest.tree_count,
                  boxes.processes.height - 2);
}

static void show_if_wanted(struct activity *activity, size_t index)
{
    const struct line *line = &activity->lines[index];
    const char *filter = activity->filter;
    bool kind_fits = (activity->kind == KIND_ANY && !line->routine) ||
                     activity->kind == (int)line->group ||
                     (activity->kind == KIND_TROUBLE && line->trouble);
    if (kind_fits && (!filter || strcasestr(line->text, filter) || strcasestr(line->type, filter)))
        *ARRAY_PUSH(activity->shown, activity->events.count) = index;
}

static void apply_filters(struct activity *activity)
{
    free(take_ptr(&activity->shown));
    activity->events.count = 0;
    for (size_t i = 0; i < activity->line_count; i++)
        show_if_wanted(activity, i);
    list_act(&activity->events, LIST_LAST);
}

static void drop_oldest(struct activity *activity, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(activity->lines[i].type);
        free(activity->lines[i].text);
    }
    activity->line_count -= count;
    if (activity->line_count)
        memmove(activity->lines, activity->lines + count,
                activity->line_count * sizeof(struct line));
}

static void add_line(struct activity *activity, const cJSON *event)
{
    struct list *events = &activity->events;
    if (activity->line_count == MAX_LINES) {
        long from_end = (long)(events->count - events->cursor) - 1;
        drop_oldest(activity, MAX_LINES / 2);
        apply_filters(activity);
        list_move(events, -from_end);
        activity->is_partial = true;
    }
    bool at_end = events->cursor + 1 >= events->count;
    struct buf text = { 0 };
    event_describe(&text, event);
    *ARRAY_PUSH(activity->lines, activity->line_count) =
        (struct line){ json_int(event, "time", 0),
                       events_tell(activity->reader),
                       event_group(event),
                       event_is_trouble(event),
                       event_is_routine(event),
                       xstrdup(json_str(event, "type", "")),
                       buf_take(&text) };
    show_if_wanted(activity, activity->line_count - 1);
    if (at_end)
        list_act(events, LIST_LAST);
}

static void activity_tick(struct view *view)
{
    struct activity *activity = (struct activity *)view;
    for (int i = 0; i < SLICE_EVENTS; i++) {
        AUTO_JSON cJSON *event = events_next(activity->reader);
        if (!event) {
            watch_change(&activity->watch, EPOLLIN);
            return;
        }
        add_line(activity, event);
    }
    view_set_timer(view, 0);
}

static void on_log_grew(void *data, uint32_t events)
{
    struct activity *activity = data;
    (void)events;
    watch_change(&activity->watch, 0);
    view_set_timer(&activity->base, PACE_MS);
}

static void activity_refresh(struct view *view)
{
    activity_resize(view);
    activity_tick(view);
}

static void show_event(struct activity *activity)
{
    const struct line *line = &activity->lines[activity->shown[activity->events.cursor]];
    AUTO_EVENTS struct event_reader *reader = events_open(activity->session->dir_fd);
    events_seek(reader, line->offset);
    AUTO_JSON cJSON *event = events_next(reader);
    AUTO_BUF struct buf text = { 0 };
    const cJSON *field = NULL;
    buf_printf(&text, "%s\n", line->text);
    cJSON_ArrayForEach (field, event) {
        if (str_eq(field->string, "type") || str_eq(field->string, "time"))
            continue;
        buf_printf(&text, "\n%s: ", field->string);
        json_print(&text, field);
    }
    host_choose(&activity->base, line->type, text.data, NULL, 0, NULL);
}

static void show_details(struct activity *activity)
{
    if (activity->on_processes && activity->processes.count) {
        const struct metrics_process *process =
            &activity->gauge->latest.tree[activity->processes.cursor];
        AUTO_FREE char *title = xasprintf("Process %d, state %c", process->pid, process->state);
        host_choose(&activity->base, title, process->command, NULL, 0, NULL);
    } else if (!activity->on_processes && activity->events.count) {
        show_event(activity);
    }
}

static const char *kind_name(int kind)
{
    return kind == KIND_ANY       ? "everything"
           : kind == KIND_TROUBLE ? "denials and failures"
                                  : event_group_name((enum event_group)kind);
}

static void on_kind(struct view *view, int index)
{
    struct activity *activity = (struct activity *)view;
    activity->kind = index;
    apply_filters(activity);
}

static void choose_kind(struct activity *activity)
{
    struct choice choices[KIND_ANY + 1];
    for (int kind = 0; kind <= KIND_ANY; kind++)
        choices[kind] = (struct choice){ '1' + (uint32_t)kind, kind_name(kind) };
    host_choose(&activity->base, "Show", NULL, choices, ARRAY_LEN(choices), on_kind);
}

static void on_filter(struct view *view, enum line_event event, const char *text)
{
    struct activity *activity = (struct activity *)view;
    free(activity->filter);
    activity->filter = event == LINE_CANCELLED || !*text ? NULL : xstrdup(text);
    apply_filters(activity);
}

static void activity_act(struct view *view, int action)
{
    struct activity *activity = (struct activity *)view;
    activity_resize(view);
    if (action == ACT_DETAILS) {
        show_details(activity);
    } else if (action == ACT_KIND) {
        choose_kind(activity);
    } else if (action == ACT_FILTER) {
        host_read_line(view, "Filter:", activity->filter, on_filter);
    } else if (action == ACT_PROCESSES) {
        activity->on_processes = !activity->on_processes;
        activity_resize(view);
    } else if (action == ACT_BACK && (activity->filter || activity->kind != KIND_ANY)) {
        activity->kind = KIND_ANY;
        on_filter(view, LINE_CANCELLED, "");
    } else if (action == ACT_BACK) {
        view_close(view);
    } else {
        list_act(activity->on_processes ? &activity->processes : &activity->events, action);
    }
}

static void activity_mouse(struct view *view, const struct mouse *mouse)
{
    struct activity *activity = (struct activity *)view;
    struct boxes boxes = boxes_of(activity);
    bool on_processes = rect_contains(boxes.processes, mouse->x, mouse->y);
    if (on_processes)
        list_mouse(&activity->processes, mouse, mouse->y - 1);
    else if (rect_contains(boxes.events, mouse->x, mouse->y))
        list_mouse(&activity->events, mouse, mouse->y - boxes.events.y - 1);
    if (mouse->kind == MOUSE_PRESS)
        activity->on_processes = on_processes;
    activity_resize(view);
}

static void draw_line(const struct line *line, struct canvas *rows, int y)
{
    char clock[16] = "";
    struct tm local;
    if (localtime_r(&(time_t){ line->time_ms / 1000 }, &local))
        strftime(clock, sizeof clock, "%H:%M:%S", &local);
    int x = canvas_text(rows, 1, y, ROLE_MUTED, clock) + 1;
    canvas_fit(rows, x, y, KIND_WIDTH - 1, event_group_role(line->group), line->type);
    x += KIND_WIDTH;
    canvas_fit(rows, x, y, rows->width - x - 1, line->trouble ? ROLE_WARNING : ROLE_TEXT,
               line->text);
}

static void draw_events(const struct activity *activity, struct canvas *canvas, struct rect box)
{
    const struct list *events = &activity->events;
    AUTO_BUF struct buf title = { 0 };
    buf_printf(&title, "Events %zu", events->count);
    if (activity->kind != KIND_ANY)
        buf_printf(&title, " · %s", kind_name(activity->kind));
    if (activity->filter)
        buf_printf(&title, " · with '%s'", activity->filter);
    if (activity->is_partial)
        buf_add_str(&title, " · 'holdfast log' has the earlier ones");
    struct canvas rows = canvas_box(canvas, box, title.data, !activity->on_processes);
    for (size_t i = events->top; i < list_end(events); i++)
        draw_line(&activity->lines[activity->shown[i]], &rows, (int)(i - events->top));
    if (!events->count)
        canvas_text(&rows, 1, 0, ROLE_MUTED,
                    activity->line_count ? "No event matches." : "Nothing has happened yet.");
    list_draw_cursor(events, &rows, !activity->on_processes);
    list_draw_scrollbar(events, canvas, box);
}

static void activity_draw(const struct view *view, struct canvas *canvas)
{
    const struct activity *activity = (const struct activity *)view;
    const struct metrics *metrics = &activity->gauge->latest;
    struct boxes boxes = boxes_of(activity);
    struct canvas inside = canvas_box(canvas, boxes.resources, "Resources", false);
    resources_draw(activity->gauge, &inside);
    AUTO_FREE char *title = xasprintf("Processes %zu", metrics->tree_count);
    inside = canvas_box(canvas, boxes.processes, title, activity->on_processes);
    resources_draw_tree(metrics, activity->processes.top, &inside);
    if (activity->on_processes)
        list_draw_cursor(&activity->processes, &inside, true);
    list_draw_scrollbar(&activity->processes, canvas, boxes.processes);
    draw_events(activity, canvas, boxes.events);
}

static void activity_destroy(struct view *view)
{
    struct activity *activity = (struct activity *)view;
    watch_stop(&activity->watch);
    events_close(activity->reader);
    session_free(activity->session);
    drop_oldest(activity, activity->line_count);
    free(activity->lines);
    free(activity->shown);
    free(activity->filter);
    free(activity);
}

struct view *activity_view_new(struct host *host, const char *session_id, const struct gauge *gauge,
                               struct error *err)
{
    static const struct view_ops ops = {
        .keys = &activity_keys,
        .act = activity_act,
        .mouse = activity_mouse,
        .resize = activity_resize,
        .tick = activity_tick,
        .refresh = activity_refresh,
        .draw = activity_draw,
        .destroy = activity_destroy,
    };
    struct session *session = NULL;
    if (session_open(&session, session_id, err) < 0)
        return NULL;
    struct activity *activity = xcalloc(1, sizeof *activity);
    view_init(&activity->base, &ops, host);
    activity->session = session;
    activity->gauge = gauge;
    activity->kind = KIND_ANY;
    activity->reader = events_open(session->dir_fd);
    int fd = events_watch(activity->reader);
    if (fd >= 0)
        watch_start(&activity->watch, host_loop(host), fd, EPOLLIN, on_log_grew, activity);
    uint64_t size = events_size(activity->reader);
    activity->is_partial = size > TAIL_BYTES;
    if (activity->is_partial)
        events_seek(activity->reader, size - TAIL_BYTES);
    activity_tick(&activity->base);
    return &activity->base;
}
