#include "engine/gate/net/dial.h"

#include <fcntl.h>

#include "engine/base/mem.h"

#define STAGGER_MS 250

static int take_attempt(struct dial_attempt *attempt)
{
    watch_stop(&attempt->watch);
    return attempt->watch.fd;
}

void dial_cancel(struct dial *dial)
{
    timer_stop(&dial->timer);
    transfer_clear(&dial->transfer);
    for (size_t i = 0; i < dial->started; i++)
        if (dial->attempts[i].watch.loop)
            close(take_attempt(&dial->attempts[i]));
}

static void finish(struct dial *dial, int fd, const char *failure)
{
    dial_cancel(dial);
    dial->done(dial->data, fd, failure);
}

static void give_up(void *data)
{
    finish(data, -1, strerror(ETIMEDOUT));
}

static void count_failure(struct dial *dial, int error)
{
    /* A refusal says more than the other family's missing route. */
    if (dial->error != ECONNREFUSED)
        dial->error = error;
    dial->failed++;
}

static void try_next(void *data);

static void attempt_ready(void *data, uint32_t events)
{
    (void)events;
    struct dial_attempt *attempt = data;
    int fd = take_attempt(attempt), error = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof error });
    if (!error) {
        finish(attempt->dial, fd, NULL);
        return;
    }
    close(fd);
    count_failure(attempt->dial, error);
    try_next(attempt->dial);
}

static int start_attempt(struct dial *dial, size_t index)
{
    union endpoint to;
    socklen_t size = endpoint_make(&to, &dial->addresses.items[index], dial->port);
    AUTO_FD int fd = inner_socket(dial->door, to.any.sa_family, SOCK_STREAM, 0);
    if (fd < 0)
        return fd;
    if (connect(fd, &to.any, size) < 0 && errno != EINPROGRESS)
        return -errno;
    struct dial_attempt *attempt = &dial->attempts[index];
    attempt->dial = dial;
    int result = watch_start(&attempt->watch, dial->loop, fd, EPOLLOUT, attempt_ready, attempt);
    if (result == 0)
        take_fd(&fd);
    return result;
}

static void try_next(void *data)
{
    struct dial *dial = data;
    while (dial->started < dial->addresses.count) {
        int result = start_attempt(dial, dial->started++);
        if (result == 0)
            break;
        count_failure(dial, -result);
    }
    if (dial->failed == dial->addresses.count)
        finish(dial, -1, strerror(dial->error));
    else if (dial->started < dial->addresses.count)
        timer_start(&dial->timer, dial->loop, STAGGER_MS, try_next, dial);
    else
        timer_start(&dial->timer, dial->loop, CONNECT_TIMEOUT_MS, give_up, dial);
}

void dial_direct(struct dial *dial, struct door *door, const struct addresses *addresses,
                 uint16_t port)
{
    dial->door = door;
    dial->addresses = *addresses;
    dial->port = port;
    try_next(dial);
}

/* libcurl may read from its socket as it closes it, so it is left with a stand-in. */
static int take_socket(CURL *easy)
{
    curl_socket_t theirs = CURL_SOCKET_BAD;
    curl_easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &theirs);
    AUTO_FD int blank = inner_socket(NULL, AF_UNIX, SOCK_STREAM, 0);
    AUTO_FD int ours = fcntl(theirs, F_DUPFD_CLOEXEC, 0);
    return ours < 0 || dup3(blank, theirs, O_CLOEXEC) < 0 ? -1 : take_fd(&ours);
}

static void tunnel_made(void *data, const char *failure)
{
    struct dial *dial = data;
    int fd = failure ? -1 : take_socket(dial->transfer.easy);
    AUTO_FREE char *why =
        fd < 0 ? xasprintf("the host's proxy: %s", failure ? failure : strerror(errno)) : NULL;
    finish(dial, fd, why);
}

void dial_through(struct dial *dial, struct transfers *transfers, const char *proxy,
                  const struct target *target)
{
    if (strncasecmp(proxy, "https:", strlen("https:")) == 0) {
        finish(dial, -1, "the host's proxy is https://, and only http:// and SOCKS can be chained");
        return;
    }
    AUTO_FREE char *url = xasprintf("http://%s/", target_text(target).text);
    transfer_prepare(&dial->transfer, transfers, url, proxy);
    curl_easy_setopt(dial->transfer.easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
    curl_easy_setopt(dial->transfer.easy, CURLOPT_CONNECT_ONLY, 1L);
    transfer_run(&dial->transfer, tunnel_made, dial);
}
