/* One pack of git objects, with its version 2 index. Nothing is mapped, since the agent could cut
 * the file short under us. */
#pragma once

#include "engine/base/buf.h"
#include "engine/base/git_id.h"

struct pack {
    int index_fd, data_fd;
    size_t id_size;
    uint32_t fanout[256];
};

/* `index_name` ends in ".idx". */
int pack_open(struct pack *pack, int dir_fd, const char *index_name, size_t id_size);
void pack_close(struct pack *pack);

/* The offset of an object, or 0. */
uint64_t pack_find(const struct pack *pack, const struct git_id *id);
bool pack_id_at(const struct pack *pack, uint32_t position, struct git_id *id);

/* Fills an empty `out` and returns the type; -EBADMSG, or -EFBIG past `limit` bytes. */
int pack_read(const struct pack *pack, uint64_t offset, struct buf *out, size_t limit);

/* Appends the zlib stream that starts at `offset` of a file, as packs and loose objects hold. */
int pack_inflate(int fd, uint64_t offset, struct buf *out, size_t limit);

/* Makes the result of a delta against `base` in an empty `out`. */
int pack_apply_delta(const struct buf *base, const struct buf *delta, struct buf *out,
                     size_t limit);
