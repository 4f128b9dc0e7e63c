#include "engine/gate/net/caller.h"

#include <sys/ioctl.h>
#include <utlist.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"

#define GREETING_MS 200 /* for a refused client to show its protocol */
#define LINGER_MS 2000  /* for it to stop sending, or a reset would wipe out our answer */

static const char *const role_names[] = { [ROLE_PROXY] = "proxy",
                                          [ROLE_DIRECT] = "direct",
                                          [ROLE_HOST_PORT] = "host-port",
                                          [ROLE_PUBLISH] = "publish" };

static cJSON *describe(struct caller *caller)
{
    gateway_identify(caller->gateway, &caller->origin);
    cJSON *fields = report_fields(&caller->origin);
    if (caller->target.port)
        report_add_target(fields, &caller->target);
    json_set_str(fields, "via", role_names[caller->role]);
    return fields;
}

/* The side that the sandbox writes to, and the one it reads from. */
static size_t inner_side(const struct caller *caller)
{
    return caller->role == ROLE_PUBLISH;
}

void caller_free(struct caller *caller)
{
    struct gateway *gateway = caller->gateway;
    if (caller->onward_fd >= 0) {
        cJSON *fields = describe(caller);
        json_set_int(fields, "sent", (int64_t)caller->relay.sides[inner_side(caller)].bytes);
        json_set_int(fields, "received", (int64_t)caller->relay.sides[!inner_side(caller)].bytes);
        json_set_int(fields, "duration_ms", clock_monotonic_ms() - caller->started_ms);
        report_event(&gateway->reporter, "disconnect", fields);
    }
    watch_stop(&caller->watch);
    timer_stop(&caller->timer);
    admission_cancel(&caller->admission);
    dial_cancel(&caller->dial);
    relay_clear(&caller->relay);
    fetch_clear(&caller->fetch);
    request_clear(&caller->request);
    buf_clear(&caller->out);
    drop_fd(&caller->onward_fd);
    drop_fd(&caller->origin.fd);
    DL_DELETE(gateway->callers, caller);
    gateway->caller_count--;
    free(caller->origin.command);
    free(caller->refusal);
    free(caller);
}

static void expire(void *data)
{
    caller_free(data);
}

void caller_watch(struct caller *caller, uint32_t events, void (*ready)(void *, uint32_t))
{
    if (!caller->watch.loop)
        watch_start(&caller->watch, caller->gateway->loop, caller->origin.fd, events, ready,
                    caller);
    caller->watch.ready = ready;
    watch_change(&caller->watch, events);
}

bool caller_flush(struct caller *caller)
{
    if (!caller->out.len)
        return true;
    ssize_t sent = send(caller->origin.fd, caller->out.data, caller->out.len, MSG_NOSIGNAL);
    buf_consume(&caller->out, (size_t)MAX(sent, 0));
    return sent >= 0 || errno == EAGAIN;
}

static void discard_input(void *data, uint32_t events)
{
    (void)events;
    struct caller *caller = data;
    ssize_t got = recv(caller->origin.fd, NULL, 1 << 20, MSG_TRUNC);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        caller_free(caller);
}

static void finish_output(void *data, uint32_t events)
{
    (void)events;
    struct caller *caller = data;
    if (!caller_flush(caller)) {
        caller_free(caller);
    } else if (caller->out.len) {
        caller_watch(caller, EPOLLOUT, finish_output);
    } else {
        shutdown(caller->origin.fd, SHUT_WR);
        caller_watch(caller, EPOLLIN, discard_input);
        timer_start(&caller->timer, caller->gateway->loop, LINGER_MS, expire, caller);
    }
}

void caller_close(struct caller *caller)
{
    caller->closing = true;
    timer_stop(&caller->timer);
    finish_output(caller, 0);
}

static void answer_greeting(void *data)
{
    struct caller *caller = data;
    char greeting[4096];
    ssize_t got = recv(caller->origin.fd, greeting, sizeof greeting, 0);
    refusal_write_for(caller->refusal, greeting, (size_t)MAX(got, 0), &caller->out);
    if (caller->out.len) {
        caller_close(caller);
        return;
    }
    relay_reset_on_close(caller->origin.fd);
    caller_free(caller);
}

static void greeted(void *data, uint32_t events)
{
    (void)events;
    answer_greeting(data);
}

void caller_refuse(struct caller *caller, const struct refusal *refusal)
{
    caller->origin.looked_for |= refusal->quiet;
    report_outcome(&caller->gateway->reporter, "connection", describe(caller), refusal);
    caller->closing = true;
    if (caller->role == ROLE_PROXY) {
        refusal_write_http(refusal, &caller->out);
        caller_close(caller);
    } else if (caller->role == ROLE_DIRECT) {
        caller->refusal = xmemdup(refusal, sizeof *refusal);
        caller_watch(caller, EPOLLIN, greeted);
        timer_start(&caller->timer, caller->gateway->loop, GREETING_MS, answer_greeting, caller);
    } else {
        relay_reset_on_close(caller->origin.fd);
        caller_free(caller);
    }
}

