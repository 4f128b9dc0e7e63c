#include "tui/screens/workbench/actions.h"

#include "engine/base/mem.h"
#include "tui/screens/workbench/pane.h"

/* While the cursor runs through the list, sessions that it only passes are not opened. */
#define HOLD_TABS_MS 45

static const struct binding prefix_bindings[] = {
    { "Ctrl-\\", 0, "prefix", "Begin a workbench key; twice, send it", NULL },
};
const struct key_table prefix_keys = KEY_TABLE("agent", "Agent", prefix_bindings);

static const struct binding tab_bindings[] = {
    { "1", ACT_TAB + TAB_AGENT, "agent", "The agent's terminal", NULL },
    { "2", ACT_TAB + TAB_CHANGES, "changes", "Review its changes", "review" },
    { "3", ACT_TAB + TAB_ACTIVITY, "activity", "Its events, processes and resources", NULL },
    { "4", ACT_TAB + TAB_TIMELINE, "timeline", "Replay it", NULL },
};
const struct key_table tab_keys = KEY_TABLE("views", "Views", tab_bindings);

static const struct binding workbench_bindings[] = {
    { "w", ACT_SESSIONS, "sessions", "Go to the list of sessions", "sessions" },
    { "c", ACT_NEW, "new", "Start a session", "new" },
    { "q d", ACT_QUIT, "quit", "Leave; sessions keep running", "quit" },
    { "s", ACT_SHELL, "shell", "Open a shell in its sandbox", "shell" },
    { "Tab", ACT_NEXT_TERMINAL, "next-terminal", "Switch between agent and shells", "terminal" },
    { "[ PgUp", ACT_SCROLLBACK, "scrollback", "Scroll back, select and copy", "scroll" },
    { "/", ACT_SEARCH, "search", "Search the scrollback", NULL },
    { "u", ACT_LINKS, "links", "Copy one of the latest links", NULL },
    { "j Down", ACT_NEXT_SESSION, "next-session", "Go to the next session", NULL },
    { "k Up", ACT_PREVIOUS_SESSION, "previous-session", "Go to the previous session", NULL },
    { "!", ACT_CALLING_SESSION, "calling-session", "Go to a session that needs you", "needs you" },
    { "p", ACT_PAUSE, "pause", "Pause it, or let it continue", "pause" },
    { "r", ACT_RESUME, "resume", "Continue it, or run it again", "resume" },
    { "x", ACT_STOP, "stop", "Stop it: TERM, then KILL", "stop" },
    { "X", ACT_KILL, "kill", "Kill it at once", NULL },
    { "D", ACT_REMOVE, "remove", "Remove it", "remove" },
    { "i", ACT_POLICY, "policy", "Show its whole policy", "policy" },
    { "e", ACT_GRANTS, "grants", "List and revoke remembered answers", "grants" },
    { "+", ACT_EXTEND, "allow", "Allow a host or a port", NULL },
    { "z", ACT_ZOOM, "zoom", "Hide or show the sidebar", "zoom" },
    { "t", ACT_THEME, "theme", "Try another theme", NULL },
};
const struct key_table workbench_keys = KEY_TABLE("workbench", "Workbench", workbench_bindings);

static const struct binding list_bindings[] = {
    LIST_BINDINGS,
    { "Enter l Right", ACT_OPEN, "open", "Open the session", "open" },
    { "/", ACT_FILTER, "filter", "Filter by name, project or state", "filter" },
    { "Esc", ACT_CLEAR_FILTER, "clear-filter", "Drop the filter", "show all" },
};
const struct key_table session_list_keys = KEY_TABLE("sessions", "Sessions", list_bindings);

