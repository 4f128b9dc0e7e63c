#include "diffview/binary.h"

#include <inttypes.h>
#include <nettle/base16.h>
#include <nettle/sha1.h>
#include <stdio.h>
#include <zlib.h>

#include "engine/base/mem.h"

#define BLOCK_BYTES (1U << 16)
#define LINE_BYTES 52

static int add_blob_id(const struct diff_side *side, struct buf *out, struct error *err)
{
    uint8_t id[SHA1_DIGEST_SIZE] = { 0 };
    if (side->mode) {
        AUTO_FREE uint8_t *block = xmalloc(BLOCK_BYTES);
        struct sha1_ctx hash;
        sha1_init(&hash);
        ssize_t got = snprintf((char *)block, BLOCK_BYTES, "blob %" PRIu64, side->size) + 1;
        for (uint64_t at = 0; got > 0; at += (uint64_t)got) {
            sha1_update(&hash, (size_t)got, block);
            if ((got = diff_side_read(side, at, block, BLOCK_BYTES, err)) < 0)
                return (int)got;
        }
        sha1_digest(&hash, sizeof id, id);
    }
    base16_encode_update(buf_reserve(out, 2 * sizeof id), sizeof id, id);
    buf_commit(out, 2 * sizeof id);
    return 0;
}

int binary_write_index(const struct diff_side *old_side, const struct diff_side *new_side,
                       struct patch_out *out, struct error *err)
{
    buf_add_str(&out->text, "index ");
    int rc = add_blob_id(old_side, &out->text, err);
    if (rc < 0)
        return rc;
    buf_add_str(&out->text, "..");
    return add_blob_id(new_side, &out->text, err);
}

/* A letter for the length, then five digits for every four bytes. */
static void add_base85_line(struct buf *out, const uint8_t *bytes, size_t len)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                 "!#$%&()*+-;<=>?@^_`{|}~";
    char *line = buf_reserve(out, 2 + LINE_BYTES / 4 * 5), *end = line;
    *end++ = (char)(len <= 26 ? 'A' + len - 1 : 'a' + len - 27);
    for (size_t at = 0; at < len; at += 4, end += 5) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 4; i++)
            group = group << 8 | (i < len ? bytes[i] : 0);
        for (int i = 4; i >= 0; i--, group /= 85)
            end[i] = digits[group % 85];
    }
    *end++ = '\n';
    buf_commit(out, (size_t)(end - line));
}

static void drop_stream(z_stream *stream)
{
    deflateEnd(stream);
}

int binary_write_literal(const struct diff_side *side, struct patch_out *out, struct error *err)
{
    __attribute__((cleanup(drop_stream))) z_stream stream = { 0 };
    if (deflateInit(&stream, Z_BEST_SPEED) != Z_OK)
        return error_set(err, ENOMEM, "cannot compress the file");
    AUTO_FREE uint8_t *block = xmalloc(BLOCK_BYTES);
    uint8_t packed[LINE_BYTES * 256];
    buf_printf(&out->text, "literal %" PRIu64 "\n", side->size);
    uint64_t at = 0;
    for (int status = Z_OK; status != Z_STREAM_END;) {
        stream.next_out = packed;
        stream.avail_out = sizeof packed;
        while (stream.avail_out > 0 && status != Z_STREAM_END) {
            if (stream.avail_in == 0) {
                ssize_t got = diff_side_read(side, at, block, BLOCK_BYTES, err);
                if (got < 0)
                    return (int)got;
                at += (uint64_t)got;
                stream.next_in = block;
                stream.avail_in = (uInt)got;
            }
            status = deflate(&stream, at == side->size ? Z_FINISH : Z_NO_FLUSH);
        }
        size_t len = sizeof packed - stream.avail_out;
        for (size_t done = 0; done < len; done += LINE_BYTES)
            add_base85_line(&out->text, packed + done, MIN(LINE_BYTES, len - done));
        int rc = patch_flush_if_full(out, err);
        if (rc < 0)
            return rc;
    }
    buf_add_char(&out->text, '\n');
    return 0;
}
