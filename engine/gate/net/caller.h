/* One accepted connection, from its first byte to its last. Whatever may end it frees it, so such
 * a call is the last thing that a function does. */
#pragma once

#include "engine/gate/net/dial.h"
#include "engine/gate/net/fetch.h"
#include "engine/gate/net/request.h"

struct caller {
    struct gateway *gateway;
    enum listener_role role;
    struct origin origin; /* its `fd` is the connection */
    struct watch watch;
    struct timer timer;
    int64_t started_ms;

    struct target target;
    struct admission admission;
    struct dial dial;
    int onward_fd; /* -1 until the relay starts */
    struct relay relay;
    struct refusal *refusal; /* waits for the first bytes, which tell the protocol */

    struct request request;
    struct fetch fetch;
    struct buf out; /* for the caller, when there is no relay */
    bool answering, chunked, closing;

    struct caller *prev, *next;
};

/* Takes `fd`. `port` is where a forward leads. */
void caller_accept(struct gateway *gateway, int fd, enum listener_role role, uint16_t port);
void caller_free(struct caller *caller);
/* The sandbox has sent bytes that are allowed to leave and have not yet. */
bool caller_has_unsent(const struct caller *caller);

/* Between the files of this module. */
void caller_read_request(struct caller *caller);
void caller_connect(struct caller *caller); /* to `target`, if it may */
void caller_refuse(struct caller *caller, const struct refusal *refusal); /* logs it too */
void caller_close(struct caller *caller); /* once `out` has been taken */
void caller_watch(struct caller *caller, uint32_t events, void (*ready)(void *, uint32_t));
bool caller_flush(struct caller *caller); /* false if the caller has gone */
