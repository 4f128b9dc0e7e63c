/* Ports forwarded either way, and listeners inside that could be. */
#include "sessions/supervisor/net/net.h"

#include <linux/netlink.h>
#include <utlist.h>

#include "engine/base/mem.h"
#include "engine/base/procs.h"
#include "engine/gate/net/owners.h"
#include "engine/policy/policy.h"
#include "sessions/store/events.h"

#define SETTLE_MS 300 /* a test's server is gone by then, and is not offered */
#define RECHECK_MS 2000
#define LISTENERS_MAX 64
#define FIRST_RANDOM_PORT 32768 /* in every new network namespace */
#define OFFERS_SAID_MAX 3

static int listen_on_loopback(struct door *door, uint16_t port, int fds[2])
{
    struct address four = address_loopback(AF_INET), six = address_loopback(AF_INET6);
    AUTO_FD int first = inner_listen(door, &four, port, false);
    if (first < 0)
        return first;
    /* Many machines have no IPv6; but another server there would get the calls to "localhost". */
    int second = inner_listen(door, &six, port, false);
    if (second == -EADDRINUSE)
        return second;
    fds[0] = take_fd(&first);
    fds[1] = MAX(second, -1);
    return 0;
}

/* A port of 0 matches any. */
static bool has_forward(const struct net *net, enum listener_role role, uint16_t port,
                        uint16_t host_port)
{
    const struct net_socket *socket;
    LL_FOREACH (net->sockets, socket) {
        if (socket->role == role && (!port || socket->port == port) &&
            (!host_port || socket->host_port == host_port))
            return true;
    }
    return false;
}

static void keep_forward(struct net *net, const int fds[2], enum listener_role role, uint16_t port,
                         uint16_t host_port)
{
    for (size_t i = 0; i < 2 && fds[i] >= 0; i++)
        net_keep_socket(net, fds[i], role, port, host_port);
    cJSON *fields = cJSON_CreateObject();
    json_set_str(fields, "kind", role == ROLE_PUBLISH ? "publish" : "host-port");
    json_set_int(fields, "port", port);
    json_set_int(fields, "host_port", host_port);
    events_append(net->supervisor->session->dir_fd, "forward", fields);
    if (net->offer_count)
        net_listened(net);
}

static int check_forward(const struct net *net, uint16_t port, struct error *err)
{
    if (net->door.anchor < 0)
        return error_say(err, ENETDOWN, "this session has no network, so no port can be forwarded");
    if (!port || port == INNER_PROXY_PORT)
        return error_say(err, EINVAL, "port %u cannot be forwarded", port);
    return 0;
}

int net_add_host_port(struct net *net, uint16_t port, struct error *err)
{
    int fds[2], result = check_forward(net, port, err);
    if (result < 0 || has_forward(net, ROLE_HOST_PORT, port, port))
        return result;
    if (has_forward(net, ROLE_PUBLISH, port, 0) || has_forward(net, ROLE_PUBLISH, 0, port))
        return error_say(err, ELOOP, "port %u is published, so it cannot also lead to the host",
                         port);
    if ((result = listen_on_loopback(&net->door, port, fds)) < 0)
        return error_set(err, -result, "cannot listen on port %u in the sandbox", port);
    keep_forward(net, fds, ROLE_HOST_PORT, port, port);
    return 0;
}

int net_add_publish(struct net *net, uint16_t port, uint16_t host_port, struct error *err)
{
    int fds[2], result = check_forward(net, port, err);
    if (result < 0 || has_forward(net, ROLE_PUBLISH, port, host_port))
        return result;
    if (has_forward(net, ROLE_HOST_PORT, port, 0) || has_forward(net, ROLE_HOST_PORT, 0, host_port))
        return error_say(err, ELOOP, "port %u leads to the host, so it cannot also be published",
                         has_forward(net, ROLE_HOST_PORT, port, 0) ? port : host_port);
    if ((result = listen_on_loopback(NULL, host_port, fds)) < 0) {
        error_set(err, -result, "cannot listen on port %u of the host", host_port);
        return error_hint(err, "give it another port there: holdfast publish SESSION %u --as PORT",
                          port);
    }
    keep_forward(net, fds, ROLE_PUBLISH, port, host_port);
    return 0;
}

static cJSON *offer_to_json(const struct net_offer *offer)
{
    cJSON *json = cJSON_CreateObject();
    json_set_int(json, "port", offer->port);
    json_set_str(json, "command", offer->command);
    return json;
}

