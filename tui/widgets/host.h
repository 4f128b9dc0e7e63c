/*
 * What a view may ask of the program around it. The host owns the event loop, the bottom row and
 * dialogs. Everything here is for the main thread, but for the work_ functions.
 */
#pragma once

#include "tui/widgets/view.h"

struct error;
struct loop;

/* Served by the host, when the view has no use for the key. */
extern const struct key_table general_keys;

enum notify_method {
    NOTIFY_BELL,
    NOTIFY_DESKTOP, /* the bell, and a notification through the terminal */
    NOTIFY_NONE,
};

struct host_settings {
    char *theme; /* NULL: dark or light, to suit the terminal */
    bool depth_given;
    enum color_depth depth;
    bool mouse;
    enum notify_method notify;
    struct keymap keymap;
};
void host_settings_clear(struct host_settings *settings);

/* Takes the settings, even on failure. The terminal is untouched until host_run. */
int host_new(struct host **out, struct host_settings *settings, struct error *err);

struct loop *host_loop(struct host *host);
const struct keymap *host_keymap(const struct host *host);
/* Needed only after a callback that came straight from the loop. */
void host_redraw(struct host *host);

/* Shows a line until the next key. `role` is ROLE_TEXT, _SUCCESS, _WARNING or _ERROR. */
void host_message(struct host *host, enum role role, const char *fmt, ...)
    __attribute__((format(printf, 3, 4)));

/* Asks a question in a dialog. On `y`, calls back with `tag`; on `n` or Esc, does nothing. */
void host_confirm(struct view *view, const char *title, const char *question,
                  void (*confirmed)(struct view *view, int tag), int tag);

struct choice {
    uint32_t key;
    const char *label;
};
/* A menu; everything is copied. Calls back with the index chosen, and not at all on Esc. */
void host_choose(struct view *view, const char *title, const char *text,
                 const struct choice *choices, size_t count,
                 void (*chosen)(struct view *view, int index));

enum line_event {
    LINE_EDITED, /* after every change, for filters and searches that follow the typing */
    LINE_ACCEPTED,
    LINE_CANCELLED,
};
/* Reads a line in the bottom row. `initial` may be NULL; `text` is borrowed for the call. */
void host_read_line(struct view *view, const char *label, const char *initial,
                    void (*changed)(struct view *view, enum line_event event, const char *text));

/*
 * Runs `run` on a thread, then `done` on the main thread, exactly once each. `run` must touch
 * nothing that the view reads or changes meanwhile. With a `label` ("Applying"), the bottom row
 * shows progress, and Esc or Ctrl-C asks for a cancel; without one the work is silent.
 */
struct work;
void host_work(struct view *view, const char *label, void (*run)(struct work *work, void *data),
               void (*done)(struct view *view, void *data), void *data);
void work_progress(struct work *work, size_t finished, size_t total);
bool work_cancelled(const struct work *work);
bool host_is_working(const struct host *host); /* on something with a label */

/* Lends the terminal to `run` (an editor), takes it back, and returns what `run` returned. */
int host_suspend(struct host *host, int (*run)(void *data), void *data);

/* Pastes text at the agent's prompt, without Enter. False when no agent is attached. */
bool host_send_to_agent(struct host *host, const char *text);

/* Puts text on the user's clipboard. */
void host_copy(struct host *host, const char *text, size_t length);

/* Calls for the user, in the way they chose. */
void host_notify(struct host *host, const char *text);

int host_set_theme(struct host *host, const char *name, struct error *err);
enum color_depth host_depth(const struct host *host);
/* The colours behind text that names none: INK_RGB, or INK_DEFAULT while they are unknown. */
struct style host_default_colors(const struct host *host);

/* For the view that holds the others. */
void host_set_agent(struct host *host, bool (*send)(void *data, const char *text), void *data);
/* Serves a key of general_keys, if it is one. */
bool host_general_key(struct host *host, uint32_t key);
/* Stops the frame that would follow the input being handled: nothing on screen has changed. */
void host_skip_frame(struct host *host);
/* Redraws some rows of the last frame at once, so that an echoed key costs one row and not a frame.
 * False if the whole frame must be drawn instead. */
bool host_begin_patch(struct host *host, struct rect area, struct canvas *canvas);
void host_end_patch(struct host *host, int first_row, int end_row);
/* Also reports the mouse moving with no button held. */
void host_track_motion(struct host *host, bool wanted);

/* Shows `view` until it is closed. The view stays the caller's: free it before the host. */
int host_run(struct host *host, struct view *view, struct error *err);
/* The signal that ended host_run before the view was closed, or 0. */
int host_ending_signal(const struct host *host);
void host_free(struct host *host);
