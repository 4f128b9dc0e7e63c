/* The root: the listed parts of the host or the user's own tree, and room in it for each mount. */
#include <limits.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/policy/follow.h"
#include "engine/policy/view_parts.h"

static const char *const system_paths[] = {
    "/usr",
    "/etc",
    "/opt",
    "/sys",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/gnu/store",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/var/lib/dpkg",
    "/var/lib/rpm",
};

/* A link is shown as a link; what is missing, and any special file, is left out. */
static void add_entry(struct view *view, const char *source, const char *target)
{
    struct stat st;
    char text[PATH_MAX] = "";
    if (lstat(source, &st) < 0)
        return;
    if (S_ISLNK(st.st_mode) && readlink(source, text, sizeof text - 1) > 0)
        plan_mount(view->plan, MOUNT_SYMLINK, target, text);
    else if (S_ISDIR(st.st_mode) || S_ISREG(st.st_mode))
        plan_mount(view->plan, MOUNT_RO, target, source)->optional = true;
}

void view_add_links(struct view *view, const struct strv *links)
{
    for (size_t i = 0; i < links->count; i++)
        add_entry(view, links->items[i], links->items[i]);
}

void view_add_entries(struct view *view, const char *source, const char *target)
{
    size_t earlier = view->plan->mount_count;
    AUTO_DIR DIR *dir = opendir(source);
    for (struct dirent *entry; dir && (entry = tree_next(dir));) {
        AUTO_FREE char *from = path_join(source, entry->d_name);
        AUTO_FREE char *to = path_join(target, entry->d_name);
        bool taken = false;
        for (size_t i = 0; i < earlier && !taken; i++) {
            const char *below = path_below(to, view->plan->mounts[i].target);
            struct stat st;
            taken = below && (!*below || lstat(from, &st) < 0 || !S_ISDIR(st.st_mode));
        }
        if (!taken)
            add_entry(view, from, to);
    }
}

void view_add_system(struct view *view)
{
    const char *rootfs = view->policy->rootfs;
    if (rootfs)
        plan_mount(view->plan, MOUNT_RO, "/", rootfs);
    for (size_t i = 0; i < ARRAY_LEN(system_paths) && !rootfs; i++)
        add_entry(view, system_paths[i], system_paths[i]);
    if (!rootfs)
        plan_mount(view->plan, MOUNT_SYMLINK, "/var/run", "/run");

    plan_mount(view->plan, MOUNT_PROC, "/proc", NULL);
    plan_mount(view->plan, MOUNT_DEV, "/dev", NULL);
    plan_mount(view->plan, MOUNT_TMPFS, "/run", NULL);
    plan_mount(view->plan, MOUNT_TMPFS, "/tmp", NULL)->mode = 01777;
    AUTO_FREE char *var_tmp = path_join(rootfs ? rootfs : "/", "var/tmp");
    if (!rootfs || access(var_tmp, F_OK) == 0)
        plan_mount(view->plan, MOUNT_TMPFS, "/var/tmp", NULL)->mode = 01777;
}

struct mount_step *view_cover(const struct view *view, size_t count, const char *target)
{
    struct mount_step *best = NULL;
    for (size_t i = 0; i < count; i++) {
        struct mount_step *step = &view->plan->mounts[i];
        if (step->kind != MOUNT_SYMLINK && step->kind != MOUNT_DIR &&
            path_within(step->target, target) && (!best || path_within(best->target, step->target)))
            best = step;
    }
    return best;
}

static struct mount_step *cover_above(const struct view *view, const char *target)
{
    AUTO_FREE char *parent = path_parent(target);
    return str_eq(target, "/") ? NULL : view_cover(view, view->plan->mount_count, parent);
}

static bool has_mount_point(const struct mount_step *outer, const char *target, bool is_dir)
{
    AUTO_FREE char *below = path_join("/", path_below(outer->target, target));
    AUTO_FREE char *resolved = follow_path_in(outer->source, below, NULL);
    AUTO_FREE char *point = path_join(outer->source, below + 1);
    struct stat st;
    return str_eq(below, resolved) && lstat(point, &st) == 0 && S_ISDIR(st.st_mode) == is_dir;
}

/* Replaces a read-only directory by its entries, so that new names can stand among them. Mounts
 * that it overrode go with it. */
static void split(struct view *view, struct mount_step *outer)
{
    AUTO_FREE char *source = xstrdup(outer->source);
    AUTO_FREE char *target = xstrdup(outer->target);
    bool over_host = view_shows_host(cover_above(view, target));
    for (size_t i = 0; i < view->plan->mount_count; i++) {
        struct mount_step *step = &view->plan->mounts[i];
        if (step->kind == MOUNT_RO && str_eq(step->target, target)) {
            step->kind = over_host ? MOUNT_TMPFS : MOUNT_DIR;
            step->optional = false;
        }
    }
    view_add_entries(view, source, target);
}

/* No mount point is ever made in the user's files. */
static int make_room_for(struct view *view, const char *target, bool is_dir, struct error *err)
{
    for (struct mount_step *outer; view_shows_host(outer = cover_above(view, target));) {
        if (has_mount_point(outer, target, is_dir))
            break;
        if (outer->kind != MOUNT_RO)
            return error_say(err, EINVAL,
                             "nothing can be shown at '%s' until that %s exists, since it lies "
                             "in your files under '%s'; create it, or choose another place",
                             target, is_dir ? "directory" : "file", outer->source);
        split(view, outer);
    }
    return 0;
}

int view_make_room(struct view *view, struct error *err)
{
    const struct policy *policy = view->policy;
    for (size_t i = 0, count = view->plan->mount_count; i < count; i++) {
        const struct mount_step *step = &view->plan->mounts[i];
        bool in_place = str_eq(step->source, step->target) && !policy->rootfs;
        if (step->kind == MOUNT_SYMLINK || step->kind == MOUNT_DIR ||
            (in_place && !policy->bind_count))
            continue;
        struct stat st;
        bool is_dir = step->kind > MOUNT_ASK || stat(step->source, &st) < 0 || S_ISDIR(st.st_mode);
        if (make_room_for(view, step->target, is_dir, err) < 0)
            return -EINVAL;
    }
    /* The network's files replace these. */
    static const char *const network_files[] = { "/etc/hosts", "/etc/resolv.conf" };
    for (size_t i = 0; i < ARRAY_LEN(network_files) && policy->rootfs; i++) {
        AUTO_FREE char *file = path_join(policy->rootfs, network_files[i] + 1);
        struct stat st;
        if (lstat(file, &st) < 0 && make_room_for(view, network_files[i], false, err) < 0)
            return -EINVAL;
    }
    return 0;
}
