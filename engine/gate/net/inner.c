#include "engine/gate/net/inner.h"

#include <linux/nsfs.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "engine/base/channel.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"

#define LOOPBACK_INDEX 1
#define FLAGS (SOCK_CLOEXEC | SOCK_NONBLOCK)
#define CREATE (NLM_F_REQUEST | NLM_F_CREATE)

int inner_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) < 0 ? -errno : 0;
}

struct number_attribute {
    struct rtattr header;
    uint32_t value;
};

static struct number_attribute number_attribute(unsigned short type, uint32_t value)
{
    return (struct number_attribute){ { sizeof(struct number_attribute), type }, value };
}

/* The kernel works through the messages during the send, and answers only those that fail. */
static int configure(const void *messages, size_t len)
{
    AUTO_FD int fd = socket(AF_NETLINK, SOCK_RAW | FLAGS, NETLINK_ROUTE);
    if (fd < 0 || send(fd, messages, len, 0) < 0)
        return -errno;
    struct {
        struct nlmsghdr header;
        struct nlmsgerr failure;
    } reply;
    return recv(fd, &reply, sizeof reply, 0) == sizeof reply ? reply.failure.error : 0;
}

int inner_bring_up(bool routed)
{
    struct {
        struct {
            struct nlmsghdr header;
            struct ifinfomsg body;
        } link;
        struct {
            struct nlmsghdr header;
            struct ifaddrmsg body;
            struct number_attribute local;
        } address;
        struct {
            struct nlmsghdr header;
            struct rtmsg body;
            struct number_attribute device;
        } route;
    } all = {
        .link = { { sizeof all.link, RTM_NEWLINK, NLM_F_REQUEST },
                  { .ifi_index = LOOPBACK_INDEX, .ifi_flags = IFF_UP, .ifi_change = IFF_UP } },
        .address = { { sizeof all.address, RTM_NEWADDR, CREATE },
                     { .ifa_family = AF_INET, .ifa_prefixlen = 32, .ifa_index = LOOPBACK_INDEX },
                     number_attribute(IFA_LOCAL, htonl(INNER_ADDRESS)) },
        .route = { { sizeof all.route, RTM_NEWROUTE, CREATE },
                   { .rtm_family = AF_INET,
                     .rtm_table = RT_TABLE_MAIN,
                     .rtm_protocol = RTPROT_BOOT,
                     .rtm_scope = RT_SCOPE_LINK,
                     .rtm_type = RTN_UNICAST },
                   number_attribute(RTA_OIF, LOOPBACK_INDEX) },
    };
    return configure(&all, routed ? sizeof all : sizeof all.link);
}

int inner_claim(const struct address *address)
{
    struct {
        struct nlmsghdr header;
        struct rtmsg body;
        struct number_attribute device;
        struct rtattr destination;
        struct address address;
    } route = {
        { sizeof route, RTM_NEWROUTE, CREATE | NLM_F_REPLACE },
        { .rtm_family = AF_INET6,
          .rtm_dst_len = 128,
          .rtm_table = RT_TABLE_LOCAL,
          .rtm_protocol = RTPROT_BOOT,
          .rtm_type = RTN_LOCAL },
        number_attribute(RTA_OIF, LOOPBACK_INDEX),
        { RTA_LENGTH(sizeof *address), RTA_DST },
        *address,
    };
    return configure(&route, sizeof route);
}

int inner_dns_socket(void)
{
    struct sockaddr_in any = { .sin_family = AF_INET, .sin_port = htons(53) };
    AUTO_FD int fd = socket(AF_INET, SOCK_DGRAM | FLAGS, 0);
    if (fd < 0 || inner_option(fd, SOL_IP, IP_TRANSPARENT, 1) < 0 ||
        inner_option(fd, SOL_IP, IP_PKTINFO, 1) < 0 ||
        bind(fd, (struct sockaddr *)&any, sizeof any) < 0)
        return -errno;
    return take_fd(&fd);
}

