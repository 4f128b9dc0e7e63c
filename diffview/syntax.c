/*
 * One scanner for every language, driven by the table in languages.c. The state between lines is
 * the open region's index plus one. A line costs time in proportion to its length.
 */
#include "diffview/syntax.h"

#include "diffview/languages.h"
#include "diffview/words.h"

#include <ctype.h>
#include <string.h>

#define MAX_WORD_BYTES 32
#define MAX_SHEBANG_BYTES 128
/* How far to look for the end of a string that must close; it keeps the scan linear. */
#define MAX_CLOSE_DISTANCE 400

struct scanner {
    const struct syntax_language *language;
    const char *line;
    size_t len;
    uint8_t *classes;
    bool seen_token; /* a word or string came earlier on this line */
};

static bool list_has(const char *list, const char *word, size_t len, bool any_case)
{
    char padded[MAX_WORD_BYTES + 3];
    if (!list || len == 0 || len > MAX_WORD_BYTES || memchr(word, '\0', len))
        return false;
    padded[0] = ' ';
    memcpy(padded + 1, word, len);
    padded[len + 1] = ' ';
    padded[len + 2] = '\0';
    return (any_case ? strcasestr(list, padded) : strstr(list, padded)) != NULL;
}

static const struct syntax_language *language_named(const char *name)
{
    for (size_t i = 0; name && i < syntax_language_count; i++)
        if (list_has(syntax_languages[i].names, name, strlen(name), false))
            return &syntax_languages[i];
    return NULL;
}

static const struct syntax_language *language_of_script(struct diff_text text)
{
    if (text.len < 2 || memcmp(text.data, "#!", 2) != 0)
        return NULL;
    text.len = text.len < MAX_SHEBANG_BYTES ? text.len : MAX_SHEBANG_BYTES;
    size_t end = diff_line_end(text, 0);
    for (size_t at = 2; at < end; at++) {
        size_t start = at;
        while (at < end && islower((unsigned char)text.data[at]))
            at++;
        for (size_t i = 0; i < syntax_language_count; i++)
            if (list_has(syntax_languages[i].interpreters, text.data + start, at - start, false))
                return &syntax_languages[i];
    }
    return NULL;
}

const struct syntax_language *syntax_detect(const char *path, struct diff_text text)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const struct syntax_language *language = language_named(name);
    if (!language)
        language = language_named(strrchr(name, '.'));
    return language ? language : language_of_script(text);
}

static void paint(const struct scanner *s, size_t start, size_t end, enum syntax_class class)
{
    if (s->classes)
        memset(s->classes + start, (int)class, end - start);
}

static bool text_at(const struct scanner *s, size_t at, const char *text)
{
    if (s->line[at] != text[0])
        return false;
    size_t len = strlen(text);
    return len <= s->len - at && memcmp(s->line + at, text, len) == 0;
}

/* The offset past the region's end, or zero when it does not close before `limit`. */
static size_t find_close(const struct scanner *s, const struct syntax_region *region, size_t at,
                         size_t limit)
{
    for (; region->close && at < limit && at < s->len; at++) {
        if ((region->flags & REGION_ESCAPES) && s->line[at] == '\\')
            at++;
        else if (text_at(s, at, region->close))
            return at + strlen(region->close);
    }
    return 0;
}

static bool region_opens(const struct scanner *s, const struct syntax_region *region, size_t at)
{
    if (!text_at(s, at, region->open))
        return false;
    size_t body = at + strlen(region->open);
    if (region->flags & REGION_AFTER_SPACE)
        return at == 0 || isspace((unsigned char)s->line[at - 1]);
    if (region->flags & REGION_CHARACTER) {
        bool is_long = body < s->len && (s->line[body] == '\\' || (s->line[body] & 0x80));
        return find_close(s, region, body, body + (is_long ? sizeof "\\u{10ffff}" : 2)) != 0;
    }
    if (region->flags & REGION_MUST_CLOSE)
        return find_close(s, region, body, body + MAX_CLOSE_DISTANCE) != 0;
    return true;
}

static const struct syntax_region *region_opening_at(const struct scanner *s, size_t at)
{
    const struct syntax_region *regions = s->language->regions;
    for (size_t i = 0; i < LANGUAGE_MAX_REGIONS && regions[i].open; i++)
        if (region_opens(s, &regions[i], at))
            return &regions[i];
    return NULL;
}

