#include "engine/gate/net/listeners.h"

#include <utlist.h>

#include "engine/base/mem.h"
#include "engine/gate/net/caller.h"
#include "engine/gate/net/dns.h"
#include "engine/gate/net/syn.h"

#define BATCH 64
#define PASSING_MAX 256
#define PASSING_MS 250 /* brief, since a server inside cannot take the port meanwhile */
#define STARVED_MS 100

struct listener {
    struct gateway *gateway;
    struct watch watch;
    enum listener_role role;
    uint16_t port;
    bool passing; /* made for a SYN to `address`, and closed when those stop */
    struct address address;
    struct timer timer;
    struct listener *prev, *next;
};

static void resume(void *data)
{
    watch_change(&((struct listener *)data)->watch, EPOLLIN);
}

static void accept_waiting(struct listener *listener, int most)
{
    for (int i = 0; i < most; i++) {
        int fd = accept4(listener->watch.fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && (errno == EMFILE || errno == ENFILE) && !listener->passing) {
            watch_change(&listener->watch, 0);
            timer_start(&listener->timer, listener->gateway->loop, STARVED_MS, resume, listener);
        }
        if (fd < 0)
            return;
        if (listener->passing)
            inner_accepted(fd);
        caller_accept(listener->gateway, fd, listener->role, listener->port);
    }
}

static void retire(void *data)
{
    struct listener *listener = data;
    if (listener->role != ROLE_DNS && listener->role != ROLE_SYN)
        accept_waiting(listener, SOMAXCONN);
    timer_stop(&listener->timer);
    watch_stop(&listener->watch);
    close(listener->watch.fd);
    DL_DELETE(listener->gateway->listeners, listener);
    free(listener);
}

/* Past the limit a SYN is left alone, and its sender tries again in a second. */
static bool await_syn(struct gateway *gateway, const struct syn *syn)
{
    size_t passing = 0;
    struct listener *listener;
    DL_FOREACH (gateway->listeners, listener) {
        passing += listener->passing;
        if (listener->passing && listener->port == syn->port &&
            address_within(&listener->address, &syn->address, 128))
            break;
    }
    if (!listener) {
        int fd = passing < PASSING_MAX
                     ? inner_listen(&gateway->door, &syn->address, syn->port, true)
                     : -EMFILE;
        if (fd < 0)
            return false;
        listeners_add(gateway, fd, ROLE_DIRECT, syn->port);
        listener = gateway->listeners;
        listener->passing = true;
        listener->address = syn->address;
    }
    timer_start(&listener->timer, gateway->loop, PASSING_MS, retire, listener);
    return true;
}

static void ready(void *data, uint32_t events)
{
    (void)events;
    struct listener *listener = data;
    int fd = listener->watch.fd;
    if (listener->role == ROLE_DNS) {
        dns_serve(listener->gateway->ledger, fd);
    } else if (listener->role == ROLE_SYN) {
        /* Whether a listener was there in time cannot be told, and a second copy does no harm. */
        struct syn syn;
        for (int i = 0; i < BATCH && syn_next(fd, &syn, false); i++)
            if (await_syn(listener->gateway, &syn))
                syn_resend(fd, &syn);
    } else {
        accept_waiting(listener, BATCH);
    }
}

void listeners_add(struct gateway *gateway, int fd, enum listener_role role, uint16_t port)
{
    struct listener *listener = xcalloc(1, sizeof *listener);
    *listener = (struct listener){ .gateway = gateway, .role = role, .port = port };
    if (role == ROLE_SYN)
        syn_filter(fd);
    watch_start(&listener->watch, gateway->loop, fd, EPOLLIN, ready, listener);
    DL_PREPEND(gateway->listeners, listener);
}

void listeners_close(struct gateway *gateway)
{
    while (gateway->listeners)
        retire(gateway->listeners);
}
