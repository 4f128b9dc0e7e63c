/* The supervisor's side of the network. It keeps the listening sockets, so a gateway can start
 * late, and another can take over from one that died. */
#pragma once

#include "engine/gate/net/inner.h"
#include "engine/gate/net/ledger.h"
#include "engine/gate/net/protocol.h"
#include "sessions/supervisor/service.h"

struct net_socket {
    struct net *net;
    enum listener_role role;
    uint16_t port, host_port; /* of a forward: inside, and on the host */
    bool filtered;
    struct watch watch; /* idle while a gateway runs */
    struct net_socket *next;
};

struct net_offer {
    uint16_t port;
    char *command;
};

struct net {
    struct supervisor *supervisor;
    struct net_socket *sockets; /* the proxy's first */
    struct door door;
    struct strv added_hosts; /* allowed since the start */

    pid_t gateway_pid; /* 0 while none runs */
    struct channel *control;
    int ledger_fd;
    int failures; /* gateways in a row that never started */
    struct timer retry;
    struct net_fetch *fetches;
    int64_t last_tag, quiet_denials;
    struct strv said; /* denials already shown */

    int diag;
    struct net_offer *offers;
    size_t offer_count, offers_said;
    struct timer scan;

    pid_t pasta_pid;
    int pasta_log, pasta_link, namespaces[2];
    struct traffic bridged;
};

/* link.c: the gateway. */
void net_keep_socket(struct net *net, int fd, enum listener_role role, uint16_t port,
                     uint16_t host_port);
/* With `checked`, waits until the gateway has accepted its rules. */
int net_start_gateway(struct net *net, bool checked, struct error *err);
int net_fetch(void *state, struct client *client, struct message *request, struct error *err);
void net_forget_client(void *state, struct client *client);
void net_stop_gateway(struct net *net);
void net_allowed_hosts(const struct net *net, struct strv *out);
char *net_placeholder(const struct net *net);

/* ports.c: forwards, and offers of them. */
int net_add_host_port(struct net *net, uint16_t port, struct error *err);
int net_add_publish(struct net *net, uint16_t port, uint16_t host_port, struct error *err);
void net_listened(void *state);
void net_describe_ports(struct net *net, cJSON *out);
void net_clear_ports(struct net *net);

/* bridge.c: --net bridged. */
#define BRIDGE_RESOLV_CONF "nameserver 198.18.0.53\nnameserver 2001:2::53\n"
int net_await_bridge(int link, struct error *err); /* in init */
int net_start_bridge(struct net *net, int *init_link, struct error *err);
struct traffic net_bridge_traffic(struct net *net);
void net_stop_bridge(struct net *net);
