/*
 * Where keys and the mouse go. The agent gets every key but the prefix. A prompt is answered only
 * after the prefix or by a click, so neither typing nor pasting can answer one. No key has a
 * meaning in two of the tables that follow the prefix: a prompt that arrives cannot change what a
 * key does.
 */
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "tui/screens/review.h"
#include "tui/screens/workbench/pane.h"
#include "tui/screens/workbench/state.h"

/* While the cursor runs through the list, sessions that it only passes are not opened. */
#define HOLD_TABS_MS 45

enum action {
    ACT_OPEN = LIST_ACTIONS,
    ACT_FILTER,
    ACT_CLEAR_FILTER,
    ACT_TAB, /* one for each tab */
    ACT_NEW = ACT_TAB + TAB_COUNT,
    ACT_SESSIONS,
    ACT_NEXT_SESSION,
    ACT_PREVIOUS_SESSION,
    ACT_CALLING_SESSION,
    ACT_ZOOM,
    ACT_THEME,
    ACT_QUIT,
    /* These need a session. */
    ACT_SHELL,
    ACT_NEXT_TERMINAL,
    ACT_SCROLLBACK,
    ACT_SEARCH,
    ACT_LINKS,
    ACT_PAUSE,
    ACT_RESUME,
    ACT_STOP,
    ACT_KILL,
    ACT_REMOVE,
    ACT_POLICY,
    ACT_GRANTS,
    ACT_EXTEND,
};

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

static void select_row(struct workbench *bench, bool is_passing)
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
    select_row(bench, false);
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

