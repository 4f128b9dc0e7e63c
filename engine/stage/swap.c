#include "engine/stage/swap.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "engine/base/mem.h"
#include "engine/base/parallel.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/owner.h"

/* Up to here each file is flushed by itself, which does not wait for other programs' writes. */
#define FEW_OPERATIONS 24
#define CANCELLED "cancelled; nothing was changed"

/* The names that one operation works with. */
struct places {
    struct step *step;
    struct cursor host_dirs, anchor_dirs, upper_dirs;
    uint32_t layer;
    struct buf sibling;
    struct slot slot_name;
    struct node host, slot, holder; /* the holder is the slot or the sibling */
};

static void places_clear(struct places *places)
{
    cursor_clear(&places->host_dirs);
    cursor_clear(&places->anchor_dirs);
    cursor_clear(&places->upper_dirs);
    buf_clear(&places->sibling);
}
#define AUTO_PLACES __attribute__((cleanup(places_clear)))
#define PLACES_INIT(of)                                                                            \
    {                                                                                              \
        .step = (of), .layer = UINT32_MAX                                                          \
    }

static void go_to(struct places *places, const struct op *op)
{
    const struct step *step = places->step;
    size_t index = (size_t)(op - step->ops);
    if (places->layer != op->layer) {
        places_clear(places);
        places->layer = op->layer;
        places->host_dirs.root = places->anchor_dirs.root = op_layer(step, op)->host_fd;
        places->upper_dirs.root = op_layer(step, op)->upper_fd;
    }
    places->host = cursor_at(&places->host_dirs, op->path);
    places->slot_name = slot_name(index);
    places->holder = places->slot = (struct node){ step->fd, places->slot_name.text };
    if (op->flags & OP_FAR) {
        buf_truncate(&places->sibling, 0);
        buf_add(&places->sibling, op->path, op->anchor);
        buf_printf(&places->sibling, "%s.holdfast-%" PRIx64 "-%zu", op->anchor ? "/" : "",
                   (uint64_t)step->nonce, index);
        places->holder = cursor_at(&places->anchor_dirs, places->sibling.data);
    }
}

static bool changes_host(const struct op *op)
{
    return (op->flags & (OP_HOST | OP_SKIPPED)) == OP_HOST;
}

static bool changes_host_file(const struct op *op)
{
    return changes_host(op) && !(op->flags & OP_DIR);
}

int step_tick(struct step *step, size_t units, struct error *err)
{
    size_t total = 2 * step->count;
    step->progress_done = MIN(step->progress_done + units, total);
    if (step->progress && !step->progress(step->data, step->progress_done, total))
        return error_say(err, ECANCELED, CANCELLED);
    return 0;
}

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

