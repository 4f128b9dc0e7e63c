#include "engine/gate/net/gateway.h"

#include <linux/netlink.h>
#include <sys/resource.h>
#include <utlist.h>

#include "engine/base/mem.h"
#include "engine/base/procs.h"
#include "engine/gate/net/caller.h"
#include "engine/gate/net/listeners.h"

#define CALLERS_MAX 4096
#define SPARE_FDS 400 /* for listeners, pipes and look-ups */

uint32_t gateway_peer_inode(struct gateway *gateway, int fd)
{
    if (gateway->diag < 0)
        gateway->diag = inner_socket(&gateway->door, AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG);
    return owners_peer_inode(gateway->diag, fd);
}

void gateway_identify(struct gateway *gateway, struct origin *origin)
{
    if (origin->looked_for || origin->fd < 0)
        return;
    origin->looked_for = true;
    origin->pid = owners_find(&gateway->search, gateway_peer_inode(gateway, origin->fd));
    origin->command = origin->pid ? procs_command(origin->pid) : NULL;
}

static int add_hosts(struct host_rules *rules, const cJSON *config, const char *key,
                     struct error *err)
{
    AUTO_STRV struct strv texts = { 0 };
    json_strv(config, key, &texts);
    int result = 0;
    for (size_t i = 0; i < texts.count && result == 0; i++)
        result = host_rules_add(rules, texts.items[i], err);
    return result;
}

static int add_urls(struct gateway *gateway, const cJSON *config, struct error *err)
{
    const cJSON *item;
    cJSON_ArrayForEach (item, json_get(config, "http")) {
        int result = url_rules_add(&gateway->http, item->valuestring, err);
        if (result < 0)
            return result;
    }
    cJSON_ArrayForEach (item, json_get(config, "keys")) {
        struct kept_key *key = ARRAY_PUSH(gateway->keys, gateway->key_count);
        key->name = xstrdup(json_str(item, "name", ""));
        key->placeholder = xstrdup(json_str(item, "placeholder", ""));
        key->secret = xstrdup(json_str(item, "secret", ""));
        if (!url_parse(&key->url, json_str(item, "url", "")) || strchr(key->url.text, '?'))
            return error_say(err, EINVAL, "the URL for %s is not of the form https://HOST/PATH",
                             key->name);
    }
    return 0;
}

static size_t room_for_callers(void)
{
    struct rlimit files = { 0 };
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    return MIN(CALLERS_MAX, (MAX(files.rlim_cur, 2 * SPARE_FDS) - SPARE_FDS) / 2);
}

static int configure(struct gateway *gateway, int control_fd, struct error *err)
{
    AUTO_MESSAGE struct message message = { 0 };
    if (channel_read(control_fd, &message) < 0 || !str_eq(message.op, "configure"))
        return error_say(err, EINVAL, "this program is started by Holdfast itself");
    const cJSON *config = message.json;
    gateway->open = json_bool(config, "open");
    gateway->search.init_pid = (pid_t)json_int(config, "init_pid", 0);
    gateway->door = (struct door){ .anchor = -1, .link = -1 };
    gateway->caller_max = room_for_callers();
    upstream_from_env(&gateway->upstream);
    if (!(gateway->ledger = ledger_map(message.fds[0])) || !(gateway->loop = loop_new()) ||
        resolver_init(&gateway->resolver, gateway->loop) < 0)
        return error_set(err, errno, "cannot start");
    int result = add_hosts(&gateway->allow, config, "allow", err);
    if (result < 0 || (result = add_hosts(&gateway->deny, config, "deny", err)) < 0 ||
        (result = add_hosts(&gateway->quiet, config, "quiet", err)) < 0)
        return result;
    return add_urls(gateway, config, err);
}

static void finish(void *data)
{
    ((struct gateway *)data)->finished = true;
}

static void obey(void *data, struct message *message)
{
    struct gateway *gateway = data;
    if (str_eq(message->op, "listener") && message->fd_count) {
        enum listener_role role = (enum listener_role)json_int(message->json, "role", 0);
        if (role == ROLE_PROXY)
            gateway->door.anchor = dup(message->fds[0]);
        listeners_add(gateway, take_fd(&message->fds[0]), role,
                      (uint16_t)json_int(message->json, "port", 0));
    } else if (str_eq(message->op, "allow")) {
        host_rules_add(&gateway->allow, json_str(message->json, "rule", ""), NULL);
    } else if (str_eq(message->op, "fetch")) {
        fetch_for_supervisor(gateway, message);
    } else if (str_eq(message->op, "verdict")) {
        admission_verdict(gateway, message->json);
    } else if (str_eq(message->op, "quit")) {
        gateway->quitting = true;
        listeners_close(gateway);
        timer_start(&gateway->quit_timer, gateway->loop, GATEWAY_QUIT_MS, finish, gateway);
    }
}

static bool has_unsent(const struct gateway *gateway)
{
    const struct caller *caller;
    DL_FOREACH (gateway->callers, caller) {
        if (caller_has_unsent(caller))
            return true;
    }
    return false;
}

int gateway_serve_network(struct gateway *gateway, int control_fd, int approvals_fd,
                          struct error *err)
{
    static const struct channel_ops ops = { .message = obey, .closed = finish };
    *gateway = (struct gateway){ .diag = -1 };
    int result = configure(gateway, control_fd, err);
    if (result < 0) {
        channel_write(control_fd, message_error(err), NULL);
        return result;
    }
    gateway->control = channel_new(gateway->loop, control_fd, &ops, gateway);
    gateway->approvals = channel_new(gateway->loop, approvals_fd, &ops, gateway);
    gateway->transfers.loop = gateway->reporter.loop = gateway->loop;
    gateway->reporter.control = gateway->control;
    channel_send(gateway->control, message_new("ok"), NULL);

    while (!gateway->finished && (!gateway->quitting || has_unsent(gateway)))
        loop_once(gateway->loop, -1);
    while (gateway->callers)
        caller_free(gateway->callers);
    report_flush(&gateway->reporter);
    channel_flush(gateway->control, GATEWAY_QUIT_MS);
    shutdown(control_fd, SHUT_WR);
    return 0;
}
