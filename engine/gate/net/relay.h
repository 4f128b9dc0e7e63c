/* Moves bytes both ways between two sockets until both ways have ended, passing on a half-close
 * and a reset. There is no idle time-out. Bulk data is spliced, and never enters this process. */
#pragma once

#include "engine/base/buf.h"
#include "engine/base/loop.h"
#include "engine/gate/net/ledger.h"

/* Pipes count against a quota of the user's, so all relays share a few. */
#define RELAY_PIPES 16

struct relay_pipe {
    int ends[2];
    bool made, busy;
};

struct relay_pool {
    struct relay_pipe pipes[RELAY_PIPES];
};

/* One socket, and the flow that is read from it. */
struct relay_side {
    struct relay *relay;
    struct watch watch;
    struct buf pending;      /* read, and not yet written to the other side */
    struct relay_pipe *pipe; /* the same, when spliced */
    size_t piped;
    bool bulk, ended;
    bool mark_close; /* add "Connection: close" to the HTTP response that comes first */
    uint64_t bytes;
    uint64_t *total; /* optional; also counts them */
};

struct relay {
    struct relay_pool *pool;
    struct relay_side sides[2];
    void (*done)(void *data);
    void *data;
};

/* Starts zeroed, but for each side's `pending`, `mark_close` and `total`. Borrows the sockets. */
void relay_start(struct relay *relay, struct loop *loop, struct relay_pool *pool, const int fds[2],
                 void (*done)(void *data), void *data);
void relay_clear(struct relay *relay);

/* Makes closing the socket reset its connection. */
void relay_reset_on_close(int fd);
