/* holdfast publish: shows a server in a running sandbox on the host's loopback. */
#include <stdio.h>

#include "engine/gate/net/target.h"
#include "sessions/api/network.h"
#include "tui/cli/command.h"

static int run(const struct args *args, struct error *err)
{
    const char *as = args_value(args, "as");
    int port = target_number(args->words[1], UINT16_MAX);
    int host_port = as ? target_number(as, UINT16_MAX) : port;
    if (port <= 0 || host_port <= 0)
        return args_usage(args, "a port is a number from 1 to 65535");
    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    if (result == 0)
        result = network_publish(session, (uint16_t)port, (uint16_t)host_port, err);
    if (result == 0)
        printf("localhost:%d now leads to port %d in the sandbox\n", host_port, port);
    return result;
}

const struct command cmd_publish = {
    .name = "publish",
    .group = GROUP_APPROVE,
    .usage = "SESSION PORT",
    .summary = "Show a port of a running sandbox on this machine",
    .details = "It listens on the host's loopback only, until the session ends.",
    .flags = (const struct flag[]){ { "as", "PORT", "Use another port on the host" }, { 0 } },
    .min_words = 2,
    .max_words = 2,
    .run = run,
};
