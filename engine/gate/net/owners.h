/* Which of the sandbox's sockets exist, and which process holds each. `diag` is a
 * NETLINK_SOCK_DIAG socket in the sandbox's namespace, used by nobody else. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The inode of the socket at the other end of `fd`; 0 if no process holds it any more. */
uint32_t owners_peer_inode(int diag, int fd);

struct inner_listener {
    uint16_t port;
    uint32_t inode;
};
/* Those that a connection to loopback would reach, one for each port. Returns how many. */
size_t owners_listeners(int diag, struct inner_listener *out, size_t max);

/* Remembers the last find, as a process that connects tends to connect again. */
struct owner_search {
    pid_t init_pid;
    pid_t last_pid;
    int last_fd;
};
/* Returns 0 if no process below init holds the socket. */
pid_t owners_find(struct owner_search *search, uint32_t inode);
