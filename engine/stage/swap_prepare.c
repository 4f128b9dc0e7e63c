/* Makes each new file whole beside the tree, before anything on the host changes. */
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "engine/base/mem.h"
#include "engine/base/parallel.h"
#include "engine/base/path.h"
#include "engine/stage/owner.h"
#include "engine/stage/places.h"

/* What must agree for a rename to work between two directories. */
struct whereabouts {
    uint64_t mount;
    uint32_t major, minor, quota_project;
    uint32_t special; /* new files take on something from the directory */
};

static struct whereabouts whereabouts_of(int dir_fd)
{
    struct statx st = { 0 };
    struct fsxattr extended = { 0 };
    AUTO_BUF struct buf names = { 0 };
    statx(dir_fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &st);
    ioctl(dir_fd, FS_IOC_FSGETXATTR, &extended);
    node_attributes(dir_fd, &names);
    bool special = st.stx_attributes & STATX_ATTR_ENCRYPTED;
    for (size_t at = 0; at < names.len; at += strlen(names.data + at) + 1)
        special |= !str_starts(names.data + at, "user.");
    return (struct whereabouts){ st.stx_mnt_id, st.stx_dev_major, st.stx_dev_minor,
                                 extended.fsx_projid, special };
}

struct locating {
    struct step *step;
    struct whereabouts ours;
    atomic_bool any_far;
};

static int mark_far(void *data, size_t first, size_t end, bool on_caller)
{
    (void)on_caller;
    struct locating *locating = data;
    const struct step *step = locating->step;
    const struct op *last = NULL;
    for (struct op *op = step->ops + first; op < step->ops + end; op++) {
        if (!changes_host_file(op))
            continue;
        if (last && last->layer == op->layer && last->anchor == op->anchor &&
            memcmp(last->path, op->path, op->anchor) == 0) {
            op->flags |= last->flags & OP_FAR;
            continue;
        }
        AUTO_FREE char *dir = xstrndup(op->path, op->anchor);
        AUTO_FD int fd = owner_open(op_layer(step, op)->host_fd, dir, O_RDONLY | O_DIRECTORY, 0);
        struct whereabouts theirs = fd < 0 ? locating->ours : whereabouts_of(fd);
        if (theirs.special || memcmp(&locating->ours, &theirs, sizeof theirs) != 0) {
            op->flags |= OP_FAR;
            locating->any_far = true;
        }
        last = op;
    }
    return 0;
}

bool swap_locate(struct step *step)
{
    const struct op *passing = NULL; /* the outermost directory that comes or goes */
    for (struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        if (!changes_host(op))
            continue;
        if (passing && (passing->layer != op->layer || !path_within(passing->path, op->path)))
            passing = NULL;
        if (op->flags & OP_DIR) {
            if (!passing && !op->before.mode != !op->after.mode)
                passing = op;
            continue;
        }
        const char *path = passing ? passing->path : op->path;
        op->anchor = (uint32_t)MAX(path_name(path) - path - 1, 0);
    }
    struct locating locating = { step, whereabouts_of(step->fd) };
    parallel_for(step->count, mark_far, &locating);
    return locating.any_far;
}

static int strip_attributes(struct node node)
{
    AUTO_FD int fd = node_open(node);
    AUTO_BUF struct buf names = { 0 };
    if (fd < 0)
        return fd;
    node_attributes(fd, &names);
    for (size_t at = 0; at < names.len; at += strlen(names.data + at) + 1) {
        const char *name = names.data + at;
        int result = node_carries(name) ? 0 : OWNER_CALL(SYS_fremovexattr, fd, (long)name);
        if (result < 0 && !str_starts(name, "security."))
            return result;
    }
    return 0;
}

/* An owner that the user may not give is no reason to fail: an editor would not keep it either. */
static int copy_as(struct node from, struct node to, const struct stat *like)
{
    struct stat st;
    int result = node_copy(from, to);
    if (result < 0 || (result = node_stat(to, &st)) < 0)
        return result;
    if (st.st_uid != like->st_uid || st.st_gid != like->st_gid)
        if (fchownat(to.dir, to.name, like->st_uid, like->st_gid, AT_SYMLINK_NOFOLLOW) < 0)
            (void)!fchownat(to.dir, to.name, (uid_t)-1, like->st_gid, AT_SYMLINK_NOFOLLOW);
    if (!S_ISREG(st.st_mode) || !((st.st_mode | like->st_mode) & 07000))
        return 0;
    AUTO_FD int fd = node_open(to);
    return fd < 0 ? fd : fchmod(fd, like->st_mode & 07777) < 0 ? -errno : 0;
}

