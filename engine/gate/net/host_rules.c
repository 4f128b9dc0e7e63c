#include "engine/gate/net/host_rules.h"

#include "engine/base/mem.h"

static bool parse_network(struct host_rule *rule, const char *text, const char *slash)
{
    AUTO_FREE char *host = xstrndup(text, (size_t)(slash - text));
    AUTO_FREE char *length = xstrdup(slash + 1);
    char *colon = strchr(length, ':');
    int port = 0;
    if (colon) {
        *colon = '\0';
        if ((port = target_number(colon + 1, UINT16_MAX)) <= 0)
            return false;
    }
    if (!target_parse(&rule->target, host) || !rule->target.is_address || rule->target.port)
        return false;
    int width = strchr(host, ':') ? 128 : 32, bits = target_number(length, width);
    rule->kind = RULE_NETWORK;
    rule->bits = (unsigned)(128 - width + bits);
    rule->target.port = (uint16_t)port;
    return bits >= 0;
}

static bool parse(struct host_rule *rule, const char *text)
{
    *rule = (struct host_rule){ .kind = RULE_ANY, .bits = 128 };
    const char *slash = strchr(text, '/');
    if (slash)
        return parse_network(rule, text, slash);
    if (str_eq(text, "*"))
        return true;
    if (str_starts(text, "*:")) {
        int port = target_number(text + 2, UINT16_MAX);
        rule->target.port = (uint16_t)port;
        return port > 0;
    }
    bool suffix = str_starts(text, "*.");
    if (!target_parse(&rule->target, text + (suffix ? 2 : 0)))
        return false;
    rule->kind = suffix ? RULE_SUFFIX : rule->target.is_address ? RULE_NETWORK : RULE_NAME;
    return !(suffix && rule->target.is_address);
}

int host_rule_parse(struct host_rule *rule, const char *text, struct error *err)
{
    if (parse(rule, text))
        return 0;
    return error_say(err, EINVAL,
                     "'%.300s' is not a host: write NAME, *.SUFFIX, ADDRESS or ADDRESS/BITS, "
                     "with :PORT for one port",
                     text);
}

int host_rules_add(struct host_rules *rules, const char *text, struct error *err)
{
    struct host_rule rule;
    int result = host_rule_parse(&rule, text, err);
    if (result == 0)
        *ARRAY_PUSH(rules->items, rules->count) = rule;
    return result;
}

static unsigned closeness(const struct host_rule *rule, const struct target *target)
{
    const char *name = rule->target.host;
    if (rule->kind == RULE_ANY)
        return !target->is_address || !address_is_private(&target->address);
    if (target->is_address != (rule->kind == RULE_NETWORK))
        return 0;
    if (rule->kind == RULE_NETWORK) {
        bool inside = address_is_v4(&target->address) == address_is_v4(&rule->target.address) &&
                      address_within(&target->address, &rule->target.address, rule->bits);
        return inside ? 2 + rule->bits : 0;
    }
    if (rule->kind == RULE_NAME)
        return str_eq(target->host, name) ? 3 + HOST_MAX : 0;
    size_t len = strlen(target->host), tail = strlen(name);
    bool below = len > tail && target->host[len - tail - 1] == '.' && str_ends(target->host, name);
    return below ? 2 + (unsigned)tail : 0;
}

unsigned host_rules_match(const struct host_rules *rules, const struct target *target)
{
    unsigned best = 0;
    for (size_t i = 0; i < rules->count; i++) {
        const struct host_rule *rule = &rules->items[i];
        if (rule->target.port && rule->target.port != target->port)
            continue;
        unsigned rank = closeness(rule, target);
        if (rank)
            best = MAX(best, 2 * rank + (rule->target.port != 0));
    }
    return best;
}
