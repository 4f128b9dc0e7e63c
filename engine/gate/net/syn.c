#include "engine/gate/net/syn.h"

#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

#include "engine/base/mem.h"
#include "engine/gate/net/inner.h"

#define RESENT_TTL 1 /* marks our own copies */
#define DROPS_MAX 1024

enum {
    AT_TTL = offsetof(struct ip, ip_ttl),
    AT_SOURCE = offsetof(struct ip, ip_src),
    AT_DESTINATION = offsetof(struct ip, ip_dst),
    AT_FLAGS = offsetof(struct tcphdr, th_flags),
    AT_CHECKSUM = offsetof(struct tcphdr, th_sum),
};

static size_t header_len(const struct syn *syn)
{
    return (size_t)(syn->packet[0] & 0xf) * 4;
}

static uint32_t read_16(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 8 | bytes[1];
}

bool syn_parse(struct syn *syn)
{
    const uint8_t *ip = syn->packet, *tcp = ip + header_len(syn);
    if (syn->len > sizeof syn->packet || header_len(syn) < sizeof(struct ip) ||
        syn->len < header_len(syn) + sizeof(struct tcphdr))
        return false;
    uint32_t destination = read_16(ip + AT_DESTINATION) << 16 | read_16(ip + AT_DESTINATION + 2);
    syn->address = address_v4(destination);
    syn->port = (uint16_t)read_16(tcp + offsetof(struct tcphdr, th_dport));
    return (tcp[AT_FLAGS] & (TH_SYN | TH_ACK)) == TH_SYN && ip[AT_TTL] != RESENT_TTL && syn->port &&
           destination != INNER_ADDRESS && !address_is_loopback(&syn->address);
}

void syn_filter(int fd)
{
    static struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, AT_DESTINATION),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IN_LOOPBACKNET, 5, 0),
        BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, AT_FLAGS),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, TH_SYN | TH_ACK),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_SYN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, UINT16_MAX),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog program = { ARRAY_LEN(code), code };
    setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program);
    inner_option(fd, SOL_SOCKET, SO_RCVBUF, 1 << 20);
}

bool syn_next(int fd, struct syn *syn, bool peek)
{
    for (int i = 0; i < DROPS_MAX; i++) {
        int flags = MSG_DONTWAIT | MSG_TRUNC;
        ssize_t got = recv(fd, syn->packet, sizeof syn->packet, flags | (peek ? MSG_PEEK : 0));
        if (got <= 0)
            break;
        syn->len = (size_t)got;
        if (syn_parse(syn))
            return true;
        if (peek)
            recv(fd, NULL, 0, flags);
    }
    return false;
}

void syn_resend(int fd, struct syn *syn)
{
    /* Loopback leaves the checksum unfinished, but expects one of a raw packet. */
    uint8_t *tcp = syn->packet + header_len(syn);
    size_t len = syn->len - header_len(syn);
    uint32_t sum = IPPROTO_TCP + (uint32_t)len;
    tcp[AT_CHECKSUM] = tcp[AT_CHECKSUM + 1] = 0;
    for (size_t i = 0; i < 8; i += 2)
        sum += read_16(syn->packet + AT_SOURCE + i);
    for (size_t i = 0; i < len; i++)
        sum += i % 2 ? tcp[i] : (uint32_t)tcp[i] << 8;
    while (sum >> 16)
        sum = (sum & 0xffff) + (sum >> 16);
    tcp[AT_CHECKSUM] = (uint8_t)(~sum >> 8);
    tcp[AT_CHECKSUM + 1] = (uint8_t)~sum;
    syn->packet[AT_TTL] = RESENT_TTL;

    union endpoint to;
    socklen_t size = endpoint_make(&to, &syn->address, 0);
    sendto(fd, syn->packet, syn->len, MSG_DONTWAIT, &to.any, size);
}
