#include "engine/base/git_id.h"

#include <string.h>

static const char digits[] = "0123456789abcdef";

struct git_id git_id_from_bytes(const void *bytes, size_t size)
{
    struct git_id id = { .size = (uint8_t)size };
    memcpy(id.bytes, bytes, size);
    return id;
}

static int digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    digit |= 0x20;
    return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

bool git_id_parse(struct git_id *id, const char *hex, size_t length)
{
    if (length != (size_t)2 * GIT_ID_SHA1 && length != (size_t)2 * GIT_ID_SHA256)
        return false;
    struct git_id parsed = { .size = (uint8_t)(length / 2) };
    for (size_t i = 0; i < length; i++) {
        int value = digit_value(hex[i]);
        if (value < 0)
            return false;
        parsed.bytes[i / 2] = (uint8_t)(parsed.bytes[i / 2] << 4 | value);
    }
    *id = parsed;
    return true;
}

const char *git_id_format(const struct git_id *id, char hex[GIT_ID_HEX_SIZE])
{
    char *out = hex;
    for (size_t i = 0; i < id->size; i++) {
        *out++ = digits[id->bytes[i] >> 4];
        *out++ = digits[id->bytes[i] & 15];
    }
    *out = '\0';
    return hex;
}

bool git_id_equal(const struct git_id *a, const struct git_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

const uint8_t *git_offset_number(const uint8_t *at, const uint8_t *end, uint64_t *value)
{
    uint64_t sum = 0;
    while (at < end && sum >> 56 == 0) {
        uint8_t byte = *at++;
        sum = sum << 7 | (byte & 0x7f);
        if (!(byte & 0x80)) {
            *value = sum;
            return at;
        }
        sum++;
    }
    return NULL;
}
