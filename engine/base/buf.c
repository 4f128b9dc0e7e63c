#include "engine/base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#include "engine/base/mem.h"

char *buf_reserve(struct buf *buf, size_t extra)
{
    if (buf->cap - buf->len <= extra) {
        buf->cap = MAX(buf->len + extra + 1, MAX(buf->cap * 2, 64));
        buf->data = xreallocarray(buf->data, buf->cap, 1);
        buf->data[buf->len] = '\0';
    }
    return buf->data + buf->len;
}

void buf_commit(struct buf *buf, size_t written)
{
    buf->len += written;
    buf->data[buf->len] = '\0';
}

void buf_add(struct buf *buf, const void *data, size_t len)
{
    char *end = buf_reserve(buf, len);
    if (len)
        memcpy(end, data, len);
    buf_commit(buf, len);
}

void buf_add_str(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_add_char(struct buf *buf, char byte)
{
    *buf_reserve(buf, 1) = byte;
    buf_commit(buf, 1);
}

void buf_printf(struct buf *buf, const char *fmt, ...)
{
    size_t wanted = 63;
    for (;;) {
        char *end = buf_reserve(buf, wanted);
        size_t room = buf->cap - buf->len;
        va_list args;
        va_start(args, fmt);
        int length = vsnprintf(end, room, fmt, args);
        va_end(args);
        wanted = (size_t)MAX(length, 0);
        if (wanted < room)
            break;
    }
    buf_commit(buf, wanted);
}

void buf_truncate(struct buf *buf, size_t len)
{
    if (len < buf->len) {
        buf->len = len;
        buf->data[len] = '\0';
    }
}

void buf_consume(struct buf *buf, size_t len)
{
    if (len < buf->len)
        memmove(buf->data, buf->data + len, buf->len - len);
    buf_truncate(buf, buf->len - MIN(len, buf->len));
}

const char *buf_str(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
    char *text = buf->data ? buf->data : xstrdup("");
    *buf = (struct buf){ 0 };
    return text;
}

void buf_clear(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){ 0 };
}
