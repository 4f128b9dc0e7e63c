/* Keys and mouse events, whatever bytes the terminal used for them, and the names of keys. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sessions/term/key_codes.h"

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
