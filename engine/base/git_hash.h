/* Git's two hash functions, which also serve as digests of content. */
#pragma once

#include <nettle/sha1.h>
#include <nettle/sha2.h>

#include "engine/base/buf.h"
#include "engine/base/git_id.h"

struct githash {
    const struct nettle_hash *function;
    union {
        struct sha1_ctx sha1;
        struct sha256_ctx sha256;
    } context;
};

void githash_start(struct githash *hash, size_t id_size);
/* The same, followed by the header that makes the result an object's name. */
void githash_start_object(struct githash *hash, size_t id_size, const char *type, uint64_t size);
void githash_add(struct githash *hash, const void *data, size_t len);
/* Adds the next `size` bytes of a file; -ESTALE if it ends before that. */
int githash_add_file(struct githash *hash, int fd, uint64_t size);
struct git_id githash_finish(struct githash *hash);

/* Appends the digest of all that is there, as git ends its files. */
void githash_seal(struct buf *bytes, size_t id_size);

struct git_id githash_object(size_t id_size, const char *type, const void *data, size_t len);
