#include "engine/base/clock.h"
#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "tui/screens/review.h"
#include "tui/screens/timeline.h"
#include "tui/screens/workbench/activity.h"
#include "tui/screens/workbench/form.h"
#include "tui/screens/workbench/pane.h"
#include "tui/screens/workbench/state.h"

#define BELL_INTERVAL_MS 1000
#define REAP_MS 100
#define MIN_BODY_ROWS 3

/* Freeing a view waits for its work, which must neither block the screen nor be cancelled. */
static void reap(void *data)
{
    struct workbench *bench = data;
    size_t kept = 0;
    for (size_t i = 0; i < bench->retired_count; i++) {
        if (view_has_work(bench->retired[i]))
            bench->retired[kept++] = bench->retired[i];
        else
            view_free(bench->retired[i]);
    }
    bench->retired_count = kept;
    if (kept)
        timer_start(&bench->reaper, host_loop(bench->base.host), REAP_MS, reap, bench);
}

static void drop_tab(struct workbench *bench, enum tab tab)
{
    struct view *view = take_ptr(&bench->tabs[tab]);
    free(take_ptr(&bench->tab_problem));
    if (!view)
        return;
    view->closed = true;
    *ARRAY_PUSH(bench->retired, bench->retired_count) = view;
    reap(bench);
}

/* This comes with every frame, so the common case does little. */
static void on_pane_changed(void *data)
{
    struct workbench *bench = data;
    struct view *pane = bench->tabs[TAB_AGENT];
    if (!pane)
        return;
    if (bench->tab == TAB_AGENT && !pane_patch(pane, bench->body))
        host_redraw(bench->base.host);
    unsigned modes = term_info(attach_term(pane_attachment(pane))).modes;
    host_track_motion(bench->base.host, bench->tab == TAB_AGENT && (modes & TERM_MOUSE_MOVES));
    if (!pane_is_live(pane) || bench->prompts.count || attach_clipboard(pane_attachment(pane)))
        workbench_sync(bench);
}

static void open_tab(struct workbench *bench, enum tab tab)
{
    if (bench->tabs[tab] || !bench->selected || bench->tabs_held || bench->tab_problem)
        return;
    struct host *host = bench->base.host;
    const char *id = bench->selected->session->id;
    struct error err = { 0 };
    AUTO_SESSION struct session *session = NULL;
    if (session_open_id(&session, &bench->roster.store, id, &err) < 0) {
        /* Reported below. */
    } else if (tab == TAB_AGENT) {
        bench->tabs[tab] = pane_view_new(host, session, bench->job, on_pane_changed, bench, &err);
        bench->run_started_ms = session->started_ms;
    } else if (tab == TAB_CHANGES) {
        bench->tabs[tab] = review_view_new(host, session);
    } else if (tab == TAB_ACTIVITY) {
        bench->tabs[tab] = activity_view_new(host, id, &bench->gauge, &err);
    } else {
        bench->tabs[tab] = timeline_view_new(host, id, &err);
    }
    if (!bench->tabs[tab])
        bench->tab_problem = xstrdup(err.message);
}

void workbench_select(struct workbench *bench, struct entry *entry)
{
    if (entry == bench->selected)
        return;
    if (bench->selected)
        free(take_ptr(&bench->run_id));
    for (int tab = 0; tab < TAB_COUNT; tab++)
        drop_tab(bench, (enum tab)tab);
    tally_clear(&bench->tally);
    gauge_clear(&bench->gauge);
    bench->selected = entry;
    bench->job = 0;
    bench->tallied = bench->ending = false;
    bench->gauge_due = true;
    bench->was_live = entry && session_is_live(entry->session);
    if (entry)
        entry->visited = entry->changes_stale = true;
    permissions_load(bench);
}

void workbench_show(struct workbench *bench, enum tab tab)
{
    struct view *view = bench->tabs[tab];
    /* The player would go on unseen, and is best opened at the present. */
    if (bench->tab == TAB_TIMELINE && tab != TAB_TIMELINE)
        drop_tab(bench, TAB_TIMELINE);
    if (bench->tab == TAB_CHANGES && tab != TAB_CHANGES && bench->selected)
        bench->selected->changes_stale = true;
    if (view && view->ops->refresh && tab != bench->tab)
        view->ops->refresh(view);
    free(take_ptr(&bench->tab_problem));
    bench->tab = tab;
    bench->tabs_held = false;
    bench->gauge_due |= tab == TAB_ACTIVITY;
    bench->on_sessions = !bench->selected;
    open_tab(bench, tab);
}

