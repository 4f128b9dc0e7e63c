#include "engine/gate/files/host.h"

#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/vfs.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/gate/files/caller.h"

/* How long the kernel may trust what it was told, with and without a watch on the host. */
#define WATCHED_S 600.0
#define UNWATCHED_S 1.0

#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO)

struct dir_watch {
    int descriptor;
    struct node *dir;
    UT_hash_handle hh;
};

struct node *host_node(fuse_req_t req, fuse_ino_t id)
{
    struct node *node = nodes_get(&gateway_of(req)->nodes, id);
    if (!node)
        fuse_reply_err(req, ESTALE);
    return node;
}

int host_open(struct gateway *gateway, struct node *node, int flags, struct stat *st)
{
    if (!node->named)
        return -ESTALE;
    AUTO_FREE char *path = node_path(node, NULL);
    flags |= flags & O_PATH ? O_NOFOLLOW : O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
    AUTO_FD int fd = tree_open(gateway->base_fd, path, flags, 0);
    if (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP || fd == -EISDIR)
        return -ESTALE;
    if (fd < 0)
        return fd;
    if (fstat(fd, st) < 0)
        return -errno;
    if (!node->parent)
        node->ino = st->st_ino; /* a root that is a file follows its name */
    return node_matches(node, st) ? take_fd(&fd) : -ESTALE;
}

int host_open_any(struct gateway *gateway, struct node *node, int flags, struct stat *st)
{
    int named = host_open(gateway, node, flags, st);
    if (named != -ESTALE || !node->handles || (!node->removed && caller_gave_path(gateway)))
        return named;
    AUTO_FD int fd = open(fd_name(node->handles->fd).text, flags | O_CLOEXEC);
    return fd < 0 || fstat(fd, st) < 0 ? -errno : take_fd(&fd);
}

uint64_t host_stamp(const struct stat *st)
{
    uint64_t changed = (uint64_t)st->st_ctim.tv_sec * 1000000000 + (uint64_t)st->st_ctim.tv_nsec;
    return ((changed * 31 + (uint64_t)st->st_size) * 0x9e3779b97f4a7c15U + st->st_ino) << 1 | 1;
}

/* The sandbox has one user and one group, and the kernel refuses to change a file of any other.
 * So every file is shown as the user's, with the rights that the user has on the host. */
static double describe(struct gateway *gateway, struct node *node, const struct stat *st,
                       struct stat *shown)
{
    *shown = *st;
    if (st->st_uid != gateway->uid) {
        bool member = st->st_gid == gateway->gid || group_member(st->st_gid);
        mode_t rights = (member ? st->st_mode >> 3 : st->st_mode) & S_IRWXO;
        shown->st_mode = (st->st_mode & ~(mode_t)S_IRWXU) | rights << 6;
    }
    shown->st_uid = gateway->uid;
    shown->st_gid = gateway->gid;
    node->told = host_stamp(st);

    bool directory = S_ISDIR(st->st_mode);
    if (!directory && st->st_nlink > 1)
        return 0; /* it can change under another name */
    bool watched = (node->parent ? node->parent->watch > 0 : directory) && node->named &&
                   (!directory || node->watch > 0);
    return watched ? WATCHED_S : UNWATCHED_S;
}

static int compare_paths(const void *key, const void *item)
{
    return strcmp(key, *(char *const *)item);
}

bool host_is_hidden(const struct gateway *gateway, const char *path)
{
    return gateway->hidden.count && bsearch(path, gateway->hidden.items, gateway->hidden.count,
                                            sizeof(char *), compare_paths);
}

struct node *host_enter(struct gateway *gateway, struct node *parent, const char *name,
                        const struct stat *st, struct fuse_entry_param *entry)
{
    bool hidden = false, leads_to_mount = false;
    if (gateway->hidden.count || gateway->mounts.count) {
        AUTO_FREE char *path = node_path(parent, name);
        hidden = parent->stub || host_is_hidden(gateway, path);
        for (size_t i = 0; i < gateway->mounts.count; i++)
            leads_to_mount |= path_within(path, gateway->mounts.items[i]);
    }
    if (hidden && !(leads_to_mount && S_ISDIR(st->st_mode)))
        return NULL;
    struct node *node = nodes_enter(&gateway->nodes, parent, name, st);
    node->stub = hidden;
    node->pinned = leads_to_mount;
    *entry =
        (struct fuse_entry_param){ .ino = node->id,
                                   .entry_timeout = parent->watch > 0 ? WATCHED_S : UNWATCHED_S };
    entry->attr_timeout = describe(gateway, node, st, &entry->attr);
    return node;
}

