#include "tui/widgets/decoder.h"

#include <ctype.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"

#define ESC '\033'
#define PASTE_START "\033[200~"
#define PASTE_END "\033[201~"
#define MARKER_BYTES (sizeof PASTE_END - 1)
#define SEQUENCE_MAX_BYTES 512

struct csi {
    char leader, final;
    bool has_intermediate;
    uint32_t values[4][3]; /* parameters, and their parts between colons */
};

/* The parse_ functions return the bytes used, or 0 if the input is not whole yet. */

static size_t parse_character(const char *text, size_t length, uint32_t *key)
{
    unsigned char byte = (unsigned char)text[0];
    if (byte >= 0x80) {
        size_t used = utf8_decode(text, length, key);
        if (used)
            return used;
        size_t tail = 1, wanted = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc2 ? 2 : 1;
        while (tail < length && ((unsigned char)text[tail] & 0xc0) == 0x80)
            tail++;
        *key = K_NONE;
        return tail == length && length < wanted ? 0 : 1;
    }
    if (byte >= ' ' || byte == K_TAB || byte == K_ENTER || byte == K_ESCAPE)
        *key = byte;
    else
        *key = K_CTRL | (uint32_t)(byte ? tolower(byte + 0x40) : ' ');
    return 1;
}

static uint32_t modifiers_of(uint32_t parameter)
{
    uint32_t bits = parameter ? parameter - 1 : 0;
    return (bits & 1 ? K_SHIFT : 0U) | (bits & 2 ? K_ALT : 0U) | (bits & 4 ? K_CTRL : 0U);
}

static uint32_t key_of_letter(char letter)
{
    static const char letters[] = "ABCDHFPQRSZM";
    static const uint32_t keys[] = { K_UP, K_DOWN,   K_RIGHT,  K_LEFT,   K_HOME,          K_END,
                                     K_F1, K_F1 + 1, K_F1 + 2, K_F1 + 3, K_SHIFT | K_TAB, K_ENTER };
    const char *found = memchr(letters, letter, sizeof letters - 1);
    return found ? keys[found - letters] : K_NONE;
}

static uint32_t key_of_number(uint32_t number)
{
    static const uint32_t keys[] = {
        K_NONE,   K_HOME,   K_INSERT, K_DELETE, K_END,    K_PAGE_UP, K_PAGE_DOWN, K_HOME, K_END,
        K_NONE,   K_NONE,   K_F1,     K_F1 + 1, K_F1 + 2, K_F1 + 3,  K_F1 + 4,    K_NONE, K_F1 + 5,
        K_F1 + 6, K_F1 + 7, K_F1 + 8, K_F1 + 9, K_NONE,   K_F1 + 10, K_F1 + 11,
    };
    return number < ARRAY_LEN(keys) ? keys[number] : K_NONE;
}

/* A key reported by its code point. `shifted` and `base` (on a US layout) may be 0. */
static uint32_t key_of_code(uint32_t code, uint32_t shifted, uint32_t base, uint32_t parameter)
{
    enum {
        KEYPAD_FIRST = 57399,
        SUPER_HYPER_META = 8 | 16 | 32
    };
    static const uint32_t keypad[] = {
        '0',  '1',    '2',       '3',         '4',    '5',     '6',      '7',      '8',    '9',
        '.',  '/',    '*',       '-',         '+',    K_ENTER, '=',      ',',      K_LEFT, K_RIGHT,
        K_UP, K_DOWN, K_PAGE_UP, K_PAGE_DOWN, K_HOME, K_END,   K_INSERT, K_DELETE,
    };
    uint32_t held = modifiers_of(parameter);
    if (parameter && (parameter - 1) & SUPER_HYPER_META)
        return K_NONE;
    if (code - KEYPAD_FIRST < ARRAY_LEN(keypad))
        return keypad[code - KEYPAD_FIRST] | held;
    if (code == '\b')
        code = K_BACKSPACE;
    if ((held & K_CTRL) && code >= 0x80 && base)
        code = base;
    if ((held & K_SHIFT) && code > ' ' && code != K_BACKSPACE) {
        code = shifted ? shifted : code < 0x80 ? (uint32_t)toupper((int)code) : code;
        held &= ~(uint32_t)K_SHIFT;
    }
    if (!code || code >= K_UP || (code >= 0xd800 && code <= 0xf8ff))
        return K_NONE;
    /* What these have always typed; the second is how many layouts reach Ctrl-\. */
    if ((code | held) == (K_CTRL | '['))
        return K_ESCAPE;
    return (code | held) == (K_CTRL | '4') ? K_CTRL | '\\' : code | held;
}

