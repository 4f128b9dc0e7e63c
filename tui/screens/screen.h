/* Opens the user's terminal with their theme and key bindings. */
#pragma once

#include "tui/widgets/host.h"

/*
 * To show one view full-screen: screen_open, make the view, host_run, view_free, host_free.
 * The terminal is untouched until host_run, and is restored when that returns.
 */
int screen_open(struct host **host, struct error *err);
