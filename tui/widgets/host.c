/* Where input goes, and what a frame is made of. Nothing here touches the terminal. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "engine/base/mem.h"
#include "tui/widgets/dialog.h"
#include "tui/widgets/display.h"
#include "tui/widgets/host_internal.h"

static const struct binding general_bindings[] = {
    { "? F1", GENERAL_HELP, "help", "List the keys", NULL },
    { "Ctrl-l", GENERAL_REDRAW, "redraw", "Redraw the screen", NULL },
    { "Ctrl-z", GENERAL_SUSPEND, "suspend", "Suspend Holdfast; sessions keep running", NULL },
};
const struct key_table general_keys = KEY_TABLE("general", "Everywhere", general_bindings);

void host_settings_clear(struct host_settings *settings)
{
    free(settings->theme);
    keymap_clear(&settings->keymap);
    *settings = (struct host_settings){ 0 };
}

static void on_wake(void *data, uint32_t events)
{
    struct host *host = data;
    (void)events;
    eventfd_t count;
    eventfd_read(host->wake_fd, &count);
    host_finish_work(host);
    host_handle_signals(host);
}

struct host *host_new_headless(void)
{
    struct host *host = xcalloc(1, sizeof *host);
    host->terminal_colors = (struct style){ INK_DEFAULT, INK_DEFAULT, 0 };
    theme_init(&host->theme, DEPTH_16);
    host->loop = loop_new();
    host->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (host->loop &&
        watch_start(&host->wake, host->loop, host->wake_fd, EPOLLIN, on_wake, host) == 0)
        return host;
    host_free(host);
    return NULL;
}

void host_free(struct host *host)
{
    if (!host)
        return;
    host_forget(host, NULL);
    display_free(host->display);
    watch_stop(&host->wake);
    drop_fd(&host->wake_fd);
    loop_free(host->loop);
    host_settings_clear(&host->settings);
    surface_clear(&host->surface);
    decoder_clear(&host->decoder);
    free(host->message);
    free(host->copied);
    free(host);
}

struct loop *host_loop(struct host *host)
{
    return host->loop;
}

const struct keymap *host_keymap(const struct host *host)
{
    return &host->settings.keymap;
}

void host_redraw(struct host *host)
{
    host->dirty = true;
}

void host_skip_frame(struct host *host)
{
    host->frame_skipped = true;
}

void host_message(struct host *host, enum role role, const char *fmt, ...)
{
    char text[2048];
    va_list args;
    va_start(args, fmt);
    vsnprintf(text, sizeof text, fmt, args);
    va_end(args);
    free(host->message);
    host->message = xstrdup(text);
    host->message_role = role;
    host->dirty = true;
}

void host_set_agent(struct host *host, bool (*send)(void *data, const char *text), void *data)
{
    host->send_to_agent = send;
    host->agent_data = data;
}

bool host_send_to_agent(struct host *host, const char *text)
{
    return host->send_to_agent && host->send_to_agent(host->agent_data, text);
}

static void close_line(struct host *host)
{
    free(host->line.label);
    line_edit_clear(&host->line.edit);
    memset(&host->line, 0, sizeof host->line);
}

static void close_dialog(struct host *host)
{
    dialog_free(host->dialog.open);
    memset(&host->dialog, 0, sizeof host->dialog);
}

void host_forget(struct host *host, const struct view *view)
{
    if (!view || host->dialog.owner == view)
        close_dialog(host);
    if (!view || host->line.owner == view)
        close_line(host);
    host->dirty = true;
}

static void open_dialog(struct view *view, struct dialog *dialog,
                        void (*chosen)(struct view *view, int index))
{
    struct host *host = view->host;
    close_dialog(host);
    host->dialog.open = dialog;
    host->dialog.owner = view;
    host->dialog.chosen = chosen;
    dialog_resize(dialog, host->surface.width, host->surface.height - 1);
    host->dirty = true;
}

void host_confirm(struct view *view, const char *title, const char *question,
                  void (*confirmed)(struct view *view, int tag), int tag)
{
    open_dialog(view, dialog_new_question(title, question), confirmed);
    view->host->dialog.is_question = true;
    view->host->dialog.tag = tag;
}

void host_choose(struct view *view, const char *title, const char *text,
                 const struct choice *choices, size_t count,
                 void (*chosen)(struct view *view, int index))
{
    open_dialog(view, dialog_new_menu(title, text, choices, count), chosen);
}

void host_read_line(struct view *view, const char *label, const char *initial,
                    void (*changed)(struct view *view, enum line_event event, const char *text))
{
    struct host *host = view->host;
    close_line(host);
    host->line.owner = view;
    host->line.label = xstrdup(label);
    host->line.changed = changed;
    line_edit_set(&host->line.edit, initial);
    host->dirty = true;
}

static void input_to_dialog(struct host *host, const struct input *input)
{
    int index = dialog_input(host->dialog.open, input);
    if (index == DIALOG_OPEN)
        return;
    struct view *owner = host->dialog.owner;
    void (*chosen)(struct view *, int) = host->dialog.chosen;
    bool called = host->dialog.is_question ? index == 0 : index >= 0;
    int argument = host->dialog.is_question ? host->dialog.tag : index;
    close_dialog(host);
    if (called && chosen)
        chosen(owner, argument);
}

static void input_to_line(struct host *host, const struct input *input)
{
    struct view *owner = host->line.owner;
    void (*changed)(struct view *, enum line_event, const char *) = host->line.changed;
    AUTO_FREE char *before = xstrdup(buf_str(&host->line.edit.text));
    uint32_t key = input->kind == INPUT_KEY ? input->key : K_NONE;
    if (key == K_ENTER || key == K_ESCAPE || key == (K_CTRL | 'c')) {
        close_line(host);
        changed(owner, key == K_ENTER ? LINE_ACCEPTED : LINE_CANCELLED, before);
        return;
    }
    line_edit_input(&host->line.edit, input);
    AUTO_FREE char *text = xstrdup(buf_str(&host->line.edit.text));
    if (!str_eq(text, before))
        changed(owner, LINE_EDITED, text);
}

size_t host_layers(const struct host *host, struct key_layer layers[KEY_LAYERS_MAX])
{
    const struct view *view = host->view;
    if (view->ops->layers)
        return view->ops->layers(view, layers);
    size_t count = 0;
    if (view->ops->keys)
        layers[count++] = (struct key_layer){ view->ops->keys, view, K_NONE };
    layers[count++] = (struct key_layer){ &general_keys, NULL, K_NONE };
    return count;
}

bool host_general_key(struct host *host, uint32_t key)
{
    const struct binding *binding = keymap_find(host_keymap(host), &general_keys, key);
    struct key_layer layers[KEY_LAYERS_MAX];
    if (!binding)
        return false;
    if (binding->action == GENERAL_HELP) {
        size_t count = host_layers(host, layers);
        open_dialog(host->view, dialog_new_help(host_keymap(host), layers, count), NULL);
    } else if (binding->action == GENERAL_REDRAW) {
        host_repaint(host);
    } else {
        host_stop_process(host);
    }
    return true;
}

static void dispatch(struct host *host, const struct input *input);

static void click_hint(struct host *host, int x)
{
    for (size_t i = 0; i < host->hint_count; i++) {
        struct hint hint = host->hints[i];
        if (x < hint.start || x >= hint.end)
            continue;
        if (hint.prefix)
            dispatch(host, &(struct input){ .key = hint.prefix, .bytes = "" });
        dispatch(host, &(struct input){ .key = hint.key, .bytes = "" });
        return;
    }
}

static void dispatch(struct host *host, const struct input *input)
{
    bool is_key = input->kind == INPUT_KEY;
    bool is_click = input->kind == INPUT_MOUSE && input->mouse.kind == MOUSE_PRESS;
    if ((is_key || is_click) && host->message) {
        free(take_ptr(&host->message));
        host->dirty = true;
    }
    bool cancels = is_key && (input->key == K_ESCAPE || input->key == (K_CTRL | 'c'));
    if (input->kind == INPUT_REPLY)
        host_take_reply(host, input);
    else if (input->kind == INPUT_PASTE && host->decoder.paste_too_long)
        host_message(host, ROLE_ERROR, "Nothing was pasted: the limit is %u MiB",
                     PASTE_MAX_BYTES >> 20);
    else if (input->kind != INPUT_FOCUS && host->dialog.open)
        input_to_dialog(host, input);
    else if (input->kind != INPUT_FOCUS && host->line.owner)
        input_to_line(host, input);
    else if (is_click && input->mouse.y >= host->view->height)
        click_hint(host, input->mouse.x);
    else if (cancels && host_cancel_work(host))
        return;
    else if (!view_input(host->view, input) && is_key && !host_general_key(host, input->key) &&
             input->key == (K_CTRL | 'c'))
        view_close(host->view);
}

void host_drain_input(struct host *host, bool expired)
{
    struct input input;
    while (!host->view->closed && decoder_next(&host->decoder, expired, &input)) {
        host->frame_skipped = false;
        dispatch(host, &input);
        host->dirty |= !host->frame_skipped;
    }
}

void host_resize(struct host *host, int width, int height)
{
    surface_resize(&host->surface, width, height);
    if (host->view)
        view_resize(host->view, width, height - 1);
    if (host->dialog.open)
        dialog_resize(host->dialog.open, width, height - 1);
    host->dirty = true;
}

void host_compose(struct host *host)
{
    view_prepare(host->view);
    struct canvas whole = canvas_begin(&host->surface, &host->theme);
    struct canvas body = canvas_sub(&whole, (struct rect){ 0, 0, whole.width, whole.height - 1 });
    host->dirty = false;
    host->view->ops->draw(host->view, &body);
    if (host->dialog.open)
        dialog_draw(host->dialog.open, &body);
    host_draw_bar(host, &whole);
}
