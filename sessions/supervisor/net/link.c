/* Starting the network gateway when it is first needed, and hearing from it. */
#include "sessions/supervisor/net/net.h"

#include <poll.h>
#include <signal.h>
#include <utlist.h>

#include "engine/base/clock.h"
#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/spawn.h"
#include "engine/gate/net/syn.h"
#include "engine/policy/policy.h"
#include "sessions/store/events.h"

#define RETRY_MS 100
#define FAILURES_MAX 5
#define SAID_MAX 20

struct net_fetch {
    int64_t tag;
    struct client *client;
    struct net_fetch *next;
};

char *net_placeholder(const struct net *net)
{
    return xasprintf("holdfast-placeholder-%s", net->supervisor->session->id);
}

void net_allowed_hosts(const struct net *net, struct strv *out)
{
    strv_add_all(out, net->supervisor->policy->allow_hosts.items);
    strv_add_all(out, net->added_hosts.items);
}

static cJSON *configuration(const struct net *net)
{
    const struct policy *policy = net->supervisor->policy;
    AUTO_STRV struct strv allowed = { 0 };
    net_allowed_hosts(net, &allowed);
    cJSON *config = message_new("configure");
    json_set_int(config, "init_pid", net->supervisor->init_pid);
    json_set_bool(config, "open", policy->net == NET_ASK);
    json_set_strv(config, "allow", allowed.items);
    json_set_strv(config, "deny", policy->deny_hosts.items);
    json_set_strv(config, "quiet", policy->quiet_hosts.items);
    json_set_strv(config, "http", policy->allow_http.items);
    AUTO_FREE char *placeholder = net_placeholder(net);
    cJSON *keys = cJSON_AddArrayToObject(config, "keys");
    for (size_t i = 0; i < policy->kept_key_count; i++) {
        cJSON *key = cJSON_CreateObject();
        json_set_str(key, "name", policy->kept_keys[i].key_var);
        json_set_str(key, "url", policy->kept_keys[i].url);
        json_set_str(key, "secret", getenv(policy->kept_keys[i].key_var));
        json_set_str(key, "placeholder", placeholder);
        cJSON_AddItemToArray(keys, key);
    }
    return config;
}

static void hand_over(struct net_socket *socket)
{
    watch_change(&socket->watch, 0);
    cJSON *message = message_new("listener");
    json_set_int(message, "role", socket->role);
    json_set_int(message, "port", socket->port);
    channel_send(socket->net->control, message,
                 &(struct payload){ .fds = &socket->watch.fd, .fd_count = 1 });
}

static void say_denial(struct net *net, const cJSON *fields)
{
    const char *reason = json_str(fields, "error", ""), *fix = json_str(fields, "fix", NULL);
    if (!net->supervisor->foreground || net->said.count == SAID_MAX || strv_has(&net->said, reason))
        return;
    strv_add(&net->said, reason);
    supervisor_say(net->supervisor, "%s%s%s", reason, fix ? "; allow it with " : "",
                   fix ? fix : "");
}

static void deliver(struct net *net, struct message *message)
{
    struct net_fetch *fetch;
    int64_t tag = json_int(message->json, "tag", 0);
    LL_SEARCH_SCALAR(net->fetches, fetch, tag, tag);
    if (!fetch)
        return;
    struct error err = { 0 };
    if (json_get(message->json, "code")) {
        error_say(&err, (int)json_int(message->json, "code", EIO), "%s", message->data);
        client_fail(fetch->client, &err);
    } else {
        json_set_str(message->json, "op", "ok");
        client_ok(fetch->client, take_ptr(&message->json),
                  &(struct payload){ .data = message->data, .len = message->len });
    }
    LL_DELETE(net->fetches, fetch);
    free(fetch);
}

