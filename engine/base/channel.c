#include "engine/base/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <utlist.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"

#define BACKLOG_MAX (128U << 20)

struct header {
    uint32_t json_len, data_len;
};

/* One message on its way in or out. Descriptors travel with the first byte. */
struct frame {
    struct buf bytes;
    size_t sent;
    int fds[MESSAGE_MAX_FDS];
    size_t fd_count;
    struct frame *prev, *next;
};

union control {
    struct cmsghdr align;
    char bytes[CMSG_SPACE(sizeof(int) * MESSAGE_MAX_FDS)];
};

struct channel {
    struct watch watch;
    const struct channel_ops *ops;
    void *data;
    struct frame incoming, *outgoing;
    size_t backlog;
    bool in_callback, freed;
};

static void frame_clear(struct frame *frame)
{
    buf_clear(&frame->bytes);
    while (frame->fd_count)
        drop_fd(&frame->fds[--frame->fd_count]);
}

static int frame_build(struct frame *frame, cJSON *json, const struct payload *payload)
{
    static const struct payload nothing = { 0 };
    AUTO_FREE char *text = cJSON_PrintUnformatted(json);
    cJSON_Delete(json);
    payload = payload ? payload : &nothing;
    if (!text || strlen(text) + payload->len > MESSAGE_MAX_BYTES ||
        payload->fd_count > MESSAGE_MAX_FDS)
        return -EMSGSIZE;
    struct header header = { (uint32_t)strlen(text), (uint32_t)payload->len };
    buf_reserve(&frame->bytes, sizeof header + header.json_len + header.data_len);
    buf_add(&frame->bytes, &header, sizeof header);
    buf_add(&frame->bytes, text, header.json_len);
    buf_add(&frame->bytes, payload->data, payload->len);
    for (size_t i = 0; i < payload->fd_count; i++) {
        frame->fds[i] = fcntl(payload->fds[i], F_DUPFD_CLOEXEC, 3);
        if (frame->fds[i] < 0)
            return -errno;
        frame->fd_count++;
    }
    return 0;
}

/* Returns 0 once all is sent, or -EAGAIN. */
static int frame_send(struct frame *frame, int fd)
{
    while (frame->sent < frame->bytes.len) {
        struct iovec io = { frame->bytes.data + frame->sent, frame->bytes.len - frame->sent };
        struct msghdr packet = { .msg_iov = &io, .msg_iovlen = 1 };
        union control control = { 0 };
        if (frame->sent == 0 && frame->fd_count) {
            size_t size = frame->fd_count * sizeof(int);
            control.align = (struct cmsghdr){ .cmsg_len = CMSG_LEN(size),
                                              .cmsg_level = SOL_SOCKET,
                                              .cmsg_type = SCM_RIGHTS };
            memcpy(control.bytes + CMSG_LEN(0), frame->fds, size);
            packet.msg_control = control.bytes;
            packet.msg_controllen = CMSG_SPACE(size);
        }
        ssize_t sent = sendmsg(fd, &packet, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0)
            return -errno;
        frame->sent += (size_t)sent;
    }
    return 0;
}

static int receive_up_to(struct frame *frame, int fd, size_t total, int flags)
{
    while (frame->bytes.len < total) {
        size_t wanted = total - frame->bytes.len;
        struct iovec io = { buf_reserve(&frame->bytes, wanted), wanted };
        union control control = { 0 };
        struct msghdr packet = { .msg_iov = &io,
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control };
        ssize_t got = recvmsg(fd, &packet, MSG_CMSG_CLOEXEC | flags);
        if (got <= 0)
            return got == 0 || errno == ECONNRESET ? -EPIPE : -errno;
        buf_commit(&frame->bytes, (size_t)got);
        for (size_t at = CMSG_LEN(0); at < control.align.cmsg_len; at += sizeof(int)) {
            int passed = -1;
            memcpy(&passed, control.bytes + at, sizeof passed);
            if (frame->fd_count < MESSAGE_MAX_FDS)
                frame->fds[frame->fd_count++] = passed;
            else
                close(passed);
        }
    }
    return 0;
}

/* Returns 0 with a whole message; after -EAGAIN or -EINTR it can be called again. */
static int frame_receive(struct frame *frame, int fd, int flags, struct message *out)
{
    struct header header;
    int result = receive_up_to(frame, fd, sizeof header, flags);
    if (result < 0)
        return result;
    memcpy(&header, buf_str(&frame->bytes), sizeof header);
    size_t size = (size_t)header.json_len + header.data_len;
    if (size > MESSAGE_MAX_BYTES)
        return -EMSGSIZE;
    result = receive_up_to(frame, fd, sizeof header + size, flags);
    if (result < 0)
        return result;
    cJSON *json = cJSON_ParseWithLength(frame->bytes.data + sizeof header, header.json_len);
    if (!json)
        return -EBADMSG;
    buf_consume(&frame->bytes, sizeof header + header.json_len);
    *out = (struct message){ .json = json, .op = json_str(json, "op", ""), .len = header.data_len };
    if (header.data_len)
        out->data = buf_take(&frame->bytes);
    for (size_t i = 0; i < MESSAGE_MAX_FDS; i++)
        out->fds[i] = i < frame->fd_count ? frame->fds[i] : -1;
    out->fd_count = frame->fd_count;
    frame->fd_count = 0;
    return 0;
}

