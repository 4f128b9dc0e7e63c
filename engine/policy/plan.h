/* Everything a sandbox will be, as data: built from a policy, extended by the supervisor's
 * services, then carried out by init.
 *
 * Mounts may be added in any order. They are made parents first, so the most specific wins; of
 * two at one target, the later. Targets are absolute and hold no symbolic link; sources may. The
 * root is an empty read-only tmpfs unless something is mounted at "/". A missing mount point is
 * made only in a tmpfs or a `private` bind, never in the user's files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "engine/base/strv.h"

enum mount_kind {
    MOUNT_RO,      /* `source`, a file or a tree, read-only */
    MOUNT_RW,      /* the same, writable */
    MOUNT_COW,     /* the directory `source`, staged in one of the session's layers */
    MOUNT_CACHE,   /* the directory `source`, under a throw-away overlay */
    MOUNT_ASK,     /* the directory `source`, through the FUSE gateway */
    MOUNT_HIDE,    /* masks whatever a grant shows at the target; nothing if none does */
    MOUNT_TMPFS,   /* private, writable, with `mode` */
    MOUNT_TEXT,    /* a read-only file holding `source`; it may replace a link */
    MOUNT_SYMLINK, /* a link to `source`, unless the name exists */
    MOUNT_DIR,     /* an empty directory, unless the name exists */
    MOUNT_PROC,
    MOUNT_DEV, /* the harmless devices, private ptys and /dev/shm */
};

struct mount_step {
    enum mount_kind kind;
    char *target;
    char *source;
    mode_t mode;
    bool optional;      /* skipped when `source` is missing or unreachable */
    bool private;       /* MOUNT_RW of a directory of Holdfast's own, such as the session's home */
    struct strv hidden; /* by plan_finish, for COW, CACHE and ASK: masked paths, relative */

    /* Set by the supervisor for overlays. Paths are relative to the session's directory. */
    int layer;       /* MOUNT_COW: the index among the session's layers */
    char *layer_dir; /* holds upper/ and work/ */
};

enum seccomp_level {
    SECCOMP_STANDARD,
    SECCOMP_MINIMAL,
    SECCOMP_PERMISSIVE
};

struct plan_rlimit {
    int resource;
    uint64_t soft, hard;
};

struct plan {
    struct mount_step *mounts;
    size_t mount_count;
    struct strv env; /* NAME=VALUE; all that the command gets */
    char *cwd;

    enum seccomp_level seccomp;
    struct strv seccomp_allow, seccomp_deny; /* call names, on top of the level */
    bool allow_nested;                       /* namespaces and mounts of the command's own */

    struct plan_rlimit *rlimits; /* set on every job */
    size_t rlimit_count;
    uint64_t tmpfs_bytes; /* the size of each writable tmpfs; 0 for the kernel's default */
    int cgroup_fd;        /* owned; the cgroup v2 directory that init starts in, or -1 */
};

void plan_init(struct plan *plan);
void plan_clear(struct plan *plan);

/* Copies the strings. The result is valid until the next mount is added. */
struct mount_step *plan_mount(struct plan *plan, enum mount_kind kind, const char *target,
                              const char *source);
void plan_rlimit(struct plan *plan, int resource, uint64_t soft, uint64_t hard);

/* Sorts the mounts, and drops those that are overridden or add nothing. A hidden path within an
 * overlay or an approval root moves to that mount's `hidden`. */
void plan_finish(struct plan *plan);

/* After plan_finish: the innermost mount at or above `path`, or NULL. */
const struct mount_step *plan_find(const struct plan *plan, const char *path);