static void hear(void *data, struct message *message)
{
    struct net *net = data;
    if (str_eq(message->op, "event")) {
        cJSON *fields = cJSON_DetachItemFromObject(message->json, "fields");
        const char *type = json_str(message->json, "type", "");
        if (str_eq(type, "net_quiet"))
            net->quiet_denials += json_int(fields, "count", 0);
        if (json_bool(message->json, "say"))
            say_denial(net, fields);
        events_append(net->supervisor->session->dir_fd, type, fields);
    } else if (str_eq(message->op, "fetched")) {
        deliver(net, message);
    } else if (str_eq(message->op, "ok")) {
        net->failures = 0;
    } else if (str_eq(message->op, "error")) {
        supervisor_say(net->supervisor, "the network gateway: %s",
                       json_str(message->json, "message", ""));
    }
}

static void watch_again(void *data)
{
    struct net_socket *socket;
    LL_FOREACH (((struct net *)data)->sockets, socket) {
        watch_change(&socket->watch, EPOLLIN);
    }
}

static void close_sockets(struct net *net)
{
    net->door.anchor = -1;
    while (net->sockets) {
        struct net_socket *socket = net->sockets;
        net->sockets = socket->next;
        watch_stop(&socket->watch);
        close(socket->watch.fd);
        free(socket);
    }
}

static void retry_later(struct net *net)
{
    struct net_socket *socket;
    LL_FOREACH (net->sockets, socket) {
        watch_change(&socket->watch, 0);
    }
    if (net->failures < FAILURES_MAX) {
        timer_start(&net->retry, net->supervisor->loop, RETRY_MS, watch_again, net);
        return;
    }
    close_sockets(net);
    supervisor_say(net->supervisor, "the network gateway does not start, so this run has no "
                                    "network; check the installation with `holdfast doctor`");
}

static void reaped(void *data, int status)
{
    (void)status;
    ((struct net *)data)->gateway_pid = 0;
}

static void drop_gateway(struct net *net)
{
    channel_free(take_ptr(&net->control));
    if (net->gateway_pid) {
        kill(net->gateway_pid, SIGKILL);
        supervisor_watch_child(net->supervisor, net->gateway_pid, NULL, NULL);
    }
    net->gateway_pid = 0;
    struct error err = { .code = EIO, .message = "the network gateway ended" };
    while (net->fetches) {
        struct net_fetch *fetch = net->fetches;
        net->fetches = fetch->next;
        client_fail(fetch->client, &err);
        free(fetch);
    }
}

static void lost(void *data)
{
    struct net *net = data;
    if (!net->failures)
        supervisor_say(net->supervisor, "the network gateway ended, and its connections with it; "
                                        "the next connection starts another");
    drop_gateway(net);
    retry_later(net);
}

static int make_pair(int *ours, int *theirs)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return -errno;
    *ours = pair[0];
    *theirs = pair[1];
    return 0;
}

int net_start_gateway(struct net *net, bool checked, struct error *err)
{
    static const struct channel_ops ops = { .message = hear, .closed = lost };
    if (net->control)
        return 0;
    net->failures++;
    AUTO_FD int control = -1;
    AUTO_FD int its_control = -1;
    AUTO_FD int approvals = -1;
    AUTO_FD int its_approvals = -1;
    if ((net->ledger_fd < 0 && (net->ledger_fd = ledger_create()) < 0) ||
        make_pair(&control, &its_control) < 0 || make_pair(&approvals, &its_approvals) < 0)
        return error_set(err, errno, "cannot start the network gateway");
    AUTO_FREE char *program = dirs_program("net");
    int fds[] = { -1, -1,
                  -1, [GATEWAY_CONTROL_FD] = its_control, [GATEWAY_APPROVALS_FD] = its_approvals };
    struct spawn spawn = { .argv = (char *[]){ program, NULL },
                           .fds = fds,
                           .fd_count = ARRAY_LEN(fds),
                           .new_session = true };
    pid_t pid = spawn_start(&spawn, err);
    if (pid < 0) {
        err->code = EIO; /* ENOENT would be taken for the command's */
        return -EIO;
    }
    drop_fd(&its_control);

    struct payload ledger = { .fds = &net->ledger_fd, .fd_count = 1 };
    int result = checked ? channel_call(control, configuration(net), &ledger, NULL, err) : 0;
    if (result < 0)
        return result;
    net->gateway_pid = pid;
    supervisor_watch_child(net->supervisor, pid, reaped, net);
    supervisor_adopt(net->supervisor, take_fd(&approvals));
    net->control = channel_new(net->supervisor->loop, take_fd(&control), &ops, net);
    if (checked)
        net->failures = 0;
    else
        channel_send(net->control, configuration(net), &ledger);
    timer_stop(&net->retry);
    struct net_socket *socket;
    LL_FOREACH (net->sockets, socket) {
        hand_over(socket);
    }
    return 0;
}