void workbench_show_job(struct workbench *bench, int job)
{
    if (job != bench->job)
        drop_tab(bench, TAB_AGENT);
    bench->job = job;
    workbench_show(bench, TAB_AGENT);
}

struct winsize workbench_terminal_size(const struct workbench *bench)
{
    return layout_terminal_size(bench->base.width, bench->base.height + 1, bench->zoomed);
}

void workbench_open_form(struct workbench *bench)
{
    const char *project = bench->selected ? bench->selected->session->project : NULL;
    /* Left empty, the form finds the project around the current directory. */
    bool is_nowhere = path_within(bench->directory, bench->home);
    bool is_here = project && path_within(project, bench->directory);
    AUTO_FREE char *initial =
        project && (is_here || is_nowhere) ? workbench_short_path(bench, project) : NULL;
    bench->form = form_new(bench->base.host, initial, workbench_terminal_size(bench));
}

bool workbench_agent_has_keys(const struct workbench *bench)
{
    const struct view *pane = bench->tabs[TAB_AGENT];
    return bench->tab == TAB_AGENT && !bench->on_sessions && !bench->form && pane &&
           pane_takes_keys(pane);
}

static bool is_run(const struct workbench *bench)
{
    return bench->selected && str_eq(bench->run_id, bench->selected->session->id);
}

void workbench_tallied(struct workbench *bench, bool failed)
{
    const struct session *session = bench->selected->session;
    const struct view *pane = bench->tabs[TAB_AGENT];
    if (!bench->ending || session_is_live(session))
        return;
    bench->ending = false;
    if (bench->tab != TAB_AGENT || bench->form || (pane && pane_scrolled_rows(pane) >= 0))
        return;
    if (failed || bench->tally.has_work) {
        workbench_show(bench, TAB_CHANGES);
        if (session->exit_code != 0)
            host_message(bench->base.host, ROLE_WARNING, "Ended with %s; its output is under Agent",
                         session->reason ? session->reason : standing_look(bench->selected).word);
    } else if (is_run(bench)) {
        bench->left_at_once = true;
        view_close(&bench->base);
    } else {
        bench->on_sessions = true;
    }
}

/* The selected session may have ended or been resumed, and a shell beside it may have exited. */
static void follow_selected(struct workbench *bench)
{
    const struct session *session = bench->selected->session;
    struct view *pane = bench->tabs[TAB_AGENT];
    bool live = session_is_live(session);
    if (pane && !pane_is_live(pane) && pane_is_being_typed_in(pane))
        bench->deaf_until_ms = clock_monotonic_ms() + DEAF_MS;
    if (live != bench->was_live) {
        bench->ending = !live && !bench->on_sessions;
        bench->gauge_due = true;
        bench->was_live = live;
    }
    if (pane && !pane_is_live(pane) && bench->job && is_run(bench) &&
        bench->job == bench->run_job) {
        bench->left_at_once = true;
        view_close(&bench->base);
        return;
    }
    bool resumed = live && session->started_ms > bench->run_started_ms;
    if (pane && (resumed || (bench->job && !pane_is_live(pane)))) {
        bench->job = 0;
        drop_tab(bench, TAB_AGENT);
    }
    if (bench->terminal_focused)
        bench->selected->unread = false;
}

static void close_finished_views(struct workbench *bench)
{
    if (bench->form && bench->form->closed) {
        struct view *form = take_ptr(&bench->form);
        const char *id = form_started(form);
        struct entry *entry = id ? roster_visit(&bench->roster, id) : NULL;
        view_free(form);
        if (entry) {
            free(take_ptr(&bench->filter));
            workbench_select(bench, entry);
            workbench_show(bench, TAB_AGENT);
            bench->was_live = true;
        }
    }
    struct view *view = bench->tabs[bench->tab];
    if (!view || !view->closed)
        return;
    view->closed = false;
    bool ended = !session_is_live(bench->selected->session);
    if (ended && is_run(bench) && bench->tab == TAB_CHANGES) {
        view_close(&bench->base);
    } else {
        workbench_show(bench, TAB_AGENT);
        bench->on_sessions = ended;
    }
}

static bool passes_filter(const struct workbench *bench, const struct entry *entry)
{
    return !bench->filter || strcasestr(entry_label(entry).text, bench->filter) ||
           strcasestr(entry->session->project, bench->filter) ||
           strcasestr(standing_look(entry).word, bench->filter) ||
           str_starts(entry->session->id, bench->filter);
}