static void set_mouse(struct input *input, uint32_t code, uint32_t x, uint32_t y, bool released)
{
    uint32_t button = code & 3;
    if (code & 128 || (code & 64 && button > 1))
        return; /* further buttons, and the sideways wheel */
    input->kind = INPUT_MOUSE;
    input->mouse = (struct mouse){ .button = code & 64 || button == 3 ? 0 : (int)button,
                                   .x = (int)x - 1,
                                   .y = (int)y - 1,
                                   .modifiers = modifiers_of((code >> 2 & 7) + 1) };
    if (code & 64)
        input->mouse.kind = button ? MOUSE_WHEEL_DOWN : MOUSE_WHEEL_UP;
    else if (code & 32)
        input->mouse.kind = button == 3 ? MOUSE_MOVE : MOUSE_DRAG;
    else
        input->mouse.kind = released || button == 3 ? MOUSE_RELEASE : MOUSE_PRESS;
}

static void interpret_csi(const struct csi *csi, struct input *input)
{
    const uint32_t *first = csi->values[0];
    uint32_t second = csi->values[1][0], third = csi->values[2][0];
    if (csi->leader == '<' && (csi->final == 'M' || csi->final == 'm')) {
        set_mouse(input, first[0], second, third, csi->final == 'm');
    } else if (csi->leader || csi->has_intermediate) {
        input->kind = INPUT_REPLY;
    } else if (csi->final == 'I' || csi->final == 'O') {
        input->kind = INPUT_FOCUS;
        input->focused = csi->final == 'I';
    } else if (csi->final == 'u') {
        input->key = key_of_code(first[0], first[1], first[2], second);
    } else if (csi->final == '~' && first[0] == 27) {
        input->key = key_of_code(third, 0, 0, second);
    } else {
        uint32_t key = csi->final == '~' ? key_of_number(first[0]) : key_of_letter(csi->final);
        input->key = key ? key | modifiers_of(second) : K_NONE;
    }
}

static size_t parse_csi(const char *text, size_t length, struct input *input)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (length > 2 && text[2] == 'M') { /* the oldest mouse report */
        if (length >= 6 && bytes[3] >= 32 && bytes[4] > 32 && bytes[5] > 32)
            set_mouse(input, bytes[3] - 32U, bytes[4] - 32U, bytes[5] - 32U, false);
        return length >= 6 ? 6 : 0;
    }
    if (length > 2 && text[2] == '[') { /* the Linux console's F1 to F5 */
        if (length >= 4 && text[3] >= 'A' && text[3] <= 'E')
            input->key = K_F1 + (uint32_t)(text[3] - 'A');
        return length >= 4 ? 4 : 0;
    }
    struct csi csi = { 0 };
    size_t index = 0, part = 0;
    for (size_t at = 2; at < length; at++) {
        unsigned char byte = bytes[at];
        if (byte < ' ' || byte > '~' || at == SEQUENCE_MAX_BYTES)
            return at;
        if (byte >= '@') {
            csi.final = (char)byte;
            interpret_csi(&csi, input);
            return at + 1;
        }
        if (byte == ';') {
            index++;
            part = 0;
        } else if (byte == ':') {
            part++;
        } else if (byte < '0') {
            csi.has_intermediate = true;
        } else if (byte > '9') {
            csi.leader = (char)byte;
        } else if (index < 4 && part < 3 && csi.values[index][part] < K_UP) {
            csi.values[index][part] = csi.values[index][part] * 10 + byte - '0';
        }
    }
    return 0;
}

