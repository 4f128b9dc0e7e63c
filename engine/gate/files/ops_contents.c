/* Opening, reading and writing. Opening to write is what is asked for: every later write, size
 * change, copy and shared mapping needs a handle that was allowed then. */
#include <sys/uio.h>
#include <utlist.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/gate/files/hold.h"
#include "engine/gate/files/host.h"
#include "engine/gate/files/ops.h"
#include "engine/gate/files/permit.h"
#include "engine/gate/files/saves.h"

#define PUSH_MAX_BYTES (128 << 10)
#define CLOCK_TICK_NS 20000000

struct handle *handle_open(struct node *node, int fd, struct fuse_file_info *file)
{
    struct handle *handle = xcalloc(1, sizeof *handle);
    *handle = (struct handle){ fd, node, .writable = (file->flags & O_ACCMODE) != O_RDONLY };
    DL_APPEND(node->handles, handle);
    file->fh = (uintptr_t)handle;
    file->noflush = !handle->writable;
    return handle;
}

void handle_close(struct gateway *gateway, struct handle *handle)
{
    locks_drop_handle(gateway, handle);
    DL_DELETE(handle->node->handles, handle);
    close(handle->fd);
    free(handle);
}

static bool is_being_written(const struct node *node)
{
    const struct handle *handle;
    DL_FOREACH (node->handles, handle)
        if (handle->writable)
            return true;
    return false;
}

/* libfuse splices these bytes, which saves a copy. */
static struct fuse_bufvec file_range(int fd, off_t offset, size_t size)
{
    struct fuse_bufvec range = FUSE_BUFVEC_INIT(size);
    range.buf[0] = (struct fuse_buf){ size, FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK, NULL, fd, offset };
    return range;
}

/* Sends a small file along with the reply to its open, which saves a round trip. That locks its
 * pages, so no read may be waiting for us: the file must not be open already. */
static bool push_contents(struct gateway *gateway, const struct node *node, int fd, size_t size)
{
    if (node->handles || !size || size > PUSH_MAX_BYTES)
        return false;
    struct fuse_bufvec contents = file_range(fd, 0, size);
    return fuse_lowlevel_notify_store(gateway->fuse, node->id, 0, &contents, 0) == 0;
}

/* Returns whether the pages that the kernel has for this file are its present contents. */
static bool refresh_cache(struct gateway *gateway, struct node *node, int fd, int flags,
                          const struct stat *st)
{
    uint64_t stamp = host_stamp(st);
    if (node->told != stamp)
        host_expire(gateway, node);
    if (node->cached == stamp || is_being_written(node))
        return true;
    /* A file changed within the last tick could change again and keep its stamp. */
    int64_t changed_ns = st->st_ctim.tv_sec * INT64_C(1000000000) + st->st_ctim.tv_nsec;
    node->cached = clock_ns(CLOCK_REALTIME_COARSE) - changed_ns > CLOCK_TICK_NS ? stamp : 0;
    return (flags & (O_ACCMODE | O_TRUNC)) == O_RDONLY && node->told == stamp &&
           push_contents(gateway, node, fd, (size_t)st->st_size);
}

static bool permit_write(fuse_req_t req, struct node *node, int flags)
{
    struct gateway *gateway = gateway_of(req);
    struct stat st;
    AUTO_FD int fd = host_open_any(gateway, node, O_PATH, &st);
    if (fd < 0) {
        fuse_reply_err(req, -fd);
        return false;
    }
    AUTO_FREE char *path = node_path(node, NULL);
    const char *links = permit_flag_hard_links(gateway, node, &st, "write");
    bool ours = (node->stands_for && !links) || st.st_nlink == 0;
    struct operation write = { "write",
                               { path, { flags & O_TRUNC ? "truncate" : NULL }, links, ours } };
    return permit(req, &write);
}

