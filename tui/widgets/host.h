/*
 * What a view may ask of the program around it. The host owns the event loop, the bottom row and
 * dialogs. Everything here is for the main thread, but for the work_ functions.
 */
#pragma once

#include "tui/widgets/view.h"

struct error;
struct loop;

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

/* Lends the terminal to `run` (an editor), takes it back, and returns what `run` returned. */
int host_suspend(struct host *host, int (*run)(void *data), void *data);

/* Pastes text at the agent's prompt, without Enter. False when no agent is attached. */
bool host_send_to_agent(struct host *host, const char *text);

/* Puts text on the user's clipboard. */
void host_copy(struct host *host, const char *text, size_t length);

/* Shows `view` until it is closed. The view stays the caller's: free it before the host. */
int host_run(struct host *host, struct view *view, struct error *err);
/* Gives the terminal back. */
void host_free(struct host *host);
