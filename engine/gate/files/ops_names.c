/* Making, removing and moving names. */
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/gate/files/host.h"
#include "engine/gate/files/ops.h"
#include "engine/gate/files/permit.h"
#include "engine/gate/files/saves.h"

/* A name within a directory that is open on the host. */
struct place {
    struct node *dir;
    int fd;
    const char *name;
    char *path;
};

static void place_clear(struct place *place)
{
    if (place->path)
        close(place->fd);
    free(place->path);
}
#define AUTO_PLACE __attribute__((cleanup(place_clear)))

/* Replies and returns false on failure. */
static bool place_open(struct place *place, fuse_req_t req, fuse_ino_t dir_id, const char *name)
{
    struct node *dir = host_node(req, dir_id);
    if (!dir)
        return false;
    struct stat st;
    int fd = dir->stub ? -EACCES : host_open(gateway_of(req), dir, O_PATH, &st);
    if (fd < 0) {
        fuse_reply_err(req, -fd);
        return false;
    }
    *place = (struct place){ dir, fd, name, node_path(dir, name) };
    return true;
}

static struct node *place_node(struct gateway *gateway, const struct place *place)
{
    return nodes_find(&gateway->nodes, place->dir, place->name);
}

static void mark_removed(struct gateway *gateway, struct node *node)
{
    if (!node)
        return;
    nodes_unname(&gateway->nodes, node);
    node->removed = true;
}

static void reply_made(fuse_req_t req, const struct place *place, int result)
{
    if (result < 0)
        fuse_reply_err(req, errno);
    else
        host_reply_entry(req, place->dir, place->fd, place->name);
}

/* A temporary file is asked for together with the file that it will replace, and is then covered
 * by what covers that. `subject` is left set if this yes reaches that file. */
static bool permit_create(fuse_req_t req, const struct place *place, char **subject)
{
    struct gateway *gateway = gateway_of(req);
    struct operation create = { "create", .from = { place->path } };
    enum verdict own = permit_judge(gateway, "create", &create.from);
    if (own == VERDICT_ALLOW)
        return true;
    if (own == VERDICT_ASK && !permit_flag_name(gateway, place->path))
        *subject = saves_subject(gateway, place->dir, place->fd, place->name);
    create.to = (struct touch){ *subject, { "rename" } };
    enum verdict replacing = *subject ? permit_judge(gateway, "write", &create.to) : VERDICT_DENY;
    if (replacing == VERDICT_ALLOW)
        return true;
    if (replacing == VERDICT_DENY) {
        free(take_ptr(subject));
        create.to.path = NULL;
    }
    if (!permit(req, &create))
        return false;
    if (*subject)
        saves_begin(gateway, *subject);
    return true;
}

static void op_create(fuse_req_t req, fuse_ino_t dir_id, const char *name, mode_t mode,
                      struct fuse_file_info *file)
{
    struct gateway *gateway = gateway_of(req);
    AUTO_PLACE struct place place = { 0 };
    AUTO_FREE char *subject = NULL;
    if (!place_open(&place, req, dir_id, name) || !permit_create(req, &place, &subject))
        return;
    AUTO_FD int fd =
        openat(place.fd, name, (file->flags & O_ACCMODE) | O_CREAT | O_EXCL | O_CLOEXEC,
               harmless_mode(mode));
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0) {
        /* The host made it meanwhile: the kernel is to start again, and ask to write to it. */
        fuse_reply_err(req, errno == EEXIST && !(file->flags & O_EXCL) ? ESTALE : errno);
        return;
    }
    struct fuse_entry_param entry;
    mark_removed(gateway, place_node(gateway, &place)); /* its inode number may be reused */
    struct node *node = host_enter(gateway, place.dir, name, &st, &entry);
    node->stands_for = take_ptr(&subject);
    struct handle *handle = handle_open(node, take_fd(&fd), file);
    handle->created = true;
    if (fuse_reply_create(req, &entry, file) < 0)
        handle_close(gateway, handle);
}

