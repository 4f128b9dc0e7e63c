/* Modes, sizes, times and extended attributes. */
#include <sys/xattr.h>
#include <utlist.h>

#include "engine/base/mem.h"
#include "engine/gate/files/host.h"
#include "engine/gate/files/ops.h"
#include "engine/gate/files/permit.h"

#define SET_TIMES (FUSE_SET_ATTR_ATIME | FUSE_SET_ATTR_MTIME)

static void op_getattr(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    struct gateway *gateway = gateway_of(req);
    struct node *node = host_node(req, id);
    if (!node)
        return;
    struct stat st;
    if (file && S_ISREG(node->type) && fstat(handle_of(file)->fd, &st) == 0) {
        host_reply_attr(req, node, &st);
        return;
    }
    AUTO_FD int fd = host_open_any(gateway, node, O_PATH, &st);
    if (fd >= 0 && S_ISDIR(node->type) && !node->watch) {
        host_watch(gateway, node, fd);
        fstat(fd, &st); /* what was seen before the watch began may already be old */
    }
    if (fd == -ESTALE && node->removed) /* such as a working directory that was deleted */
        st = (struct stat){ .st_ino = node->ino,
                            .st_mode = node->type | S_IRWXU,
                            .st_uid = gateway->uid };
    else if (fd < 0) {
        fuse_reply_err(req, -fd);
        return;
    }
    host_reply_attr(req, node, &st);
}

/* A yes to making a file covers its attributes while it is open; a yes to writing, its size and
 * times, which writing changes anyway. */
static bool permit_attribute(fuse_req_t req, struct node *node, const struct stat *st,
                             const char *op, const char *detail)
{
    bool times = str_eq(op, "times"), contents = times || str_eq(op, "truncate");
    bool covered = st->st_nlink == 0 || (node->stands_for && st->st_nlink == 1);
    const struct handle *handle;
    DL_FOREACH (node->handles, handle)
        covered |= handle->created || (handle->writable && contents);
    AUTO_FREE char *path = node_path(node, NULL);
    const char *links =
        times || covered ? NULL : permit_flag_hard_links(gateway_of(req), node, st, op);
    if (!node->stub)
        return permit(req, &(struct operation){ op,
                                                { path, .flagged = links, .covered = covered },
                                                .detail = detail });
    fuse_reply_err(req, EACCES);
    return false;
}

static struct timespec time_to_set(struct timespec given, int fields, int field, int field_now)
{
    if (fields & field_now)
        return (struct timespec){ .tv_nsec = UTIME_NOW };
    return fields & field ? given : (struct timespec){ .tv_nsec = UTIME_OMIT };
}

static void op_setattr(fuse_req_t req, fuse_ino_t id, struct stat *wanted, int fields,
                       struct fuse_file_info *file)
{
    struct node *node = host_node(req, id);
    if (!node)
        return;
    struct stat st;
    bool by_handle = file && S_ISREG(node->type) && handle_of(file)->writable;
    AUTO_FD int opened = by_handle ? -1 : host_open_any(gateway_of(req), node, O_PATH, &st);
    int fd = by_handle ? handle_of(file)->fd : opened;
    if (fd < 0 || fstat(fd, &st) < 0) {
        fuse_reply_err(req, fd < 0 ? -fd : errno);
        return;
    }

    /* The kernel lets only the sandbox's one owner and group through, so those are no change. */
    mode_t mode = harmless_mode(wanted->st_mode) | (wanted->st_mode & st.st_mode & S_ISGID);
    if (!S_ISDIR(st.st_mode))
        mode = harmless_mode(mode);
    bool set_mode = fields & FUSE_SET_ATTR_MODE && mode != (st.st_mode & ALLPERMS);
    bool set_size = fields & FUSE_SET_ATTR_SIZE, set_times = fields & SET_TIMES;
    AUTO_FREE char *mode_text = xasprintf("to %03o", mode);
    AUTO_FREE char *size_text = xasprintf("to %lld bytes", (long long)wanted->st_size);
    if ((set_mode && !permit_attribute(req, node, &st, "chmod", mode_text)) ||
        (set_size && !by_handle && !permit_attribute(req, node, &st, "truncate", size_text)) ||
        (set_times && !set_size && !permit_attribute(req, node, &st, "times", NULL)))
        return;

