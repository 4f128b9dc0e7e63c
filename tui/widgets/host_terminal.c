/* The host on a real terminal: the loop, signals, and what is said to the terminal besides
 * frames. */
#include <poll.h>
#include <signal.h>

#include "engine/base/clock.h"
#include "engine/base/error.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "tui/widgets/display.h"
#include "tui/widgets/host_internal.h"
#include "tui/widgets/tty.h"

/* The default colours, then a question that every terminal answers, which marks the end. */
#define COLOR_QUERIES "\033]10;?\033\\\033]11;?\033\\\033[c"
#define REPLY_WAIT_MS 200

int host_set_theme(struct host *host, const char *name, struct error *err)
{
    int result = theme_load(&host->theme, name, host->settings.depth, err);
    if (result < 0)
        return result;
    char *copy = xstrdup(name);
    free(host->settings.theme);
    host->settings.theme = copy;
    host->dirty = true;
    return 0;
}

int host_new(struct host **out, struct host_settings *settings, struct error *err)
{
    struct host *host = host_new_headless();
    if (!host) {
        host_settings_clear(settings);
        return error_set(err, errno, "cannot open the screen");
    }
    host->settings = *settings;
    *settings = (struct host_settings){ 0 };
    int result = display_new(&host->display, err);
    if (result >= 0) {
        if (!host->settings.depth_given)
            host->settings.depth = display_depth(host->display);
        result = theme_load(&host->theme, host->settings.theme ? host->settings.theme : "dark",
                            host->settings.depth, err);
    }
    if (result < 0) {
        host_free(host);
        return result;
    }
    *out = host;
    return 0;
}

struct style host_default_colors(const struct host *host)
{
    struct style text = host->theme.roles[ROLE_TEXT], colors = host->terminal_colors;
    if (INK_KIND(text.fg) == INK_KIND_RGB)
        colors.fg = text.fg;
    if (INK_KIND(text.bg) == INK_KIND_RGB)
        colors.bg = text.bg;
    return colors;
}

/* Reads "rrrr/gggg/bbbb", where each part has one to four digits. */
static uint32_t parse_color(const char *text)
{
    uint32_t color = 0;
    for (int i = 0; i < 3; i++) {
        size_t digits = strspn(text, "0123456789abcdefABCDEF");
        if (digits < 1 || digits > 4 || (i < 2 && text[digits] != '/'))
            return INK_DEFAULT;
        color = color << 8 | (uint32_t)(strtoul(text, NULL, 16) * 255 / ((1U << 4 * digits) - 1));
        text += digits + 1;
    }
    return INK_RGB(color & 0xffffff);
}

static bool is_light(uint32_t ink)
{
    uint32_t luma = 299 * (ink >> 16 & 0xff) + 587 * (ink >> 8 & 0xff) + 114 * (ink & 0xff);
    return INK_KIND(ink) == INK_KIND_RGB && luma > 128 * 1000;
}

void host_take_reply(struct host *host, const struct input *input)
{
    AUTO_FREE char *reply = xstrndup(input->bytes, input->length);
    size_t head = strlen("\033]10;rgb:");
    if (str_starts(reply, "\033]10;rgb:")) {
        host->terminal_colors.fg = parse_color(reply + head);
    } else if (str_starts(reply, "\033]11;rgb:")) {
        host->terminal_colors.bg = parse_color(reply + head);
        struct error err = { 0 };
        if (!host->settings.theme && is_light(host->terminal_colors.bg) &&
            theme_load(&host->theme, "light", host->settings.depth, &err) < 0)
            host_message(host, ROLE_ERROR, "%s", err.message);
    } else if (str_ends(reply, "c")) {
        host->awaiting_replies = false;
        if (host->view->ops->input)
            host->view->ops->input(host->view, input);
    }
}

void host_copy(struct host *host, const char *text, size_t length)
{
    if (!host->on_screen) {
        free(host->copied);
        host->copied = xstrndup(text, length);
        return;
    }
    AUTO_BUF struct buf sequence = { 0 };
    buf_add_str(&sequence, "\033]52;c;");
    text_add_base64(&sequence, text, length);
    buf_add_char(&sequence, '\a');
    tty_write(sequence.data);
}

void host_notify(struct host *host, const char *text)
{
    if (!host->on_screen || host->settings.notify == NOTIFY_NONE)
        return;
    AUTO_BUF struct buf sequence = { 0 };
    if (host->settings.notify == NOTIFY_DESKTOP) {
        buf_add_str(&sequence, "\033]9;Holdfast: ");
        text_add_visible(&sequence, text, strnlen(text, 200), "");
        buf_add_str(&sequence, "\033\\");
    }
    buf_add_char(&sequence, '\a');
    tty_write(sequence.data);
}

void host_track_motion(struct host *host, bool wanted)
{
    if (host->on_screen && host->settings.mouse && wanted != host->tracking_motion)
        tty_track_motion(wanted);
    host->tracking_motion = wanted;
}

void host_repaint(struct host *host)
{
    if (!host->on_screen)
        return;
    int width, height;
    tty_size(&width, &height);
    host_resize(host, width, height);
    display_invalidate(host->display);
}

