/* Keys and mouse events, whatever bytes the terminal used for them, and the names of keys. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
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

enum input_kind {
    INPUT_KEY, /* `key` is K_NONE for a sequence that has no name here */
    INPUT_MOUSE,
    INPUT_PASTE,
    INPUT_FOCUS,
    INPUT_REPLY, /* the terminal's answer to a query */
};

struct input {
    enum input_kind kind;
    uint32_t key;
    struct mouse mouse;
    bool focused;
    const char *bytes; /* as they arrived; for a paste, the text alone. Borrowed */
    size_t length;
};

#define KEY_NAME_MAX 32

/* Reads "j", "G", "Enter", "Ctrl-d", "Shift-Tab", "Alt-Left", "Space", "PgDn", "F5". */
uint32_t key_parse(const char *name, size_t length); /* K_NONE if it is no key */
const char *key_name(uint32_t key, char name[KEY_NAME_MAX]);
