/* Input as xterm sends it, or unambiguously once the program has asked for that. Shift+Enter has
 * no traditional form, and agents take CSI 13;2u without asking, so that is always sent. */
#include "sessions/term/encode.h"

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/term/state.h"

#define WHEEL_ROWS 3

/* From K_UP on. */
static const struct function_key {
    int number;
    char final;
} function_keys[] = {
    { 1, 'A' },  { 1, 'B' },  { 1, 'C' },  { 1, 'D' },  { 1, 'H' },  { 1, 'F' },
    { 2, '~' },  { 3, '~' },  { 5, '~' },  { 6, '~' },  { 1, 'P' },  { 1, 'Q' },
    { 1, 'R' },  { 1, 'S' },  { 15, '~' }, { 17, '~' }, { 18, '~' }, { 19, '~' },
    { 20, '~' }, { 21, '~' }, { 23, '~' }, { 24, '~' },
};

static int modifier_bits(uint32_t key)
{
    return (key & K_SHIFT ? 1 : 0) | (key & K_ALT ? 2 : 0) | (key & K_CTRL ? 4 : 0);
}

static void add_function_key(const struct term *term, struct buf *out, uint32_t code, int modifiers)
{
    if (code - K_UP >= ARRAY_LEN(function_keys))
        return;
    const struct function_key *key = &function_keys[code - K_UP];
    bool application = code >= K_F1 || (term->modes & TERM_APP_CURSOR);
    if (modifiers)
        buf_printf(out, "\033[%d;%d%c", key->number, modifiers + 1, key->final);
    else if (key->final == '~')
        buf_printf(out, "\033[%d~", key->number);
    else
        buf_printf(out, "\033%c%c", application ? 'O' : '[', key->final);
}

static uint32_t with_control(uint32_t code)
{
    if ((code >= '@' && code <= '_') || (code >= 'a' && code <= 'z') || code == ' ')
        return code & 0x1f;
    if (code >= '3' && code <= '7')
        return code - '3' + K_ESCAPE;
    switch (code) {
    case '2':
        return 0;
    case '/':
    case '-':
        return 0x1f;
    case '8':
    case '?':
        return K_BACKSPACE;
    case K_BACKSPACE:
        return '\b';
    default:
        return code;
    }
}

static void add_traditional(const struct term *term, struct buf *out, uint32_t key)
{
    uint32_t code = key & K_CODE_MASK;
    char bytes[4];
    if (key & K_ALT)
        buf_add_char(out, K_ESCAPE);
    if (code == K_TAB && (key & K_SHIFT))
        buf_add_str(out, "\033[Z");
    else if (code == K_ENTER && (term->modes & TERM_NEWLINE))
        buf_add_str(out, "\r\n");
    else
        buf_add(out, bytes, utf8_encode(key & K_CTRL ? with_control(code) : code, bytes));
}

void term_encode_key(const struct term *term, struct buf *out, uint32_t key)
{
    uint32_t code = key & K_CODE_MASK;
    int modifiers = modifier_bits(key);
    bool capital = code >= 'A' && code <= 'Z';
    bool kitty = term_shown(term)->key_flags & 1;
    bool ambiguous = (key & (K_CTRL | K_ALT)) || (modifiers && (code < ' ' || code == K_BACKSPACE));

    if (code == K_NONE)
        return;
    if (code >= K_UP)
        add_function_key(term, out, code, modifiers);
    else if (key == (K_SHIFT | K_ENTER) || (kitty && ambiguous))
        buf_printf(out, "\033[%u;%du", capital ? code | 0x20 : code, (modifiers | capital) + 1);
    else if (kitty && code == K_ESCAPE)
        buf_add_str(out, "\033[27u");
    else if (term->other_keys == 2 && ambiguous && key != (K_SHIFT | K_TAB))
        buf_printf(out, "\033[27;%d;%u~", (modifiers | capital) + 1, code);
    else
        add_traditional(term, out, key);
}

void term_encode_mouse(const struct term *term, struct buf *out, const struct mouse *mouse)
{
    bool wheel = mouse->kind == MOUSE_WHEEL_UP || mouse->kind == MOUSE_WHEEL_DOWN;
    if (wheel && (term->modes & (TERM_MOUSE | TERM_ALTERNATE)) == TERM_ALTERNATE)
        for (int i = 0; i < WHEEL_ROWS; i++)
            term_encode_key(term, out, mouse->kind == MOUSE_WHEEL_UP ? K_UP : K_DOWN);

    unsigned wanted_by = TERM_MOUSE;
    int button = mouse->button;
    if (wheel) {
        button = mouse->kind == MOUSE_WHEEL_UP ? 64 : 65;
    } else if (mouse->kind == MOUSE_DRAG) {
        wanted_by = TERM_MOUSE_DRAGS | TERM_MOUSE_MOVES;
        button += 32;
    } else if (mouse->kind == MOUSE_MOVE) {
        wanted_by = TERM_MOUSE_MOVES;
        button = 35;
    }
    if (!(term->modes & wanted_by))
        return;

    int x = clamp(mouse->x + 1, 1, term->cols), y = clamp(mouse->y + 1, 1, term->rows);
    bool release = mouse->kind == MOUSE_RELEASE;
    button |= modifier_bits(mouse->modifiers) << 2;
    if (term->modes & TERM_MOUSE_SGR)
        buf_printf(out, "\033[<%d;%d;%d%c", button, x, y, release ? 'm' : 'M');
    else if (MAX(x, y) + ' ' <= UINT8_MAX)
        buf_printf(out, "\033[M%c%c%c", ' ' + (release ? button | 3 : button), ' ' + x, ' ' + y);
}

void term_encode_focus(const struct term *term, struct buf *out, bool focused)
{
    if (term->modes & TERM_FOCUS)
        buf_add_str(out, focused ? "\033[I" : "\033[O");
}

void term_encode_paste(const struct term *term, struct buf *out, const char *text, size_t len)
{
    bool bracketed = term->modes & TERM_BRACKETED_PASTE;
    if (bracketed)
        buf_add_str(out, "\033[200~");
    for (size_t i = 0; i < len; i++) {
        uint8_t byte = (uint8_t)text[i];
        if (byte == '\r' || (byte == '\n' && (i == 0 || text[i - 1] != '\r')))
            buf_add_char(out, '\r');
        else if (byte == '\t' || (byte >= ' ' && byte != 0x7f))
            buf_add_char(out, text[i]);
    }
    if (bracketed)
        buf_add_str(out, "\033[201~");
}
