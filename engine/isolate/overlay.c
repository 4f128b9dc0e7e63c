/* Hidden paths are whiteouts in a lower layer of their own, so they are simply absent inside.
 *
 * The kernel refuses a lower directory that holds another user's mount point, as that would show
 * what the mount covers. Such a directory is stood in for by a skeleton: a copy of its files, with
 * an overlay on each subdirectory. All of them write into the one upper tree, which therefore
 * looks just as it would under a single overlay. */
#include "engine/isolate/overlay.h"

#include <mntent.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/isolate/advice.h"
#include "engine/isolate/precopy.h"

struct overlay {
    const struct mount_step *step;
    int layer_fd;
    int spare_fd; /* holds masks and skeletons */
    struct strv mount_points;
    struct placements *out;
};

static int mount_one(struct overlay *overlay, const char *below, int mask, int lower, int upper)
{
    char name[32] = "work", lowers[64], uppers[32], works[32];
    if (*below)
        snprintf(name, sizeof name, "work%zu", overlay->out->count);
    AUTO_FD int work = tree_make_dirs(overlay->layer_fd, name, 0700);
    if (work < 0)
        return work;
    /* By descriptor, so that no character in a path needs escaping. */
    int used = mask < 0 ? 0 : snprintf(lowers, sizeof lowers, "/proc/self/fd/%d:", mask);
    snprintf(lowers + used, sizeof lowers - (size_t)used, "/proc/self/fd/%d", lower);
    snprintf(uppers, sizeof uppers, "/proc/self/fd/%d", upper);
    snprintf(works, sizeof works, "/proc/self/fd/%d", work);
    /* xino would give inode numbers that JavaScript cannot tell apart. */
    const char *throw_away = overlay->step->kind == MOUNT_CACHE ? "volatile" : NULL;
    const char *options[] = { "lowerdir",  lowers, "upperdir", uppers,  "workdir",
                              works,       "xino", "off",      "index", "off",
                              "userxattr", NULL,   throw_away, NULL,    NULL };
    AUTO_FD int fd = detached_new("overlay", options, MOUNT_INERT);
    struct statvfs usage;
    if (fd < 0 || fstatvfs(fd, &usage) < 0)
        return fd < 0 ? fd : -errno;
    if (usage.f_flag & ST_RDONLY) /* its way of saying that the work directory is unusable */
        return -ENOSPC;
    AUTO_FREE char *target = path_join(overlay->step->target, below);
    placements_add(overlay->out, take_fd(&fd), target);
    return 0;
}

static int make_spare(const struct overlay *overlay)
{
    char name[32];
    snprintf(name, sizeof name, "%d-%zu", overlay->step->layer, overlay->out->count);
    return tree_make_dirs(overlay->spare_fd, name, 0700);
}

/* Returns a layer that masks the hidden paths under `below`, or -ENODATA if there are none. */
static int make_mask(const struct overlay *overlay, const char *below, int lower)
{
    AUTO_FD int mask = -ENODATA;
    for (size_t i = 0; i < overlay->step->hidden.count; i++) {
        const char *path = path_below(below, overlay->step->hidden.items[i]), *name = NULL;
        AUTO_FD int host_parent = path && *path ? tree_open_parent(lower, path, &name) : -1;
        if (host_parent < 0)
            continue;
        if (mask < 0 && (mask = make_spare(overlay)) < 0)
            return mask;
        AUTO_FREE char *above = path_parent(path);
        AUTO_FD int parent = precopy_dirs(lower, mask, above);
        if (parent == -ENOTDIR) /* under another whiteout */
            continue;
        if (parent < 0 || (mknodat(parent, name, S_IFCHR, 0) < 0 && errno != EEXIST))
            return parent < 0 ? parent : -errno;
    }
    return take_fd(&mask);
}

static bool holds_mount_point(const struct overlay *overlay, const char *below)
{
    for (size_t i = 0; i < overlay->mount_points.count; i++) {
        const char *rest = path_below(below, overlay->mount_points.items[i]);
        if (rest && *rest)
            return true;
    }
    return false;
}