static void op_open(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    struct gateway *gateway = gateway_of(req);
    struct node *node = host_node(req, id);
    int access = file->flags & O_ACCMODE;
    bool truncates = file->flags & O_TRUNC;
    if (!node || (access != O_WRONLY && !permit_read(req, node)) ||
        ((access != O_RDONLY || truncates) && !permit_write(req, node, file->flags)))
        return;

    struct stat st;
    AUTO_FD int fd = host_open_any(gateway, node, truncates && !access ? O_RDWR : access, &st);
    if (fd < 0 || (truncates && ftruncate(fd, 0) < 0)) {
        fuse_reply_err(req, fd < 0 ? -fd : errno);
        return;
    }
    file->keep_cache = refresh_cache(gateway, node, fd, file->flags, &st);
    saves_note_open(gateway, node);
    struct handle *handle = handle_open(node, take_fd(&fd), file);
    if (fuse_reply_open(req, file) < 0)
        handle_close(gateway, handle);
}

static void op_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    (void)id;
    struct fuse_bufvec range = file_range(handle_of(file)->fd, offset, size);
    fuse_reply_data(req, &range, 0);
}

static void reply_written(fuse_req_t req, ssize_t written)
{
    if (written < 0)
        fuse_reply_err(req, errno);
    else
        fuse_reply_write(req, (size_t)written);
}

static void op_write(fuse_req_t req, fuse_ino_t id, const char *data, size_t size, off_t offset,
                     struct fuse_file_info *file)
{
    (void)id;
    /* The kernel's idea of the end may be behind the host's, whose lines must not be lost. */
    int append = file->flags & O_APPEND && !file->writepage ? RWF_APPEND : 0;
    struct iovec bytes = { (void *)data, size };
    reply_written(req, pwritev2(handle_of(file)->fd, &bytes, 1, offset, append));
}

static void op_copy_file_range(fuse_req_t req, fuse_ino_t from_id, off_t from_offset,
                               struct fuse_file_info *from, fuse_ino_t to_id, off_t to_offset,
                               struct fuse_file_info *to, size_t size, int flags)
{
    (void)from_id;
    (void)to_id;
    /* In pieces, so that other requests get their turn. */
    reply_written(req, copy_file_range(handle_of(from)->fd, &from_offset, handle_of(to)->fd,
                                       &to_offset, MIN(size, 64U << 20), (unsigned)flags));
}

static void op_fallocate(fuse_req_t req, fuse_ino_t id, int mode, off_t offset, off_t size,
                         struct fuse_file_info *file)
{
    (void)id;
    reply_status(req, fallocate(handle_of(file)->fd, mode, offset, size));
}

static void op_lseek(fuse_req_t req, fuse_ino_t id, off_t offset, int whence,
                     struct fuse_file_info *file)
{
    (void)id;
    off_t found = lseek(handle_of(file)->fd, offset, whence);
    if (found < 0)
        fuse_reply_err(req, errno);
    else
        fuse_reply_lseek(req, found);
}

static void op_fsync(fuse_req_t req, fuse_ino_t id, int data_only, struct fuse_file_info *file)
{
    (void)id;
    int fd = handle_of(file)->fd;
    reply_status(req, data_only ? fdatasync(fd) : fsync(fd));
}

static void op_flush(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    (void)id;
    locks_drop_owner(gateway_of(req), handle_of(file)->node, file->lock_owner);
    fuse_reply_err(req, 0);
}

static void op_release(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    (void)id;
    struct gateway *gateway = gateway_of(req);
    struct node *node = handle_of(file)->node;
    handle_close(gateway, handle_of(file));
    nodes_release(&gateway->nodes, node);
    if (file->flock_release)
        hold_wake_locks(gateway);
    fuse_reply_err(req, 0);
}

void ops_contents(struct fuse_lowlevel_ops *ops)
{
    ops->open = op_open;
    ops->read = op_read;
    ops->write = op_write;
    ops->copy_file_range = op_copy_file_range;
    ops->fallocate = op_fallocate;
    ops->lseek = op_lseek;
    ops->fsync = op_fsync;
    ops->flush = op_flush;
    ops->release = op_release;
}