static size_t parse_osc(const char *text, size_t length, struct input *input)
{
    input->kind = INPUT_REPLY;
    for (size_t at = 2; at < length; at++)
        if (text[at] == '\a' || (text[at] == '\\' && text[at - 1] == ESC) ||
            at == SEQUENCE_MAX_BYTES)
            return at + 1;
    return 0;
}

static size_t parse(const char *text, size_t length, struct input *input)
{
    if (text[0] != ESC)
        return parse_character(text, length, &input->key);
    if (length == 1 || (length == 2 && text[1] && strchr("O]\033", text[1])))
        return 0;
    if (text[1] == '[')
        return parse_csi(text, length, input);
    if (text[1] == ']' && isdigit((unsigned char)text[2]))
        return parse_osc(text, length, input);
    if (text[1] == 'O') {
        input->key = key_of_letter(text[2]);
        return 3;
    }
    if (text[1] == ESC) {
        input->key = K_ESCAPE;
        return 1;
    }
    size_t used = parse_character(text + 1, length - 1, &input->key);
    if (input->key)
        input->key |= K_ALT;
    return used ? used + 1 : 0;
}

/* What an unfinished input means once nothing more will come. */
static size_t parse_expired(const char *text, size_t length, struct input *input)
{
    *input = (struct input){ .kind = INPUT_KEY, .bytes = text };
    if (text[0] == ESC && (length == 1 || text[1] == ESC)) {
        input->key = K_ESCAPE;
        return 1;
    }
    if (text[0] == ESC && length == 2 && (unsigned char)text[1] < 0x80)
        input->key = K_ALT | (uint32_t)text[1];
    return length;
}

static bool next_paste(struct decoder *decoder, bool expired, struct input *input)
{
    const char *text = buf_str(&decoder->pending) + decoder->used;
    size_t length = decoder->pending.len - decoder->used;
    const char *end = memmem(text, length, PASTE_END, MARKER_BYTES);
    size_t taken = end       ? (size_t)(end - text)
                   : expired ? length
                             : length - MIN(length, MARKER_BYTES - 1);
    decoder->paste_too_long |= decoder->paste.len + taken > PASTE_MAX_BYTES;
    if (decoder->paste_too_long)
        buf_clear(&decoder->paste);
    else
        buf_add(&decoder->paste, text, taken);
    decoder->used += taken + (end ? MARKER_BYTES : 0);
    if (!end && !expired)
        return false;
    decoder->pasting = false;
    *input = (struct input){ .kind = INPUT_PASTE,
                             .bytes = buf_str(&decoder->paste),
                             .length = decoder->paste.len };
    return true;
}

void decoder_feed(struct decoder *decoder, const char *bytes, size_t length)
{
    if (decoder->used)
        buf_consume(&decoder->pending, decoder->used);
    decoder->used = 0;
    buf_add(&decoder->pending, bytes, length);
}

bool decoder_next(struct decoder *decoder, bool expired, struct input *input)
{
    if (decoder->pasting)
        return next_paste(decoder, expired, input);
    buf_clear(&decoder->paste);
    const char *text = buf_str(&decoder->pending) + decoder->used;
    size_t length = decoder->pending.len - decoder->used;
    if (!length)
        return false;
    if (length >= MARKER_BYTES && memcmp(text, PASTE_START, MARKER_BYTES) == 0) {
        decoder->used += MARKER_BYTES;
        decoder->pasting = true;
        decoder->paste_too_long = false;
        return next_paste(decoder, expired, input);
    }
    *input = (struct input){ .kind = INPUT_KEY, .bytes = text };
    size_t used = parse(text, length, input);
    if (!used && expired)
        used = parse_expired(text, length, input);
    input->length = used;
    decoder->used += used;
    return used > 0;
}

/* Only what a person can type is given up quickly. The rest of a sequence or a paste that a slow
 * link has delayed must not be taken for commands. */
int decoder_patience_ms(const struct decoder *decoder)
{
    size_t length = decoder->pending.len - decoder->used;
    return decoder->pasting ? 10000 : length > 2 ? 1000 : length ? 25 : -1;
}

void decoder_clear(struct decoder *decoder)
{
    buf_clear(&decoder->pending);
    buf_clear(&decoder->paste);
    *decoder = (struct decoder){ 0 };
}
