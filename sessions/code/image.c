#include "sessions/code/image.h"

#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"

enum {
    MAX_ENTRIES = 1000000,
    MAX_DEPTH = 256,
    TICK_NS = 20000000,
};

enum walk {
    WALK_LENIENT,
    WALK_STRICT,
    WALK_UNLOCKING /* gives the owner every right on each directory */
};

void image_clear(struct image *image)
{
    for (size_t i = 0; i < image->count; i++) {
        free(image->entries[i].path);
        buf_clear(&image->entries[i].content);
    }
    free(image->entries);
    *image = (struct image){ 0 };
}

static void stamp(struct image_entry *entry, const struct statx *st)
{
    entry->inode = st->stx_ino;
    entry->size = st->stx_size;
    entry->changed = (struct timespec){ st->stx_ctime.tv_sec, st->stx_ctime.tv_nsec };
    int64_t changed_ns = st->stx_ctime.tv_sec * 1000000000 + st->stx_ctime.tv_nsec;
    entry->recent = clock_ns(CLOCK_REALTIME) - changed_ns < TICK_NS;
}

static int look(int dir_fd, const char *name, struct statx *st)
{
    int flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
    return statx(dir_fd, name, flags, STATX_BASIC_STATS, st) < 0 ? -errno : 0;
}

/* chmod(2) on a descriptor opened with O_PATH, which works whatever the mode now is. */
static int set_mode(int root_fd, const char *path, mode_t mode)
{
    AUTO_FD int fd =
        *path ? tree_open(root_fd, path, O_PATH, 0) : fcntl(root_fd, F_DUPFD_CLOEXEC, 0);
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return fd < 0 ? fd : chmod(link, mode) < 0 ? -errno : 0;
}

