#include "engine/gate/net/relay.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include "engine/base/mem.h"
#include "engine/gate/net/inner.h"

#define COPY_BYTES (16U << 10)
#define PIPE_BYTES (1U << 20)
#define ROUNDS 8 /* before the other connections get a turn */
#define HALF_CLOSED_PROBE_S 75

static struct relay_side *other(struct relay_side *side)
{
    return &side->relay->sides[side == &side->relay->sides[0]];
}

static bool backed_up(const struct relay_side *side)
{
    return side->pending.len || side->piped;
}

static struct relay_pipe *borrow_pipe(struct relay_pool *pool)
{
    for (struct relay_pipe *pipe = pool->pipes; pipe < pool->pipes + RELAY_PIPES; pipe++) {
        if (pipe->busy)
            continue;
        if (!pipe->made) {
            if (pipe2(pipe->ends, O_CLOEXEC | O_NONBLOCK) < 0)
                return NULL;
            fcntl(pipe->ends[0], F_SETPIPE_SZ, PIPE_BYTES);
        }
        pipe->made = pipe->busy = true;
        return pipe;
    }
    return NULL;
}

static void drop_backlog(struct relay_side *side)
{
    buf_clear(&side->pending);
    if (side->pipe && side->piped) {
        drop_fd(&side->pipe->ends[0]);
        drop_fd(&side->pipe->ends[1]);
        side->pipe->made = false;
    }
    if (side->pipe)
        side->pipe->busy = false;
    side->pipe = NULL;
    side->piped = 0;
}

/* When the other side takes no more, this flow ends; what that side has said is still passed on. */
static void flush(struct relay_side *side)
{
    int to = other(side)->watch.fd;
    ssize_t sent = 0;
    if (side->piped) {
        sent = splice(side->pipe->ends[0], NULL, to, NULL, side->piped, SPLICE_F_NONBLOCK);
        side->piped -= (size_t)MAX(sent, 0);
    } else if (side->pending.len) {
        sent = send(to, side->pending.data, side->pending.len, MSG_NOSIGNAL);
        buf_consume(&side->pending, (size_t)MAX(sent, 0));
    }
    if (sent < 0 && errno != EAGAIN)
        side->ended = true;
    if (side->ended || !backed_up(side))
        drop_backlog(side);
}

/* We asked the server to close after this response, but not all of them say that they will. */
static void add_marked(struct buf *out, const char *data, size_t len)
{
    const char *end = memmem(data, len, "\r\n", 2);
    bool final = end && end - data > 9 && memcmp(data, "HTTP/1.", 7) == 0 && data[9] != '1';
    size_t line = final ? (size_t)(end - data) : 0;
    buf_add(out, data, line);
    if (final)
        buf_add_str(out, "\r\nConnection: close");
    buf_add(out, data + line, len - line);
}

static ssize_t fill(struct relay_side *side)
{
    if (side->bulk && (side->pipe = borrow_pipe(side->relay->pool))) {
        ssize_t got =
            splice(side->watch.fd, NULL, side->pipe->ends[1], NULL, PIPE_BYTES, SPLICE_F_NONBLOCK);
        side->piped = (size_t)MAX(got, 0);
        return got < 0 ? -errno : got;
    }
    char data[COPY_BYTES];
    ssize_t got = recv(side->watch.fd, data, sizeof data, 0);
    if (got <= 0)
        return got < 0 ? -errno : 0;
    if (side->mark_close)
        add_marked(&side->pending, data, (size_t)got);
    else
        buf_add(&side->pending, data, (size_t)got);
    side->mark_close = false;
    return got;
}

void relay_reset_on_close(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 }, sizeof(struct linger));
}

static void pass_on_end(struct relay_side *side)
{
    side->ended = true;
    shutdown(other(side)->watch.fd, SHUT_WR);
    if (other(side)->ended)
        return;
    /* Only a probe can tell a half-close from a peer that has gone. */
    inner_option(side->watch.fd, SOL_TCP, TCP_KEEPIDLE, HALF_CLOSED_PROBE_S);
    inner_option(side->watch.fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

static void pass_on_failure(struct relay_side *side)
{
    int unsent = 0;
    if (ioctl(other(side)->watch.fd, SIOCOUTQNSD, &unsent) == 0 && !unsent)
        relay_reset_on_close(other(side)->watch.fd);
    side->ended = other(side)->ended = true;
}

static void pump(struct relay_side *side)
{
    for (int round = 0; round < ROUNDS && !side->ended && !backed_up(side); round++) {
        ssize_t got = fill(side);
        flush(side);
        if (got == 0)
            pass_on_end(side);
        else if (got < 0 && got != -EAGAIN)
            pass_on_failure(side);
        if (got <= 0)
            return;
        side->bytes += (uint64_t)got;
        if (side->total)
            *side->total += (uint64_t)got;
        side->bulk = (size_t)got >= COPY_BYTES;
        if (!side->bulk)
            return;
    }
}

static void settle(struct relay *relay)
{
    if (relay->sides[0].ended && relay->sides[1].ended) {
        relay->done(relay->data);
        return;
    }
    for (struct relay_side *side = relay->sides; side < relay->sides + 2; side++) {
        uint32_t reading = side->ended ? EPOLLERR : backed_up(side) ? 0 : EPOLLIN;
        watch_change(&side->watch, reading | (backed_up(other(side)) ? EPOLLOUT : 0));
    }
}

static void side_ready(void *data, uint32_t events)
{
    struct relay_side *side = data;
    if (side->ended && events & (EPOLLERR | EPOLLHUP)) {
        pass_on_failure(side);
    } else {
        if (backed_up(other(side)))
            flush(other(side));
        if (events & ~(uint32_t)EPOLLOUT)
            pump(side);
    }
    settle(side->relay);
}

void relay_start(struct relay *relay, struct loop *loop, struct relay_pool *pool, const int fds[2],
                 void (*done)(void *data), void *data)
{
    relay->pool = pool;
    relay->done = done;
    relay->data = data;
    for (size_t i = 0; i < 2; i++) {
        struct relay_side *side = &relay->sides[i];
        side->relay = relay;
        inner_option(fds[i], SOL_TCP, TCP_NODELAY, 1);
        watch_start(&side->watch, loop, fds[i], EPOLLIN, side_ready, side);
    }
    flush(&relay->sides[0]);
    flush(&relay->sides[1]);
    settle(relay);
}

void relay_clear(struct relay *relay)
{
    for (struct relay_side *side = relay->sides; side < relay->sides + 2; side++) {
        watch_stop(&side->watch);
        drop_backlog(side);
    }
}