static void add_offers(const struct net *net, cJSON *out)
{
    cJSON *offers = cJSON_AddArrayToObject(out, "offers");
    for (size_t i = 0; i < net->offer_count; i++)
        cJSON_AddItemToArray(offers, offer_to_json(&net->offers[i]));
}

static void clear_offers(struct net *net)
{
    for (size_t i = 0; i < net->offer_count; i++)
        free(net->offers[i].command);
    free(take_ptr(&net->offers));
    net->offer_count = 0;
}

static char *take_known_command(struct net *net, uint16_t port)
{
    for (size_t i = 0; i < net->offer_count; i++)
        if (net->offers[i].port == port)
            return take_ptr(&net->offers[i].command);
    return NULL;
}

static void announce(struct net *net, const struct net_offer *offer)
{
    struct supervisor *supervisor = net->supervisor;
    events_append(supervisor->session->dir_fd, "listen", offer_to_json(offer));
    if (supervisor->foreground && net->offers_said++ < OFFERS_SAID_MAX)
        supervisor_say(supervisor, "port %u is open inside; to reach it: holdfast publish %s %u",
                       offer->port, session_label(supervisor->session), offer->port);
}

static void scan(void *data)
{
    struct net *net = data;
    if (net->door.anchor < 0)
        return;
    if (net->diag < 0)
        net->diag = inner_socket(&net->door, AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG);
    inner_close_door(&net->door);
    struct inner_listener found[LISTENERS_MAX];
    size_t found_count = owners_listeners(net->diag, found, ARRAY_LEN(found));

    struct owner_search search = { .init_pid = net->supervisor->init_pid };
    struct net_offer *offers = NULL;
    size_t count = 0, kept = 0;
    for (size_t i = 0; i < found_count; i++) {
        struct net_offer offer = { found[i].port, take_known_command(net, found[i].port) };
        bool quiet = net->supervisor->policy->quiet_random_ports && offer.port >= FIRST_RANDOM_PORT;
        if (quiet || offer.port == INNER_PROXY_PORT ||
            has_forward(net, ROLE_PUBLISH, offer.port, 0) ||
            has_forward(net, ROLE_HOST_PORT, offer.port, 0)) {
            free(offer.command);
            continue;
        }
        if (offer.command)
            kept++;
        else if ((offer.command = procs_command(owners_find(&search, found[i].inode))))
            announce(net, &offer);
        if (offer.command)
            *ARRAY_PUSH(offers, count) = offer;
    }
    bool changed = kept != count || kept != net->offer_count;
    clear_offers(net);
    net->offers = offers;
    net->offer_count = count;
    if (changed) {
        cJSON *notice = message_new("net_offers");
        add_offers(net, notice);
        supervisor_broadcast(net->supervisor, notice);
    }
    /* Nothing tells of a listener's end. */
    if (count && supervisor_subscribers(net->supervisor) && !timer_pending(&net->scan))
        timer_start(&net->scan, net->supervisor->loop, RECHECK_MS, scan, net);
}

void net_listened(void *state)
{
    struct net *net = state;
    if (!timer_pending(&net->scan))
        timer_start(&net->scan, net->supervisor->loop, SETTLE_MS, scan, net);
}

void net_describe_ports(struct net *net, cJSON *out)
{
    if (net->offer_count)
        scan(net);
    add_offers(net, out);
    cJSON *host_ports = cJSON_AddArrayToObject(out, "host_ports");
    cJSON *published = cJSON_AddArrayToObject(out, "published");
    for (const struct net_socket *socket = net->sockets; socket; socket = socket->next) {
        const struct net_socket *next = socket->next;
        if (next && next->role == socket->role && next->host_port == socket->host_port)
            continue; /* the same port, in the other family */
        if (socket->role == ROLE_HOST_PORT)
            cJSON_AddItemToArray(host_ports, cJSON_CreateNumber(socket->port));
        if (socket->role == ROLE_PUBLISH) {
            cJSON *forward = cJSON_CreateObject();
            json_set_int(forward, "port", socket->port);
            json_set_int(forward, "host_port", socket->host_port);
            cJSON_AddItemToArray(published, forward);
        }
    }
}

void net_clear_ports(struct net *net)
{
    timer_stop(&net->scan);
    clear_offers(net);
    drop_fd(&net->diag);
    inner_close_door(&net->door);
}
