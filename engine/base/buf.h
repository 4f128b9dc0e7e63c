/* Growable bytes. Zeroed is empty; once anything was added, `data[len]` is NUL. */
#pragma once

#include <stddef.h>

struct buf {
    char *data;
    size_t len, cap;
};

/* Returns room for `extra` more bytes at the end; buf_commit says how many were written. */
char *buf_reserve(struct buf *buf, size_t extra) __attribute__((returns_nonnull));
void buf_commit(struct buf *buf, size_t written);

void buf_add(struct buf *buf, const void *data, size_t len);
void buf_add_str(struct buf *buf, const char *text);
void buf_add_char(struct buf *buf, char byte);
void buf_printf(struct buf *buf, const char *fmt, ...) __attribute__((format(printf, 2, 3)));

void buf_truncate(struct buf *buf, size_t len); /* keeps the first `len` bytes */
void buf_consume(struct buf *buf, size_t len);  /* drops the first `len` bytes */
const char *buf_str(const struct buf *buf);     /* never NULL */
char *buf_take(struct buf *buf);                /* never NULL; the caller frees it */
void buf_clear(struct buf *buf);

#define AUTO_BUF __attribute__((cleanup(buf_clear)))
