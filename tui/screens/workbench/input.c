/*
 * Where keys and the mouse go. The agent gets every key but the prefix. A prompt is answered only
 * after the prefix or by a click, so neither typing nor pasting can answer one. No key has a
 * meaning in two of the tables that follow the prefix: a prompt that arrives cannot change what a
 * key does.
 */
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "tui/screens/review.h"
#include "tui/screens/workbench/actions.h"
#include "tui/screens/workbench/pane.h"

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
        workbench_act(bench, binding->action);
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
        workbench_select_row(bench, !clicked);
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
            workbench_act(bench, mouse->x < view->width / 2 ? ACT_SESSIONS : ACT_POLICY);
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
