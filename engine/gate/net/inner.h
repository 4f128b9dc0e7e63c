/* The sandbox's network namespace: setting it up from within, and making sockets in it from
 * without. Every socket here is non-blocking; failures are negative errnos. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "engine/gate/net/target.h"

#define INNER_ADDRESS 0xc6120001U /* 198.18.0.1; without it, resolvers think there is no IPv4 */
/* A privileged port, so no server inside could have wanted it. */
#define INNER_PROXY_PORT 808
#define INNER_PROXY_URL "http://127.0.0.1:808"

/* From within. With `routed`, every IPv4 address then leads to the gateway (syn.h). */
int inner_bring_up(bool routed);
/* Makes the IPv6 address local, so that a socket can listen on it. */
int inner_claim(const struct address *address);
int inner_dns_socket(void);
int inner_syn_socket(void);

/* From without. The socket `anchor` (borrowed) tells which namespace. A child process goes in and
 * makes the sockets, as nothing that entered could come back; the caller's SIGCHLD reaps it. */
struct door {
    int anchor;
    int link; /* to the child; -1 until it is needed */
};
/* A NULL door makes the socket in our own namespace. */
int inner_socket(struct door *door, int family, int type, int protocol);
void inner_close_door(struct door *door);
/* Descriptors for the namespace itself, and for the user namespace that owns it. */
int inner_namespaces(int anchor, int *net_fd, int *user_fd);

/* With `foreign`, the address need not be the namespace's own, and a server that listens on every
 * address does not stand in the way. Pass what it accepts to inner_accepted. */
int inner_listen(struct door *door, const struct address *address, uint16_t port, bool foreign);
void inner_accepted(int fd);

int inner_option(int fd, int level, int name, int value);
