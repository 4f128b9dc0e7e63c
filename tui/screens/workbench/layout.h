/* Where the workbench puts things. It uses no other screen code, so the launch program can ask. */
#pragma once

#include <sys/ioctl.h>

#include "tui/widgets/canvas.h"

struct layout_wishes {
    bool on_agent;    /* else the body is a view that draws its own borders */
    bool on_sessions; /* the list has the keyboard, so it must show */
    bool zoomed;
};

struct layout {
    struct rect sidebar; /* no width if it is hidden */
    struct rect main;    /* the body, with its border and any prompt */
    bool boxed;          /* the agent has a whole border, not just a rule above */
};

/* `height` is without the bottom row. */
struct layout layout_of(int width, int height, struct layout_wishes wishes);

/* The size of the agent's terminal on a whole screen of this size. */
struct winsize layout_terminal_size(int width, int height, bool zoomed);
