#include "engine/gate/net/dns.h"

#include <arpa/nameser.h>

#include "engine/base/mem.h"

#define BATCH 64
#define TTL_S 60

enum {
    FLAG_REPLY = 0x80,
    OPCODE_MASK = 0x78,
    FLAG_RECURSE = 0x01,
    FLAG_CAN_RECURSE = 0x80,
};

/* Returns where the question ends, or 0. The only question has nothing to point back to, so
 * compression is refused with the other long labels. */
static size_t read_question(const uint8_t *query, size_t len, char name[NS_MAXCDNAME])
{
    size_t at = NS_HFIXEDSZ, used = 0;
    while (at < len && query[at]) {
        size_t label = query[at++];
        if (label > NS_MAXLABEL || at + label > len || used + label > HOST_MAX)
            return 0;
        for (size_t end = at + label; at < end; at++)
            name[used++] = (char)(strchr(".:[", query[at]) ? '?' : query[at]);
        name[used++] = '.';
    }
    name[used] = '\0';
    at += 1 + NS_QFIXEDSZ;
    return at <= len ? at : 0;
}

size_t dns_reply(struct ledger *ledger, const uint8_t *query, size_t len,
                 uint8_t reply[DNS_REPLY_MAX])
{
    if (len < NS_HFIXEDSZ || query[2] & FLAG_REPLY)
        return 0;
    memset(reply, 0, NS_HFIXEDSZ);
    memcpy(reply, query, 2);
    reply[2] = FLAG_REPLY | (query[2] & (OPCODE_MASK | FLAG_RECURSE));
    reply[3] = FLAG_CAN_RECURSE;

    char name[NS_MAXCDNAME];
    size_t end = query[4] == 0 && query[5] == 1 ? read_question(query, len, name) : 0;
    if (!end || query[2] & OPCODE_MASK) {
        reply[3] |= query[2] & OPCODE_MASK ? ns_r_notimpl : ns_r_formerr;
        return NS_HFIXEDSZ;
    }
    reply[5] = 1;
    memcpy(reply + NS_HFIXEDSZ, query + NS_HFIXEDSZ, end - NS_HFIXEDSZ);

    struct target target;
    if (!target_parse(&target, name) || target.is_address || str_ends(target.host, ".arpa") ||
        str_ends(target.host, ".invalid")) {
        /* Homes name their machines under home.arpa; the rest of .arpa is reverse look-ups. */
        if (!str_ends(name, ".home.arpa.") || !target_parse(&target, name)) {
            reply[3] |= ns_r_nxdomain;
            return end;
        }
    }
    static const uint8_t internet_address[] = { 0, ns_t_a, 0, ns_c_in };
    if (memcmp(query + end - NS_QFIXEDSZ, internet_address, NS_QFIXEDSZ) != 0)
        return end;

    struct address address = address_loopback(AF_INET);
    bool local = str_eq(target.host, "localhost") || str_ends(target.host, ".localhost");
    if (!local && !ledger_stand_in(ledger, target.host, &address)) {
        reply[3] |= ns_r_servfail;
        return end;
    }
    static const uint8_t record[] = {
        NS_CMPRSFLGS, NS_HFIXEDSZ, 0, ns_t_a, 0, ns_c_in, 0, 0, 0, TTL_S, 0, NS_INADDRSZ
    };
    reply[7] = 1;
    memcpy(reply + end, record, sizeof record);
    memcpy(reply + end + sizeof record, address.bytes + 12, NS_INADDRSZ);
    return end + sizeof record + NS_INADDRSZ;
}

void dns_serve(struct ledger *ledger, int fd)
{
    for (int i = 0; i < BATCH; i++) {
        uint8_t query[DNS_REPLY_MAX], reply[DNS_REPLY_MAX];
        union endpoint from;
        union {
            struct cmsghdr header;
            char bytes[CMSG_SPACE(sizeof(struct in_pktinfo))];
        } control = { 0 };
        struct iovec io = { query, sizeof query };
        struct msghdr packet = { .msg_name = &from,
                                 .msg_namelen = sizeof from,
                                 .msg_iov = &io,
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control };
        ssize_t got = recvmsg(fd, &packet, MSG_DONTWAIT);
        if (got < 0)
            return;
        io = (struct iovec){ reply, dns_reply(ledger, query, (size_t)got, reply) };
        struct in_pktinfo asked;
        memcpy(&asked, control.bytes + CMSG_LEN(0), sizeof asked);
        asked = (struct in_pktinfo){ .ipi_spec_dst = asked.ipi_addr };
        memcpy(control.bytes + CMSG_LEN(0), &asked, sizeof asked);
        if (io.iov_len)
            sendmsg(fd, &packet, MSG_DONTWAIT);
    }
}
