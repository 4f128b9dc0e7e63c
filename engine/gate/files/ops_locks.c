/* Locks are taken on the host's file, so they exclude the user's programs too. One that must wait
 * is held and tried again, since the gateway itself never blocks. */
#include <sys/file.h>
#include <utlist.h>

#include "engine/base/mem.h"
#include "engine/gate/files/hold.h"
#include "engine/gate/files/ops.h"

/* One owner's byte-range locks on one file: an open file description of their own. */
struct range_lock {
    uint64_t owner;
    int fd;
    const struct handle *handle; /* the last that was used */
    struct range_lock *prev, *next;
};

static void drop_lock(struct gateway *gateway, struct node *node, struct range_lock *lock)
{
    DL_DELETE(node->locks, lock);
    close(lock->fd);
    free(lock);
    hold_wake_locks(gateway);
}

static struct range_lock *find_lock(const struct node *node, uint64_t owner)
{
    struct range_lock *lock = NULL;
    DL_SEARCH_SCALAR(node->locks, lock, owner, owner);
    return lock;
}

void locks_drop_owner(struct gateway *gateway, struct node *node, uint64_t owner)
{
    struct range_lock *lock = find_lock(node, owner);
    if (lock)
        drop_lock(gateway, node, lock);
}

void locks_drop_handle(struct gateway *gateway, const struct handle *handle)
{
    struct range_lock *lock, *next;
    DL_FOREACH_SAFE (handle->node->locks, lock, next)
        if (lock->handle == handle)
            drop_lock(gateway, handle->node, lock);
}

/* Returns -1 and sets errno on failure. The descriptor is never read or written. */
static int owner_fd(const struct fuse_file_info *file)
{
    const struct handle *handle = handle_of(file);
    struct range_lock *lock = find_lock(handle->node, file->lock_owner);
    if (!lock) {
        int fd = open(fd_name(handle->fd).text, O_RDWR | O_CLOEXEC);
        if (fd < 0)
            fd = open(fd_name(handle->fd).text,
                      (handle->writable ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
        if (fd < 0)
            return -1;
        lock = xcalloc(1, sizeof *lock);
        *lock = (struct range_lock){ file->lock_owner, fd };
        DL_APPEND(handle->node->locks, lock);
    }
    lock->handle = handle;
    return lock->fd;
}

static void reply_locked(fuse_req_t req, int result, bool waits)
{
    if (result < 0 && errno == EAGAIN && waits)
        hold_for_lock(req);
    else
        reply_status(req, result);
}

static void op_getlk(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file,
                     struct flock *range)
{
    (void)id;
    const struct range_lock *own = find_lock(handle_of(file)->node, file->lock_owner);
    range->l_pid = 0;
    if (fcntl(own ? own->fd : handle_of(file)->fd, F_OFD_GETLK, range) < 0) {
        fuse_reply_err(req, errno);
        return;
    }
    range->l_pid = 0; /* a host's pid means nothing inside */
    fuse_reply_lock(req, range);
}

static void op_setlk(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file,
                     struct flock *range, int waits)
{
    (void)id;
    if (range->l_type == F_UNLCK)
        hold_wake_locks(gateway_of(req));
    int fd = owner_fd(file);
    range->l_pid = 0;
    reply_locked(req, fd < 0 ? fd : fcntl(fd, F_OFD_SETLK, range), waits);
}

static void op_flock(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file, int operation)
{
    (void)id;
    if (operation & LOCK_UN)
        hold_wake_locks(gateway_of(req));
    reply_locked(req, flock(handle_of(file)->fd, operation | LOCK_NB), !(operation & LOCK_NB));
}

void ops_locks(struct fuse_lowlevel_ops *ops)
{
    ops->getlk = op_getlk;
    ops->setlk = op_setlk;
    ops->flock = op_flock;
}
