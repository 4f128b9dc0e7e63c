/* Failures that a person will read. A function that can fail returns a negative errno. */
#pragma once

#include <errno.h>

struct error {
    int code; /* a positive errno, or 0 */
    char message[1024];
};

/* Formats the message, appends the text for `code`, and returns -code. `err` may be NULL. */
int error_set(struct error *err, int code, const char *fmt, ...)
    __attribute__((format(printf, 3, 4)));

/* The same, for a message that already names the cause. */
int error_say(struct error *err, int code, const char *fmt, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds the fix on a line of its own. Returns -err->code, so `err` must not be NULL. */
int error_hint(struct error *err, const char *fmt, ...) __attribute__((format(printf, 2, 3)));