void host_reply_entry(fuse_req_t req, struct node *parent, int parent_fd, const char *name)
{
    struct gateway *gateway = gateway_of(req);
    struct fuse_entry_param entry;
    struct stat st;
    host_watch(gateway, parent, parent_fd);
    if (fstatat(parent_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        fuse_reply_err(req, errno);
    else if (!host_enter(gateway, parent, name, &st, &entry))
        fuse_reply_err(req, ENOENT);
    else
        fuse_reply_entry(req, &entry);
}

void host_reply_attr(fuse_req_t req, struct node *node, const struct stat *st)
{
    struct stat shown;
    double timeout_s = describe(gateway_of(req), node, st, &shown);
    fuse_reply_attr(req, &shown, timeout_s);
}

void host_expire(struct gateway *gateway, struct node *node)
{
    /* A negative offset spares the pages, whose locks may be waiting for us. */
    if (node->told)
        fuse_lowlevel_notify_inval_inode(gateway->fuse, node->id, -1, 0);
    node->told = 0;
}

/* A directory's pages are its cached listing, and are never locked across a request. */
static void expire_listing(struct gateway *gateway, struct node *dir)
{
    if (dir->cached)
        fuse_lowlevel_notify_inval_inode(gateway->fuse, dir->id, 0, 0);
    dir->cached = 0;
    host_expire(gateway, dir);
}

static void expire(struct gateway *gateway, struct node *node)
{
    if (S_ISDIR(node->type)) {
        expire_listing(gateway, node);
        return;
    }
    node->cached = 0;
    host_expire(gateway, node);
}

static void handle_event(struct gateway *gateway, const struct inotify_event *event)
{
    if (event->mask & IN_Q_OVERFLOW) {
        for (size_t i = 0; i < gateway->nodes.slot_count; i++)
            if (gateway->nodes.slots[i].node)
                expire(gateway, gateway->nodes.slots[i].node);
        return;
    }
    struct dir_watch *watch = NULL;
    HASH_FIND_INT(gateway->watches, &event->wd, watch);
    if (!watch)
        return;
    struct node *dir = watch->dir;
    struct node *child = event->len ? nodes_find(&gateway->nodes, dir, event->name) : NULL;
    if (child)
        expire(gateway, child);
    if (!event->len || event->mask & NAME_EVENTS)
        expire_listing(gateway, dir);
    if (event->mask & IN_IGNORED)
        host_unwatch(gateway, dir);
}

static void read_events(void *data, uint32_t ready)
{
    (void)ready;
    struct gateway *gateway = data;
    _Alignas(struct inotify_event) char events[65536];
    ssize_t got = read(gateway->inotify_fd, events, sizeof events);
    for (ssize_t at = 0; at < got;) {
        const struct inotify_event *event = (const void *)(events + at);
        handle_event(gateway, event);
        at += (ssize_t)(sizeof *event + event->len);
    }
}

void host_watch_init(struct gateway *gateway)
{
    /* The user's editors draw on the same allowance, so most of it is left to them. */
    AUTO_FD int fd = open("/proc/sys/fs/inotify/max_user_watches", O_RDONLY | O_CLOEXEC);
    AUTO_BUF struct buf text = { 0 };
    io_read_all(fd, &text, 64);
    gateway->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (gateway->inotify_fd < 0)
        return;
    gateway->watches_left = strtoul(buf_str(&text), NULL, 10) / 4;
    watch_start(&gateway->inotify, gateway->loop, gateway->inotify_fd, EPOLLIN, read_events,
                gateway);
}

/* Whether the file system can change without this kernel knowing. */
static bool is_remote(int fd)
{
    static const uint32_t remote[] = { NFS_SUPER_MAGIC,       V9FS_MAGIC,
                                       0x65735546 /* FUSE */, 0xff534d42 /* CIFS */,
                                       0xfe534d42 /* SMB2 */, 0x00c36400 /* Ceph */ };
    struct statfs fs = { 0 };
    fstatfs(fd, &fs);
    for (size_t i = 0; i < ARRAY_LEN(remote); i++)
        if ((uint32_t)fs.f_type == remote[i])
            return true;
    return false;
}

void host_watch(struct gateway *gateway, struct node *dir, int dir_fd)
{
    if (dir->watch)
        return;
    dir->watch = -1;
    if (!gateway->watches_left || is_remote(dir_fd))
        return;
    int descriptor = inotify_add_watch(gateway->inotify_fd, fd_name(dir_fd).text,
                                       NAME_EVENTS | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE |
                                           IN_MOVE_SELF | IN_EXCL_UNLINK);
    if (descriptor < 0)
        return;
    struct dir_watch *watch = NULL;
    HASH_FIND_INT(gateway->watches, &descriptor, watch);
    if (watch) { /* the host moved it here; the old name's node loses the watch */
        watch->dir->watch = 0;
        for (size_t i = 0; watch->dir->children && i < gateway->nodes.slot_count; i++) {
            struct node *node = gateway->nodes.slots[i].node;
            if (node && node->parent == watch->dir)
                expire(gateway, node);
        }
        expire_listing(gateway, watch->dir);
    } else {
        watch = xcalloc(1, sizeof *watch);
        watch->descriptor = descriptor;
        HASH_ADD_INT(gateway->watches, descriptor, watch);
        gateway->watches_left--;
    }
    watch->dir = dir;
    dir->watch = descriptor;
}

void host_unwatch(struct gateway *gateway, struct node *dir)
{
    struct dir_watch *watch = NULL;
    HASH_FIND_INT(gateway->watches, &dir->watch, watch);
    if (!watch)
        return;
    if (!gateway->done)
        inotify_rm_watch(gateway->inotify_fd, dir->watch);
    HASH_DEL(gateway->watches, watch);
    free(watch);
    gateway->watches_left++;
    dir->watch = 0;
}