int inner_syn_socket(void)
{
    AUTO_FD int fd = socket(AF_INET, SOCK_RAW | FLAGS, IPPROTO_TCP);
    return fd < 0 || inner_option(fd, SOL_IP, IP_HDRINCL, 1) < 0 ? -errno : take_fd(&fd);
}

int inner_namespaces(int anchor, int *net_fd, int *user_fd)
{
    if ((*net_fd = ioctl(anchor, SIOCGSKNS)) < 0 || (*user_fd = ioctl(*net_fd, NS_GET_USERNS)) < 0)
        return -errno;
    return 0;
}

__attribute__((noreturn)) static void keep_door(int anchor, int link)
{
    io_close_others((int[]){ anchor, link }, 2);
    close_range(0, STDERR_FILENO, 0);
    int net = -1, user = -1, failure = inner_namespaces(anchor, &net, &user);
    if (failure == 0 && (setns(user, CLONE_NEWUSER) < 0 || setns(net, CLONE_NEWNET) < 0))
        failure = -errno;
    for (;;) {
        AUTO_MESSAGE struct message request = { 0 };
        if (channel_read(link, &request) < 0)
            _exit(0);
        AUTO_FD int fd =
            socket((int)json_int(request.json, "family", 0), (int)json_int(request.json, "type", 0),
                   (int)json_int(request.json, "protocol", 0));
        struct error err = { .code = failure ? -failure : errno };
        if (failure || fd < 0)
            channel_write(link, message_error(&err), NULL);
        else
            channel_write(link, message_new("ok"), &(struct payload){ .fds = &fd, .fd_count = 1 });
    }
}

static int open_door(struct door *door)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return -errno;
    AUTO_FD int ours = pair[0];
    AUTO_FD int theirs = pair[1];
    pid_t child = fork();
    if (child == 0)
        keep_door(door->anchor, theirs);
    if (child < 0)
        return -errno;
    door->link = take_fd(&ours);
    return 0;
}

void inner_close_door(struct door *door)
{
    drop_fd(&door->link);
}

int inner_socket(struct door *door, int family, int type, int protocol)
{
    if (!door) {
        int fd = socket(family, type | FLAGS, protocol);
        return fd < 0 ? -errno : fd;
    }
    int result = door->link < 0 ? open_door(door) : 0;
    if (result < 0)
        return result;
    cJSON *request = message_new("socket");
    json_set_int(request, "family", family);
    json_set_int(request, "type", type | FLAGS);
    json_set_int(request, "protocol", protocol);
    AUTO_MESSAGE struct message reply = { 0 };
    result = channel_call(door->link, request, NULL, &reply, NULL);
    if (result == -EPIPE)
        inner_close_door(door);
    return result < 0 ? result : reply.fd_count ? take_fd(&reply.fds[0]) : -EMFILE;
}

int inner_listen(struct door *door, const struct address *address, uint16_t port, bool foreign)
{
    union endpoint at;
    socklen_t size = endpoint_make(&at, address, port);
    AUTO_FD int fd = inner_socket(door, at.any.sa_family, SOCK_STREAM, 0);
    if (fd < 0)
        return fd;
    if (inner_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) < 0 ||
        (foreign && inner_option(fd, SOL_IP, IP_TRANSPARENT, 1) < 0))
        return -errno;
    /* Repair mode is the one way to share a port with a listener that did not agree to it. */
    if (bind(fd, &at.any, size) < 0 &&
        (!foreign || errno != EADDRINUSE || inner_option(fd, SOL_TCP, TCP_REPAIR, 1) < 0 ||
         bind(fd, &at.any, size) < 0))
        return -errno;
    return listen(fd, SOMAXCONN) < 0 ? -errno : take_fd(&fd);
}

void inner_accepted(int fd)
{
    /* Leaving repair mode also forgets SO_REUSEADDR, without which the port would stay taken. */
    inner_option(fd, SOL_TCP, TCP_REPAIR, TCP_REPAIR_OFF_NO_WP);
    inner_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
}
