/*
 * The Agent pane: one job's terminal, without a border. While the job runs, every key goes to it.
 * In scrollback, and once it has ended, the keys are `scrollback_keys`.
 */
#pragma once

#include "sessions/api/attach.h"
#include "tui/widgets/view.h"

extern const struct key_table scrollback_keys;

/* `changed` is called, from the loop, when pane_is_live or the clipboard request may differ. */
struct view *pane_view_new(struct host *host, const struct session *session, int job,
                           void (*changed)(void *data), void *data, struct error *err);

struct attachment *pane_attachment(const struct view *view);
bool pane_is_live(const struct view *view);
/* Whether keys go to the program now. */
bool pane_takes_keys(const struct view *view);
/* Whether the user seems to be in the middle of typing a line. */
bool pane_is_being_typed_in(const struct view *view);
/* How many rows above the live screen the view is, or -1 if it follows that. */
int64_t pane_scrolled_rows(const struct view *view);

/* The program's size. The view may be smaller, so that a prompt does not make it redraw. */
void pane_set_terminal_size(struct view *view, int columns, int rows);
void pane_set_focused(struct view *view, bool focused);
void pane_report_colors(struct view *view);

/* From the `changed` callback: paints what has changed onto the last frame, where the pane is at
 * `area`. False if that needs a whole frame. */
bool pane_patch(struct view *view, struct rect area);

void pane_begin_scrollback(struct view *view);
void pane_begin_search(struct view *view);
void pane_choose_link(struct view *view);
/* False if the job has ended. */
bool pane_paste(struct view *view, const char *text, size_t length);
