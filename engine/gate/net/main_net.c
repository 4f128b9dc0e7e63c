/* The network gateway's program. A supervisor starts it at the sandbox's first connection. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "engine/gate/net/gateway.h"

int main(void)
{
    static struct gateway gateway; /* look-ups may still be running at exit */
    struct error err = { 0 };
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    if (gateway_serve_network(&gateway, GATEWAY_CONTROL_FD, GATEWAY_APPROVALS_FD, &err) == 0)
        return 0;
    fprintf(stderr, "holdfast-net: %s\n", err.message);
    return 1;
}
