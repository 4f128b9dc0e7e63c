/* The host's state, for its own files and for the rig that runs it without a terminal. */
#pragma once

#include "engine/base/loop.h"
#include "tui/widgets/decoder.h"
#include "tui/widgets/host.h"
#include "tui/widgets/line_edit.h"

#define HINTS_MAX 24

enum general_action {
    GENERAL_HELP,
    GENERAL_REDRAW,
    GENERAL_SUSPEND,
};

/* A key hint in the bottom row, which can be clicked. */
struct hint {
    int start, end;
    uint32_t prefix, key;
};

struct host {
    struct loop *loop;
    struct host_settings settings;
    struct theme theme;
    struct view *view;
    struct surface surface;
    struct decoder decoder;
    bool dirty, frame_skipped;

    /* host_terminal.c; `display` is NULL without a terminal. */
    struct display *display;
    bool on_screen, hung_up, tracking_motion;
    bool awaiting_replies;
    struct style terminal_colors;
    struct watch keyboard;
    struct timer unfinished_input;

    /* host_work.c */
    int wake_fd;
    struct watch wake;
    struct work *works;
    struct timer spinner;
    unsigned spinner_step;

    char *message;
    enum role message_role;
    struct hint hints[HINTS_MAX];
    size_t hint_count;

    struct {
        struct dialog *open;
        struct view *owner;
        void (*chosen)(struct view *view, int index);
        bool is_question;
        int tag;
    } dialog;
    struct {
        struct view *owner; /* NULL unless a line is being read */
        char *label;
        struct line_edit edit;
        void (*changed)(struct view *view, enum line_event event, const char *text);
    } line;

    bool (*send_to_agent)(void *data, const char *text);
    void *agent_data;
    char *copied; /* without a terminal, the clipboard */
};

/* host.c */
struct host *host_new_headless(void);
void host_resize(struct host *host, int width, int height);
/* Handles every whole input in the decoder. */
void host_drain_input(struct host *host, bool expired);
/* Draws the frame on `surface`. */
void host_compose(struct host *host);
size_t host_layers(const struct host *host, struct key_layer layers[KEY_LAYERS_MAX]);
/* Closes the view's dialog and line, without calling it. */
void host_forget(struct host *host, const struct view *view);

/* host_bar.c */
void host_draw_bar(struct host *host, struct canvas *canvas);

/* host_terminal.c */
void host_take_reply(struct host *host, const struct input *input);
void host_handle_signals(struct host *host);
void host_stop_process(struct host *host);
void host_repaint(struct host *host);

/* host_work.c */
void host_finish_work(struct host *host);
void host_abandon_work(struct host *host, const struct view *view);
/* Asks the labelled work to stop. False if there is none. */
bool host_cancel_work(struct host *host);
/* Draws the labelled work's progress. False if there is none. */
bool host_draw_work(const struct host *host, struct canvas *row);
