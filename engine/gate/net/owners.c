#include "engine/gate/net/owners.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/procs.h"
#include "engine/base/tree.h"
#include "engine/gate/net/target.h"

#define NEARBY_FDS 4

struct query {
    struct nlmsghdr header;
    struct inet_diag_req_v2 body;
};

union answers {
    struct nlmsghdr first;
    char bytes[32768];
};

static struct query query_for(int family, uint16_t flags, uint32_t states)
{
    return (struct query){
        { sizeof(struct query), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | flags },
        { .sdiag_family = (uint8_t)family,
          .sdiag_protocol = IPPROTO_TCP,
          .idiag_states = states,
          .id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
    };
}

static void copy_end(const union endpoint *end, uint32_t address[4], uint16_t *port)
{
    *port = end->v4.sin_port;
    if (end->any.sa_family == AF_INET)
        address[0] = end->v4.sin_addr.s_addr;
    else
        memcpy(address, &end->v6.sin6_addr, sizeof end->v6.sin6_addr);
}

uint32_t owners_peer_inode(int diag, int fd)
{
    union endpoint ours = { 0 }, theirs = { 0 };
    if (getsockname(fd, &ours.any, &(socklen_t){ sizeof ours }) < 0 ||
        getpeername(fd, &theirs.any, &(socklen_t){ sizeof theirs }) < 0)
        return 0;
    struct query query = query_for(ours.any.sa_family, 0, UINT32_MAX);
    copy_end(&theirs, query.body.id.idiag_src, &query.body.id.idiag_sport);
    copy_end(&ours, query.body.id.idiag_dst, &query.body.id.idiag_dport);
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply;
    if (send(diag, &query, sizeof query, 0) < 0 ||
        recv(diag, &reply, sizeof reply, 0) != sizeof reply)
        return 0;
    return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY ? reply.body.idiag_inode : 0;
}

static bool serves_loopback(const struct inet_diag_msg *found)
{
    struct address address = address_v4(ntohl(found->id.idiag_src[0]));
    if (found->idiag_family == AF_INET6)
        memcpy(address.bytes, found->id.idiag_src, sizeof address.bytes);
    const struct address reached[] = {
        address_v4(INADDR_ANY), address_loopback(AF_INET), { { 0 } }, address_loopback(AF_INET6)
    };
    for (size_t i = 0; i < ARRAY_LEN(reached); i++)
        if (address_within(&address, &reached[i], 128))
            return true;
    return false;
}

static size_t add_listener(const struct inet_diag_msg *found, struct inner_listener *out,
                           size_t count)
{
    uint16_t port = ntohs(found->id.idiag_sport);
    for (size_t i = 0; i < count; i++)
        if (out[i].port == port)
            return count;
    out[count] = (struct inner_listener){ port, found->idiag_inode };
    return count + 1;
}

size_t owners_listeners(int diag, struct inner_listener *out, size_t max)
{
    static const int families[] = { AF_INET, AF_INET6 };
    AUTO_FREE union answers *answers = xmalloc(sizeof *answers);
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_LEN(families); i++) {
        struct query query = query_for(families[i], NLM_F_DUMP, 1U << TCP_LISTEN);
        send(diag, &query, sizeof query, 0);
        /* Each read makes the kernel write the next part, so the socket is empty only at the end.
         */
        for (ssize_t got; (got = recv(diag, answers, sizeof *answers, 0)) > 0;) {
            for (size_t at = 0; at + NLMSG_LENGTH(sizeof(struct inet_diag_msg)) <= (size_t)got;) {
                struct nlmsghdr *header = (void *)(answers->bytes + at);
                const struct inet_diag_msg *found = NLMSG_DATA(header);
                if (header->nlmsg_type == SOCK_DIAG_BY_FAMILY && count < max &&
                    serves_loopback(found))
                    count = add_listener(found, out, count);
                at += NLMSG_ALIGN(header->nlmsg_len);
            }
        }
    }
    return count;
}

static bool links_to(int dir_fd, const char *name, const char *wanted)
{
    char link[32] = "";
    return readlinkat(dir_fd, name, link, sizeof link - 1) > 0 && str_eq(link, wanted);
}

static bool holds_nearby(struct owner_search *search, const char *wanted)
{
    for (int fd = search->last_fd; search->last_pid && fd < search->last_fd + NEARBY_FDS; fd++) {
        char path[48];
        snprintf(path, sizeof path, "/proc/%d/fd/%d", search->last_pid, fd);
        if (links_to(AT_FDCWD, path, wanted)) {
            search->last_fd = fd;
            return true;
        }
    }
    return false;
}

static bool holds(struct owner_search *search, pid_t pid, const char *wanted)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    AUTO_DIR DIR *dir = opendir(path);
    for (struct dirent *entry; dir && (entry = tree_next(dir));) {
        if (links_to(dirfd(dir), entry->d_name, wanted)) {
            search->last_pid = pid;
            search->last_fd = (int)strtol(entry->d_name, NULL, 10);
            return true;
        }
    }
    return false;
}

pid_t owners_find(struct owner_search *search, uint32_t inode)
{
    char wanted[32];
    snprintf(wanted, sizeof wanted, "socket:[%u]", inode);
    if (!inode)
        return 0;
    if (holds_nearby(search, wanted))
        return search->last_pid;
    AUTO_PROCS struct procs procs = { 0 };
    procs_below(search->init_pid, &procs);
    for (size_t i = procs.count; i-- > 0;) /* the youngest are the likeliest */
        if (holds(search, procs.items[i].pid, wanted))
            return search->last_pid;
    return 0;
}
