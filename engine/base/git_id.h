/* The name of a git object, in either of git's hash functions.
 *
 * Names here and in the other git_* files keep clear of libgit2's, which shares the program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    GIT_ID_SHA1 = 20,
    GIT_ID_SHA256 = 32,
    GIT_ID_HEX_SIZE = 2 * GIT_ID_SHA256 + 1
};

/* A zeroed id names nothing. */
struct git_id {
    uint8_t size;
    uint8_t bytes[GIT_ID_SHA256];
};

struct git_id git_id_from_bytes(const void *bytes, size_t size);

/* Reads exactly `length` hex digits; false unless they are 40 or 64. */
bool git_id_parse(struct git_id *id, const char *hex, size_t length);

/* Returns `hex`, which is empty for an id that names nothing. */
const char *git_id_format(const struct git_id *id, char hex[GIT_ID_HEX_SIZE]);

/* The same, valid until the end of the enclosing block. */
#define GIT_ID_HEX(id) git_id_format((id), (char[GIT_ID_HEX_SIZE]){ 0 })

bool git_id_equal(const struct git_id *a, const struct git_id *b);

/* Git's files store their numbers big-endian. */
static inline uint32_t git_be32(const uint8_t *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static inline void git_put_be32(uint8_t *at, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        at[i] = (uint8_t)(value >> (24 - 8 * i));
}

/* Reads the number format shared by version 4 indexes and packs. Returns the byte after it, or
 * NULL when it is cut short or too large. */
const uint8_t *git_offset_number(const uint8_t *at, const uint8_t *end, uint64_t *value);
