/* Two passes. The first makes every mount, detached, while host paths still mean what they say.
 * The second attaches them by descriptor and follows no link, since the agent may have planted one
 * in an earlier run. */
#include "engine/isolate/mounts.h"

#include <stdio.h>
#include <sys/syscall.h>

#include "engine/base/channel.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/isolate/advice.h"
#include "engine/isolate/detached.h"
#include "engine/isolate/overlay.h"
#include "engine/isolate/sandbox.h"

#define MOUNT_FROZEN (MOUNT_INERT | MOUNT_ATTR_RDONLY)

struct builder {
    const struct plan *plan;
    const char *session_dir;
    int link;
    int scratch_fd; /* a tmpfs under the new root: the source of masks and texts */
    unsigned scratch_count;
    int root_fd;
    struct placements *made; /* for each step */
};

static void builder_clear(struct builder *builder)
{
    for (size_t i = 0; i < builder->plan->mount_count; i++)
        placements_clear(&builder->made[i]);
    free(builder->made);
    drop_fd(&builder->scratch_fd);
    drop_fd(&builder->root_fd);
}

static int make_tmpfs(mode_t mode, uint64_t bytes)
{
    char modes[16], size[32];
    snprintf(modes, sizeof modes, "%o", mode);
    snprintf(size, sizeof size, "%llu", (unsigned long long)bytes);
    const char *options[] = { "mode", modes, bytes ? "size" : NULL, size, NULL };
    return detached_new("tmpfs", options, MOUNT_INERT);
}