static int walk(struct image *image, int dir_fd, const char *name, const char *path, int depth,
                enum walk how)
{
    struct statx st;
    if (look(dir_fd, name, &st) < 0 || (depth && st.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return 0;
    if (image->count >= MAX_ENTRIES || depth > MAX_DEPTH)
        return -E2BIG;
    struct image_entry *entry = ARRAY_PUSH(image->entries, image->count);
    entry->path = xstrdup(path);
    entry->mode = st.stx_mode;
    entry->modified = (struct timespec){ st.stx_mtime.tv_sec, st.stx_mtime.tv_nsec };
    stamp(entry, &st);
    if (!S_ISDIR(st.stx_mode))
        return 0;
    if (how == WALK_UNLOCKING && (entry->mode & S_IRWXU) != S_IRWXU &&
        set_mode(dir_fd, name, (entry->mode | S_IRWXU) & ALLPERMS) == 0)
        entry->mode |= S_IRWXU;

    AUTO_DIR DIR *dir = tree_open_dir(dir_fd, name);
    if (!dir)
        return how == WALK_STRICT ? -errno : 0;
    for (struct dirent *child; (child = tree_next(dir));) {
        AUTO_FREE char *below = path_join(path, child->d_name);
        int result = walk(image, dirfd(dir), child->d_name, below, depth + 1, how);
        if (result < 0)
            return result;
    }
    return 0;
}

static int compare_entries(const void *a, const void *b)
{
    return path_compare(((const struct image_entry *)a)->path,
                        ((const struct image_entry *)b)->path);
}

static int list(struct image *image, int root_fd, enum walk how, struct error *err)
{
    int result = walk(image, root_fd, "", "", 0, how);
    if (result == -E2BIG)
        return error_say(err, ENOTSUP, "the guest's files number over %d or lie over %d deep",
                         MAX_ENTRIES, MAX_DEPTH);
    if (result < 0)
        return error_say(err, ENOTSUP, "the guest's directory '%s' cannot be read",
                         image->entries[image->count - 1].path);
    if (image->count)
        qsort(image->entries, image->count, sizeof *image->entries, compare_entries);
    return 0;
}

int image_list(struct image *image, int root_fd, struct error *err)
{
    return list(image, root_fd, WALK_LENIENT, err);
}

const struct image_entry *image_find(const struct image *image, const char *path)
{
    struct image_entry key = { .path = (char *)path };
    return image->count ? bsearch(&key, image->entries, image->count, sizeof key, compare_entries)
                        : NULL;
}

bool image_same_stamp(const struct image_entry *a, const struct image_entry *b)
{
    return a->inode == b->inode && a->size == b->size && a->changed.tv_sec == b->changed.tv_sec &&
           a->changed.tv_nsec == b->changed.tv_nsec;
}

static int read_content(int root_fd, const struct image_entry *entry, struct buf *out)
{
    if (S_ISREG(entry->mode))
        return tree_read_file(root_fd, entry->path, out, entry->size, NULL);
    const char *name = NULL;
    AUTO_FD int parent = tree_open_parent(root_fd, entry->path, &name);
    return parent < 0 ? parent : tree_read_link(parent, name, out);
}

static bool has_content(const struct image_entry *entry)
{
    return S_ISREG(entry->mode) || S_ISLNK(entry->mode);
}

int image_capture(struct image *image, int root_fd, uint64_t *budget, struct error *err)
{
    int result = list(image, root_fd, WALK_STRICT, err);
    for (size_t i = 0; i < image->count && result == 0; i++) {
        struct image_entry *entry = &image->entries[i];
        if (!has_content(entry))
            continue;
        if (entry->size > *budget)
            return error_say(err, ENOTSUP, "the guest's files are too large for a snapshot");
        *budget -= entry->size;
        if (read_content(root_fd, entry, &entry->content) < 0)
            return error_say(err, ENOTSUP, "the guest's file '%s' cannot be read, or is growing",
                             entry->path);
    }
    return result;
}

/* Whether what is there now can become the wanted entry without being removed. */
static bool can_stay(const struct image_entry *wanted, const struct image_entry *now)
{
    if (!wanted || !now || (wanted->mode & S_IFMT) != (now->mode & S_IFMT))
        return false;
    if (S_ISDIR(now->mode))
        return true;
    return S_ISREG(now->mode) ? wanted->inode == now->inode
                              : image_same_stamp(wanted, now) && !wanted->recent;
}

static int write_file(int root_fd, const struct image_entry *wanted, const struct image_entry *now)
{
    AUTO_BUF struct buf present = { 0 };
    bool same = now && now->size == wanted->content.len && now->mode == wanted->mode &&
                read_content(root_fd, now, &present) == 0 && present.len == wanted->content.len &&
                memcmp(buf_str(&present), buf_str(&wanted->content), present.len) == 0;
    if (same && memcmp(&now->modified, &wanted->modified, sizeof now->modified) == 0)
        return 0;
    if (now)
        set_mode(root_fd, now->path, S_IRUSR | S_IWUSR);
    /* Never through zero length: pages that a snapshot has mapped stay where they are. */
    AUTO_FD int fd = tree_open(root_fd, wanted->path, O_WRONLY | O_CREAT | O_NONBLOCK, 0600);
    int result = fd < 0 ? fd : io_write_all(fd, wanted->content.data, wanted->content.len);
    struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, wanted->modified };
    if (result == 0 && (ftruncate(fd, (off_t)wanted->content.len) < 0 ||
                        fchmod(fd, wanted->mode & ACCESSPERMS) < 0 || futimens(fd, times) < 0))
        return -errno;
    return result;
}

/* `now` is NULL if nothing is there. */
static int put_back(int root_fd, struct image_entry *wanted, const struct image_entry *now)
{
    if (now && (!S_ISREG(now->mode) || (image_same_stamp(wanted, now) && !wanted->recent)))
        return 0;
    const char *name = NULL;
    AUTO_FD int parent = tree_open_parent(root_fd, wanted->path, &name);
    int result = MIN(parent, 0);
    if (result == 0 && S_ISREG(wanted->mode))
        result = write_file(root_fd, wanted, now);
    else if (result == 0 &&
             (S_ISDIR(wanted->mode)   ? mkdirat(parent, name, S_IRWXU)
              : S_ISLNK(wanted->mode) ? symlinkat(buf_str(&wanted->content), parent, name)
                                      : mknodat(parent, name, wanted->mode, 0)) < 0)
        result = -errno;
    struct statx st;
    if (result == 0 && look(parent, name, &st) == 0)
        stamp(wanted, &st);
    return result;
}

static int remove_entry(int root_fd, const struct image_entry *entry)
{
    const char *name = NULL;
    AUTO_FD int parent = tree_open_parent(root_fd, entry->path, &name);
    if (parent >= 0 && unlinkat(parent, name, S_ISDIR(entry->mode) ? AT_REMOVEDIR : 0) < 0)
        return errno == ENOENT ? 0 : -errno;
    return MIN(parent, 0);
}

int image_restore(struct image *image, int root_fd, struct error *err)
{
    AUTO_IMAGE struct image present = { 0 };
    int result = list(&present, root_fd, WALK_UNLOCKING, err);
    if (result < 0)
        return result;
    for (size_t i = present.count; i-- > 0;) {
        struct image_entry *now = &present.entries[i];
        if (can_stay(image_find(image, now->path), now))
            continue;
        if ((result = remove_entry(root_fd, now)) < 0)
            return error_set(err, -result, "cannot remove the guest's '%s'", now->path);
        now->mode = 0;
    }
    for (size_t i = 0; i < image->count; i++) {
        struct image_entry *wanted = &image->entries[i];
        const struct image_entry *now = image_find(&present, wanted->path);
        if ((result = put_back(root_fd, wanted, now && now->mode ? now : NULL)) < 0)
            return error_set(err, -result, "cannot put back the guest's '%s'", wanted->path);
    }
    for (size_t i = image->count; i-- > 0;) {
        const struct image_entry *wanted = &image->entries[i];
        const struct image_entry *now = image_find(&present, wanted->path);
        if (S_ISDIR(wanted->mode) && (!now || now->mode != wanted->mode))
            set_mode(root_fd, wanted->path, wanted->mode & ALLPERMS);
    }
    return 0;
}
