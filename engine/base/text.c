#include "engine/base/text.h"

#include <ctype.h>

#include "engine/base/mem.h"

size_t utf8_decode(const char *text, size_t len, uint32_t *codepoint)
{
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *bytes = (const unsigned char *)text;
    if (len == 0)
        return 0;
    if (bytes[0] < 0x80) {
        *codepoint = bytes[0];
        return 1;
    }
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > len)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
        return 0;
    *codepoint = value;
    return size;
}

size_t utf8_encode(uint32_t codepoint, char out[4])
{
    if (codepoint < 0x80) {
        out[0] = (char)codepoint;
        return 1;
    }
    size_t size = codepoint < 0x800 ? 2 : codepoint < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, codepoint >>= 6)
        out[i] = (char)(0x80 | (codepoint & 0x3f));
    out[0] = (char)(0xf00U >> size | codepoint);
    return size;
}

bool utf8_valid(const char *text, size_t len)
{
    uint32_t codepoint = 0;
    for (size_t at = 0, size = 0; at < len; at += size) {
        size = utf8_decode(text + at, len - at, &codepoint);
        if (!size)
            return false;
    }
    return true;
}

bool text_is_control(uint32_t c)
{
    if (c < 0xa0)
        return c < 0x20 || c >= 0x7f;
    return c == 0x61c || c == 0x200b || c == 0x200e || c == 0x200f ||
           (c >= 0x2028 && c <= 0x202e) || (c >= 0x2060 && c <= 0x2069) || c == 0xfeff ||
           (c >= 0xe0000 && c <= 0xe007f);
}

static void add_escape(struct buf *out, uint32_t codepoint)
{
    static const char named[] = "\n\t\r\033", letters[] = "ntre";
    const char *found = codepoint < 0x20 ? memchr(named, (int)codepoint, sizeof named - 1) : NULL;
    if (found)
        buf_printf(out, "\\%c", letters[found - named]);
    else if (codepoint < 0x80)
        buf_printf(out, "\\x%02x", codepoint);
    else
        buf_printf(out, "\\u%04x", codepoint);
}

void text_add_visible(struct buf *out, const char *text, size_t len, const char *keep)
{
    size_t plain = 0;
    for (size_t at = 0; at < len;) {
        uint32_t c = 0;
        size_t size = utf8_decode(text + at, len - at, &c);
        if (size && (!text_is_control(c) || (c && c < 0x80 && keep && strchr(keep, (int)c)))) {
            at += size;
            continue;
        }
        buf_add(out, text + plain, at - plain);
        if (size)
            add_escape(out, c);
        else
            buf_printf(out, "\\x%02x", (unsigned char)text[at]);
        at += MAX(size, 1);
        plain = at;
    }
    buf_add(out, text + plain, len - plain);
}

char *text_visible(const char *text)
{
    struct buf out = { 0 };
    text_add_visible(&out, text, strlen(text), NULL);
    return buf_take(&out);
}

void text_add_command(struct buf *out, char *const *argv)
{
    for (size_t i = 0; argv && argv[i]; i++) {
        const char *word = argv[i];
        bool quoted = !*word || strpbrk(word, " \t\n'\"\\$`*?[]{}()<>|&;#~!");
        buf_add_str(out, i ? " " : "");
        buf_add_str(out, quoted ? "'" : "");
        while (*word) {
            size_t run = strcspn(word, "'");
            text_add_visible(out, word, run, NULL);
            buf_add_str(out, word[run] ? "'\\''" : "");
            word += run + (word[run] != '\0');
        }
        buf_add_str(out, quoted ? "'" : "");
    }
}

static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void text_add_base64(struct buf *out, const void *data, size_t len)
{
    const unsigned char *bytes = data;
    for (size_t at = 0; at < len; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < len ? bytes[at + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            buf_add(out, at + i <= len ? &base64[group >> (18 - 6 * i) & 63] : "=", 1);
    }
}

int text_decode_base64(struct buf *out, const char *text, size_t len)
{
    uint32_t group = 0;
    unsigned bits = 0;
    for (size_t at = 0; at < len && text[at] != '='; at++) {
        const char *digit = text[at] ? strchr(base64, text[at]) : NULL;
        if (!digit)
            return -EINVAL;
        group = group << 6 | (uint32_t)(digit - base64);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            buf_add_char(out, (char)(group >> bits));
        }
    }
    return 0;
}

int text_find_word(const char *const *words, size_t count, const char *word)
{
    for (size_t i = 0; word && i < count; i++)
        if (strcasecmp(words[i], word) == 0)
            return (int)i;
    return -EINVAL;
}

uint32_t text_hash(const void *bytes, size_t len)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < len; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 16777619U;
    return hash;
}

size_t text_distance(const char *a, const char *b)
{
    size_t row[64], width = strlen(b);
    if (width >= ARRAY_LEN(row) || strlen(a) >= ARRAY_LEN(row))
        return SIZE_MAX / 2;
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t swap =
                diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(swap, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}