static void list_sessions(struct workbench *bench)
{
    size_t count = 0, cursor = SIZE_MAX;
    bench->rows = xreallocarray(bench->rows, bench->roster.count + 1, sizeof *bench->rows);
    bench->calling = 0;
    for (size_t i = 0; i < bench->roster.count; i++) {
        struct entry *entry = bench->roster.entries[i];
        if (entry != bench->selected)
            bench->calling += entry->unread || entry_standing(entry) == STANDING_WAITING;
        /* A filter must not take away the session that the user is working in. */
        if (!passes_filter(bench, entry) && (entry != bench->selected || bench->on_sessions))
            continue;
        if (entry == bench->selected)
            cursor = count;
        bench->rows[count++] = entry;
    }
    bench->list.count = count;
    list_select(&bench->list, cursor == SIZE_MAX ? bench->list.cursor : cursor);
    if (cursor == SIZE_MAX) {
        workbench_select(bench, count ? bench->rows[bench->list.cursor] : NULL);
        bench->on_sessions = true;
    }
}

static void arrange(struct workbench *bench)
{
    const struct view *base = &bench->base;
    bench->layout = layout_of(
        base->width, base->height,
        (struct layout_wishes){ bench->tab == TAB_AGENT, bench->on_sessions, bench->zoomed });
    struct rect area = bench->layout.main;
    /* The list would squeeze a prompt on a narrow screen, so there it runs under both. */
    int left = area.width >= 76 ? area.x : 0;
    int rows =
        MIN(prompts_height(&bench->prompts, base->width - left), area.height - MIN_BODY_ROWS);
    rows = MAX(rows, 0);
    bench->panel = (struct rect){ left, area.y + area.height - rows, base->width - left, rows };
    bench->layout.main.height -= rows;
    bench->layout.sidebar.height -= left ? 0 : rows;
    area = bench->layout.main;
    if (bench->tab != TAB_AGENT && bench->tabs[bench->tab])
        bench->body = area;
    else if (bench->layout.boxed)
        bench->body = (struct rect){ area.x + 1, area.y + 1, area.width - 2, area.height - 2 };
    else
        bench->body = (struct rect){ area.x, area.y + 1, area.width, area.height - 1 };

    list_set_size(&bench->list, bench->list.count, sidebar_sessions_box(bench).height - 2);
    if (bench->tabs[bench->tab])
        view_resize(bench->tabs[bench->tab], bench->body.width, bench->body.height);
    if (bench->form)
        view_resize(bench->form, base->width, base->height);
    struct view *pane = bench->tabs[TAB_AGENT];
    if (pane) {
        struct winsize size = workbench_terminal_size(bench);
        pane_set_terminal_size(pane, size.ws_col, size.ws_row);
        pane_set_focused(pane, bench->tab == TAB_AGENT && !bench->on_sessions && !bench->form);
    }
}

void workbench_sync(struct workbench *bench)
{
    if (bench->base.closed || !bench->base.width)
        return;
    close_finished_views(bench);
    list_sessions(bench);
    if (bench->selected)
        follow_selected(bench);
    open_tab(bench, bench->tab);
    struct view *pane = bench->tabs[TAB_AGENT];
    prompts_update(&bench->prompts, &bench->roster, bench->selected,
                   pane ? pane_attachment(pane) : NULL);
    arrange(bench);
    probes_schedule(bench);
    host_redraw(bench->base.host);
}

static void on_roster_changed(void *data)
{
    workbench_sync(data);
}

static void on_entry_removed(void *data, struct entry *entry)
{
    struct workbench *bench = data;
    if (entry == bench->selected)
        workbench_select(bench, NULL);
    workbench_sync(bench);
}

static void ring(struct workbench *bench, const struct entry *entry, const char *text)
{
    int64_t now = clock_monotonic_ms();
    if (now - bench->rang_ms < BELL_INTERVAL_MS)
        return;
    AUTO_FREE char *line = xasprintf("%s: %s", entry_label(entry).text, text);
    host_notify(bench->base.host, line);
    bench->rang_ms = now;
}

static void on_called(void *data, struct entry *entry, const char *text, bool urgent)
{
    struct workbench *bench = data;
    bool watched = entry == bench->selected && bench->tab == TAB_AGENT && bench->terminal_focused;
    entry->unread |= !watched && !urgent;
    if (urgent || !watched)
        ring(bench, entry, text);
}

static void on_said(void *data, struct entry *entry, const char *text)
{
    struct workbench *bench = data;
    if (!*text)
        ring(bench, entry, "rang the bell");
    else if (entry == bench->selected)
        host_message(bench->base.host, ROLE_WARNING, "%s", text);
}