static int make_dev(const struct builder *builder, const char *target, struct placements *out)
{
    static const char *const devices[] = { "null", "zero", "full", "random", "urandom", "tty" };
    static const char *const links[][2] = {
        { "fd", "/proc/self/fd" },       { "stdin", "/proc/self/fd/0" },  { "ptmx", "pts/ptmx" },
        { "stdout", "/proc/self/fd/1" }, { "stderr", "/proc/self/fd/2" },
    };
    int dev = make_tmpfs(0755, builder->plan->tmpfs_bytes);
    if (dev < 0)
        return dev;
    placements_add(out, dev, target);
    for (size_t i = 0; i < ARRAY_LEN(links); i++)
        if (symlinkat(links[i][1], dev, links[i][0]) < 0)
            return -errno;
    if (mkdirat(dev, "shm", 01777) < 0)
        return -errno;
    for (size_t i = 0; i < ARRAY_LEN(devices); i++) {
        AUTO_FREE char *source = path_join("/dev", devices[i]);
        AUTO_FREE char *path = path_join(target, devices[i]);
        /* Read-only guards the node's own mode from uid 0; the device stays writable. */
        int fd = detached_copy(AT_FDCWD, source, MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY);
        if (fd < 0)
            return fd;
        placements_add(out, fd, path);
    }
    const char *options[] = { "ptmxmode", "0666", "mode", "0620", "max", "256", NULL };
    AUTO_FREE char *path = path_join(target, "pts");
    int ptys = detached_new("devpts", options, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
    if (ptys >= 0)
        placements_add(out, ptys, path);
    return MIN(ptys, 0);
}

static int make_fuse(const struct builder *builder, size_t index, struct error *err)
{
    AUTO_FD int device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    char fd[16], user[16], group[16];
    snprintf(fd, sizeof fd, "%d", device);
    snprintf(user, sizeof user, "%u", geteuid());
    snprintf(group, sizeof group, "%u", getegid());
    struct stat st;
    bool file = stat(builder->plan->mounts[index].source, &st) == 0 && S_ISREG(st.st_mode);
    const char *options[] = { "fd",
                              fd,
                              "rootmode",
                              file ? "100000" : "40000",
                              "user_id",
                              user,
                              "group_id",
                              group,
                              "subtype",
                              "holdfast",
                              "allow_other",
                              NULL,
                              "default_permissions",
                              NULL,
                              NULL };
    AUTO_FD int mount = device < 0 ? -errno : detached_new("fuse", options, MOUNT_INERT);
    int result = mount < 0 ? mount : sandbox_hand_out(builder->link, "fuse", (int)index, device);
    if (result == 0)
        return take_fd(&mount);
    error_set(err, -result, "cannot put '%s' behind approvals through /dev/fuse",
              builder->plan->mounts[index].source);
    return advice_for_fuse(err);
}

static int make_bind(const struct mount_step *step)
{
    /* Devices work only where one was asked for. */
    unsigned attributes = str_starts(step->source, "/dev/") ? MOUNT_ATTR_NOSUID : MOUNT_INERT;
    return detached_copy(AT_FDCWD, step->source,
                         attributes | (step->kind == MOUNT_RO ? MOUNT_ATTR_RDONLY : 0));
}

static int make_step(struct builder *builder, size_t index, struct error *err)
{
    const struct mount_step *step = &builder->plan->mounts[index];
    struct placements *out = &builder->made[index];
    int fd = -1;
    switch (step->kind) {
    case MOUNT_RO:
    case MOUNT_RW:
        fd = make_bind(step);
        if (step->optional && (fd == -ENOENT || fd == -EACCES || fd == -ENOTDIR || fd == -ELOOP))
            return 0;
        break;
    case MOUNT_COW:
    case MOUNT_CACHE:
        return overlay_build(step, builder->session_dir, builder->scratch_fd, out, err);
    case MOUNT_ASK:
        if ((fd = make_fuse(builder, index, err)) < 0)
            return fd;
        break;
    case MOUNT_TMPFS:
        fd = make_tmpfs(step->mode, builder->plan->tmpfs_bytes);
        break;
    case MOUNT_PROC:
        if ((fd = detached_new("proc", NULL, MOUNT_INERT | MOUNT_ATTR_NOEXEC)) >= 0)
            break;
        error_set(err, -fd, "cannot mount the sandbox's /proc");
        return advice_for_proc(err);
    case MOUNT_DEV:
        if ((fd = make_dev(builder, step->target, out)) == 0)
            return 0;
        break;
    default:
        return 0;
    }
    if (fd < 0)
        return error_set(err, -fd, "cannot mount '%s' in the sandbox",
                         step->source ? step->source : step->target);
    placements_add(out, fd, step->target);
    return 0;
}

/* Whether new names at `target` would land in something of the sandbox's own. */
static bool may_create(const struct builder *builder, const char *target)
{
    AUTO_FREE char *parent = path_parent(target);
    const struct mount_step *outer = plan_find(builder->plan, parent);
    while (outer && outer->optional && !builder->made[outer - builder->plan->mounts].count) {
        AUTO_FREE char *above = path_parent(outer->target);
        outer = str_eq(outer->target, "/") ? NULL : plan_find(builder->plan, above);
    }
    return !outer || outer->private ||
           (outer->kind != MOUNT_RO && outer->kind != MOUNT_RW && outer->kind != MOUNT_ASK);
}

static int make_parents(const struct builder *builder, const char *target)
{
    if (!may_create(builder, target))
        return -ENOENT;
    AUTO_FREE char *parent = path_parent(target);
    return tree_make_dirs(builder->root_fd, parent + 1, 0755);
}

static int open_target(const struct builder *builder, const char *target)
{
    return tree_open(builder->root_fd, target + 1, O_PATH | O_NOFOLLOW, 0);
}

static int attach(const struct builder *builder, int mount, const char *target)
{
    AUTO_FD int point = open_target(builder, target);
    if (point == -ENOENT) {
        AUTO_FD int parent = make_parents(builder, target);
        struct stat st;
        if (parent < 0 || fstat(mount, &st) < 0)
            return parent < 0 ? parent : -errno;
        const char *name = path_name(target);
        if (S_ISDIR(st.st_mode) ? mkdirat(parent, name, 0755) : mknodat(parent, name, 0644, 0))
            return -errno;
        point = tree_open(parent, name, O_PATH | O_NOFOLLOW, 0);
    }
    return point < 0 ? point : detached_attach(mount, point);
}

/* Covers `target` with a read-only file, or with an empty directory if `text` is NULL. */
static int cover(struct builder *builder, const char *target, const char *text)
{
    char name[16];
    snprintf(name, sizeof name, "%u", builder->scratch_count++);
    int scratch = builder->scratch_fd;
    int result = text ? tree_write_file(scratch, name, text, strlen(text), false, NULL)
                      : (mkdirat(scratch, name, 0755) < 0 ? -errno : 0);
    AUTO_FD int mount =
        result < 0 ? result : detached_copy(scratch, name, text ? MOUNT_FROZEN : MOUNT_INERT);
    return mount < 0 ? mount : attach(builder, mount, target);
}

static int hide(struct builder *builder, size_t index)
{
    const struct plan *plan = builder->plan;
    const char *target = plan->mounts[index].target;
    AUTO_FD int shown = open_target(builder, target);
    struct stat st;
    if (shown == -ENOENT && index + 1 < plan->mount_count &&
        path_within(target, plan->mounts[index + 1].target) && may_create(builder, target))
        return cover(builder, target, NULL);
    if (shown == -ENOENT || shown == -ENOTDIR || shown == -EACCES)
        return 0;
    if (shown < 0 || fstat(shown, &st) < 0)
        return shown < 0 ? shown : -errno;
    return cover(builder, target, S_ISDIR(st.st_mode) ? NULL : "");
}

static int make_name(const struct builder *builder, const struct mount_step *step)
{
    AUTO_FD int parent = step->target[1] ? make_parents(builder, step->target) : -ENOENT;
    if (parent < 0)
        return parent == -ENOENT || parent == -ELOOP || parent == -ENOTDIR ? 0 : parent;
    const char *name = path_name(step->target);
    int result = step->kind == MOUNT_DIR ? mkdirat(parent, name, step->mode)
                                         : symlinkat(step->source, parent, name);
    return result < 0 && errno != EEXIST ? -errno : 0;
}

/* The kernel lets uid 0 write these with no capability at all. */
static int guard_proc(const struct builder *builder, const char *target)
{
    static const char *const parts[] = { "sys",    "sysrq-trigger", "irq",  "bus",
                                         "fs",     "acpi",          "scsi", "driver",
                                         "asound", "dynamic_debug" };
    for (size_t i = 0; geteuid() == 0 && i < ARRAY_LEN(parts); i++) {
        AUTO_FREE char *path = path_join(target, parts[i]);
        AUTO_FD int copy = detached_copy(builder->root_fd, path + 1, MOUNT_FROZEN);
        int result = copy < 0 ? copy : attach(builder, copy, path);
        if (result < 0 && result != -ENOENT)
            return result;
    }
    return 0;
}

static int hand_out_layer(const struct builder *builder, const struct placements *made, int layer)
{
    AUTO_FD int merged = openat(made->items[0].fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = merged < 0 ? -errno : sandbox_hand_out(builder->link, "layer", layer, merged);
    for (size_t i = 0; result == 0 && i < made->count; i++) {
        AUTO_FD int context = fspick(made->items[i].fd, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH);
        result = context < 0 ? -errno : sandbox_hand_out(builder->link, "remount", layer, context);
    }
    return result;
}

static int place_step(struct builder *builder, size_t index)
{
    const struct mount_step *step = &builder->plan->mounts[index];
    const struct placements *made = &builder->made[index];
    for (size_t i = 0; i < made->count; i++) {
        const struct placement *mount = &made->items[i];
        int result = str_eq(mount->target, "/") ? 0 : attach(builder, mount->fd, mount->target);
        if (result < 0)
            return result;
    }
    switch (step->kind) {
    case MOUNT_COW:
        return made->count ? hand_out_layer(builder, made, step->layer) : 0;
    case MOUNT_HIDE:
        return hide(builder, index);
    case MOUNT_TEXT:
        return cover(builder, step->target, step->source);
    case MOUNT_SYMLINK:
    case MOUNT_DIR:
        return make_name(builder, step);
    case MOUNT_PROC:
        return guard_proc(builder, step->target);
    default:
        return 0;
    }
}

/* Only a bind shows a socket that can be reached; through an overlay it is another inode. */
static int mask_sockets(struct builder *builder, const struct strv *sockets, struct error *err)
{
    const struct plan *plan = builder->plan;
    for (size_t i = 0; sockets->count && i < plan->mount_count; i++) {
        const struct mount_step *step = &plan->mounts[i];
        bool bound = (step->kind == MOUNT_RO || step->kind == MOUNT_RW) && !step->private;
        AUTO_FREE char *source = bound ? realpath(step->source, NULL) : NULL;
        for (size_t j = 0; source && j < sockets->count; j++) {
            const char *below = path_below(source, sockets->items[j]);
            AUTO_FREE char *target = below ? path_join(step->target, below) : NULL;
            AUTO_FD int shown =
                target && plan_find(plan, target) == step ? open_target(builder, target) : -1;
            int result = shown < 0 ? 0 : cover(builder, target, "");
            if (result < 0)
                return error_set(err, -result, "cannot mask the socket '%s'", target);
        }
    }
    return 0;
}

/* Hidden directories, like the bare root, were writable only to take mount points. */
static int seal(const struct builder *builder, bool bare_root)
{
    struct mount_attr read_only = { .attr_set = MOUNT_ATTR_RDONLY };
    if (bare_root &&
        mount_setattr(builder->root_fd, "", AT_EMPTY_PATH, &read_only, sizeof read_only) < 0)
        return -errno;
    AUTO_FD int context = fspick(builder->scratch_fd, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH);
    if (context < 0 || fsconfig(context, FSCONFIG_SET_FLAG, "ro", NULL, 0) < 0 ||
        fsconfig(context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) < 0)
        return -errno;
    return 0;
}

static int make_all(struct builder *builder, struct error *err)
{
    const struct plan *plan = builder->plan;
    for (size_t i = 0; i < plan->mount_count; i++)
        if (plan->mounts[i].kind != MOUNT_COW && make_step(builder, i, err) < 0)
            return -err->code;
    /* After the binds, which would copy it; before the overlays, which need their layers attached
     * on kernels before 6.15. Lookups from our root do not see a mount on top of it. */
    AUTO_FD int host_root = open("/", O_PATH | O_CLOEXEC);
    if (detached_attach(builder->scratch_fd, host_root) < 0)
        return error_set(err, errno, "cannot make the sandbox's root");
    AUTO_MESSAGE struct message go = { 0 };
    if (channel_read(builder->link, &go) < 0)
        return error_say(err, EPIPE, "the supervisor has gone");
    for (size_t i = 0; i < plan->mount_count; i++)
        if (plan->mounts[i].kind == MOUNT_COW && make_step(builder, i, err) < 0)
            return -err->code;
    return 0;
}

static int place_all(struct builder *builder, struct error *err)
{
    for (size_t i = 0; i < builder->plan->mount_count; i++) {
        const struct mount_step *step = &builder->plan->mounts[i];
        int result = place_step(builder, i);
        bool blocked = result == -ENOENT || result == -ELOOP || result == -ENOTDIR;
        if (result == 0 || (blocked && step->optional && step->kind != MOUNT_HIDE))
            continue;
        error_set(err, -result, "cannot mount '%s' in the sandbox", step->target);
        if (result == -ENOENT)
            error_hint(err, "Holdfast makes no mount point in your files: create it first.");
        return result;
    }
    return 0;
}

static int build(struct builder *builder, const struct strv *sockets, struct mounts_hook hook,
                 struct error *err)
{
    const struct plan *plan = builder->plan;
    /* Private, or a later mount on the host would appear inside, and writable. */
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        (builder->scratch_fd = make_tmpfs(0755, 0)) < 0) {
        error_set(err, errno, "cannot mount in the sandbox's namespace");
        return advice_for_namespaces(err);
    }
    int result = make_all(builder, err);
    if (result < 0)
        return result;

    bool bare_root =
        !plan->mount_count || !str_eq(plan->mounts[0].target, "/") || !builder->made[0].count;
    builder->root_fd = bare_root ? make_tmpfs(0755, 0) : dup(builder->made[0].items[0].fd);
    if (builder->root_fd < 0 || detached_attach(builder->root_fd, builder->scratch_fd) < 0)
        return error_set(err, errno, "cannot make the sandbox's root");
    if ((result = place_all(builder, err)) < 0 ||
        (result = mask_sockets(builder, sockets, err)) < 0 ||
        (result = hook.run(hook.data, err)) < 0)
        return result;
    if (seal(builder, bare_root) < 0 || fchdir(builder->root_fd) < 0 ||
        syscall(SYS_pivot_root, ".", ".") < 0)
        return error_set(err, errno, "cannot enter the sandbox's root");
    /* The host's root now lies on top of ours, and the scratch space on top of that. */
    for (int left = 2; left > 0; left--)
        if (umount2(".", MNT_DETACH) < 0)
            return error_set(err, errno, "cannot detach the host's files");
    return 0;
}

int mounts_build(const struct plan *plan, const char *session_dir, const struct strv *sockets,
                 int link, struct mounts_hook hook, struct error *err)
{
    __attribute__((cleanup(builder_clear))) struct builder builder = {
        .plan = plan,
        .session_dir = session_dir,
        .link = link,
        .scratch_fd = -1,
        .root_fd = -1,
        .made = xcalloc(plan->mount_count, sizeof *builder.made),
    };
    mode_t users_umask = umask(0);
    int result = build(&builder, sockets, hook, err);
    umask(users_umask);
    return result;
}
