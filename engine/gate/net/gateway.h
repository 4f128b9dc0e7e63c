/* The network gateway: the one way out of a sandbox. It runs on the host, with sockets that listen
 * inside, and takes its orders from the supervisor (engine/base/channel.h):
 *
 *   configure   first and once: init_pid, open, allow, deny, quiet, http, keys; with the ledger
 *   listener    role, port; with the socket. The proxy's comes first
 *   allow       rule
 *   fetch       tag, method, url, headers; with the body
 *   quit        deliver what the sandbox has sent, report the totals, and leave
 *
 * It answers `configure` with ok or error, and later sends `event {type, fields, say}`, and
 * `fetched {tag, ...}`. Approvals are asked for on a second connection (engine/gate/approval.h). */
#pragma once

#include "engine/base/channel.h"
#include "engine/gate/net/inner.h"
#include "engine/gate/net/ledger.h"
#include "engine/gate/net/owners.h"
#include "engine/gate/net/protocol.h"
#include "engine/gate/net/relay.h"
#include "engine/gate/net/report.h"
#include "engine/gate/net/resolver.h"
#include "engine/gate/net/transfers.h"
#include "engine/gate/net/upstream.h"
#include "engine/gate/net/url.h"

struct kept_key {
    char *name, *placeholder, *secret;
    struct url url;
};

struct gateway {
    struct loop *loop;
    struct channel *control, *approvals;
    bool quitting, finished;
    struct timer quit_timer;

    bool open; /* --net ask; otherwise only forwards, keys and HTTP rules are served */
    struct host_rules allow, deny, quiet;
    struct url_rules http;
    struct kept_key *keys;
    size_t key_count;
    struct upstream upstream;

    struct ledger *ledger;
    struct door door;
    int diag; /* -1 until it is needed */
    struct owner_search search;
    struct resolver resolver;
    struct transfers transfers;
    struct relay_pool pool;
    struct reporter reporter;

    struct listener *listeners;
    struct caller *callers;
    size_t caller_count, caller_max;
    struct admission *asking;
    int64_t last_tag;
};

/* Serves until the supervisor says quit, or goes. Takes both descriptors. */
int gateway_serve_network(struct gateway *gateway, int control_fd, int approvals_fd,
                          struct error *err);

/* The inode of the sandbox's end of an accepted connection; 0 once no process holds it. */
uint32_t gateway_peer_inode(struct gateway *gateway, int fd);
/* Fills in the process, the first time it is called. */
void gateway_identify(struct gateway *gateway, struct origin *origin);
