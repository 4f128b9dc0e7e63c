/* The sandbox's network. A launch only brings loopback up and makes three sockets; the gateway
 * (engine/gate/net/gateway.h) starts when one of them is first used.
 *
 * Requests:
 *   net_status                     -> what sessions/api/network.h describes
 *   net_allow rule
 *   net_host_port port
 *   net_publish port host_port
 *   net_fetch method url headers   with the body -> status, url, headers, with the body. Made
 *                                  under the --allow-http rules; a refusal is EACCES.
 * Notice: net_offers {offers}. */
#include <sys/utsname.h>

#include "engine/base/mem.h"
#include "engine/gate/net/host_rules.h"
#include "engine/policy/policy.h"
#include "sessions/store/events.h"
#include "sessions/supervisor/net/net.h"

static int check_policy(const struct policy *policy, struct error *err)
{
    const struct strv *lists[] = { &policy->allow_hosts, &policy->deny_hosts,
                                   &policy->quiet_hosts };
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        for (size_t at = 0; at < lists[i]->count; at++)
            if (host_rule_parse(&(struct host_rule){ 0 }, lists[i]->items[at], err) < 0)
                return -err->code;
    if (policy->net == NET_NONE &&
        (policy->host_port_count || policy->publish_port_count || policy->kept_key_count)) {
        error_say(err, EINVAL, "--host-port, --publish and --keep-key need a loopback interface");
        return error_hint(err, "use --net loopback instead of --net none");
    }
    return 0;
}

static int plan_keys(struct net *net, struct error *err)
{
    const struct policy *policy = net->supervisor->policy;
    for (size_t i = 0; i < policy->kept_key_count; i++) {
        const struct policy_key *key = &policy->kept_keys[i];
        const char *secret = getenv(key->key_var);
        if (!secret || !*secret)
            return error_say(err, EINVAL, "--keep-key: %s is not set here", key->key_var);
        if (strpbrk(secret, "\r\n"))
            return error_say(err, EINVAL, "--keep-key: %s holds a line break", key->key_var);
        AUTO_FREE char *placeholder = net_placeholder(net);
        AUTO_FREE char *url = xasprintf(INNER_PROXY_URL KEY_PATH "%s", key->key_var);
        strv_set_env(&net->supervisor->plan.env, key->key_var, placeholder);
        strv_set_env(&net->supervisor->plan.env, key->url_var, url);
    }
    return 0;
}

/* The host's own files would name servers that cannot be reached, and give addresses where the
 * gateway needs to hear names. */
static void plan_gateway(struct plan *plan)
{
    static const char *const proxies[] = { "HTTP_PROXY", "HTTPS_PROXY", "http_proxy",
                                           "https_proxy" };
    static const char local[] = "localhost,127.0.0.1,::1,.localhost,0.0.0.0,198.18.0.1";
    for (size_t i = 0; i < ARRAY_LEN(proxies); i++)
        strv_set_env(&plan->env, proxies[i], INNER_PROXY_URL);
    strv_set_env(&plan->env, "NO_PROXY", local);
    strv_set_env(&plan->env, "no_proxy", local);
    struct utsname machine;
    uname(&machine);
    AUTO_FREE char *hosts =
        xasprintf("127.0.0.1 localhost\n::1 localhost\n127.0.1.1 %s\n", machine.nodename);
    plan_mount(plan, MOUNT_TEXT, "/etc/hosts", hosts)->optional = true;
    plan_mount(plan, MOUNT_TEXT, "/etc/resolv.conf", "nameserver 127.0.0.1\n")->optional = true;
}

static int plan(void *state, struct supervisor *supervisor, struct error *err)
{
    struct net *net = state;
    *net = (struct net){ .supervisor = supervisor,
                         .door = { -1, -1 },
                         .ledger_fd = -1,
                         .diag = -1,
                         .pasta_log = -1,
                         .pasta_link = -1,
                         .namespaces = { -1, -1 } };
    cJSON_DeleteItemFromObject(supervisor->session->extra, "network");
    int result = check_policy(supervisor->policy, err);
    if (result < 0)
        return result;
    if (supervisor->policy->net == NET_ASK)
        plan_gateway(&supervisor->plan);
    if (supervisor->policy->net == NET_BRIDGED)
        plan_mount(&supervisor->plan, MOUNT_TEXT, "/etc/resolv.conf", BRIDGE_RESOLV_CONF)
            ->optional = true;
    return plan_keys(net, err);
}

/* Only the gateway can read URLs, and a bad one must stop the launch. */
static int spawned(void *state, struct error *err)
{
    struct net *net = state;
    const struct policy *policy = net->supervisor->policy;
    return policy->allow_http.count || policy->kept_key_count ? net_start_gateway(net, true, err)
                                                              : 0;
}

static int hand_out(int link, enum listener_role role, int fd)
{
    AUTO_FD int owned = fd;
    return owned < 0 ? owned : supervisor_hand_out(link, "net", (int)role, owned);
}

/* IPv6 has no route that holds a connection (engine/gate/net/syn.h), so an address that is reached
 * without the proxy needs its listeners in advance. A machine may have no IPv6 at all. */
static void listen_on_granted_ipv6(const struct policy *policy, int link)
{
    static const uint16_t usual_ports[] = { 22, 80, 443 };
    for (size_t i = 0; i < policy->allow_hosts.count; i++) {
        struct host_rule rule;
        const struct address *address = &rule.target.address;
        host_rule_parse(&rule, policy->allow_hosts.items[i], NULL);
        if (rule.kind != RULE_NETWORK || rule.bits != 128 || address_is_v4(address) ||
            address_is_loopback(address) || inner_claim(address) < 0)
            continue;
        const uint16_t *ports = rule.target.port ? &rule.target.port : usual_ports;
        for (size_t at = 0; at < (rule.target.port ? 1 : ARRAY_LEN(usual_ports)); at++)
            hand_out(link, ROLE_DIRECT, inner_listen(NULL, address, ports[at], true));
    }
}