bool host_begin_patch(struct host *host, struct rect area, struct canvas *canvas)
{
    if (!host->on_screen || host->dirty || host->dialog.open || host->line.owner || host->message)
        return false;
    struct surface *surface = &host->surface;
    struct canvas whole = { surface, &host->theme, 0, 0, surface->width, surface->height };
    *canvas = canvas_sub(&whole, area);
    return true;
}

void host_end_patch(struct host *host, int first_row, int end_row)
{
    display_paint(host->display, &host->surface, first_row, end_row);
}

static void read_keyboard(struct host *host)
{
    char bytes[16384];
    ssize_t length = read(STDIN_FILENO, bytes, sizeof bytes);
    if (length > 0)
        decoder_feed(&host->decoder, bytes, (size_t)length);
    else if (length == 0 || (errno != EINTR && errno != EAGAIN))
        host->hung_up = true;
}

static void on_input_expired(void *data)
{
    host_drain_input(data, true);
}

static void on_keyboard(void *data, uint32_t events)
{
    struct host *host = data;
    (void)events;
    read_keyboard(host);
    host_drain_input(host, false);
    int patience_ms = decoder_patience_ms(&host->decoder);
    if (patience_ms < 0)
        timer_stop(&host->unfinished_input);
    else
        timer_start(&host->unfinished_input, host->loop, patience_ms, on_input_expired, host);
}

/* Answers that are still on their way would otherwise be typed at the user's shell. */
static void await_replies(struct host *host)
{
    int64_t deadline = clock_monotonic_ms() + REPLY_WAIT_MS;
    struct pollfd keyboard = { .fd = STDIN_FILENO, .events = POLLIN };
    while (host->awaiting_replies && !host->hung_up) {
        struct input input;
        if (decoder_next(&host->decoder, false, &input))
            host->awaiting_replies = input.kind != INPUT_REPLY || input.bytes[1] != '[';
        else if (poll(&keyboard, 1, (int)MAX(deadline - clock_monotonic_ms(), 0)) > 0)
            read_keyboard(host);
        else
            break;
    }
    host->awaiting_replies = false;
}

static int take_terminal(struct host *host, struct error *err)
{
    int result = display_enter(host->display, host->settings.depth, err);
    if (result < 0)
        return result;
    tty_enter(host->settings.mouse);
    host->on_screen = true;
    if (host->tracking_motion && host->settings.mouse)
        tty_track_motion(true);
    host_repaint(host);
    return 0;
}

static void release_terminal(struct host *host)
{
    if (!host->on_screen)
        return;
    await_replies(host);
    host->on_screen = false;
    tty_leave();
    display_leave(host->display);
}

int host_suspend(struct host *host, int (*run)(void *data), void *data)
{
    if (!host->on_screen)
        return run(data);
    release_terminal(host);
    tty_lend(true);
    int result = run(data);
    tty_lend(false);
    take_terminal(host, NULL);
    return result;
}

static int stop_process(void *data)
{
    (void)data;
    /* The kernel ignores this one where no shell is there to continue us; SIGSTOP would hang. */
    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
    kill(0, SIGTSTP);
    return sigaction(SIGTSTP, &ours, NULL);
}

void host_stop_process(struct host *host)
{
    if (host->on_screen)
        host_suspend(host, stop_process, NULL);
}

void host_handle_signals(struct host *host)
{
    unsigned signals = host->on_screen ? tty_take_signals() : 0;
    host->hung_up |= (signals & TTY_END) != 0;
    if (signals & TTY_SUSPEND) {
        host_stop_process(host);
    } else if (signals & TTY_CONTINUED) {
        /* A shell may have had the terminal meanwhile. */
        release_terminal(host);
        take_terminal(host, NULL);
    } else if (signals & TTY_RESIZED) {
        host_repaint(host);
    }
}

int host_run(struct host *host, struct view *view, struct error *err)
{
    int result = watch_start(&host->keyboard, host->loop, STDIN_FILENO, EPOLLIN, on_keyboard, host);
    if (result < 0)
        return error_set(err, -result, "cannot read the keyboard");
    result = tty_open(host->wake_fd, err);
    if (result < 0) {
        watch_stop(&host->keyboard);
        return result;
    }
    host->view = view;
    result = take_terminal(host, err);
    if (result >= 0 && !str_eq(getenv("TERM"), "linux")) {
        tty_write(COLOR_QUERIES);
        host->awaiting_replies = true;
    }
    while (result >= 0 && !view->closed && !host->hung_up) {
        if (host->dirty) {
            host_compose(host);
            display_paint(host->display, &host->surface, 0, host->surface.height);
        }
        loop_once(host->loop, view->closed ? 0 : -1);
    }
    release_terminal(host);
    tty_close();
    watch_stop(&host->keyboard);
    timer_stop(&host->unfinished_input);
    host->view = NULL;
    return result;
}

int host_ending_signal(const struct host *host)
{
    return !host->hung_up ? 0 : tty_ending_signal() ? tty_ending_signal() : SIGHUP;
}

enum color_depth host_depth(const struct host *host)
{
    return host->settings.depth;
}
