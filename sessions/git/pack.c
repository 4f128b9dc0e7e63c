#include "sessions/git/pack.h"

#include <zlib.h>

#include "engine/base/mem.h"
#include "engine/base/tree.h"

#define INDEX_IDS_AT (8 + 4 * 256)
#define CHAIN_MAX 4096                       /* as deep as git ever writes */
#define BASE_MIN_LIMIT ((size_t)512 << 20)   /* git makes no delta of a larger file */
#define CHAIN_MAX_BYTES ((uint64_t)16 << 30) /* rebuilt on the way to one object */

enum {
    ENTRY_OFFSET_DELTA = 6,
    ENTRY_ID_DELTA = 7
};

static bool read_at(int fd, void *data, size_t len, uint64_t offset)
{
    return pread(fd, data, len, (off_t)offset) == (ssize_t)len;
}

int pack_open(struct pack *pack, int dir_fd, const char *index_name, size_t id_size)
{
    AUTO_FREE char *name = xasprintf("%.*s.pack", (int)strlen(index_name) - 4, index_name);
    AUTO_FD int index_fd = tree_open_regular(dir_fd, index_name, NULL);
    AUTO_FD int data_fd = tree_open_regular(dir_fd, name, NULL);
    uint8_t head[INDEX_IDS_AT];
    if (index_fd < 0 || data_fd < 0)
        return MIN(index_fd, data_fd);
    if (!read_at(index_fd, head, sizeof head, 0) || memcmp(head, "\377tOc\0\0\0\2", 8) != 0)
        return -EBADMSG;
    *pack = (struct pack){ take_fd(&index_fd), take_fd(&data_fd), id_size };
    for (size_t i = 0; i < ARRAY_LEN(pack->fanout); i++)
        pack->fanout[i] = git_be32(head + 8 + 4 * i);
    return 0;
}

void pack_close(struct pack *pack)
{
    drop_fd(&pack->index_fd);
    drop_fd(&pack->data_fd);
}

bool pack_id_at(const struct pack *pack, uint32_t position, struct git_id *id)
{
    *id = (struct git_id){ .size = (uint8_t)pack->id_size };
    return position < pack->fanout[255] && read_at(pack->index_fd, id->bytes, id->size,
                                                   INDEX_IDS_AT + (uint64_t)position * id->size);
}

static uint64_t offset_at(const struct pack *pack, uint64_t position)
{
    uint64_t count = pack->fanout[255], table = INDEX_IDS_AT + count * (pack->id_size + 4);
    uint8_t bytes[8];
    if (!read_at(pack->index_fd, bytes, 4, table + 4 * position))
        return 0;
    uint64_t small = git_be32(bytes);
    if (small >> 31 == 0)
        return small;
    if (!read_at(pack->index_fd, bytes, 8, table + 4 * count + 8 * (small & INT32_MAX)))
        return 0;
    return (uint64_t)git_be32(bytes) << 32 | git_be32(bytes + 4);
}

