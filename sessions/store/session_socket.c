/* The socket on which a session's supervisor listens. */
#include "sessions/store/session.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "engine/base/channel.h"
#include "engine/base/mem.h"

/* The directory's own path may not fit in a socket address. */
static struct sockaddr_un address_of(const struct session *session)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/socket", session->dir_fd);
    return address;
}

int session_listen(const struct session *session, struct error *err)
{
    struct sockaddr_un address = address_of(session);
    AUTO_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    unlinkat(session->dir_fd, "socket", 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, 128) < 0)
        return error_set(err, errno, "cannot create '%s/socket'", session->dir);
    return take_fd(&fd);
}

int session_connect(const struct session *session, struct error *err)
{
    struct sockaddr_un address = address_of(session);
    AUTO_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return take_fd(&fd);
    if (errno == ENOENT || errno == ECONNREFUSED)
        return error_say(err, ESRCH, "session '%s' is not running", session_label(session));
    return error_set(err, errno, "cannot reach session '%s'", session_label(session));
}

int session_call(const struct session *session, cJSON *request, struct message *reply,
                 struct error *err)
{
    AUTO_FD int fd = session_connect(session, err);
    if (fd < 0) {
        cJSON_Delete(request);
        return fd;
    }
    return channel_call(fd, request, NULL, reply, err);
}
