#include "engine/base/io.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "engine/base/mem.h"

int io_write_all(int fd, const void *data, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t written = write(fd, (const char *)data + done, len - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}

ssize_t io_read_full(int fd, void *data, size_t len)
{
    size_t done = 0;
    while (done < len) {
        ssize_t got = read(fd, (char *)data + done, len - done);
        if (got == 0)
            break;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return -errno;
    }
    return (ssize_t)done;
}

int io_read_all(int fd, struct buf *out, size_t limit)
{
    for (size_t total = 0;;) {
        char *end = buf_reserve(out, 2047);
        ssize_t got = read(fd, end, out->cap - out->len - 1);
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return -errno;
        buf_commit(out, (size_t)MAX(got, 0));
        total += (size_t)MAX(got, 0);
        if (total > limit)
            return -EFBIG;
    }
}

static int copy_range(int from_fd, int to_fd, off_t start, off_t end)
{
    if (lseek(to_fd, start, SEEK_SET) < 0)
        return -errno;
    while (start < end) {
        ssize_t sent = sendfile(to_fd, from_fd, &start, (size_t)(end - start));
        if (sent == 0)
            return -ESTALE; /* the source shrank */
        if (sent < 0 && errno != EINTR)
            return -errno;
    }
    return 0;
}

int io_copy_file(int from_fd, int to_fd)
{
    struct stat st;
    if (fstat(from_fd, &st) < 0)
        return -errno;
    if (st.st_size == 0 || ioctl(to_fd, FICLONE, from_fd) == 0)
        return 0;
    if (st.st_blocks * 512 >= st.st_size)
        return copy_range(from_fd, to_fd, 0, st.st_size);
    for (off_t hole = 0; hole < st.st_size;) {
        off_t data = lseek(from_fd, hole, SEEK_DATA);
        if (data < 0 && errno == ENXIO)
            break;
        if (data < 0 || (hole = lseek(from_fd, data, SEEK_HOLE)) < 0)
            return -errno;
        int result = copy_range(from_fd, to_fd, data, hole);
        if (result < 0)
            return result;
    }
    return ftruncate(to_fd, st.st_size) < 0 ? -errno : 0;
}

int io_set_nonblocking(int fd)
{
    int on = 1;
    return ioctl(fd, FIONBIO, &on) < 0 ? -errno : 0;
}

void io_close_others(const int *keep, size_t count)
{
    for (int first = 3;;) {
        int next = INT_MAX;
        for (size_t i = 0; i < count; i++)
            if (keep[i] >= first && keep[i] < next)
                next = keep[i];
        if (next > first)
            close_range((unsigned)first, (unsigned)next - 1, 0);
        if (next == INT_MAX)
            return;
        first = next + 1;
    }
}
