/* Whole zstd frames with a checksum. A frame may lean on a prefix: the bytes that came before it,
 * which its reader must supply too. */
#pragma once

#include "engine/base/buf.h"

/* Zeroed is ready. It keeps working memory between calls, until it is cleared. */
struct zframe {
    struct ZSTD_CCtx_s *packer;
    struct ZSTD_DCtx_s *unpacker;
};

/* Both append to `out`, and take NULL for no prefix. */
int zframe_pack(struct zframe *state, struct buf *out, const void *data, size_t len,
                const struct buf *prefix);
/* -EBADMSG unless the frame is sound and holds exactly `size` bytes. */
int zframe_unpack(struct zframe *state, struct buf *out, const void *frame, size_t len, size_t size,
                  const struct buf *prefix);
void zframe_clear(struct zframe *state);
