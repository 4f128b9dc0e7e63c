#include "engine/gate/net/upstream.h"

#include "engine/base/mem.h"

static const char *either(const char *lower, const char *upper, const char *fallback)
{
    const char *value = getenv(lower);
    if (!value || !*value)
        value = getenv(upper);
    return value && *value ? value : fallback;
}

void upstream_from_env(struct upstream *upstream)
{
    const char *all = either("all_proxy", "ALL_PROXY", NULL);
    *upstream = (struct upstream){ .for_http = either("http_proxy", "HTTP_PROXY", all),
                                   .for_tunnels = either("https_proxy", "HTTPS_PROXY", all) };
    AUTO_FREE char *list = xstrdup(either("no_proxy", "NO_PROXY", ""));
    for (char *rest = list, *item; (item = strsep(&rest, ", \t"));) {
        upstream->bypass_all |= str_eq(item, "*");
        /* A name stands for itself and all below it. What is no host is passed over, as in curl. */
        item += strspn(item, "*.");
        AUTO_FREE char *below = xasprintf("*.%s", item);
        host_rules_add(&upstream->bypass, item, NULL);
        host_rules_add(&upstream->bypass, below, NULL);
    }
}

const char *upstream_for(const struct upstream *upstream, const struct target *target,
                         bool plain_http)
{
    bool local = target->is_address ? address_is_loopback(&target->address)
                                    : str_eq(target->host, "localhost");
    if (local || upstream->bypass_all || host_rules_match(&upstream->bypass, target))
        return NULL;
    return plain_http ? upstream->for_http : upstream->for_tunnels;
}