static int inside(void *state, int link, struct error *err)
{
    const struct policy *policy = ((struct net *)state)->supervisor->policy;
    if (policy->net == NET_NONE)
        return 0;
    bool routed = policy->net == NET_ASK;
    struct address loopback = address_loopback(AF_INET);
    int result = inner_bring_up(routed);
    if (result == 0)
        result = hand_out(link, ROLE_PROXY, inner_listen(NULL, &loopback, INNER_PROXY_PORT, false));
    if (result == 0 && routed && (result = hand_out(link, ROLE_DNS, inner_dns_socket())) == 0)
        result = hand_out(link, ROLE_SYN, inner_syn_socket());
    if (result < 0)
        return error_set(err, -result, "cannot set up the sandbox's network");
    if (routed)
        listen_on_granted_ipv6(policy, link);
    return policy->net == NET_BRIDGED ? net_await_bridge(link, err) : 0;
}

static int add_forwards(struct net *net, struct error *err)
{
    const struct policy *policy = net->supervisor->policy;
    int result = 0;
    for (size_t i = 0; i < policy->host_port_count && result == 0; i++)
        result = net_add_host_port(net, policy->host_ports[i], err);
    for (size_t i = 0; i < policy->publish_port_count && result == 0; i++)
        result = net_add_publish(net, policy->publish_ports[i], policy->publish_ports[i], err);
    inner_close_door(&net->door);
    return result;
}

static int handle(void *state, const char *tag, int index, int *fd, struct error *err)
{
    struct net *net = state;
    if (str_eq(tag, "net-bridge"))
        return net_start_bridge(net, fd, err);
    if (!str_eq(tag, "net"))
        return 0;
    if (index == ROLE_PROXY)
        net->door.anchor = *fd;
    net_keep_socket(net, take_fd(fd), (enum listener_role)index, 0, 0);
    return index == ROLE_PROXY ? add_forwards(net, err) : 0;
}

static cJSON *totals(struct net *net)
{
    struct traffic gateway = ledger_traffic(net->ledger_fd), bridged = net_bridge_traffic(net);
    cJSON *json = cJSON_CreateObject();
    json_set_int(json, "sent", (int64_t)(gateway.sent + bridged.sent));
    json_set_int(json, "received", (int64_t)(gateway.received + bridged.received));
    json_set_int(json, "quiet_denials", net->quiet_denials);
    return json;
}

static int on_status(void *state, struct client *client, struct message *request, struct error *err)
{
    (void)request, (void)err;
    struct net *net = state;
    AUTO_STRV struct strv allowed = { 0 };
    net_allowed_hosts(net, &allowed);
    cJSON *reply = totals(net);
    json_set_str(reply, "op", "ok");
    json_set_str(reply, "mode", policy_net_name(net->supervisor->policy->net));
    json_set_strv(reply, "allowed", allowed.items);
    net_describe_ports(net, reply);
    client_ok(client, reply, NULL);
    return 0;
}

static int on_allow(void *state, struct client *client, struct message *request, struct error *err)
{
    struct net *net = state;
    const char *rule = json_str(request->json, "rule", "");
    if (net->supervisor->policy->net != NET_ASK)
        return error_say(err, EINVAL, "hosts are allowed one by one only under --net ask");
    if (host_rule_parse(&(struct host_rule){ 0 }, rule, err) < 0)
        return -err->code;
    strv_add(&net->added_hosts, rule);
    cJSON *fields = cJSON_CreateObject();
    json_set_str(fields, "rule", rule);
    events_append(net->supervisor->session->dir_fd, "net_allow", fields);
    if (net->control) {
        cJSON *message = message_new("allow");
        json_set_str(message, "rule", rule);
        channel_send(net->control, message, NULL);
    }
    client_ok(client, NULL, NULL);
    return 0;
}

static int on_forward(void *state, struct client *client, struct message *request,
                      struct error *err)
{
    struct net *net = state;
    uint16_t port = (uint16_t)json_int(request->json, "port", 0);
    uint16_t host_port = (uint16_t)json_int(request->json, "host_port", port);
    int result = str_eq(request->op, "net_publish") ? net_add_publish(net, port, host_port, err)
                                                    : net_add_host_port(net, port, err);
    inner_close_door(&net->door);
    if (result == 0)
        client_ok(client, NULL, NULL);
    return result;
}

static void stop(void *state)
{
    struct net *net = state;
    net_stop_gateway(net);
    if (net->ledger_fd >= 0 || net->pasta_pid)
        json_set(net->supervisor->session->extra, "network", totals(net));
    net_stop_bridge(net);
    net_clear_ports(net);
    drop_fd(&net->ledger_fd);
    strv_clear(&net->added_hosts);
}

static const struct request_handler requests[] = {
    { "net_status", on_status },   { "net_allow", on_allow },  { "net_host_port", on_forward },
    { "net_publish", on_forward }, { "net_fetch", net_fetch }, { 0 },
};

const struct service service_net = {
    .state_size = sizeof(struct net),
    .plan = plan,
    .spawned = spawned,
    .inside[SANDBOX_IN_NETWORK] = inside,
    .handle = handle,
    .listened = net_listened,
    .requests = requests,
    .client_closed = net_forget_client,
    .stop = stop,
};
