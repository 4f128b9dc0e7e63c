/* Changing and reading a live session's network. */
#pragma once

#include <stdint.h>

#include "sessions/store/session.h"

/* Shows the sandbox's `port` on the host's loopback, at `host_port` (0: the same number). */
int network_publish(const struct session *session, uint16_t port, uint16_t host_port,
                    struct error *err);
/* Lets the sandbox reach `port` of the host's loopback. */
int network_host_port(const struct session *session, uint16_t port, struct error *err);
/* Adds an --allow-host rule until the session ends. */
int network_allow_host(const struct session *session, const char *rule, struct error *err);

/* Returns, for the caller to free:
 *   {mode, allowed: [RULE], host_ports: [N], published: [{port, host_port}],
 *    offers: [{port, command}], sent, received, quiet_denials}
 * An offer is a listener inside that is not published. Subscribers of the supervisor get the
 * notice "net_offers" {offers} whenever that list changes. `command` is the agent's text. */
int network_status(const struct session *session, cJSON **out, struct error *err);
