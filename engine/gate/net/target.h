/* Where a connection goes, in one spelling, so that what is checked is what is dialled. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#define HOST_MAX 253

/* An IPv4 address is held in its IPv6-mapped form. */
struct address {
    uint8_t bytes[16];
};

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct address address_v4(uint32_t number);
struct address address_loopback(int family);
bool address_is_v4(const struct address *address);
bool address_within(const struct address *address, const struct address *network, unsigned bits);
bool address_is_loopback(const struct address *address);
/* Loopback, link-local, private, shared or multicast, also when wrapped for a translator. */
bool address_is_private(const struct address *address);

socklen_t endpoint_make(union endpoint *out, const struct address *address, uint16_t port);
struct address endpoint_address(const union endpoint *endpoint);
uint16_t endpoint_port(const union endpoint *endpoint);

struct target {
    char host[HOST_MAX + 1]; /* lower case, with no final dot and no brackets */
    uint16_t port;           /* 0: none was given */
    bool is_address;
    struct address address;
};

/* HOST, HOST:PORT, [IPV6]:PORT or a bare IPv6 address. Every numeric spelling that a resolver
 * would take for an address ("0x7f.1") is that address. False if it is none of these. */
bool target_parse(struct target *target, const char *text);
struct target target_of(const struct address *address, uint16_t port);

/* Returned by value, for use in place. */
struct target_text {
    char text[HOST_MAX + 10];
};
struct target_text target_text(const struct target *target);

/* A decimal number from 0 to `max` and nothing else, or -1. */
int target_number(const char *text, int max);
