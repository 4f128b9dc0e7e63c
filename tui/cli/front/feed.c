#include "tui/cli/front/feed.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"

#define PEEK_BYTES 4096
#define PEEK_TOTAL_BYTES (256 << 10) /* a job that reads this much wants it all, and quickly */
#define CHUNK_BYTES (64 << 10)

void feed_init(struct feed *feed, int *pipe_fd, bool peek)
{
    struct stat st;
    *feed = (struct feed){ .pipe_fd = pipe_fd };
    io_set_nonblocking(*pipe_fd);
    /* A pipe of one page becomes writable just when it is empty. */
    if (peek && fstat(STDIN_FILENO, &st) == 0 && !S_ISCHR(st.st_mode) &&
        fcntl(*pipe_fd, F_SETPIPE_SZ, PEEK_BYTES) >= 0)
        feed->type = st.st_mode & S_IFMT;
}

struct pollfd feed_wait(const struct feed *feed)
{
    if (feed->lent || feed->unsent.len)
        return (struct pollfd){ .fd = *feed->pipe_fd, .events = POLLOUT };
    bool wanted = *feed->pipe_fd >= 0 && !feed->in_background;
    return (struct pollfd){ .fd = wanted ? STDIN_FILENO : -1, .events = POLLIN };
}

static ssize_t lend(const struct feed *feed)
{
    if (S_ISFIFO(feed->type))
        return tee(STDIN_FILENO, *feed->pipe_fd, PEEK_BYTES, SPLICE_F_NONBLOCK);
    char data[PEEK_BYTES];
    ssize_t got = S_ISSOCK(feed->type)
                      ? recv(STDIN_FILENO, data, sizeof data, MSG_PEEK | MSG_DONTWAIT)
                      : pread(STDIN_FILENO, data, sizeof data, lseek(STDIN_FILENO, 0, SEEK_CUR));
    return got <= 0 ? got : write(*feed->pipe_fd, data, (size_t)got);
}

/* Consumes what the job has read of what was lent. Returns false if it left some. */
static bool settle(struct feed *feed)
{
    char data[PEEK_BYTES];
    int unread = 0;
    ioctl(*feed->pipe_fd, FIONREAD, &unread);
    size_t used = feed->lent - MIN((size_t)unread, feed->lent);
    feed->lent = 0;
    feed->total += used;
    /* Another reader may have taken the bytes meanwhile, and then a read would block. */
    struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
    return (!used || (poll(&input, 1, 0) > 0 && read(STDIN_FILENO, data, used) >= 0)) && !unread;
}

static ssize_t copy(struct feed *feed)
{
    if (!feed->unsent.len) {
        ssize_t got = read(STDIN_FILENO, buf_reserve(&feed->unsent, CHUNK_BYTES), CHUNK_BYTES);
        if (got <= 0)
            return got;
        buf_commit(&feed->unsent, (size_t)got);
    }
    ssize_t written = write(*feed->pipe_fd, feed->unsent.data, feed->unsent.len);
    if (written > 0)
        buf_consume(&feed->unsent, (size_t)written);
    return written;
}

void feed_step(struct feed *feed)
{
    if (feed->lent) {
        if (!settle(feed))
            drop_fd(feed->pipe_fd);
        else if (feed->total >= PEEK_TOTAL_BYTES &&
                 fcntl(*feed->pipe_fd, F_SETPIPE_SZ, CHUNK_BYTES) > 0)
            feed->type = 0;
        return;
    }
    ssize_t moved = feed->type ? lend(feed) : copy(feed);
    if (moved > 0 && feed->type)
        feed->lent = (size_t)moved;
    if (moved > 0 || (moved < 0 && (errno == EAGAIN || errno == EINTR)))
        return;
    feed->in_background = moved < 0 && errno == EIO && isatty(STDIN_FILENO);
    if (!feed->in_background)
        drop_fd(feed->pipe_fd);
}

void feed_finish(struct feed *feed)
{
    if (feed->lent)
        settle(feed);
    buf_clear(&feed->unsent);
    drop_fd(feed->pipe_fd);
}
