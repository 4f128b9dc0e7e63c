#include "engine/gate/net/target.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>

#include "engine/base/mem.h"

#define MAPPED(a, b, c, d)                                                                         \
    {                                                                                              \
        [10] = 0xff, 0xff, a, b, c, d                                                              \
    }
#define MAPPED_BITS 96

static const struct {
    struct address network;
    unsigned bits;
} private_networks[] = {
    { { MAPPED(0, 0, 0, 0) }, MAPPED_BITS + 8 },
    { { MAPPED(10, 0, 0, 0) }, MAPPED_BITS + 8 },
    { { MAPPED(100, 64, 0, 0) }, MAPPED_BITS + 10 },
    { { MAPPED(127, 0, 0, 0) }, MAPPED_BITS + 8 },
    { { MAPPED(168, 63, 129, 16) }, MAPPED_BITS + 32 }, /* Azure's host agent */
    { { MAPPED(169, 254, 0, 0) }, MAPPED_BITS + 16 },
    { { MAPPED(172, 16, 0, 0) }, MAPPED_BITS + 12 },
    { { MAPPED(192, 0, 0, 0) }, MAPPED_BITS + 24 },
    { { MAPPED(192, 168, 0, 0) }, MAPPED_BITS + 16 },
    { { MAPPED(224, 0, 0, 0) }, MAPPED_BITS + 3 },
    { { { 0 } }, 96 },
    { { { 0x00, 0x64, 0xff, 0x9b, 0x00, 0x01 } }, 48 },
    { { { 0xfc } }, 7 },
    { { { 0xfe, 0x80 } }, 9 },
    { { { 0xff } }, 8 },
};

static struct address from_v4_bytes(const void *bytes)
{
    struct address address = { MAPPED(0, 0, 0, 0) };
    memcpy(address.bytes + 12, bytes, 4);
    return address;
}

struct address address_v4(uint32_t number)
{
    return from_v4_bytes(&(uint32_t){ htonl(number) });
}

struct address address_loopback(int family)
{
    return family == AF_INET ? address_v4(INADDR_LOOPBACK) : (struct address){ { [15] = 1 } };
}

bool address_within(const struct address *address, const struct address *network, unsigned bits)
{
    unsigned whole = bits / 8, rest = bits % 8;
    return memcmp(address->bytes, network->bytes, whole) == 0 &&
           (!rest || (address->bytes[whole] ^ network->bytes[whole]) >> (8 - rest) == 0);
}

bool address_is_v4(const struct address *address)
{
    return address_within(address, &(struct address){ MAPPED(0, 0, 0, 0) }, MAPPED_BITS);
}

bool address_is_loopback(const struct address *address)
{
    struct address six = address_loopback(AF_INET6);
    return address_is_v4(address) ? address->bytes[12] == 127 : address_within(address, &six, 128);
}

bool address_is_private(const struct address *address)
{
    static const struct address nat64 = { { 0x00, 0x64, 0xff, 0x9b } },
                                six_to_four = { { 0x20, 2 } };
    struct address plain = *address;
    if (address_within(address, &nat64, 96))
        plain = from_v4_bytes(address->bytes + 12);
    else if (address_within(address, &six_to_four, 16))
        plain = from_v4_bytes(address->bytes + 2);
    for (size_t i = 0; i < ARRAY_LEN(private_networks); i++)
        if (address_within(&plain, &private_networks[i].network, private_networks[i].bits))
            return true;
    return false;
}

socklen_t endpoint_make(union endpoint *out, const struct address *address, uint16_t port)
{
    if (address_is_v4(address)) {
        out->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
        memcpy(&out->v4.sin_addr, address->bytes + 12, 4);
        return sizeof out->v4;
    }
    out->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
    memcpy(&out->v6.sin6_addr, address->bytes, 16);
    return sizeof out->v6;
}

struct address endpoint_address(const union endpoint *endpoint)
{
    if (endpoint->any.sa_family == AF_INET)
        return from_v4_bytes(&endpoint->v4.sin_addr);
    struct address address;
    memcpy(address.bytes, &endpoint->v6.sin6_addr, 16);
    return address;
}

uint16_t endpoint_port(const union endpoint *endpoint)
{
    return ntohs(endpoint->v4.sin_port); /* both families keep it in one place */
}

struct target target_of(const struct address *address, uint16_t port)
{
    struct target target = { .port = port, .is_address = true, .address = *address };
    if (address_is_v4(address))
        inet_ntop(AF_INET, address->bytes + 12, target.host, sizeof target.host);
    else
        inet_ntop(AF_INET6, address->bytes, target.host, sizeof target.host);
    return target;
}

int target_number(const char *text, int max)
{
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > 5 || text[digits])
        return -1;
    long number = strtol(text, NULL, 10);
    return number <= max ? (int)number : -1;
}

/* Brings a name to its one spelling, in place. */
static bool clean_name(char *name)
{
    size_t len = strlen(name), label = 0;
    if (len && name[len - 1] == '.')
        name[--len] = '\0';
    for (char *at = name; *at; at++) {
        *at = (char)tolower((unsigned char)*at);
        if (*at == '.' ? label == 0 : !strchr("abcdefghijklmnopqrstuvwxyz0123456789-_", *at))
            return false;
        label = *at == '.' ? 0 : label + 1;
        if (label > 63)
            return false;
    }
    return label > 0 && len <= HOST_MAX;
}

bool target_parse(struct target *target, const char *text)
{
    char copy[sizeof(struct target_text)];
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return false;
    char *host = copy, *colon = strchr(copy, ':');
    bool six = colon != strrchr(copy, ':');
    if (*host == '[') {
        char *end = strchr(++host, ']');
        if (!end || (end[1] && end[1] != ':'))
            return false;
        *end = '\0';
        colon = end[1] ? end + 1 : NULL;
        six = true;
    } else if (six) {
        colon = NULL;
    }
    int port = 0;
    if (colon) {
        *colon = '\0';
        if ((port = target_number(colon + 1, UINT16_MAX)) <= 0)
            return false;
    }

    struct address address;
    struct in_addr four;
    if (six ? inet_pton(AF_INET6, host, address.bytes) != 1 : !clean_name(host))
        return false;
    if (!six && !inet_aton(host, &four)) {
        *target = (struct target){ .port = (uint16_t)port };
        memcpy(target->host, host, strlen(host) + 1);
        return true;
    }
    if (!six)
        address = from_v4_bytes(&four);
    *target = target_of(&address, (uint16_t)port);
    return true;
}

struct target_text target_text(const struct target *target)
{
    struct target_text out;
    bool six = target->is_address && !address_is_v4(&target->address);
    int len = snprintf(out.text, sizeof out.text, six ? "[%s]" : "%s", target->host);
    if (target->port)
        snprintf(out.text + len, sizeof out.text - (size_t)len, ":%u", target->port);
    return out;
}
