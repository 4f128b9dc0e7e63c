/* Keys and mouse events, apart from any bytes that a terminal uses for them. */
#pragma once

#include <stdint.h>

/* A key is a code point or one of these, or-ed with modifiers. Shift is part of a letter. */
enum key_code {
    K_NONE = 0,
    K_TAB = '\t',
    K_ENTER = '\r',
    K_ESCAPE = 0x1b,
    K_BACKSPACE = 0x7f,
    K_UP = 0x110000,
    K_DOWN,
    K_RIGHT,
    K_LEFT,
    K_HOME,
    K_END,
    K_INSERT,
    K_DELETE,
    K_PAGE_UP,
    K_PAGE_DOWN,
    K_F1, /* to K_F1 + 11 */

    K_CODE_MASK = 0x1fffff,
    K_SHIFT = 1 << 24,
    K_ALT = 1 << 25,
    K_CTRL = 1 << 26,
};

enum mouse_kind {
    MOUSE_PRESS,
    MOUSE_RELEASE,
    MOUSE_DRAG,
    MOUSE_MOVE,
    MOUSE_WHEEL_UP,
    MOUSE_WHEEL_DOWN,
};

struct mouse {
    enum mouse_kind kind;
    int button; /* 0 left, 1 middle, 2 right */
    int x, y;   /* from 0, relative to the view; a drag may leave it */
    uint32_t modifiers;
};
