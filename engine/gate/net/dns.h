/* The sandbox's name server. Every name gets a stand-in address; no query goes anywhere. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "engine/gate/net/ledger.h"

#define DNS_REPLY_MAX 512

/* Returns the reply's length, or 0 for a packet that deserves none. */
size_t dns_reply(struct ledger *ledger, const uint8_t *query, size_t len,
                 uint8_t reply[DNS_REPLY_MAX]);

/* Answers a batch of what waits on the socket, as whichever server each query was sent to. */
void dns_serve(struct ledger *ledger, int fd);
