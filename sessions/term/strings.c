/* OSC and DCS strings: titles, colours, notifications, the clipboard and capabilities. The
 * clipboard and the title can never be read back. */
#include <ctype.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/term/state.h"

struct named_activity {
    const char *name;
    enum term_activity activity;
};

/* Copies what fits, without controls and invalid bytes. */
static void copy_printable(char out[TERM_TITLE_BYTES], const char *text, size_t len)
{
    size_t used = 0;
    for (size_t at = 0; at < len;) {
        uint32_t codepoint = 0;
        size_t size = utf8_decode(text + at, len - at, &codepoint);
        if (used + size >= TERM_TITLE_BYTES)
            break;
        if (size && !text_is_control(codepoint)) {
            memcpy(out + used, text + at, size);
            used += size;
        }
        at += MAX(size, 1);
    }
    out[used] = '\0';
}

static int find_activity(const struct named_activity *names, const char *text)
{
    while (names->name && !str_starts(text, names->name))
        names++;
    return (int)names->activity;
}

void term_set_title(struct term *term, const char *text, size_t len)
{
    /* Gemini's titles: a symbol, then one of these. */
    static const struct named_activity names[] = {
        { "Ready", TERM_IDLE },
        { "Working", TERM_WORKING },
        { "Action Required", TERM_WAITING },
        { NULL, TERM_UNREPORTED },
    };
    copy_printable(term->title, text, len);
    const char *word = term->title;
    while (*word == ' ' || !isascii(*word))
        word++;
    term->titled = word > term->title ? find_activity(names, word) : TERM_UNREPORTED;
}

static void report_status(struct term *term, const char *text, const char *terminator)
{
    static const struct named_activity names[] = {
        { "state=working", TERM_WORKING }, { "state=idle", TERM_IDLE },
        { "state=blocked", TERM_WAITING }, { "state=done", TERM_DONE },
        { "state=error", TERM_DONE },      { NULL, TERM_UNREPORTED },
    };
    const char *state = strstr(text, "state=");
    if (str_eq(text, "?"))
        term_reply(term, "\033]7501;?%s", terminator);
    else if (state)
        term->reported = find_activity(names, state);
}

/* xterm's 256 colours. */
static uint32_t palette(uint32_t index)
{
    static const uint32_t first[16] = {
        0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
        0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
    };
    static const uint32_t levels[6] = { 0x00, 0x5f, 0x87, 0xaf, 0xd7, 0xff };
    if (index < 16)
        return first[index];
    if (index >= 232)
        return (8 + 10 * (index - 232)) * 0x010101;
    index -= 16;
    return levels[index / 36] << 16 | levels[index / 6 % 6] << 8 | levels[index % 6];
}

static void reply_colour(struct term *term, const char *which, unsigned long number, uint32_t rgb,
                         const char *terminator)
{
    term_reply(term, "\033]%s%lu;rgb:%04x/%04x/%04x%s", which, number, (rgb >> 16) * 0x101,
               (rgb >> 8 & 0xff) * 0x101, (rgb & 0xff) * 0x101, terminator);
}

static void report_palette(struct term *term, const char *text, const char *terminator)
{
    for (char *rest = NULL; isdigit((unsigned char)*text); text = rest + 2 + (rest[2] == ';')) {
        unsigned long index = strtoul(text, &rest, 10);
        if (index > 255 || !str_starts(rest, ";?"))
            return;
        reply_colour(term, "4;", index, palette((uint32_t)index), terminator);
    }
}

static void notify(struct term *term, const char *text)
{
    char safe[TERM_TITLE_BYTES];
    copy_printable(safe, text, strlen(text));
    if (term->ops.attention)
        term->ops.attention(term->data, safe);
}

static void offer_clipboard(struct term *term, const char *text)
{
    const char *data = strchr(text, ';');
    AUTO_BUF struct buf decoded = { 0 };
    if (term->ops.clipboard && data &&
        text_decode_base64(&decoded, data + 1, strlen(data + 1)) == 0 && decoded.len)
        term->ops.clipboard(term->data, decoded.data, decoded.len);
}

void string_osc(struct term *term, const char *terminator)
{
    const char *string = buf_str(&term->parser.string);
    char *rest = NULL;
    unsigned long code = strtoul(string, &rest, 10);
    if (!isdigit((unsigned char)*string) || *rest != ';')
        return;
    const char *text = rest + 1;

    if (code == 0 || code == 2)
        term_set_title(term, text, strlen(text));
    else if (code == 4)
        report_palette(term, text, terminator);
    else if (code >= 10 && code <= 12 && str_eq(text, "?"))
        reply_colour(term, "", code, code == 11 ? term->background : term->foreground, terminator);
    else if (code == 9 && text[strspn(text, "0123456789")] != ';') /* "9;4;..." is a progress bar */
        notify(term, text);
    else if (code == 777 && str_starts(text, "notify;"))
        notify(term, text + strlen("notify;"));
    else if (code == 52)
        offer_clipboard(term, text);
    else if (code == 7501)
        report_status(term, text, terminator);
}

/* XTGETTCAP, whose names and values are in hexadecimal. */
static void report_capabilities(struct term *term, const char *names)
{
    static const struct {
        const char *name, *value;
    } known[] = {
        { "544e", "=787465726d2d323536636f6c6f72" }, /* TN: xterm-256color */
        { "436f", "=323536" },                       /* Co: 256 */
        { "524742", "=38" },                         /* RGB: 8 bits each */
        { "5463", "" },                              /* Tc */
    };
    while (*names) {
        size_t len = strcspn(names, ";"), i = 0;
        while (i < ARRAY_LEN(known) &&
               (strlen(known[i].name) != len || strncasecmp(names, known[i].name, len) != 0))
            i++;
        if (i == ARRAY_LEN(known)) {
            term_reply(term, "\033P0+r\033\\");
            return;
        }
        term_reply(term, "\033P1+r%s%s\033\\", known[i].name, known[i].value);
        names += len + (names[len] == ';');
    }
}

void string_dcs(struct term *term)
{
    const char *string = buf_str(&term->parser.string);
    if (str_starts(string, "+q"))
        report_capabilities(term, string + 2);
    else if (str_eq(string, "$q q"))
        term_reply(term, "\033P1$r%d q\033\\", term->cursor_shape);
    else if (str_starts(string, "$q"))
        term_reply(term, "\033P0$r\033\\");
}