int workbench_check_binding(const struct keymap *keymap, const struct key_table *table,
                            const struct binding *binding, struct error *err)
{
    static const struct key_table *const shared[] = { &prefix_keys, &tab_keys, &workbench_keys,
                                                      &prompt_keys, &general_keys };
    uint32_t keys[KEYMAP_MAX_KEYS];
    char name[KEY_NAME_MAX];
    size_t count = keymap_keys(keymap, table, binding, keys), own = 0;
    bool typable = count == 0;
    while (own < ARRAY_LEN(shared) && shared[own] != table)
        own++;
    for (size_t i = 0; i < count && own < ARRAY_LEN(shared); i++) {
        typable |= keys[i] < K_UP;
        for (size_t other = 0; other < ARRAY_LEN(shared); other++) {
            const struct binding *taken = keymap_find(keymap, shared[other], keys[i]);
            if (taken && other != own && !(table == &prefix_keys && typable))
                return error_say(err, EEXIST,
                                 "%s is the key for '%s' in [keys.%s]; give that "
                                 "another key first",
                                 key_name(keys[i], name), taken->name, shared[other]->section);
        }
    }
    if (table == &prefix_keys && typable)
        return error_say(err, EINVAL,
                         "the prefix must be a key that cannot be typed as text, "
                         "such as Ctrl-a or F12");
    return 0;
}

void workbench_select_row(struct workbench *bench, bool is_passing)
{
    if (!bench->list.count || bench->rows[bench->list.cursor] == bench->selected)
        return;
    workbench_select(bench, bench->rows[bench->list.cursor]);
    bench->tabs_held = is_passing && timer_pending(&bench->base.timer);
    if (is_passing)
        view_set_timer(&bench->base, HOLD_TABS_MS);
}

static void step_session(struct workbench *bench, size_t steps)
{
    if (bench->list.count)
        list_select(&bench->list, (bench->list.cursor + steps) % bench->list.count);
    workbench_select_row(bench, false);
}

static void go_to_calling_session(struct workbench *bench)
{
    struct entry *found = NULL;
    for (size_t i = 0; i < bench->roster.count; i++) {
        struct entry *entry = bench->roster.entries[i];
        bool waits = entry_standing(entry) == STANDING_WAITING;
        if (entry != bench->selected && (waits || (entry->unread && !found)))
            found = entry;
    }
    if (!found) {
        host_message(bench->base.host, ROLE_TEXT, "No other session needs you");
        return;
    }
    workbench_select(bench, found);
    workbench_show(bench, TAB_AGENT);
}

static void next_terminal(struct workbench *bench)
{
    const struct entry *entry = bench->selected;
    size_t i = 0;
    while (i < entry->job_count && entry->jobs[i].id <= bench->job)
        i++;
    workbench_show_job(bench, i < entry->job_count ? entry->jobs[i].id : 0);
}

static void on_filter(struct view *view, enum line_event event, const char *text)
{
    struct workbench *bench = (struct workbench *)view;
    free(bench->filter);
    bench->filter = event == LINE_CANCELLED || !*text ? NULL : xstrdup(text);
    bench->list.cursor = 0;
    workbench_sync(bench);
}

static void on_theme(struct view *view, int index)
{
    struct workbench *bench = (struct workbench *)view;
    const char *name = bench->options.items[index];
    struct error err = { 0 };
    if (host_set_theme(view->host, name, &err) < 0)
        host_message(view->host, ROLE_ERROR, "%s", err.message);
    else
        host_message(view->host, ROLE_TEXT, "To keep it, put 'theme = %s' in workbench.ini", name);
    if (bench->tabs[TAB_AGENT])
        pane_report_colors(bench->tabs[TAB_AGENT]);
}

static void choose_theme(struct workbench *bench)
{
    strv_clear(&bench->options);
    theme_list(&bench->options);
    AUTO_FREE struct choice *choices = xcalloc(bench->options.count + 1, sizeof *choices);
    for (size_t i = 0; i < bench->options.count; i++)
        choices[i] = (struct choice){ i < 9 ? '1' + (uint32_t)i : K_NONE, bench->options.items[i] };
    host_choose(&bench->base, "Theme", NULL, choices, bench->options.count, on_theme);
}

static void act_on_pane(struct workbench *bench, void (*act)(struct view *pane))
{
    workbench_show(bench, TAB_AGENT);
    workbench_sync(bench);
    if (bench->tabs[TAB_AGENT])
        act(bench->tabs[TAB_AGENT]);
}

