/* The fastest regular level: the supervisor compresses in the path of the agent's output. */
#include "sessions/store/zframe.h"

#include <zstd.h>

#include "engine/base/mem.h"

int zframe_pack(struct zframe *state, struct buf *out, const void *data, size_t len,
                const struct buf *prefix)
{
    if (!state->packer)
        state->packer = ZSTD_createCCtx();
    if (!state->packer)
        return -ENOMEM;
    ZSTD_CCtx_setParameter(state->packer, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(state->packer, ZSTD_c_checksumFlag, 1);
    if (prefix && prefix->len)
        ZSTD_CCtx_refPrefix(state->packer, prefix->data, prefix->len);

    size_t room = ZSTD_compressBound(len);
    size_t size = ZSTD_compress2(state->packer, buf_reserve(out, room), room, data, len);
    if (ZSTD_isError(size))
        return -ENOMEM;
    buf_commit(out, size);
    return 0;
}

int zframe_unpack(struct zframe *state, struct buf *out, const void *frame, size_t len, size_t size,
                  const struct buf *prefix)
{
    if (!state->unpacker)
        state->unpacker = ZSTD_createDCtx();
    if (!state->unpacker)
        return -ENOMEM;
    ZSTD_DCtx_reset(state->unpacker, ZSTD_reset_session_and_parameters);
    if (prefix && prefix->len)
        ZSTD_DCtx_refPrefix(state->unpacker, prefix->data, prefix->len);
    if (ZSTD_decompressDCtx(state->unpacker, buf_reserve(out, size), size, frame, len) != size)
        return -EBADMSG;
    buf_commit(out, size);
    return 0;
}

void zframe_clear(struct zframe *state)
{
    ZSTD_freeCCtx(state->packer);
    ZSTD_freeDCtx(state->unpacker);
    *state = (struct zframe){ 0 };
}