/* A file keeps its owner and group. A new one gets what its directory would give it. */
static int choose_owner(struct places *places, const struct op *op, struct stat *like)
{
    struct stat host;
    struct node node = places->host;
    AUTO_FREE char *inside = NULL;
    if (!op->before.mode) {
        inside = xasprintf("%.*s%s.", (int)op->anchor, op->path, op->anchor ? "/" : "");
        node = cursor_at(&places->anchor_dirs, inside); /* where the holder is, if it is far */
    }
    int result = node_stat(node, &host);
    if (op->before.mode && host.st_mode)
        like->st_uid = host.st_uid;
    if (op->before.mode ? host.st_mode : host.st_mode & S_ISGID)
        like->st_gid = host.st_gid;
    like->st_mode &= ~(mode_t)07000;
    return result;
}

static int make_new_file(struct places *places, struct op *op, int target_fd)
{
    const struct step *step = places->step;
    struct slot undone = slot_name(op->source);
    struct node source = step->kind == STEP_UNDO  ? (struct node){ target_fd, undone.text }
                         : op->flags & OP_CONTENT ? (struct node){ step->fd, STEP_CONTENT }
                                                  : cursor_at(&places->upper_dirs, op->path);
    struct stat st;
    int result = node_stat(source, &st);
    struct stat like = st;
    if (result < 0 || (step->kind != STEP_UNDO && (result = choose_owner(places, op, &like)) < 0))
        return result;
    /* The staged file itself can go, unless the agent could still reach it afterwards. */
    bool may_link =
        step->kind == STEP_UNDO ||
        (!layer_is_mounted(op_layer(step, op)) && st.st_nlink == 1 && like.st_mode == st.st_mode &&
         like.st_uid == st.st_uid && like.st_gid == st.st_gid && !(op->flags & OP_CONTENT));
    if (!may_link || (op->flags & OP_FAR) ||
        owner_link(source.dir, source.name, places->holder.dir, places->holder.name) < 0)
        return copy_as(source, places->holder, &like);
    if (step->kind == STEP_UNDO)
        return 0;
    op->flags |= OP_LINKED;
    return S_ISREG(st.st_mode) ? strip_attributes(places->holder) : 0;
}

struct preparing {
    int target_fd;
    const int64_t *ranks;
};

static int prepare_file(const void *data, struct places *places, struct op *op)
{
    const struct preparing *job = data;
    int result = 0;
    if (op->after.mode) {
        if ((result = make_new_file(places, op, job->target_fd)) < 0)
            return result;
        node_touch(places->holder, job->ranks[op - places->step->ops] + 1);
        result = node_state(places->holder, &op->after);
    }
    struct stat host;
    if (result == 0 && (op->flags & OP_FAR) && op->before.mode &&
        (result = node_stat(places->host, &host)) == 0)
        result = copy_as(places->host, places->slot, &host);
    return result;
}

struct age {
    int64_t mtime_ns;
    size_t index;
};

static int by_age(const void *a, const void *b)
{
    const struct age *first = a, *second = b;
    return (first->mtime_ns > second->mtime_ns) - (first->mtime_ns < second->mtime_ns);
}

/* New files are dated now, so that make sees them, but in the order in which they were written. */
static int64_t *rank_by_age(const struct step *step)
{
    AUTO_FREE struct age *ages = xcalloc(step->count + 1, sizeof *ages);
    int64_t *ranks = xcalloc(step->count + 1, sizeof *ranks);
    for (size_t i = 0; i < step->count; i++) {
        const struct op *op = &step->ops[i];
        ages[i] = (struct age){ (step->kind == STEP_UNDO ? op->origin : op->agent).mtime_ns, i };
    }
    qsort(ages, step->count, sizeof *ages, by_age);
    for (size_t i = 1; i < step->count; i++)
        ranks[ages[i].index] = ranks[ages[i - 1].index] + (ages[i].mtime_ns > ages[i - 1].mtime_ns);
    return ranks;
}

int swap_prepare(struct step *step, int target_fd, struct error *err)
{
    AUTO_FREE int64_t *ranks = rank_by_age(step);
    struct preparing job = { target_fd, ranks };
    struct file_pass pass = { step, FILES_REMOVED | FILES_WRITTEN, prepare_file, &job };
    return file_pass_run(&pass, err);
}
