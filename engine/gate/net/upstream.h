/* The host's own proxy, as its environment names it. */
#pragma once

#include "engine/gate/net/host_rules.h"

struct upstream {
    const char *for_http, *for_tunnels; /* URLs in the environment, or NULL */
    struct host_rules bypass;
    bool bypass_all;
};

void upstream_from_env(struct upstream *upstream);
/* The proxy's URL, or NULL to go direct. `plain_http` is a request that is not tunnelled. */
const char *upstream_for(const struct upstream *upstream, const struct target *target,
                         bool plain_http);