static void dialled(void *data, int fd, const char *failure)
{
    struct caller *caller = data;
    struct gateway *gateway = caller->gateway;
    if (fd < 0) {
        struct refusal refusal = refusal_make(REFUSAL_UNREACHABLE, "cannot reach %s: %s",
                                              target_text(&caller->target).text, failure);
        caller_refuse(caller, &refusal);
        return;
    }
    watch_stop(&caller->watch);
    caller->onward_fd = fd;
    struct relay_side *sides = caller->relay.sides;
    if (str_eq(caller->request.method, "CONNECT")) {
        static const char established[] = "HTTP/1.1 200 Connection established\r\n\r\n";
        send(caller->origin.fd, established, sizeof established - 1, MSG_NOSIGNAL);
    }
    sides[0].bytes = sides[0].pending.len;
    gateway->ledger->traffic.sent += sides[0].pending.len;
    sides[inner_side(caller)].total = &gateway->ledger->traffic.sent;
    sides[!inner_side(caller)].total = &gateway->ledger->traffic.received;
    request_clear(&caller->request);

    /* The process is looked for now, while it still waits for an answer. */
    cJSON *fields = describe(caller);
    union endpoint peer = { 0 };
    if (!caller->admission.proxy && getpeername(fd, &peer.any, &(socklen_t){ sizeof peer }) == 0) {
        struct address address = endpoint_address(&peer);
        json_set_str(fields, "address", target_of(&address, 0).host);
    }
    report_outcome(&gateway->reporter, "connection", fields, NULL);
    relay_start(&caller->relay, gateway->loop, &gateway->pool, (int[]){ caller->origin.fd, fd },
                expire, caller);
}

static void admitted(void *data, const struct refusal *refusal)
{
    struct caller *caller = data;
    const struct admission *admission = &caller->admission;
    if (refusal)
        caller_refuse(caller, refusal);
    else if (admission->proxy)
        dial_through(&caller->dial, &caller->gateway->transfers, admission->proxy, &caller->target);
    else
        dial_direct(&caller->dial, NULL, &admission->addresses, caller->target.port);
}

/* A process that gave up takes its question with it. One that only half-closed still waits. */
static void hung_up(void *data, uint32_t events)
{
    struct caller *caller = data;
    if (events & EPOLLERR ||
        (caller->admission.tag && !gateway_peer_inode(caller->gateway, caller->origin.fd))) {
        struct refusal refusal = refusal_make(REFUSAL_DENIED, "the process stopped waiting");
        refusal.asked = true;
        report_outcome(&caller->gateway->reporter, "connection", describe(caller), &refusal);
        caller_free(caller);
    } else {
        caller_watch(caller, 0, hung_up);
    }
}

void caller_connect(struct caller *caller)
{
    timer_stop(&caller->timer);
    caller_watch(caller, EPOLLRDHUP, hung_up);
    caller->admission = (struct admission){ .gateway = caller->gateway,
                                            .origin = &caller->origin,
                                            .target = caller->target,
                                            .plain_http = caller->relay.sides[1].mark_close,
                                            .done = admitted,
                                            .data = caller };
    admission_start(&caller->admission);
}

static void start_direct(struct caller *caller)
{
    union endpoint called = { 0 };
    getsockname(caller->origin.fd, &called.any, &(socklen_t){ sizeof called });
    struct address address = endpoint_address(&called);
    uint16_t port = endpoint_port(&called);
    const char *name = ledger_name(caller->gateway->ledger, &address);
    caller->target = target_of(&address, port);
    if (ledger_is_stand_in(&address) && !(name && target_parse(&caller->target, name))) {
        struct refusal refusal =
            refusal_make(REFUSAL_DENIED, "%s stands for no name in this run", caller->target.host);
        caller_refuse(caller, &refusal);
        return;
    }
    caller->target.port = port;
    caller_connect(caller);
}

static void start_forward(struct caller *caller, uint16_t port)
{
    struct addresses loopback = { { address_loopback(AF_INET), address_loopback(AF_INET6) }, 2 };
    bool inward = caller->role == ROLE_PUBLISH;
    caller->target = (struct target){ "localhost", port };
    caller->origin.looked_for = inward;
    dial_direct(&caller->dial, inward ? &caller->gateway->door : NULL, &loopback, port);
}

void caller_accept(struct gateway *gateway, int fd, enum listener_role role, uint16_t port)
{
    struct caller *caller = xcalloc(1, sizeof *caller);
    caller->gateway = gateway;
    caller->role = role;
    caller->origin.fd = fd;
    caller->onward_fd = -1;
    caller->started_ms = clock_monotonic_ms();
    caller->dial = (struct dial){ .loop = gateway->loop, .done = dialled, .data = caller };
    DL_APPEND(gateway->callers, caller);
    if (++gateway->caller_count > gateway->caller_max) {
        struct refusal refusal =
            refusal_make(REFUSAL_BUSY, "%zu connections are open already", gateway->caller_max);
        caller->origin.looked_for = true;
        report_outcome(&gateway->reporter, "connection", describe(caller), &refusal);
        if (role == ROLE_PROXY)
            refusal_write_http(&refusal, &caller->out);
        caller_flush(caller);
        caller_free(caller);
    } else if (role == ROLE_PROXY) {
        caller_read_request(caller);
    } else if (role == ROLE_DIRECT) {
        start_direct(caller);
    } else {
        start_forward(caller, port);
    }
}

bool caller_has_unsent(const struct caller *caller)
{
    const struct relay_side *side = &caller->relay.sides[inner_side(caller)];
    int unread = 0;
    if (caller->closing || caller->admission.tag || caller->fetch.method || side->ended)
        return false;
    ioctl(inner_side(caller) ? caller->onward_fd : caller->origin.fd, FIONREAD, &unread);
    return unread || side->piped || (side->pending.len && caller->onward_fd >= 0);
}
