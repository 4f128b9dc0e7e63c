#include "tui/widgets/key.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"

struct named_key {
    const char *name;
    uint32_t key;
};

/* The first row for a key gives its name. */
static const struct named_key named_keys[] = {
    { "Tab", K_TAB },
    { "Enter", K_ENTER },
    { "Esc", K_ESCAPE },
    { "Space", ' ' },
    { "Backspace", K_BACKSPACE },
    { "Up", K_UP },
    { "Down", K_DOWN },
    { "Right", K_RIGHT },
    { "Left", K_LEFT },
    { "Home", K_HOME },
    { "End", K_END },
    { "Insert", K_INSERT },
    { "Delete", K_DELETE },
    { "PgUp", K_PAGE_UP },
    { "PgDn", K_PAGE_DOWN },
    { "F1", K_F1 },
    { "F2", K_F1 + 1 },
    { "F3", K_F1 + 2 },
    { "F4", K_F1 + 3 },
    { "F5", K_F1 + 4 },
    { "F6", K_F1 + 5 },
    { "F7", K_F1 + 6 },
    { "F8", K_F1 + 7 },
    { "F9", K_F1 + 8 },
    { "F10", K_F1 + 9 },
    { "F11", K_F1 + 10 },
    { "F12", K_F1 + 11 },
    { "Escape", K_ESCAPE },
    { "Return", K_ENTER },
    { "Del", K_DELETE },
    { "PageUp", K_PAGE_UP },
    { "PageDown", K_PAGE_DOWN },
};

static const struct named_key modifiers[] = {
    { "Ctrl", K_CTRL }, { "Alt", K_ALT }, { "Shift", K_SHIFT }, { "C", K_CTRL }, { "M", K_ALT },
};

static uint32_t look_up(const struct named_key *rows, size_t count, const char *name, size_t length)
{
    for (size_t i = 0; i < count; i++)
        if (strlen(rows[i].name) == length && strncasecmp(rows[i].name, name, length) == 0)
            return rows[i].key;
    return K_NONE;
}

uint32_t key_parse(const char *name, size_t length)
{
    uint32_t held = 0;
    for (size_t i = 1; i + 1 < length; i++) {
        if (name[i] != '-' && name[i] != '+')
            continue;
        uint32_t modifier = look_up(modifiers, ARRAY_LEN(modifiers), name, i);
        if (!modifier)
            return K_NONE;
        held |= modifier;
        name += i + 1;
        length -= i + 1;
        i = 0;
    }
    uint32_t code = look_up(named_keys, ARRAY_LEN(named_keys), name, length);
    if (code)
        return code | held;
    if (!length || utf8_decode(name, length, &code) != length || text_is_control(code))
        return K_NONE;
    if (code < 0x80 && isalpha((int)code) && (held & (K_CTRL | K_SHIFT)))
        code = (uint32_t)(held & K_SHIFT ? toupper((int)code) : tolower((int)code));
    return code | (held & ~(uint32_t)K_SHIFT);
}

const char *key_name(uint32_t key, char name[KEY_NAME_MAX])
{
    uint32_t code = key & K_CODE_MASK;
    char letter[5] = "";
    const char *base = letter;
    for (size_t i = 0; i < ARRAY_LEN(named_keys) && base == letter; i++)
        if (named_keys[i].key == code)
            base = named_keys[i].name;
    if (base == letter && code && code < K_UP)
        utf8_encode(code, letter);
    snprintf(name, KEY_NAME_MAX, "%s%s%s%s", key & K_CTRL ? "Ctrl-" : "", key & K_ALT ? "Alt-" : "",
             key & K_SHIFT ? "Shift-" : "", base);
    return name;
}