static void act_on_session(struct workbench *bench, int action)
{
    bool paused = bench->selected->session->state == SESSION_PAUSED;
    switch (action) {
    case ACT_SHELL:
        manage_request(bench, OPERATION_SHELL);
        break;
    case ACT_NEXT_TERMINAL:
        next_terminal(bench);
        break;
    case ACT_SCROLLBACK:
        act_on_pane(bench, pane_begin_scrollback);
        break;
    case ACT_SEARCH:
        act_on_pane(bench, pane_begin_search);
        break;
    case ACT_LINKS:
        act_on_pane(bench, pane_choose_link);
        break;
    case ACT_PAUSE:
        manage_request(bench, paused ? OPERATION_CONTINUE : OPERATION_PAUSE);
        break;
    case ACT_RESUME:
        manage_request(bench, paused ? OPERATION_CONTINUE : OPERATION_RESUME);
        break;
    case ACT_STOP:
        manage_request(bench, OPERATION_STOP);
        break;
    case ACT_KILL:
        manage_request(bench, OPERATION_KILL);
        break;
    case ACT_REMOVE:
        manage_request(bench, OPERATION_REMOVE);
        break;
    case ACT_POLICY:
        permissions_show_policy(bench);
        break;
    case ACT_GRANTS:
        permissions_show_grants(bench);
        break;
    default:
        permissions_extend(bench);
    }
}

static void quit(struct workbench *bench)
{
    if (host_is_working(bench->base.host))
        host_message(bench->base.host, ROLE_WARNING, "Still here: that had to finish first");
    else
        view_close(&bench->base);
}

void workbench_act(struct workbench *bench, int action)
{
    struct view *view = &bench->base;
    if (list_act(&bench->list, action))
        workbench_select_row(bench, true);
    else if (action == ACT_NEW || (action == ACT_OPEN && !bench->selected && !bench->filter))
        workbench_open_form(bench);
    else if (action == ACT_OPEN)
        workbench_show(bench, bench->tab);
    else if (action == ACT_FILTER)
        host_read_line(view, "Filter:", bench->filter, on_filter);
    else if (action == ACT_CLEAR_FILTER)
        on_filter(view, LINE_CANCELLED, "");
    else if (action < ACT_NEW)
        workbench_show(bench, (enum tab)(action - ACT_TAB));
    else if (action == ACT_SESSIONS)
        bench->on_sessions = !bench->on_sessions || !bench->selected;
    else if (action == ACT_NEXT_SESSION || action == ACT_PREVIOUS_SESSION)
        step_session(bench, action == ACT_NEXT_SESSION ? 1 : bench->list.count - 1);
    else if (action == ACT_CALLING_SESSION)
        go_to_calling_session(bench);
    else if (action == ACT_ZOOM)
        bench->zoomed = !bench->zoomed;
    else if (action == ACT_THEME)
        choose_theme(bench);
    else if (action == ACT_QUIT)
        quit(bench);
    else if (bench->selected)
        act_on_session(bench, action);
}

bool workbench_offers(const struct view *view, int action)
{
    const struct workbench *bench = (const struct workbench *)view;
    const struct entry *entry = bench->selected;
    bool live = entry && session_is_live(entry->session);
    bool running = entry && entry->session->state == SESSION_RUNNING;
    switch (action) {
    case ACT_NEW:
    case ACT_QUIT:
        return true;
    case ACT_CLEAR_FILTER:
        return bench->filter != NULL;
    case ACT_FILTER:
        return bench->roster.count > (size_t)bench->list.height;
    case ACT_SESSIONS:
    case ACT_SCROLLBACK:
    case ACT_ZOOM:
        return !bench->on_sessions;
    case ACT_NEXT_TERMINAL:
        return entry && entry->job_count > 1;
    case ACT_CALLING_SESSION:
        return bench->calling > 0;
    case ACT_PAUSE:
        return running;
    case ACT_RESUME:
        return entry && !running;
    case ACT_STOP:
        return live;
    case ACT_REMOVE:
        return entry && !live;
    default:
        return entry != NULL;
    }
}