static bool is_key(const struct scanner *s, size_t end)
{
    if (!(s->language->flags & LANGUAGE_KEYS) || s->seen_token)
        return false;
    while (end < s->len && s->line[end] == ' ')
        end++;
    return end < s->len && (s->line[end] == ':' || s->line[end] == '=');
}

/* Paints the region from `start` and moves `*at` past it. True when it goes on to the next line. */
static bool scan_region(struct scanner *s, const struct syntax_region *region, size_t start,
                        size_t *at)
{
    size_t close = find_close(s, region, *at, s->len);
    *at = close ? close : s->len;
    if (region->flags & REGION_COMMENT)
        paint(s, start, *at, SYNTAX_COMMENT);
    else
        paint(s, start, *at, is_key(s, *at) ? SYNTAX_TYPE : SYNTAX_STRING);
    s->seen_token = true;
    return !close && (region->flags & REGION_MULTILINE);
}

static size_t word_end(const struct scanner *s, size_t at)
{
    char joiner = s->language->flags & LANGUAGE_DASHED_WORDS ? '-' : '_';
    if (isdigit((unsigned char)s->line[at]))
        joiner = '.';
    while (at < s->len && (words_is_word_byte(s->line[at]) || s->line[at] == joiner))
        at++;
    return at;
}

static bool is_tag(const struct scanner *s, size_t start)
{
    if (start > 0 && s->line[start - 1] == '/')
        start--;
    return start > 0 && s->line[start - 1] == '<';
}

static bool is_camel_case(const char *word, size_t len)
{
    return len > 1 && isupper((unsigned char)word[0]) && islower((unsigned char)word[1]);
}

static enum syntax_class classify_word(const struct scanner *s, size_t start, size_t end)
{
    const struct syntax_language *language = s->language;
    const char *word = s->line + start;
    bool any_case = language->flags & LANGUAGE_ANY_CASE;
    bool is_member = start > 0 && word[-1] == '.';
    if (language->flags & LANGUAGE_HEADINGS)
        return SYNTAX_PLAIN;
    if (language->flags & LANGUAGE_TAGS) {
        if (is_tag(s, start))
            return SYNTAX_KEYWORD;
        return end < s->len && s->line[end] == '=' ? SYNTAX_TYPE : SYNTAX_PLAIN;
    }
    if (isdigit((unsigned char)word[0]))
        return SYNTAX_NUMBER;
    if (is_key(s, end))
        return SYNTAX_TYPE;
    if (!is_member && list_has(language->keywords, word, end - start, any_case))
        return SYNTAX_KEYWORD;
    if (!is_member && list_has(language->types, word, end - start, any_case))
        return SYNTAX_TYPE;
    if ((language->flags & LANGUAGE_CALLS) && end < s->len && s->line[end] == '(')
        return SYNTAX_FUNCTION;
    if ((language->flags & LANGUAGE_CAPITAL_TYPES) && is_camel_case(word, end - start))
        return SYNTAX_TYPE;
    return SYNTAX_PLAIN;
}

static size_t scan_word(struct scanner *s, size_t start)
{
    size_t end = word_end(s, start);
    if (s->classes) {
        const char *sigils = s->language->sigils;
        if (start > 0 && sigils && s->line[start - 1] && strchr(sigils, s->line[start - 1]))
            paint(s, start - 1, end, SYNTAX_DIRECTIVE);
        else
            paint(s, start, end, classify_word(s, start, end));
    }
    s->seen_token = true;
    return end;
}

uint8_t syntax_scan(const struct syntax_language *language, uint8_t state, struct diff_text line,
                    uint8_t *classes)
{
    struct scanner s = { .language = language, .line = line.data, .len = line.len };
    s.classes = classes;
    paint(&s, 0, s.len, SYNTAX_PLAIN);
    if (!language || s.len == 0)
        return state;

    size_t at = 0;
    if (state) {
        if (scan_region(&s, &language->regions[state - 1], 0, &at))
            return state;
    } else if ((language->flags & LANGUAGE_HEADINGS) && s.line[0] == '#') {
        paint(&s, 0, s.len, SYNTAX_KEYWORD);
        return 0;
    }
    while (at < s.len) {
        size_t start = at;
        const struct syntax_region *region = region_opening_at(&s, at);
        if (region) {
            at += strlen(region->open);
            if (scan_region(&s, region, start, &at))
                return (uint8_t)(region - language->regions + 1);
        } else if (words_is_word_byte(s.line[at])) {
            at = scan_word(&s, at);
        } else {
            at++;
        }
    }
    return 0;
}
