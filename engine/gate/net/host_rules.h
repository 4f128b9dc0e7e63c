/* Lists of hosts, as --allow-host takes them: NAME, *.SUFFIX, *, ADDRESS or ADDRESS/BITS, each
 * with an optional :PORT. */
#pragma once

#include "engine/base/error.h"
#include "engine/gate/net/target.h"

struct host_rule {
    enum {
        RULE_NAME,
        RULE_SUFFIX,
        RULE_NETWORK,
        RULE_ANY, /* every name and every public address */
    } kind;
    struct target target; /* port 0: every port */
    unsigned bits;        /* RULE_NETWORK, out of 128 */
};

struct host_rules {
    struct host_rule *items;
    size_t count;
};

int host_rule_parse(struct host_rule *rule, const char *text, struct error *err);
int host_rules_add(struct host_rules *rules, const char *text, struct error *err);

/* How closely the best rule names the target: 0 for not at all, and more for a narrower rule. */
unsigned host_rules_match(const struct host_rules *rules, const struct target *target);

/* No rank of RULE_ANY is above this, and every other is. */
#define RANK_OF_ANY 3
