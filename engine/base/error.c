#include "engine/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void append(struct error *err, const char *separator,
                                                         const char *fmt, va_list args)
{
    size_t used = strlen(err->message);
    snprintf(err->message + used, sizeof err->message - used, "%s", separator);
    used = strlen(err->message);
    vsnprintf(err->message + used, sizeof err->message - used, fmt, args);
}

static int begin(struct error *err, int code)
{
    if (code <= 0)
        code = code ? -code : EIO;
    if (err) {
        err->code = code;
        err->message[0] = '\0';
    }
    return -code;
}

int error_say(struct error *err, int code, const char *fmt, ...)
{
    int result = begin(err, code);
    if (!err)
        return result;
    va_list args;
    va_start(args, fmt);
    append(err, "", fmt, args);
    va_end(args);
    return result;
}

int error_set(struct error *err, int code, const char *fmt, ...)
{
    char what[sizeof err->message];
    char cause[128];
    va_list args;
    va_start(args, fmt);
    vsnprintf(what, sizeof what, fmt, args);
    va_end(args);
    code = -begin(NULL, code);
    /* A long path is cut rather than the cause. */
    return error_say(err, code, "%.700s: %s", what, strerror_r(code, cause, sizeof cause));
}

int error_hint(struct error *err, const char *fmt, ...)
{
    va_list args;
    va_start(args, fmt);
    append(err, "\n  ", fmt, args);
    va_end(args);
    return -err->code;
}
