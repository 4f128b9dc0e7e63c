/* Making the onward connection: to checked addresses, trying the next while one is slow; or as a
 * tunnel through the host's proxy. */
#pragma once

#include "engine/gate/net/inner.h"
#include "engine/gate/net/resolver.h"
#include "engine/gate/net/transfers.h"

struct dial_attempt {
    struct dial *dial;
    struct watch watch;
};

struct dial {
    /* Set by the caller. `done` may be called at once, and gets the socket, or -1 and why. */
    struct loop *loop;
    void (*done)(void *data, int fd, const char *failure);
    void *data;

    struct door *door;
    struct addresses addresses;
    uint16_t port;
    struct dial_attempt attempts[ADDRESSES_MAX];
    size_t started, failed;
    int error;
    struct timer timer;
    struct transfer transfer;
};

/* With a door, the addresses are the sandbox's. */
void dial_direct(struct dial *dial, struct door *door, const struct addresses *addresses,
                 uint16_t port);
void dial_through(struct dial *dial, struct transfers *transfers, const char *proxy,
                  const struct target *target);
void dial_cancel(struct dial *dial);