static bool send_to_agent(void *data, const char *text)
{
    struct workbench *bench = data;
    if (bench->job)
        drop_tab(bench, TAB_AGENT);
    bench->job = 0;
    open_tab(bench, TAB_AGENT);
    bool sent = bench->tabs[TAB_AGENT] && pane_paste(bench->tabs[TAB_AGENT], text, strlen(text));
    workbench_sync(bench);
    return sent;
}

static void workbench_resize(struct view *view)
{
    workbench_sync((struct workbench *)view);
}

/* A child that closes from a callback of its own is noticed here, before the next frame. */
static void workbench_prepare(struct view *view)
{
    struct workbench *bench = (struct workbench *)view;
    const struct view *shown = bench->form ? bench->form : bench->tabs[bench->tab];
    if (shown && shown->closed)
        workbench_sync(bench);
    view_prepare(bench->form ? bench->form : bench->tabs[bench->tab]);
}

static void workbench_tick(struct view *view)
{
    struct workbench *bench = (struct workbench *)view;
    bench->tabs_held = false;
    workbench_sync(bench);
}

static void workbench_destroy(struct view *view)
{
    struct workbench *bench = (struct workbench *)view;
    host_set_agent(view->host, NULL, NULL);
    timer_stop(&bench->reaper);
    timer_stop(&bench->tally_probe.timer);
    timer_stop(&bench->gauge_probe.timer);
    view_free(bench->form);
    for (int tab = 0; tab < TAB_COUNT; tab++)
        view_free(bench->tabs[tab]);
    for (size_t i = 0; i < bench->retired_count; i++)
        view_free(bench->retired[i]);
    prompts_clear(&bench->prompts);
    roster_clear(&bench->roster);
    policy_clear(&bench->policy);
    tally_clear(&bench->tally);
    gauge_clear(&bench->gauge);
    strv_clear(&bench->options);
    free(bench->retired);
    free(bench->rows);
    free(bench->filter);
    free(bench->tab_problem);
    free(bench->home);
    free(bench->directory);
    free(bench->run_id);
    free(bench);
}

static void publish(struct view *view, struct entry *entry, uint16_t port)
{
    AUTO_FREE char *text = xasprintf("%u", port);
    manage_start((struct workbench *)view, entry->session->id, OPERATION_PUBLISH, text);
}

/* The newest session of the project around the current directory, else the newest of all. */
static struct entry *likeliest(const struct workbench *bench)
{
    for (size_t i = 0; i < bench->roster.count; i++)
        if (path_within(bench->roster.entries[i]->session->project, bench->directory))
            return bench->roster.entries[i];
    return bench->roster.count ? bench->roster.entries[0] : NULL;
}

static int choose_first(struct workbench *bench, struct workbench_start start, struct error *err)
{
    struct entry *entry =
        start.session_id ? roster_visit(&bench->roster, start.session_id) : likeliest(bench);
    if (start.session_id && !entry)
        return error_say(err, ENOENT, "there is no session '%s'", start.session_id);
    workbench_select(bench, entry);
    bench->on_sessions = !start.session_id;
    bench->job = bench->run_job = start.job;
    bench->was_live |= start.is_run;
    bench->run_id = start.is_run ? xstrdup(start.session_id) : NULL;
    return 0;
}

struct view *workbench_new(struct host *host, struct workbench_start start, struct error *err)
{
    static const struct roster_ops roster_ops = { on_roster_changed, on_entry_removed, on_called,
                                                  on_said };
    static const struct view_ops ops = {
        .offers = workbench_offers,
        .layers = workbench_layers,
        .input = workbench_input,
        .mouse = workbench_mouse,
        .resize = workbench_resize,
        .tick = workbench_tick,
        .prepare = workbench_prepare,
        .draw = workbench_draw,
        .destroy = workbench_destroy,
    };
    struct workbench *bench = xcalloc(1, sizeof *bench);
    view_init(&bench->base, &ops, host);
    bench->home = dirs_home();
    bench->directory = getcwd(NULL, 0);
    if (!bench->directory)
        bench->directory = xstrdup("/");
    bench->terminal_focused = true;
    bench->prompts =
        (struct prompts){ &bench->base, publish, keymap_key(host_keymap(host), &prefix_keys, 0) };
    host_set_agent(host, send_to_agent, bench);
    if (roster_init(&bench->roster, host_loop(host), &roster_ops, bench, err) < 0 ||
        choose_first(bench, start, err) < 0) {
        view_free(&bench->base);
        return NULL;
    }
    return &bench->base;
}
