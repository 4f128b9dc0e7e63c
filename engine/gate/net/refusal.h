/* Why a connection or a request did not go through, said in the client's own protocol. */
#pragma once

#include <stdbool.h>

#include "engine/base/buf.h"

enum refusal_status {
    REFUSAL_MALFORMED = 400,
    REFUSAL_DENIED = 403,
    REFUSAL_SLOW = 408,
    REFUSAL_LONG_BODY = 413,
    REFUSAL_LONG_HEAD = 431,
    REFUSAL_UNREACHABLE = 502, /* it was allowed, and failed */
    REFUSAL_BUSY = 503,
};

struct refusal {
    enum refusal_status status;
    bool quiet; /* known noise: only counted */
    bool asked; /* the approval queue has told the user already */
    char reason[512], fix[512];
};

struct refusal refusal_make(enum refusal_status status, const char *fmt, ...)
    __attribute__((format(printf, 2, 3)));

/* Appends the reason and the fix as one printable line. */
void refusal_write_text(const struct refusal *refusal, struct buf *out);
void refusal_write_http(const struct refusal *refusal, struct buf *out);
/* For a client that did not use the proxy, by the first bytes it sent: HTTP, TLS or SSH. Appends
 * nothing for another protocol. */
void refusal_write_for(const struct refusal *refusal, const char *greeting, size_t len,
                       struct buf *out);