static int prepare_file(struct places *places, struct op *op, int target_fd, int64_t rank)
{
    int result = 0;
    if (op->after.mode) {
        if ((result = make_new_file(places, op, target_fd)) < 0)
            return result;
        node_touch(places->holder, rank + 1);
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

static bool is_fatal(int result)
{
    return result == -ENOSPC || result == -EDQUOT || result == -EIO || result == -EROFS ||
           result == -ENOMEM || result == -EMFILE || result == -ENFILE || result == -EUCLEAN;
}

static int skip_or_fail(const struct step *step, struct op *op, int result, struct error *err)
{
    if (is_fatal(result))
        return error_set(err, -result, "cannot write '%s' in '%s'", op->path,
                         op_layer(step, op)->root);
    if (result < 0) {
        op->flags |= OP_SKIPPED;
        op->error = result;
    }
    return 0;
}

/* One kind of work on every file of a step. No file depends on another, so threads share them. */
struct file_pass {
    struct step *step;
    int (*work)(const struct file_pass *pass, struct places *places, struct op *op);
    int target_fd;
    const int64_t *ranks;
    bool removing;
    atomic_size_t unreported;
    struct op *_Atomic failed;
};

static int pass_range(void *data, size_t first, size_t end, bool on_caller)
{
    struct file_pass *pass = data;
    AUTO_PLACES struct places places = PLACES_INIT(pass->step);
    for (struct op *op = pass->step->ops + first; op < pass->step->ops + end; op++) {
        if (!changes_host_file(op) || (!pass->ranks && !op->after.mode != pass->removing))
            continue;
        pass->unreported++;
        if (on_caller && step_tick(pass->step, atomic_exchange(&pass->unreported, 0), NULL) < 0)
            return -ECANCELED;
        go_to(&places, op);
        int result = pass->work(pass, &places, op);
        if (skip_or_fail(pass->step, op, result, NULL) < 0) {
            pass->failed = op;
            return result;
        }
    }
    return 0;
}

static int run_pass(struct file_pass *pass, struct error *err)
{
    int result = parallel_for(pass->step->count, pass_range, pass);
    if (result == -ECANCELED)
        return error_say(err, ECANCELED, CANCELLED);
    return result < 0 ? skip_or_fail(pass->step, pass->failed, result, err) : 0;
}

static int prepare_one(const struct file_pass *pass, struct places *places, struct op *op)
{
    return prepare_file(places, op, pass->target_fd, pass->ranks[op - pass->step->ops]);
}

int swap_prepare(struct step *step, int target_fd, struct error *err)
{
    AUTO_FREE int64_t *ranks = rank_by_age(step);
    return run_pass(&(struct file_pass){ step, prepare_one, target_fd, ranks }, err);
}

static int move(struct node from, struct node to, unsigned how)
{
    return from.dir < 0 || to.dir < 0 ? MIN(from.dir, to.dir)
                                      : owner_rename(from.dir, from.name, to.dir, to.name, how);
}

static int swap_file(const struct file_pass *pass, struct places *places, struct op *op)
{
    (void)pass;
    if (!op->before.mode)
        return move(places->holder, places->host, RENAME_NOREPLACE);
    struct file_state found;
    int result = node_state(places->host, &found);
    if (result < 0)
        return result;
    /* Swapping another link of the same file has changed its ctime. */
    if (!(op->before.links > 1 ? state_same_but_moved : state_same)(&found, &op->before))
        return -ESTALE;
    unsigned how = op->after.mode ? RENAME_EXCHANGE : RENAME_NOREPLACE;
    if ((result = move(places->host, places->holder, how)) < 0)
        return result;
    if (node_state(places->holder, &found) == 0 && state_same_but_moved(&found, &op->before))
        return 0;
    /* The user saved at that very moment. */
    return move(places->holder, places->host, how) < 0 ? -EIO : -ESTALE;
}

static int swap_dir(struct places *places, const struct op *op)
{
    struct node node = places->host;
    if (node.dir < 0)
        return node.dir;
    if (!op->after.mode)
        return owner_unlink(node.dir, node.name, AT_REMOVEDIR);
    /* It stays writable for now, and others get no more than they will in the end. */
    return op->before.mode ? 0 : owner_mkdir(node.dir, node.name, (op->after.mode & 0777) | 0700);
}

enum round {
    ROUND_REMOVE, /* contents first */
    ROUND_CREATE, /* directories first */
    ROUND_MODES,
};

static int swap_dirs(struct step *step, enum round round, struct error *err)
{
    AUTO_PLACES struct places places = PLACES_INIT(step);
    for (size_t i = 0; i < step->count; i++) {
        struct op *op = &step->ops[round == ROUND_CREATE ? i : step->count - 1 - i];
        if (!changes_host(op) || !(op->flags & OP_DIR) ||
            !op->after.mode != (round == ROUND_REMOVE))
            continue;
        int result = round == ROUND_MODES ? 0 : step_tick(step, 1, err);
        if (result < 0)
            return result;
        go_to(&places, op);
        result = round == ROUND_MODES ? node_set_dir_mode(places.host, op->after.mode)
                                      : swap_dir(&places, op);
        if ((result = skip_or_fail(step, op, result, err)) < 0)
            return result;
    }
    return 0;
}

int swap_forward(struct step *step, struct error *err)
{
    int result = run_pass(&(struct file_pass){ step, swap_file, .removing = true }, err);
    if (result < 0 || (result = swap_dirs(step, ROUND_REMOVE, err)) < 0 ||
        (result = swap_dirs(step, ROUND_CREATE, err)) < 0 ||
        (result = run_pass(&(struct file_pass){ step, swap_file }, err)) < 0)
        return result;
    return swap_dirs(step, ROUND_MODES, err);
}

/* Returns 1 if the operation stays done. */
static int unswap_file(const struct places *places, const struct op *op)
{
    struct file_state host, held;
    int result = node_state(places->host, &host);
    if (result < 0 || (result = node_state(places->holder, &held)) < 0)
        return result;
    if (!op->after.mode) {
        result = held.mode ? move(places->holder, places->host, RENAME_NOREPLACE) : 0;
        return result < 0 && !is_fatal(result) ? 1 : result;
    }
    if (!op->after.inode || (held.mode && held.inode == op->after.inode))
        return 0;
    if (!state_same_but_moved(&host, &op->after))
        return op->before.mode ? held.mode != 0 : host.mode && host.inode == op->after.inode;
    return move(places->host, places->holder, held.mode ? RENAME_EXCHANGE : RENAME_NOREPLACE);
}

static int unswap_dir(const struct places *places, const struct op *op)
{
    struct file_state host;
    struct node node = places->host;
    int result = node_state(node, &host);
    if (result < 0 || node.dir < 0)
        return result;
    if (!op->before.mode)
        result = S_ISDIR(host.mode) ? owner_unlink(node.dir, node.name, AT_REMOVEDIR) : 0;
    else if (op->after.mode
                 ? S_ISDIR(host.mode) && mode_bits(host.mode) == mode_bits(op->after.mode)
                 : !host.mode && (result = owner_mkdir(node.dir, node.name, 0700)) == 0)
        result = node_set_dir_mode(node, op->before.mode);
    return is_fatal(result) ? result : 0;
}

int swap_back(struct step *step, struct error *err)
{
    int kept = 0;
    for (int round = ROUND_CREATE; round >= ROUND_REMOVE; round--) {
        AUTO_PLACES struct places places = PLACES_INIT(step);
        for (size_t i = 0; i < step->count; i++) {
            struct op *op = &step->ops[round == ROUND_REMOVE ? i : step->count - 1 - i];
            if (!(op->flags & OP_HOST) || !op->after.mode != (round == ROUND_REMOVE))
                continue;
            go_to(&places, op);
            int result = op->flags & OP_DIR ? unswap_dir(&places, op) : unswap_file(&places, op);
            if (result < 0)
                return error_set(err, -result, "cannot put back '%s' in '%s'", op->path,
                                 op_layer(step, op)->root);
            op->flags = result ? op->flags & ~(uint32_t)OP_SKIPPED : op->flags | OP_SKIPPED;
            kept += result;
        }
    }
    return kept;
}

void swap_tidy(struct step *step)
{
    AUTO_PLACES struct places places = PLACES_INIT(step);
    for (const struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        if ((op->flags & (OP_HOST | OP_DIR)) != OP_HOST || !(op->flags & (OP_FAR | OP_SKIPPED)))
            continue;
        go_to(&places, op);
        if (places.holder.dir >= 0)
            owner_unlink(places.holder.dir, places.holder.name, 0);
    }
}

/* Passes over what is absent, or is a link. */
static int flush_node(int dir, const char *name)
{
    AUTO_FD int fd = node_open((struct node){ dir, name });
    return fd >= 0 && fsync(fd) < 0 && errno != EINVAL ? -errno : 0;
}

static int flush_each(const struct step *step)
{
    AUTO_PLACES struct places places = PLACES_INIT((struct step *)step);
    int result = 0;
    for (const struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        go_to(&places, op);
        struct node upper = cursor_at(&places.upper_dirs, op->path);
        const struct node nodes[] = {
            places.slot,
            { op->flags & OP_FAR ? places.holder.dir : -1, places.holder.name },
            { op->flags & OP_FAR ? places.holder.dir : -1, "." },
            { op->flags & OP_HOST ? places.host.dir : -1, "." },
            { op->flags & OP_RESTAGED ? upper.dir : -1, upper.name },
            { step->committed ? upper.dir : -1, "." },
        };
        for (size_t i = 0; result == 0 && i < ARRAY_LEN(nodes); i++)
            result = flush_node(nodes[i].dir, nodes[i].name);
    }
    const char *const ours[] = { OPEN_STEP "/" STEP_CONTENT, OPEN_STEP, UNDO_DIR, "" };
    for (size_t i = 0; result == 0 && i < ARRAY_LEN(ours); i++)
        result = flush_node(step->stage->session_fd, ours[i]);
    return result;
}

static int flush_all(const struct step *step)
{
    struct stat ours, theirs;
    if (fstat(step->fd, &ours) < 0 || syncfs(step->fd) < 0)
        return -errno;
    uint32_t flushed = UINT32_MAX;
    for (const struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        if (!(op->flags & OP_HOST) || op->layer == flushed)
            continue;
        flushed = op->layer;
        int fd = op_layer(step, op)->host_fd;
        if (fstat(fd, &theirs) == 0 && theirs.st_dev != ours.st_dev && syncfs(fd) < 0)
            return -errno;
    }
    return 0;
}

int step_flush(const struct step *step, struct error *err)
{
    int result = step->count <= FEW_OPERATIONS ? flush_each(step) : flush_all(step);
    return result < 0 ? error_set(err, -result, "cannot flush to the disk") : 0;
}
