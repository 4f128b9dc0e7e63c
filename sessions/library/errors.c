/* Statuses, and the bytes that are handed to the caller. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "sessions/library/internal.h"

static _Thread_local struct error last_error;

const char *holdfast_version(void)
{
    return HOLDFAST_VERSION;
}

const char *holdfast_last_error(void)
{
    return last_error.message;
}

const char *holdfast_status_name(holdfast_status status)
{
    static const char *const names[] = { "ok",         "invalid",     "not found", "timeout",
                                         "permission", "guest error", "broken",    "unsupported",
                                         "cancelled",  "busy",        "system" };
    return (size_t)status < ARRAY_LEN(names) ? names[status] : "unknown";
}

holdfast_status library_fail(holdfast_status status, const char *message)
{
    snprintf(last_error.message, sizeof last_error.message, "%s", message);
    return status;
}

holdfast_status library_status(int result, const struct error *err)
{
    static const struct {
        int code;
        holdfast_status status;
    } table[] = {
        { EINVAL, HOLDFAST_INVALID },      { EEXIST, HOLDFAST_INVALID },
        { ENOENT, HOLDFAST_NOT_FOUND },    { ETIMEDOUT, HOLDFAST_TIMEOUT },
        { EACCES, HOLDFAST_PERMISSION },   { EPERM, HOLDFAST_PERMISSION },
        { ENOEXEC, HOLDFAST_PERMISSION },  { EFBIG, HOLDFAST_GUEST_ERROR },
        { EPROTO, HOLDFAST_GUEST_ERROR },  { ECHILD, HOLDFAST_GUEST_ERROR },
        { EPIPE, HOLDFAST_BROKEN },        { ESRCH, HOLDFAST_BROKEN },
        { EOWNERDEAD, HOLDFAST_BROKEN },   { ECONNABORTED, HOLDFAST_BROKEN },
        { ENOTSUP, HOLDFAST_UNSUPPORTED }, { ENOSYS, HOLDFAST_UNSUPPORTED },
        { ECANCELED, HOLDFAST_CANCELLED }, { EBUSY, HOLDFAST_BUSY },
        { ENOTEMPTY, HOLDFAST_BUSY },
    };
    if (result >= 0)
        return HOLDFAST_OK;
    for (size_t i = 0; i < ARRAY_LEN(table); i++)
        if (table[i].code == -result)
            return library_fail(table[i].status, err->message);
    return library_fail(HOLDFAST_SYSTEM, err->message);
}

holdfast_bytes library_bytes(struct buf *buf)
{
    size_t size = buf->len;
    return (holdfast_bytes){ buf_take(buf), size };
}

void holdfast_bytes_clear(holdfast_bytes *bytes)
{
    free(bytes->data);
    *bytes = (holdfast_bytes){ 0 };
}