    struct timespec times[2] = {
        time_to_set(wanted->st_atim, fields, FUSE_SET_ATTR_ATIME, FUSE_SET_ATTR_ATIME_NOW),
        time_to_set(wanted->st_mtim, fields, FUSE_SET_ATTR_MTIME, FUSE_SET_ATTR_MTIME_NOW),
    };
    if ((set_mode && chmod(fd_name(fd).text, mode) < 0) ||
        (set_size && (by_handle ? ftruncate(fd, wanted->st_size)
                                : truncate(fd_name(fd).text, wanted->st_size)) < 0) ||
        (set_times && utimensat(fd, "", times, AT_EMPTY_PATH) < 0) || fstat(fd, &st) < 0)
        fuse_reply_err(req, errno);
    else
        host_reply_attr(req, node, &st);
}

/* Only the user's own attributes pass: the rest carry rights, or mean something to an overlay. */
static bool is_plain_attribute(const char *name)
{
    return str_starts(name, "user.") && !str_starts(name, "user.overlay.");
}

/* Replies and returns a negative number on failure. */
static int open_for_attributes(fuse_req_t req, fuse_ino_t id, struct stat *st)
{
    struct node *node = host_node(req, id);
    int fd = node ? host_open_any(gateway_of(req), node, O_PATH, st) : -1;
    if (node && fd < 0)
        fuse_reply_err(req, -fd);
    return fd;
}

static void reply_attribute(fuse_req_t req, const char *value, ssize_t size, size_t room)
{
    if (size < 0)
        fuse_reply_err(req, errno);
    else if (!room)
        fuse_reply_xattr(req, (size_t)size);
    else if ((size_t)size > room)
        fuse_reply_err(req, ERANGE);
    else
        fuse_reply_buf(req, value, (size_t)size);
}

static void op_getxattr(fuse_req_t req, fuse_ino_t id, const char *name, size_t room)
{
    if (!is_plain_attribute(name)) {
        fuse_reply_err(req, ENODATA);
        return;
    }
    struct stat st;
    char *value = gateway_of(req)->io;
    AUTO_FD int fd = open_for_attributes(req, id, &st);
    if (fd >= 0)
        reply_attribute(req, value, getxattr(fd_name(fd).text, name, value, XATTR_SIZE_MAX), room);
}

static void op_listxattr(fuse_req_t req, fuse_ino_t id, size_t room)
{
    struct stat st;
    AUTO_FD int fd = open_for_attributes(req, id, &st);
    if (fd < 0)
        return;
    char *names = gateway_of(req)->io;
    ssize_t size = listxattr(fd_name(fd).text, names, XATTR_LIST_MAX), kept = 0;
    for (ssize_t at = 0, len = 0; at < size; at += len) {
        len = (ssize_t)strlen(names + at) + 1;
        if (is_plain_attribute(names + at)) {
            memmove(names + kept, names + at, (size_t)len);
            kept += len;
        }
    }
    reply_attribute(req, names, size < 0 ? size : kept, room);
}

/* A NULL value removes the attribute. */
static void op_setxattr(fuse_req_t req, fuse_ino_t id, const char *name, const char *value,
                        size_t size, int flags)
{
    if (!is_plain_attribute(name)) {
        fuse_reply_err(req, EOPNOTSUPP);
        return;
    }
    struct stat st;
    AUTO_FD int fd = open_for_attributes(req, id, &st);
    if (fd < 0 ||
        !permit_attribute(req, nodes_get(&gateway_of(req)->nodes, id), &st, "xattr", name))
        return;
    reply_status(req, value ? setxattr(fd_name(fd).text, name, value, size, flags)
                            : removexattr(fd_name(fd).text, name));
}

static void op_removexattr(fuse_req_t req, fuse_ino_t id, const char *name)
{
    op_setxattr(req, id, name, NULL, 0, 0);
}

void ops_attributes(struct fuse_lowlevel_ops *ops)
{
    ops->getattr = op_getattr;
    ops->setattr = op_setattr;
    ops->getxattr = op_getxattr;
    ops->listxattr = op_listxattr;
    ops->setxattr = op_setxattr;
    ops->removexattr = op_removexattr;
}
