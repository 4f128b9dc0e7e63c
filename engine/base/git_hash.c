#include "engine/base/git_hash.h"

#include <nettle/nettle-meta.h>
#include <stdio.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"

#define CHUNK_BYTES 65536

void githash_start(struct githash *hash, size_t id_size)
{
    hash->function = id_size == GIT_ID_SHA1 ? &nettle_sha1 : &nettle_sha256;
    hash->function->init(&hash->context);
}

void githash_start_object(struct githash *hash, size_t id_size, const char *type, uint64_t size)
{
    char header[48];
    int len = snprintf(header, sizeof header, "%s %llu", type, (unsigned long long)size);
    githash_start(hash, id_size);
    githash_add(hash, header, (size_t)len + 1);
}

void githash_add(struct githash *hash, const void *data, size_t len)
{
    if (len)
        hash->function->update(&hash->context, len, data);
}

int githash_add_file(struct githash *hash, int fd, uint64_t size)
{
    AUTO_FREE uint8_t *bytes = xmalloc(CHUNK_BYTES);
    for (uint64_t left = size; left;) {
        ssize_t got = io_read_full(fd, bytes, (size_t)MIN(left, CHUNK_BYTES));
        if (got <= 0)
            return got < 0 ? (int)got : -ESTALE;
        githash_add(hash, bytes, (size_t)got);
        left -= (uint64_t)got;
    }
    return 0;
}

struct git_id githash_finish(struct githash *hash)
{
    struct git_id id = { .size = (uint8_t)hash->function->digest_size };
    hash->function->digest(&hash->context, id.size, id.bytes);
    return id;
}

struct git_id githash_object(size_t id_size, const char *type, const void *data, size_t len)
{
    struct githash hash;
    githash_start_object(&hash, id_size, type, len);
    githash_add(&hash, data, len);
    return githash_finish(&hash);
}

void githash_seal(struct buf *bytes, size_t id_size)
{
    struct githash hash;
    githash_start(&hash, id_size);
    githash_add(&hash, bytes->data, bytes->len);
    struct git_id digest = githash_finish(&hash);
    buf_add(bytes, digest.bytes, digest.size);
}