static void knocked(void *data, uint32_t events)
{
    (void)events;
    struct net_socket *socket = data;
    struct net *net = socket->net;
    if (socket->role == ROLE_SYN) {
        /* It also sees the sandbox talk to itself, which needs no gateway. */
        if (!socket->filtered)
            syn_filter(socket->watch.fd);
        socket->filtered = true;
        if (!syn_next(socket->watch.fd, &(struct syn){ 0 }, true))
            return;
    }
    struct error err = { 0 };
    if (net_start_gateway(net, false, &err) < 0) {
        if (net->failures == 1)
            supervisor_say(net->supervisor, "%s", err.message);
        retry_later(net);
    }
}

void net_keep_socket(struct net *net, int fd, enum listener_role role, uint16_t port,
                     uint16_t host_port)
{
    struct net_socket *socket = xcalloc(1, sizeof *socket);
    *socket = (struct net_socket){ .net = net, .role = role, .port = port, .host_port = host_port };
    watch_start(&socket->watch, net->supervisor->loop, fd, EPOLLIN, knocked, socket);
    LL_APPEND(net->sockets, socket);
    if (net->control)
        hand_over(socket);
}

int net_fetch(void *state, struct client *client, struct message *request, struct error *err)
{
    struct net *net = state;
    int result = net_start_gateway(net, false, err);
    if (result < 0)
        return result;
    struct net_fetch *fetch = xcalloc(1, sizeof *fetch);
    *fetch = (struct net_fetch){ .tag = ++net->last_tag, .client = client };
    LL_PREPEND(net->fetches, fetch);
    cJSON *message = cJSON_Duplicate(request->json, true);
    json_set_str(message, "op", "fetch");
    json_set_int(message, "tag", fetch->tag);
    channel_send(net->control, message,
                 &(struct payload){ .data = request->data, .len = request->len });
    return 0;
}

void net_forget_client(void *state, struct client *client)
{
    struct net *net = state;
    struct net_fetch *fetch, *next;
    LL_FOREACH_SAFE (net->fetches, fetch, next) {
        if (fetch->client == client) {
            LL_DELETE(net->fetches, fetch);
            free(fetch);
        }
    }
}

/* The kernel accepts a connection and its bytes by itself, so a command can send and exit before
 * any gateway has started. */
static bool has_callers(const struct net *net)
{
    const struct net_socket *socket;
    LL_FOREACH (net->sockets, socket) {
        if (socket->role == ROLE_HOST_PORT &&
            poll(&(struct pollfd){ .fd = socket->watch.fd, .events = POLLIN }, 1, 0) > 0)
            return true;
    }
    return false;
}

static void hear_out(struct net *net)
{
    int64_t deadline = clock_monotonic_ms() + 3 * GATEWAY_QUIT_MS;
    channel_send(net->control, message_new("quit"), NULL);
    channel_flush(net->control, GATEWAY_QUIT_MS);
    struct pollfd ready = { .fd = channel_fd(net->control), .events = POLLIN };
    for (int64_t left; (left = deadline - clock_monotonic_ms()) > 0;) {
        AUTO_MESSAGE struct message message = { 0 };
        if (poll(&ready, 1, (int)left) <= 0)
            continue;
        if (channel_read(ready.fd, &message) < 0)
            return;
        hear(net, &message);
    }
}

void net_stop_gateway(struct net *net)
{
    if (!net->control && has_callers(net))
        net_start_gateway(net, false, &(struct error){ 0 });
    if (net->control)
        hear_out(net);
    drop_gateway(net);
    timer_stop(&net->retry);
    close_sockets(net);
    strv_clear(&net->said);
}
