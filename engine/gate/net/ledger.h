/* What outlasts a gateway, in memory that the supervisor holds: the traffic totals, and which name
 * each stand-in address was given to, since programs keep using the addresses they were told. */
#pragma once

#include <stdint.h>

#include "engine/gate/net/target.h"

#define LEDGER_SLOTS 65536
#define LEDGER_NAMES_MAX (LEDGER_SLOTS / 2)

struct traffic {
    uint64_t sent, received; /* out of and into the sandbox */
};

struct ledger {
    struct traffic traffic;
    uint32_t name_count;
    char names[LEDGER_SLOTS][HOST_MAX + 1]; /* sparse; the index is the address's lower half */
};

int ledger_create(void);           /* returns its descriptor */
struct ledger *ledger_map(int fd); /* NULL sets errno */
struct traffic ledger_traffic(int fd);

/* False when the ledger is full. */
bool ledger_stand_in(struct ledger *ledger, const char *name, struct address *out);
bool ledger_is_stand_in(const struct address *address);
/* NULL if the address was given to no name. */
const char *ledger_name(const struct ledger *ledger, const struct address *address);
