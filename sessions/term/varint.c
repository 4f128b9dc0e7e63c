/* See varint.h. */
#include "sessions/term/varint.h"

void varint_add(struct buf *out, uint64_t value)
{
    char *room = buf_reserve(out, 10);
    size_t len = 0;
    for (; value >= 0x80; value >>= 7)
        room[len++] = (char)(value | 0x80);
    room[len++] = (char)value;
    buf_commit(out, len);
}

void varint_add_bytes(struct buf *out, const void *data, size_t len)
{
    varint_add(out, len);
    buf_add(out, data, len);
}

uint64_t varint_read(struct varint_reader *reader, uint64_t max)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && reader->at < reader->end && !reader->failed; shift += 7) {
        uint8_t byte = (uint8_t)*reader->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (value > max)
            break;
        if (byte < 0x80)
            return value;
    }
    reader->failed = true;
    return 0;
}

const char *varint_read_bytes(struct varint_reader *reader, size_t max, size_t *len)
{
    *len = varint_read(reader, max);
    if (*len > (size_t)(reader->end - reader->at)) {
        reader->failed = true;
        *len = 0;
    }
    reader->at += *len;
    return reader->at - *len;
}