void message_clear(struct message *message)
{
    cJSON_Delete(message->json);
    free(message->data);
    for (size_t i = 0; i < message->fd_count; i++)
        drop_fd(&message->fds[i]);
    *message = (struct message){ 0 };
}

cJSON *message_new(const char *op)
{
    cJSON *json = cJSON_CreateObject();
    json_set_str(json, "op", op);
    return json;
}

cJSON *message_error(const struct error *err)
{
    cJSON *json = message_new("error");
    json_set_int(json, "code", err->code);
    json_set_str(json, "message", err->message);
    return json;
}

int message_check(const struct message *message, struct error *err)
{
    if (!str_eq(message->op, "error"))
        return 0;
    return error_say(err, (int)json_int(message->json, "code", EIO), "%s",
                     json_str(message->json, "message", "the request failed"));
}

int channel_write(int fd, cJSON *json, const struct payload *payload)
{
    __attribute__((cleanup(frame_clear))) struct frame frame = { 0 };
    int result = frame_build(&frame, json, payload);
    if (result < 0)
        return result;
    while ((result = frame_send(&frame, fd)) == -EAGAIN)
        poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
    return result;
}

int channel_read(int fd, struct message *out)
{
    __attribute__((cleanup(frame_clear))) struct frame frame = { 0 };
    int result;
    while ((result = frame_receive(&frame, fd, 0, out)) == -EAGAIN || result == -EINTR)
        poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
    return result;
}

int channel_call(int fd, cJSON *json, const struct payload *payload, struct message *reply,
                 struct error *err)
{
    int result = channel_write(fd, json, payload);
    while (result == 0) {
        AUTO_MESSAGE struct message message = { 0 };
        result = channel_read(fd, &message);
        if (str_eq(message.op, "error"))
            return message_check(&message, err);
        if (str_eq(message.op, "ok")) {
            if (reply) {
                *reply = message;
                message = (struct message){ 0 };
            }
            return 0;
        }
    }
    if (result == -EPIPE)
        return error_say(err, EPIPE, "the session ended before it answered");
    return error_set(err, -result, "cannot talk to the session");
}

static void drop_first(struct channel *channel)
{
    struct frame *frame = channel->outgoing;
    channel->backlog -= frame->bytes.len;
    DL_DELETE(channel->outgoing, frame);
    frame_clear(frame);
    free(frame);
}

/* A failed write is not reported here: the read side then sees the end. */
static void send_backlog(struct channel *channel)
{
    while (channel->outgoing) {
        int result = frame_send(channel->outgoing, channel->watch.fd);
        if (result == -EAGAIN && channel->backlog < BACKLOG_MAX)
            break;
        if (result < 0)
            shutdown(channel->watch.fd, SHUT_RDWR);
        drop_first(channel);
    }
    watch_change(&channel->watch, channel->outgoing ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

static void channel_ready(void *data, uint32_t events)
{
    struct channel *channel = data;
    channel->in_callback = true;
    if (events & EPOLLOUT)
        send_backlog(channel);
    if (events & ~(uint32_t)EPOLLOUT) {
        AUTO_MESSAGE struct message message = { 0 };
        int result = frame_receive(&channel->incoming, channel->watch.fd, MSG_DONTWAIT, &message);
        if (result == 0) {
            channel->ops->message(channel->data, &message);
        } else if (result != -EAGAIN && result != -EINTR) {
            watch_stop(&channel->watch);
            channel->ops->closed(channel->data);
        }
    }
    channel->in_callback = false;
    if (channel->freed)
        free(channel);
}

struct channel *channel_new(struct loop *loop, int fd, const struct channel_ops *ops, void *data)
{
    struct channel *channel = xcalloc(1, sizeof *channel);
    channel->ops = ops;
    channel->data = data;
    watch_start(&channel->watch, loop, fd, EPOLLIN, channel_ready, channel);
    return channel;
}

void channel_free(struct channel *channel)
{
    if (!channel)
        return;
    watch_stop(&channel->watch);
    drop_fd(&channel->watch.fd);
    frame_clear(&channel->incoming);
    while (channel->outgoing)
        drop_first(channel);
    channel->freed = true;
    if (!channel->in_callback)
        free(channel);
}

void channel_send(struct channel *channel, cJSON *json, const struct payload *payload)
{
    struct frame *frame = xcalloc(1, sizeof *frame);
    if (frame_build(frame, json, payload) < 0)
        shutdown(channel->watch.fd, SHUT_RDWR); /* the peer must not wait for it */
    DL_APPEND(channel->outgoing, frame);
    channel->backlog += frame->bytes.len;
    /* An older backlog is left to the loop. */
    if (channel->outgoing == frame || channel->backlog >= BACKLOG_MAX)
        send_backlog(channel);
}

size_t channel_backlog(const struct channel *channel)
{
    return channel->backlog;
}

void channel_flush(struct channel *channel, int timeout_ms)
{
    int64_t deadline = clock_monotonic_ms() + timeout_ms;
    for (int64_t left = timeout_ms; channel->outgoing && left > 0;
         left = deadline - clock_monotonic_ms()) {
        poll(&(struct pollfd){ .fd = channel->watch.fd, .events = POLLOUT }, 1, (int)left);
        send_backlog(channel);
    }
}

int channel_fd(const struct channel *channel)
{
    return channel->watch.fd;
}