static void act(struct workbench *bench, int action)
{
    struct view *view = &bench->base;
    if (list_act(&bench->list, action))
        select_row(bench, true);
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

static struct key_layer front_layer(const struct view *view)
{
    struct key_layer layers[KEY_LAYERS_MAX] = { { view->ops->keys, view, K_NONE } };
    if (view->ops->layers)
        view->ops->layers(view, layers);
    return layers[0];
}

size_t workbench_layers(const struct view *view, struct key_layer layers[KEY_LAYERS_MAX])
{
    const struct workbench *bench = (const struct workbench *)view;
    const struct view *shown = bench->tabs[bench->tab];
    bool on_agent = workbench_agent_has_keys(bench);
    uint32_t prefix = bench->armed ? K_NONE : bench->prompts.prefix;
    uint32_t unless_on_agent = on_agent ? prefix : K_NONE;
    size_t count = 0;
    if (bench->form) {
        layers[count++] = (struct key_layer){ bench->form->ops->keys, bench->form, K_NONE };
        return count;
    }
    if (bench->on_sessions && !bench->armed)
        layers[count++] = (struct key_layer){ &session_list_keys, view, K_NONE };
    else if (shown && shown->ops->keys && !on_agent && !bench->armed)
        layers[count++] = front_layer(shown);
    bool hints_at_tabs = on_agent || bench->on_sessions || bench->armed;
    layers[count++] = (struct key_layer){ &tab_keys, view, unless_on_agent, !hints_at_tabs };
    layers[count++] =
        (struct key_layer){ &workbench_keys, view, bench->on_sessions ? K_NONE : prefix };
    layers[count++] = (struct key_layer){ &prompt_keys, NULL, prefix };
    layers[count++] = (struct key_layer){ &general_keys, NULL, unless_on_agent };
    return count;
}

static bool act_by(struct workbench *bench, const struct key_table *table, uint32_t key)
{
    const struct binding *binding = keymap_find(host_keymap(bench->base.host), table, key);
    if (binding && table == &prompt_keys)
        prompts_act(&bench->prompts, binding->action);
    else if (binding)
        act(bench, binding->action);
    return binding != NULL;
}

static bool is_prefix(const struct workbench *bench, uint32_t key)
{
    return keymap_find(host_keymap(bench->base.host), &prefix_keys, key) != NULL;
}

static void after_prefix(struct workbench *bench, const struct input *input)
{
    char name[KEY_NAME_MAX], help[KEY_NAME_MAX];
    struct host *host = bench->base.host;
    uint32_t key = input->key;
    bench->armed = false;
    if (is_prefix(bench, key)) {
        if (workbench_agent_has_keys(bench))
            view_input(bench->tabs[TAB_AGENT], input);
    } else if (!act_by(bench, &tab_keys, key) && !act_by(bench, &workbench_keys, key) &&
               !act_by(bench, &prompt_keys, key) && !host_general_key(host, key) &&
               key != K_ESCAPE) {
        host_message(host, ROLE_TEXT, "%s does nothing here; %s ? lists the keys",
                     key_name(key, name), key_name(bench->prompts.prefix, help));
    }
    host_redraw(host);
}

/* When an agent ends in the middle of a sentence, the rest of it must not become commands. */
static bool is_leftover_typing(struct workbench *bench)
{
    int64_t now = clock_monotonic_ms();
    if (now < bench->deaf_until_ms)
        bench->deaf_until_ms = now + DEAF_MS;
    return now < bench->deaf_until_ms || (bench->ending && bench->tab == TAB_AGENT);
}

static bool route(struct workbench *bench, const struct input *input)
{
    struct view *shown = bench->tabs[bench->tab];
    bool is_key = input->kind == INPUT_KEY;
    if (bench->form)
        return view_input(bench->form, input);
    if (is_key && bench->armed) {
        after_prefix(bench, input);
        return true;
    }
    bench->armed = is_key && is_prefix(bench, input->key);
    if (bench->armed || is_leftover_typing(bench))
        return true;
    if (bench->on_sessions)
        return is_key &&
               (act_by(bench, &session_list_keys, input->key) ||
                act_by(bench, &tab_keys, input->key) || act_by(bench, &workbench_keys, input->key));
    if ((shown && view_input(shown, input)) || (is_key && act_by(bench, &tab_keys, input->key)))
        return true;
    /* Ctrl-C leaves a view, as it would if that were alone on the screen. */
    if (is_key && shown && input->key == (K_CTRL | 'c'))
        view_close(shown);
    else if (is_key && !shown && (input->key == 'q' || input->key == K_ESCAPE))
        bench->on_sessions = true;
    else
        return false;
    return true;
}

bool workbench_input(struct view *view, const struct input *input)
{
    struct workbench *bench = (struct workbench *)view;
    struct view *pane = bench->tabs[TAB_AGENT];
    bool on_agent = workbench_agent_has_keys(bench), used = true;
    if (input->kind == INPUT_REPLY) {
        if (pane)
            pane_report_colors(pane);
    } else if (input->kind == INPUT_FOCUS) {
        bench->terminal_focused = input->focused;
        if (on_agent)
            view_input(pane, input);
    } else if (on_agent && !bench->armed && !is_prefix(bench, input->key)) {
        return is_leftover_typing(bench) || view_input(pane, input);
    } else {
        used = route(bench, input);
    }
    workbench_sync(bench);
    return used;
}

static void mouse_in_sidebar(struct workbench *bench, const struct mouse *mouse)
{
    struct rect box = sidebar_sessions_box(bench);
    if (rect_contains(box, mouse->x, mouse->y)) {
        bool clicked = list_mouse(&bench->list, mouse, mouse->y - box.y - 1);
        select_row(bench, !clicked);
        if (clicked)
            workbench_show(bench, bench->tab);
    } else if (mouse->kind == MOUSE_PRESS && bench->selected) {
        const char *path = sidebar_path_at(bench, mouse->y);
        workbench_show(bench, TAB_CHANGES);
        if (path && bench->tabs[TAB_CHANGES])
            review_view_select(bench->tabs[TAB_CHANGES], path);
    }
}

static void mouse_in_body(struct workbench *bench, const struct mouse *mouse)
{
    struct input inside = { .kind = INPUT_MOUSE, .mouse = *mouse };
    inside.mouse.x -= bench->body.x;
    inside.mouse.y -= bench->body.y;
    /* The first click only brings the keyboard here, which may move everything. */
    if (bench->on_sessions && mouse->kind == MOUSE_PRESS) {
        workbench_show(bench, bench->tab);
    } else if (bench->tabs[bench->tab]) {
        bench->body_has_mouse |= mouse->kind == MOUSE_PRESS;
        view_input(bench->tabs[bench->tab], &inside);
    }
}

void workbench_mouse(struct view *view, const struct mouse *mouse)
{
    struct workbench *bench = (struct workbench *)view;
    bool pressed = mouse->kind == MOUSE_PRESS;
    bool is_held = mouse->kind == MOUSE_DRAG || mouse->kind == MOUSE_RELEASE;
    bench->armed &= !pressed;
    if (bench->form) {
        view_input(bench->form, &(struct input){ .kind = INPUT_MOUSE, .mouse = *mouse });
    } else if (is_held ? bench->body_has_mouse : rect_contains(bench->body, mouse->x, mouse->y)) {
        mouse_in_body(bench, mouse);
    } else if (pressed && mouse->y == 0) {
        enum tab tab = workbench_tab_at(bench, mouse->x);
        if (tab < TAB_COUNT)
            workbench_show(bench, tab);
        else
            act(bench, mouse->x < view->width / 2 ? ACT_SESSIONS : ACT_POLICY);
    } else if (pressed && rect_contains(bench->panel, mouse->x, mouse->y)) {
        prompts_click(&bench->prompts, bench->panel.width, mouse->x - bench->panel.x,
                      mouse->y - bench->panel.y);
    } else if (!is_held && rect_contains(bench->layout.sidebar, mouse->x, mouse->y)) {
        mouse_in_sidebar(bench, mouse);
    }
    bench->body_has_mouse &= mouse->kind != MOUSE_RELEASE;
    if (mouse->kind != MOUSE_MOVE)
        workbench_sync(bench);
}
