/* Numbers in seven bits a byte, lowest first, and runs of bytes that follow their length. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "engine/base/buf.h"

/* Reading past the end gives zeros and empty runs, and sets `failed`. */
struct varint_reader {
    const char *at, *end;
    bool failed;
};

void varint_add(struct buf *out, uint64_t value);
void varint_add_bytes(struct buf *out, const void *data, size_t len);

/* A value above `max` is a failure too. */
uint64_t varint_read(struct varint_reader *reader, uint64_t max);
const char *varint_read_bytes(struct varint_reader *reader, size_t max, size_t *len);
