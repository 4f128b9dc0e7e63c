/* First packets of connections that leave the sandbox directly.
 *
 * The default route inside points at loopback, but the addresses it covers are not the sandbox's
 * own, so the kernel can send no reset for them and a connection just waits. A raw socket sees its
 * SYN; the gateway listens on that address and port, and sends the SYN round again. So every port
 * works, and none is kept from the sandbox's own servers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/gate/net/target.h"

struct syn {
    uint8_t packet[160];
    size_t len;
    struct address address; /* where it is going */
    uint16_t port;
};

/* Fills in the destination; false unless the packet is a fresh SYN for somewhere outside. */
bool syn_parse(struct syn *syn);

/* Keeps other traffic off the raw socket. Compiling the filter is too dear for a launch. */
void syn_filter(int fd);
/* Takes the next SYN, dropping what comes before it. With `peek` the SYN itself stays. */
bool syn_next(int fd, struct syn *syn, bool peek);
void syn_resend(int fd, struct syn *syn);