static int fill_skeleton(const struct overlay *overlay, const char *below, int lower, int skeleton,
                         struct strv *subdirectories)
{
    AUTO_DIR DIR *dir = tree_open_dir(lower, "");
    if (!dir)
        return -errno;
    for (struct dirent *entry; (entry = tree_next(dir));) {
        AUTO_FREE char *path = path_join(below, entry->d_name);
        struct stat st;
        if (strv_has(&overlay->step->hidden, path) ||
            fstatat(lower, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        int result = precopy_entry(lower, skeleton, entry->d_name, &st);
        if (result < 0 && result != -EACCES)
            return result;
        if (S_ISDIR(st.st_mode))
            strv_add(subdirectories, entry->d_name);
    }
    return 0;
}

static int mount_tree(struct overlay *overlay, const char *below, int lower, int upper)
{
    if (!holds_mount_point(overlay, below)) {
        AUTO_FD int mask = make_mask(overlay, below, lower);
        return mask < 0 && mask != -ENODATA ? mask : mount_one(overlay, below, mask, lower, upper);
    }
    AUTO_STRV struct strv names = { 0 };
    AUTO_FD int skeleton = make_spare(overlay);
    int result = skeleton < 0 ? skeleton : fill_skeleton(overlay, below, lower, skeleton, &names);
    if (result < 0 || (result = mount_one(overlay, below, -1, skeleton, upper)) < 0)
        return result;
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = path_join(below, names.items[i]);
        AUTO_FD int sub_lower = tree_open(lower, names.items[i], O_RDONLY | O_DIRECTORY, 0);
        AUTO_FD int sub_upper =
            sub_lower < 0 ? -EACCES : precopy_dirs(lower, upper, names.items[i]);
        /* Unreadable, or already deleted or replaced in the upper tree. */
        if (sub_upper == -EACCES || sub_upper == -ENOTDIR || sub_upper == -ELOOP ||
            precopy_is_opaque(sub_upper))
            continue;
        if (sub_upper < 0 || (result = mount_tree(overlay, path, sub_lower, sub_upper)) < 0)
            return sub_upper < 0 ? sub_upper : result;
    }
    return 0;
}

static void find_mount_points(struct overlay *overlay)
{
    AUTO_FREE char *source = realpath(overlay->step->source, NULL);
    FILE *table = source ? setmntent("/proc/self/mounts", "re") : NULL;
    for (struct mntent *entry; table && (entry = getmntent(table));) {
        const char *below = path_below(source, entry->mnt_dir);
        if (below && *below)
            strv_add(&overlay->mount_points, below);
    }
    if (table)
        endmntent(table);
}

static int explain(const struct mount_step *step, const char *session_dir, int code,
                   struct error *err)
{
    error_set(err, code, "cannot stage changes to '%s' in the state directory '%s'", step->source,
              session_dir);
    if (code == ENODEV)
        return error_hint(err, "The kernel has no OverlayFS loaded: sudo modprobe overlay");
    return code == EPERM ? advice_for_namespaces(err) : advice_for_state_dir(err);
}

int overlay_build(const struct mount_step *step, const char *session_dir, int scratch_fd,
                  struct placements *out, struct error *err)
{
    AUTO_FD int lower = open(step->source, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (lower < 0)
        return step->optional ? 0 : error_set(err, errno, "cannot open '%s'", step->source);
    /* Opened afresh: a descriptor from the host's mount namespace would be refused. */
    AUTO_FD int session = open(session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FD int layer = session < 0 ? -errno : tree_make_dirs(session, step->layer_dir, 0700);
    AUTO_FD int upper = layer < 0 ? layer : tree_make_dirs(layer, "upper", 0755);
    if (upper < 0)
        return explain(step, session_dir, -upper, err);
    /* Without user attributes the mount succeeds, and then cannot replace a directory. */
    if (fgetxattr(upper, "user.overlay.opaque", NULL, 0) < 0 && errno == EOPNOTSUPP)
        return explain(step, session_dir, errno, err);

    /* Layers on one disk give files one st_dev; but a lower layer may not lie within another. */
    AUTO_FD int on_disk = -1;
    struct overlay overlay = {
        .step = step, .layer_fd = layer, .spare_fd = scratch_fd, .out = out
    };
    if (step->hidden.count && !path_within(step->source, session_dir) &&
        tree_remove(layer, "lower") == 0 && (on_disk = tree_make_dirs(layer, "lower", 0700)) >= 0)
        overlay.spare_fd = on_disk;
    int result = mount_tree(&overlay, "", lower, upper);
    if (result == -EINVAL)
        find_mount_points(&overlay);
    if (overlay.mount_points.count) {
        drop_fd(&on_disk);
        tree_remove(layer, "lower");
        on_disk =
            path_within(step->source, session_dir) ? -1 : tree_make_dirs(layer, "lower", 0700);
        AUTO_FD int in_memory = tree_make_dirs(scratch_fd, "skeletons", 0700);
        overlay.spare_fd = on_disk < 0 ? in_memory : on_disk;
        result = mount_tree(&overlay, "", lower, upper);
        strv_clear(&overlay.mount_points);
    }
    return result < 0 ? explain(step, session_dir, -result, err) : 0;
}
