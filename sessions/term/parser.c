/* Splits output into text, controls, escape sequences and strings. Input is UTF-8 only, so the
 * 8-bit forms of controls do not exist. */
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/term/state.h"

#define CLIPBOARD_STRING_BYTES (1400U << 10) /* 1 MiB in base64 */

enum {
    BEL = 0x07,
    CAN = 0x18,
    SUB = 0x1a,
    ESC = 0x1b,
    DEL = 0x7f,
};

static void enter(struct parser *parser, enum parser_state state)
{
    parser->state = (int)state;
    parser->prefix = parser->intermediate = parser->spoiled = 0;
    parser->params[0] = parser->last_param = 0;
    parser->joined = 0;
}

static size_t utf8_length(uint8_t lead)
{
    return lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
}

/* Returns false if `byte` is no part of the character, which is then shown as broken. */
static bool continue_char(struct term *term, uint8_t byte)
{
    struct parser *parser = &term->parser;
    bool continues = (byte & 0xc0) == 0x80;
    uint32_t codepoint = 0;
    if (continues) {
        parser->partial[parser->partial_len++] = (char)byte;
        if ((size_t)parser->partial_len < utf8_length((uint8_t)parser->partial[0]))
            return true;
    }
    bool whole = utf8_decode(parser->partial, (size_t)parser->partial_len, &codepoint);
    screen_print(term, whole ? codepoint : 0xfffd);
    parser->partial_len = 0;
    return continues;
}

/* Each parse_ function reads for as long as the state lasts, and returns where it stopped. */
static const uint8_t *parse_text(struct term *term, const uint8_t *at, const uint8_t *end)
{
    struct parser *parser = &term->parser;
    while (at < end) {
        if (parser->partial_len) {
            at += continue_char(term, *at);
        } else if (*at >= ' ' && *at < DEL) {
            const uint8_t *start = at;
            while (++at < end && *at >= ' ' && *at < DEL) {
            }
            screen_print_ascii(term, (const char *)start, (size_t)(at - start));
        } else if (*at == ESC) {
            enter(parser, PARSE_ESCAPE);
            return at + 1;
        } else if (*at <= DEL) {
            control_execute(term, *at++);
        } else if (*at >= 0xc2 && *at <= 0xf4) {
            parser->partial[parser->partial_len++] = (char)*at++;
        } else {
            screen_print(term, 0xfffd);
            at++;
        }
    }
    return at;
}

/* A control inside a sequence either ends it or acts as usual. */
static void interrupt(struct term *term, uint8_t byte)
{
    if (byte == ESC)
        enter(&term->parser, PARSE_ESCAPE);
    else if (byte == CAN || byte == SUB)
        enter(&term->parser, PARSE_TEXT);
    else
        control_execute(term, byte);
}

static void add_intermediate(struct parser *parser, uint8_t byte)
{
    parser->spoiled |= parser->intermediate != 0;
    parser->intermediate = byte;
}

static const uint8_t *parse_escape(struct term *term, const uint8_t *at)
{
    struct parser *parser = &term->parser;
    bool bare = !parser->intermediate;
    if (*at < ' ' || *at >= DEL) {
        interrupt(term, *at);
    } else if (*at < '0') {
        add_intermediate(parser, *at);
    } else if (bare && *at == '[') {
        parser->state = PARSE_CSI;
    } else if (bare && (*at == ']' || *at == 'P')) {
        parser->state = *at == ']' ? PARSE_OSC : PARSE_DCS;
    } else if (bare && (*at == 'X' || *at == '^' || *at == '_')) {
        parser->state = PARSE_IGNORED_STRING;
    } else {
        parser->state = PARSE_TEXT;
        if (!parser->spoiled)
            control_escape(term, *at);
    }
    return at + 1;
}

static void next_param(struct parser *parser, bool joined)
{
    if (parser->last_param == MAX_PARAMS - 1) {
        parser->spoiled = true;
        return;
    }
    parser->params[++parser->last_param] = 0;
    parser->joined |= (uint32_t)joined << parser->last_param;
}

static const uint8_t *parse_csi(struct term *term, const uint8_t *at, const uint8_t *end)
{
    struct parser *parser = &term->parser;
    while (at < end && parser->state == PARSE_CSI) {
        uint8_t byte = *at++;
        if (byte >= '0' && byte <= '9') {
            int *param = &parser->params[parser->last_param];
            *param = MIN(*param * 10 + (byte - '0'), MAX_PARAM);
            parser->spoiled |= parser->intermediate != 0;
        } else if (byte == ';' || byte == ':') {
            next_param(parser, byte == ':');
        } else if (byte >= '@' && byte < DEL) {
            parser->state = PARSE_TEXT;
            if (!parser->spoiled)
                control_sequence(term, byte);
        } else if (byte >= '<' && byte <= '?') {
            parser->spoiled |= parser->prefix || parser->last_param || parser->params[0];
            parser->prefix = byte;
        } else if (byte >= ' ' && byte < '0') {
            add_intermediate(parser, byte);
        } else {
            interrupt(term, byte);
        }
    }
    return at;
}

static void add_to_string(struct parser *parser, const uint8_t *bytes, size_t len)
{
    struct buf *string = &parser->string;
    if (parser->state == PARSE_IGNORED_STRING || parser->spoiled)
        return;
    buf_add(string, bytes, MIN(len, CLIPBOARD_STRING_BYTES + 1));
    bool clipboard = parser->state == PARSE_OSC && str_starts(string->data, "52;");
    if (string->len > (clipboard ? CLIPBOARD_STRING_BYTES : SHORT_STRING_BYTES)) {
        parser->spoiled = true;
        buf_clear(string);
    }
}

static const uint8_t *parse_string(struct term *term, const uint8_t *at, const uint8_t *end)
{
    struct parser *parser = &term->parser;
    const uint8_t *start = at;
    while (at < end && *at >= ' ')
        at++;
    add_to_string(parser, start, (size_t)(at - start));
    if (at == end)
        return at;

    /* The backslash that follows ESC is then an escape sequence that does nothing. */
    bool ends = *at == ESC || (*at == BEL && parser->state == PARSE_OSC);
    if (ends && !parser->spoiled && parser->state == PARSE_OSC)
        string_osc(term, *at == BEL ? "\a" : "\033\\");
    else if (ends && !parser->spoiled && parser->state == PARSE_DCS)
        string_dcs(term);
    if (ends || *at == CAN || *at == SUB) {
        buf_clear(&parser->string);
        enter(parser, *at == ESC ? PARSE_ESCAPE : PARSE_TEXT);
    }
    return at + 1;
}

void term_feed(struct term *term, const char *bytes, size_t len)
{
    if (!len)
        return;
    const uint8_t *at = (const uint8_t *)bytes, *end = at + len;
    while (at < end) {
        switch (term->parser.state) {
        case PARSE_TEXT:
            at = parse_text(term, at, end);
            break;
        case PARSE_ESCAPE:
            at = parse_escape(term, at);
            break;
        case PARSE_CSI:
            at = parse_csi(term, at, end);
            break;
        default:
            at = parse_string(term, at, end);
            break;
        }
    }
}

void term_feed_piped(struct term *term, const char *bytes, size_t len)
{
    term->piped = true;
    term_feed(term, bytes, len);
    term->piped = false;
}
