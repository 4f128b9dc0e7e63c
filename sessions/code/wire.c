#include "sessions/code/wire.h"

#include <endian.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/pidfd.h>
#include <sys/socket.h>

#include "engine/base/clock.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"

enum {
    HEAD_BYTES = 8,
    READ_BYTES = 64 << 10
};

ssize_t wire_parse(const char *bytes, size_t len, struct frame *frame)
{
    if (len < HEAD_BYTES)
        return 0;
    uint32_t size = 0;
    memcpy(&size, bytes + 4, sizeof size);
    *frame = (struct frame){ bytes[0], bytes + HEAD_BYTES, le32toh(size) };
    if (memcmp(bytes + 1, "hf1", 3) != 0 || frame->len > WIRE_MAX_BYTES)
        return -EPROTO;
    return len - HEAD_BYTES < frame->len ? 0 : (ssize_t)(HEAD_BYTES + frame->len);
}

int wire_wait(int fd, short events, struct patience patience)
{
    for (int64_t left; (left = patience.deadline_ms - clock_monotonic_ms()) > 0;) {
        struct pollfd watched[] = { { fd, events, 0 }, { patience.cancel_fd, POLLIN, 0 } };
        if (poll(watched, ARRAY_LEN(watched), (int)MIN(left, INT_MAX)) > 0)
            return watched[1].revents ? -ECANCELED : 0;
    }
    return -ETIMEDOUT;
}

struct interpreter *interpreter_new(int theirs[3])
{
    int ends[3][2] = { { -1, -1 }, { -1, -1 }, { -1, -1 } }, on = 1;
    bool made = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends[0]) == 0 &&
                setsockopt(ends[0][0], SOL_SOCKET, SO_PASSCRED, &on, sizeof on) == 0 &&
                pipe2(ends[1], O_CLOEXEC) == 0 && pipe2(ends[2], O_CLOEXEC) == 0;
    for (size_t i = 0; i < ARRAY_LEN(ends); i++) {
        if (made) {
            io_set_nonblocking(ends[i][0]);
        } else {
            drop_fd(&ends[i][0]);
            drop_fd(&ends[i][1]);
        }
        theirs[i] = ends[i][1];
    }
    struct interpreter new = { ends[0][0], ends[1][0], ends[2][0], .pidfd = -1 };
    return made ? xmemdup(&new, sizeof new) : NULL;
}

void interpreter_drop(struct interpreter **interpreter)
{
    AUTO_FREE struct interpreter *old = take_ptr(interpreter);
    if (!old)
        return;
    if (old->pidfd >= 0)
        pidfd_send_signal(old->pidfd, SIGKILL, NULL, 0);
    drop_fd(&old->pidfd);
    drop_fd(&old->control_fd);
    drop_fd(&old->out_fd);
    drop_fd(&old->err_fd);
    buf_clear(&old->inbox);
}

int interpreter_greet(struct interpreter *interpreter, struct patience patience)
{
    if (interpreter->pidfd >= 0)
        return 0;
    int result = wire_wait(interpreter->control_fd, POLLIN, patience);
    if (result < 0)
        return result;
    /* The kernel names the sender. There is no room for descriptors, so none can be slipped in. */
    char bytes[32] = "";
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
    struct iovec part = { bytes, sizeof bytes - 1 };
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control
    };
    ssize_t got = recvmsg(interpreter->control_fd, &message, MSG_CMSG_CLOEXEC);
    if (got <= 0)
        return -ECHILD;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    struct frame hello;
    struct ucred sender;
    if (!header || header->cmsg_type != SCM_CREDENTIALS ||
        wire_parse(bytes, (size_t)got, &hello) != got || hello.kind != WIRE_HELLO)
        return -EPROTO;
    memcpy(&sender, CMSG_DATA(header), sizeof sender);
    interpreter->pid = sender.pid;
    interpreter->inner_pid = (pid_t)strtol(hello.data, NULL, 10);
    interpreter->pidfd = pidfd_open(sender.pid, 0);
    return interpreter->pidfd < 0 ? -ECHILD : 0;
}

int interpreter_send(const struct interpreter *interpreter, char kind, const char *data, size_t len,
                     const int *fds, struct patience patience)
{
    char head[HEAD_BYTES] = { kind, 'h', 'f', '1' };
    uint32_t size = htole32((uint32_t)len);
    memcpy(head + 4, &size, sizeof size);
    alignas(struct cmsghdr) char control[CMSG_SPACE(3 * sizeof(int))] = { 0 };
    struct iovec parts[] = { { head, sizeof head }, { (void *)data, len } };
    struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_LEN(parts) };
    if (fds) {
        struct cmsghdr header = { .cmsg_len = CMSG_LEN(3 * sizeof(int)),
                                  .cmsg_level = SOL_SOCKET,
                                  .cmsg_type = SCM_RIGHTS };
        memcpy(control, &header, sizeof header);
        memcpy(control + CMSG_LEN(0), fds, 3 * sizeof(int));
        message.msg_control = control;
        message.msg_controllen = sizeof control;
    }
    while (parts[0].iov_len || parts[1].iov_len) {
        ssize_t sent = sendmsg(interpreter->control_fd, &message, MSG_NOSIGNAL);
        if (sent < 0) {
            int result =
                errno == EAGAIN ? wire_wait(interpreter->control_fd, POLLOUT, patience) : -ECHILD;
            if (result < 0)
                return result;
            continue;
        }
        message.msg_controllen = 0;
        for (size_t i = 0, left = (size_t)sent; left; i++) {
            size_t taken = MIN(left, parts[i].iov_len);
            parts[i] =
                (struct iovec){ (char *)parts[i].iov_base + taken, parts[i].iov_len - taken };
            left -= taken;
        }
    }
    return 0;
}

int interpreter_receive(struct interpreter *interpreter)
{
    char *room = buf_reserve(&interpreter->inbox, READ_BYTES);
    ssize_t got = read(interpreter->control_fd, room, READ_BYTES);
    if (got > 0)
        buf_commit(&interpreter->inbox, (size_t)got);
    return got > 0 || (got < 0 && errno == EAGAIN) ? 0 : -ECHILD;
}
