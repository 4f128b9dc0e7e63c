/* Runs a view in the real host, at a fixed size and without a terminal. */
#pragma once

#include "tui/widgets/host.h"

/* The rows as UTF-8, each without trailing spaces and ended by a newline. The caller frees it. */
char *surface_text(const struct surface *surface);

struct screen_rig {
    struct host *host; /* make the view with this */
    struct view *view;
    char *text;
    char *sent_to_agent; /* the last host_send_to_agent, or NULL */
};

void screen_rig_init(struct screen_rig *rig, int width, int height);
/* Takes the view over, and waits for the work it has started. */
void screen_rig_show(struct screen_rig *rig, struct view *view);
void screen_rig_clear(struct screen_rig *rig);

/* Each of these then waits for background work to end. */
void screen_rig_keys(struct screen_rig *rig, const char *names); /* "j j Enter Ctrl-d" */
void screen_rig_type(struct screen_rig *rig, const char *bytes); /* as a terminal sends them */
void screen_rig_mouse(struct screen_rig *rig, enum mouse_kind kind, int x, int y);
void screen_rig_resize(struct screen_rig *rig, int width, int height);

/* The screen now, as surface_text gives it. Valid until the next call. */
const char *screen_rig_text(struct screen_rig *rig);
const struct cell *screen_rig_cell(struct screen_rig *rig, int x, int y);
struct style screen_rig_role(const struct screen_rig *rig, enum role role);
const char *screen_rig_clipboard(const struct screen_rig *rig); /* the last host_copy, or "" */

/* These fail the test, and print the screen. */
void screen_rig_expect(struct screen_rig *rig, const char *whole_screen);
void screen_rig_shows(struct screen_rig *rig, const char *part);
void screen_rig_lacks(struct screen_rig *rig, const char *part);
/* Runs the loop, timers included, until the screen shows `part`. */
void screen_rig_await(struct screen_rig *rig, const char *part);
