/* The sockets that the gateway waits on. */
#pragma once

#include "engine/gate/net/gateway.h"

/* Takes `fd`. */
void listeners_add(struct gateway *gateway, int fd, enum listener_role role, uint16_t port);
/* Accepts what is waiting, and stops listening. */
void listeners_close(struct gateway *gateway);
