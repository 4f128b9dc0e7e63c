/* Opens the user's terminal with their theme and key bindings. */
#pragma once

#include "tui/widgets/host.h"

/*
 * To show one view full-screen: screen_open, make the view, screen_show.
 * The terminal is untouched until host_run, and is restored when that returns.
 */
int screen_open(struct host **host, struct error *err);
/* Runs the view, and frees both. A NULL view has left its failure in `err`. */
int screen_show(struct host *host, struct view *view, struct error *err);

/* Every view's keys; NULL-terminated. */
extern const struct key_table *const screen_key_tables[];

char *screen_settings_path(void); /* the caller frees it */
/* Reads the user's file, if there is one. An error names the file and the line. */
int screen_read_settings(struct host_settings *settings, struct error *err);