static void op_mknod(fuse_req_t req, fuse_ino_t dir_id, const char *name, mode_t mode, dev_t device)
{
    (void)device;
    AUTO_PLACE struct place place = { 0 };
    if (S_ISCHR(mode) || S_ISBLK(mode)) {
        fuse_reply_err(req, EPERM);
        return;
    }
    if (!place_open(&place, req, dir_id, name))
        return;
    struct operation create = { "create", .from = { place.path } };
    if (!S_ISREG(mode))
        create.detail = S_ISFIFO(mode) ? "a FIFO" : "a socket";
    if (permit(req, &create))
        reply_made(req, &place, mknodat(place.fd, name, (mode & S_IFMT) | harmless_mode(mode), 0));
}

static void op_mkdir(fuse_req_t req, fuse_ino_t dir_id, const char *name, mode_t mode)
{
    AUTO_PLACE struct place place = { 0 };
    if (place_open(&place, req, dir_id, name) &&
        permit(req, &(struct operation){ "mkdir", .from = { place.path } }))
        reply_made(req, &place, mkdirat(place.fd, name, harmless_mode(mode)));
}

static void op_symlink(fuse_req_t req, const char *text, fuse_ino_t dir_id, const char *name)
{
    AUTO_PLACE struct place place = { 0 };
    if (!place_open(&place, req, dir_id, name))
        return;
    AUTO_FREE char *detail = xasprintf("pointing at %s", text);
    const char *flagged = permit_flag_symlink(gateway_of(req), place.path, text);
    if (permit(req, &(struct operation){
                        "symlink", { place.path, { "create" }, flagged }, .detail = detail }))
        reply_made(req, &place, symlinkat(text, place.fd, name));
}

