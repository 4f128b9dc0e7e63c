/* Lookups and listings. None of them is ever held. */
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "engine/gate/files/host.h"
#include "engine/gate/files/ops.h"

static void op_lookup(fuse_req_t req, fuse_ino_t parent_id, const char *name)
{
    struct node *parent = host_node(req, parent_id);
    if (!parent)
        return;
    struct stat st;
    AUTO_FD int dir_fd = host_open(gateway_of(req), parent, O_PATH, &st);
    if (dir_fd < 0)
        fuse_reply_err(req, -dir_fd);
    else
        host_reply_entry(req, parent, dir_fd, name);
}

static void op_forget(fuse_req_t req, fuse_ino_t id, uint64_t lookups)
{
    struct nodes *nodes = &gateway_of(req)->nodes;
    struct node *node = nodes_get(nodes, id);
    if (node)
        nodes_forget(nodes, node, lookups);
    fuse_reply_none(req);
}

static void op_readlink(fuse_req_t req, fuse_ino_t id)
{
    struct node *node = host_node(req, id);
    if (!node)
        return;
    struct stat st;
    AUTO_BUF struct buf text = { 0 };
    AUTO_FD int fd = host_open(gateway_of(req), node, O_PATH, &st);
    int result = fd < 0 ? fd : tree_read_link(fd, "", &text);
    if (result < 0)
        fuse_reply_err(req, -result);
    else
        fuse_reply_readlink(req, buf_str(&text));
}

/* ENOSYS tells the kernel to open directories by itself from now on, and to cache their lists. */
static void op_opendir(fuse_req_t req, fuse_ino_t id, struct fuse_file_info *file)
{
    (void)id;
    (void)file;
    fuse_reply_err(req, ENOSYS);
}

static void listing_close(struct listing *listing)
{
    drop_dir(&listing->dir);
    *listing = (struct listing){ 0 };
}

void listings_close(struct gateway *gateway)
{
    for (size_t i = 0; i < GATEWAY_LISTINGS; i++)
        listing_close(&gateway->listings[i]);
}

/* The stream that stopped at `offset`, or a new one placed there. NULL sets errno. */
static struct listing *listing_at(struct gateway *gateway, struct node *node, off_t offset)
{
    for (size_t i = 0; offset && i < GATEWAY_LISTINGS; i++)
        if (gateway->listings[i].node_id == node->id && gateway->listings[i].offset == offset)
            return &gateway->listings[i];
    struct stat st;
    AUTO_FD int fd = host_open(gateway, node, O_RDONLY | O_DIRECTORY, &st);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (!dir) {
        errno = fd < 0 ? -fd : errno;
        return NULL;
    }
    host_watch(gateway, node, take_fd(&fd));
    if (offset)
        seekdir(dir, offset);
    struct listing *listing = gateway->listings;
    while (listing < gateway->listings + GATEWAY_LISTINGS && listing->dir)
        listing++;
    if (listing == gateway->listings + GATEWAY_LISTINGS)
        listing = &gateway->listings[gateway->next_listing++ % GATEWAY_LISTINGS];
    listing_close(listing);
    *listing = (struct listing){ node->id, dir, offset, NULL };
    return listing;
}

/* Returns false for an entry that is not to be shown. */
static bool describe_entry(struct gateway *gateway, struct node *node, int dir_fd,
                           const struct dirent *found, struct fuse_entry_param *entry)
{
    *entry = (struct fuse_entry_param){ .attr = { .st_ino = found->d_ino,
                                                  .st_mode = DTTOIF((mode_t)found->d_type) } };
    if (str_eq(found->d_name, ".") || str_eq(found->d_name, ".."))
        return true;
    struct stat st;
    if (fstatat(dir_fd, found->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0)
        return host_enter(gateway, node, found->d_name, &st, entry) != NULL;
    /* A directory that can be read but not searched still gives its names. */
    AUTO_FREE char *path = errno == EACCES ? node_path(node, found->d_name) : NULL;
    return path && !node->stub && !host_is_hidden(gateway, path);
}

static void op_readdirplus(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                           struct fuse_file_info *file)
{
    (void)file;
    struct gateway *gateway = gateway_of(req);
    struct node *node = host_node(req, id);
    if (!node)
        return;
    struct listing *listing = listing_at(gateway, node, offset);
    if (!listing) {
        fuse_reply_err(req, errno == ESTALE ? ENOENT : errno);
        return;
    }
    node->cached = 1;
    size_t used = 0, room = MIN(size, GATEWAY_IO_BYTES);
    int failure = 0;
    for (;;) {
        errno = 0;
        struct dirent *found = listing->unsent ? take_ptr(&listing->unsent) : readdir(listing->dir);
        if (!found) {
            failure = errno;
            break;
        }
        if (fuse_add_direntry_plus(req, NULL, 0, found->d_name, NULL, 0) > room - used) {
            listing->unsent = found;
            break;
        }
        struct fuse_entry_param entry;
        if (!describe_entry(gateway, node, dirfd(listing->dir), found, &entry))
            continue;
        listing->offset = found->d_off;
        used += fuse_add_direntry_plus(req, gateway->io + used, room - used, found->d_name, &entry,
                                       found->d_off);
    }
    if (failure && !used)
        fuse_reply_err(req, failure);
    else
        fuse_reply_buf(req, gateway->io, used);
    if (!used)
        listing_close(listing);
}

static void op_fsyncdir(fuse_req_t req, fuse_ino_t id, int data_only, struct fuse_file_info *file)
{
    (void)data_only;
    (void)file;
    struct node *node = host_node(req, id);
    if (!node)
        return;
    struct stat st;
    AUTO_FD int fd = host_open(gateway_of(req), node, O_RDONLY | O_DIRECTORY, &st);
    if (fd < 0)
        fuse_reply_err(req, -fd);
    else
        reply_status(req, fsync(fd));
}

static void op_statfs(fuse_req_t req, fuse_ino_t id)
{
    (void)id;
    struct statvfs fs;
    if (fstatvfs(gateway_of(req)->base_fd, &fs) < 0)
        fuse_reply_err(req, errno);
    else
        fuse_reply_statfs(req, &fs);
}

void ops_browse(struct fuse_lowlevel_ops *ops)
{
    ops->lookup = op_lookup;
    ops->forget = op_forget;
    ops->readlink = op_readlink;
    ops->opendir = op_opendir;
    ops->readdirplus = op_readdirplus;
    ops->fsyncdir = op_fsyncdir;
    ops->statfs = op_statfs;
}
