/* What the supervisor and the network gateway agree on, besides their messages (gateway.h). */
#pragma once

enum {
    GATEWAY_CONTROL_FD = 3,
    GATEWAY_APPROVALS_FD,
};

enum listener_role {
    ROLE_PROXY,
    ROLE_DNS,
    ROLE_SYN,
    ROLE_DIRECT,    /* on an outside address, or a name's stand-in */
    ROLE_HOST_PORT, /* inside; leads to `port` of the host's loopback */
    ROLE_PUBLISH,   /* on the host; leads to `port` inside */
};

#define KEY_PATH "/key/" /* on the proxy's port, followed by the variable's name */
#define GATEWAY_QUIT_MS 1000