uint64_t pack_find(const struct pack *pack, const struct git_id *id)
{
    uint32_t low = id->bytes[0] ? pack->fanout[id->bytes[0] - 1] : 0;
    uint32_t high = pack->fanout[id->bytes[0]];
    for (struct git_id found; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (!pack_id_at(pack, middle, &found))
            break;
        int order = memcmp(found.bytes, id->bytes, pack->id_size);
        if (order == 0)
            return offset_at(pack, middle);
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

int pack_inflate(int fd, uint64_t offset, struct buf *out, size_t limit)
{
    z_stream stream = { 0 };
    uint8_t input[16384];
    int status = inflateInit(&stream);
    while (status == Z_OK && stream.total_out <= limit) {
        if (!stream.avail_in) {
            ssize_t got = pread(fd, input, sizeof input, (off_t)(offset + stream.total_in));
            if (got <= 0)
                break;
            stream.next_in = input;
            stream.avail_in = (uInt)got;
        }
        size_t room = MIN(MAX(stream.total_out, 4096), 1 << 20);
        stream.next_out = (Bytef *)buf_reserve(out, room);
        stream.avail_out = (uInt)room;
        status = inflate(&stream, Z_NO_FLUSH);
        buf_commit(out, room - stream.avail_out);
    }
    bool too_large = stream.total_out > limit;
    inflateEnd(&stream);
    return too_large ? -EFBIG : status == Z_STREAM_END ? 0 : -EBADMSG;
}

static const uint8_t *delta_size(const uint8_t *at, const uint8_t *end, uint64_t *size)
{
    *size = 0;
    for (unsigned shift = 0; at && at < end && shift < 63; shift += 7) {
        *size |= (uint64_t)(*at & 0x7f) << shift;
        if (!(*at++ & 0x80))
            return at;
    }
    return NULL;
}

int pack_apply_delta(const struct buf *base, const struct buf *delta, struct buf *out, size_t limit)
{
    const uint8_t *at = (const uint8_t *)buf_str(delta), *end = at + delta->len;
    uint64_t base_size = 0, size = 0;
    at = delta_size(delta_size(at, end, &base_size), end, &size);
    if (!at || base_size != base->len)
        return -EBADMSG;
    if (size > limit)
        return -EFBIG;
    while (at < end) {
        uint8_t op = *at++;
        uint64_t fields = 0; /* four bytes of offset, then three of length */
        for (unsigned i = 0; (op & 0x80) && i < 7; i++)
            if (op >> i & 1) {
                if (at == end)
                    return -EBADMSG;
                fields |= (uint64_t)*at++ << 8 * i;
            }
        size_t from = (uint32_t)fields, len = !(op & 0x80)   ? op
                                              : fields >> 32 ? fields >> 32
                                                             : 65536;
        if (!op || len > size - out->len ||
            (op & 0x80 ? from + len > base->len : len > (size_t)(end - at)))
            return -EBADMSG;
        buf_add(out, op & 0x80 ? (const void *)(base->data + from) : at, len);
        at += op & 0x80 ? 0 : len;
    }
    return out->len == size ? 0 : -EBADMSG;
}

/* Reads the entry at `*offset`. Leaves there where its base is, or 0, and returns its type. */
static int read_entry(const struct pack *pack, uint64_t *offset, uint64_t *data_at)
{
    uint8_t head[64];
    ssize_t got = pread(pack->data_fd, head, sizeof head, (off_t)*offset);
    if (got <= 0)
        return -EBADMSG;
    const uint8_t *at = head, *end = head + got;
    int type = head[0] >> 4 & 7;
    while (at < end && (*at++ & 0x80)) /* the size, which inflating tells anyway */
        continue;
    uint64_t base = 0;
    if (type == ENTRY_OFFSET_DELTA) {
        at = git_offset_number(at, end, &base);
        base = at && base < *offset ? *offset - base : 0;
    } else if (type == ENTRY_ID_DELTA && (size_t)(end - at) >= pack->id_size) {
        struct git_id id = git_id_from_bytes(at, pack->id_size);
        base = pack_find(pack, &id);
        at += id.size;
    }
    if (!base && (type < 1 || type > 4))
        return -EBADMSG;
    *data_at = *offset + (uint64_t)(at - head);
    *offset = base;
    return type;
}

int pack_read(const struct pack *pack, uint64_t offset, struct buf *out, size_t limit)
{
    AUTO_FREE uint64_t *chain = NULL;
    size_t depth = 0, base_limit = MAX(limit, BASE_MIN_LIMIT);
    int type = 0;
    while (offset)
        if (depth > CHAIN_MAX || (type = read_entry(pack, &offset, ARRAY_PUSH(chain, depth))) < 0)
            return -EBADMSG;
    if (!depth--)
        return -EBADMSG;
    int result = pack_inflate(pack->data_fd, chain[depth], out, depth ? base_limit : limit);
    for (uint64_t rebuilt = 0; result == 0 && depth--; rebuilt += out->len) {
        AUTO_BUF struct buf delta = { 0 }, base = *out;
        *out = (struct buf){ 0 };
        result = rebuilt > CHAIN_MAX_BYTES
                     ? -EFBIG
                     : pack_inflate(pack->data_fd, chain[depth], &delta, base_limit);
        if (result == 0)
            result = pack_apply_delta(&base, &delta, out, depth ? base_limit : limit);
    }
    return result < 0 ? result : type;
}