static void remove_name(fuse_req_t req, fuse_ino_t dir_id, const char *name, int flags)
{
    struct gateway *gateway = gateway_of(req);
    AUTO_PLACE struct place place = { 0 };
    if (!place_open(&place, req, dir_id, name))
        return;
    struct stat st;
    if (fstatat(place.fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0) {
        fuse_reply_err(req, errno);
        return;
    }
    struct node *node = place_node(gateway, &place);
    bool ours = node && node->stands_for && node_matches(node, &st);
    if (!permit(req, &(struct operation){ flags ? "rmdir" : "unlink",
                                          .from = { place.path, .covered = ours } }))
        return;
    int result = unlinkat(place.fd, name, flags);
    if (result == 0)
        mark_removed(gateway, node);
    reply_status(req, result);
}

static void op_unlink(fuse_req_t req, fuse_ino_t dir_id, const char *name)
{
    remove_name(req, dir_id, name, 0);
}

static void op_rmdir(fuse_req_t req, fuse_ino_t dir_id, const char *name)
{
    remove_name(req, dir_id, name, AT_REMOVEDIR);
}

static void op_link(fuse_req_t req, fuse_ino_t id, fuse_ino_t dir_id, const char *name)
{
    struct gateway *gateway = gateway_of(req);
    struct node *node = host_node(req, id);
    AUTO_PLACE struct place place = { 0 };
    if (!node || !place_open(&place, req, dir_id, name))
        return;
    struct stat st;
    AUTO_FD int fd = host_open(gateway, node, O_PATH, &st);
    if (fd < 0) {
        fuse_reply_err(req, -fd);
        return;
    }
    AUTO_FREE char *path = node_path(node, NULL);
    struct operation link = { "link", { path, { "write", "read" } }, { place.path, { "create" } } };
    if (!permit_check_move(gateway, path, place.path, st.st_mode, &link.to.flagged)) {
        permit_refuse(req, &link);
    } else if (permit(req, &link)) {
        host_expire(gateway, node);
        reply_made(req, &place,
                   linkat(AT_FDCWD, fd_name(fd).text, place.fd, name, AT_SYMLINK_FOLLOW));
    }
}

/* Sets `backup` if the file is being set aside, as editors do before they write it anew. */
static bool permit_rename(fuse_req_t req, const struct place *from, const struct place *to,
                          bool exchange, bool *backup)
{
    struct gateway *gateway = gateway_of(req);
    struct stat moved, replaced;
    bool replaces = fstatat(to->fd, to->name, &replaced, AT_SYMLINK_NOFOLLOW) == 0;
    if (fstatat(from->fd, from->name, &moved, AT_SYMLINK_NOFOLLOW) < 0) {
        fuse_reply_err(req, errno);
        return false;
    }
    const struct node *node = place_node(gateway, from);
    const char *stands_for = node && node_matches(node, &moved) ? node->stands_for : NULL;
    AUTO_FREE char *subject = replaces || !S_ISREG(moved.st_mode) || !str_ends(to->name, "~")
                                  ? NULL
                                  : saves_subject(gateway, to->dir, to->fd, to->name);
    *backup = str_eq(subject, from->path);

    struct operation rename = {
        "rename",
        { from->path, { "unlink", "read" }, .covered = stands_for },
        { to->path,
          { "create", "write", replaces ? "unlink" : NULL },
          .covered = *backup || (str_eq(stands_for, to->path) && !exchange) },
        .detail = exchange   ? "swapping the two"
                  : replaces ? "replacing it"
                             : NULL,
    };
    const char **flagged = &rename.to.flagged;
    if (!permit_check_move(gateway, from->path, to->path, moved.st_mode, flagged) ||
        (exchange && replaces &&
         (permit_judge(gateway, "rename", &(struct touch){ to->path, { "read" } }) ==
              VERDICT_DENY ||
          permit_judge(gateway, "rename", &(struct touch){ from->path, { "write" } }) ==
              VERDICT_DENY ||
          !permit_check_move(gateway, to->path, from->path, replaced.st_mode, flagged)))) {
        permit_refuse(req, &rename);
        return false;
    }
    rename.to.covered &= !*flagged;
    if (!permit(req, &rename))
        return false;
    if (*backup && rename.answered)
        saves_begin(gateway, from->path);
    return true;
}

static void op_rename(fuse_req_t req, fuse_ino_t from_id, const char *from_name, fuse_ino_t to_id,
                      const char *to_name, unsigned flags)
{
    struct gateway *gateway = gateway_of(req);
    AUTO_PLACE struct place from = { 0 }, to = { 0 };
    bool exchange = flags & RENAME_EXCHANGE, backup = false;
    if (flags & ~(unsigned)(RENAME_EXCHANGE | RENAME_NOREPLACE)) {
        fuse_reply_err(req, EINVAL);
        return;
    }
    if (!place_open(&from, req, from_id, from_name) || !place_open(&to, req, to_id, to_name) ||
        !permit_rename(req, &from, &to, exchange, &backup))
        return;
    if (renameat2(from.fd, from_name, to.fd, to_name, flags) < 0) {
        fuse_reply_err(req, errno);
        return;
    }
    struct node *moved = place_node(gateway, &from), *other = place_node(gateway, &to);
    if (other)
        nodes_unname(&gateway->nodes, other);
    if (moved) {
        nodes_move(&gateway->nodes, moved, to.dir, to_name);
        free(moved->stands_for);
        moved->stands_for = backup ? xstrdup(from.path) : NULL;
    }
    if (other && exchange) {
        nodes_move(&gateway->nodes, other, from.dir, from_name);
        free(take_ptr(&other->stands_for));
    } else {
        mark_removed(gateway, other);
    }
    fuse_reply_err(req, 0);
}

void ops_names(struct fuse_lowlevel_ops *ops)
{
    ops->create = op_create;
    ops->mknod = op_mknod;
    ops->mkdir = op_mkdir;
    ops->symlink = op_symlink;
    ops->unlink = op_unlink;
    ops->rmdir = op_rmdir;
    ops->link = op_link;
    ops->rename = op_rename;
}
