#include "engine/stage/node.h"

#include <limits.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "engine/base/clock.h"
#include "engine/base/git_hash.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "engine/stage/owner.h"

#define STRIDE_BYTES 512
#define CHUNK_BYTES 65536
#define OPAQUE_ATTRIBUTE "user.overlay.opaque"

/* In a very deep tree, most of the way to a directory is the way to the last one. */
static void keep_above(struct cursor *cursor, const char *dir, size_t len)
{
    const char *slash = memrchr(dir, '/', len / STRIDE_BYTES * STRIDE_BYTES);
    size_t wanted = slash ? (size_t)(slash - dir) : 0;
    if (wanted == cursor->above_len && memcmp(buf_str(&cursor->dir), dir, wanted) == 0)
        return;
    if (cursor->above_len)
        drop_fd(&cursor->above_fd);
    AUTO_FREE char *above = xstrndup(dir, wanted);
    cursor->above_fd = wanted ? owner_open(cursor->root, above, O_PATH | O_DIRECTORY, 0) : -1;
    cursor->above_len = cursor->above_fd < 0 ? 0 : wanted;
}

struct node cursor_at(struct cursor *cursor, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return (struct node){ cursor->root, path };
    size_t len = (size_t)(slash - path);
    if (!cursor->open || cursor->dir.len != len || memcmp(cursor->dir.data, path, len) != 0) {
        if (cursor->open)
            drop_fd(&cursor->fd);
        keep_above(cursor, path, len);
        buf_truncate(&cursor->dir, 0);
        buf_add(&cursor->dir, path, len);
        int from = cursor->above_len ? cursor->above_fd : cursor->root;
        const char *rest = buf_str(&cursor->dir) + cursor->above_len + (cursor->above_len > 0);
        cursor->fd = from < 0 ? from : owner_open(from, rest, O_PATH | O_DIRECTORY, 0);
        cursor->open = true;
    }
    return (struct node){ cursor->fd, slash + 1 };
}

void cursor_clear(struct cursor *cursor)
{
    if (cursor->open)
        drop_fd(&cursor->fd);
    if (cursor->above_len)
        drop_fd(&cursor->above_fd);
    cursor->open = false;
    cursor->above_len = 0;
    buf_clear(&cursor->dir);
}

struct file_state state_of(const struct stat *st)
{
    return (struct file_state){
        .mode = st->st_mode,
        .links = (uint32_t)st->st_nlink,
        .size = S_ISDIR(st->st_mode) ? 0 : (uint64_t)st->st_size,
        .inode = st->st_ino,
        /* Unsigned, since the agent can set any mtime. */
        .mtime_ns =
            (int64_t)((uint64_t)st->st_mtim.tv_sec * 1000000000 + (uint64_t)st->st_mtim.tv_nsec),
        .ctime_ns = st->st_ctim.tv_sec * 1000000000 + st->st_ctim.tv_nsec,
    };
}

bool state_same_but_moved(const struct file_state *a, const struct file_state *b)
{
    if (a->mode != b->mode)
        return false;
    return !state_is_file(a) ||
           (a->inode == b->inode && a->size == b->size && a->mtime_ns == b->mtime_ns);
}

bool state_same(const struct file_state *a, const struct file_state *b)
{
    return state_same_but_moved(a, b) && (!state_is_file(a) || a->ctime_ns == b->ctime_ns);
}

uint64_t state_stamp(const struct file_state *state)
{
    const uint64_t parts[] = { state->mode, state->size, state->inode, (uint64_t)state->mtime_ns,
                               (uint64_t)state->ctime_ns };
    uint64_t stamp = 1;
    for (size_t i = 0; i < (state_is_file(state) ? ARRAY_LEN(parts) : 1); i++) {
        stamp = (stamp ^ parts[i]) * 0x9e3779b97f4a7c15U;
        stamp ^= stamp >> 29;
    }
    return stamp | 1;
}

int node_stat(struct node node, struct stat *st)
{
    *st = (struct stat){ 0 };
    int result = node.dir < 0 ? node.dir
                              : OWNER_CALL(SYS_newfstatat, node.dir, (long)node.name, (long)st,
                                           AT_SYMLINK_NOFOLLOW);
    return means_absent(result) ? 0 : result;
}

int node_state(struct node node, struct file_state *state)
{
    struct stat st;
    int result = node_stat(node, &st);
    *state = state_of(&st);
    return result;
}

static int open_with(struct node node, int flags, mode_t mode)
{
    return node.dir < 0 ? node.dir : owner_open(node.dir, node.name, flags, mode);
}

int node_open(struct node node)
{
    return open_with(node, O_RDONLY | O_NONBLOCK, 0);
}

int node_open_dir(struct node node)
{
    return open_with(node, O_RDONLY | O_DIRECTORY, 0);
}

int node_list(int dir_fd, struct strv *names)
{
    _Alignas(struct dirent64) char entries[32768];
    for (;;) {
        ssize_t size = getdents64(dir_fd, entries, sizeof entries);
        if (size <= 0)
            return size < 0 ? -errno : 0;
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            if (!str_eq(entry->d_name, ".") && !str_eq(entry->d_name, ".."))
                strv_add(names, entry->d_name);
            at += entry->d_reclen;
        }
    }
}

int node_read(struct node node, mode_t mode, struct buf *out, size_t limit)
{
    if (S_ISLNK(mode)) {
        char target[PATH_MAX];
        int len = node.dir < 0 ? node.dir
                               : OWNER_CALL(SYS_readlinkat, node.dir, (long)node.name, (long)target,
                                            sizeof target);
        if (len >= 0)
            buf_add(out, target, (size_t)len);
        return MIN(len, 0);
    }
    if (!S_ISREG(mode))
        return 0;
    AUTO_FD int fd = node_open(node);
    return fd < 0 ? fd : io_read_all(fd, out, limit);
}

/* The first offset from `at` on that is not in a hole. */
static uint64_t next_data(int fd, uint64_t at)
{
    off_t data = lseek(fd, (off_t)at, SEEK_DATA);
    return data >= 0 ? (uint64_t)data : errno == ENXIO ? UINT64_MAX : at;
}

static int files_equal(int a, int b, uint64_t size)
{
    AUTO_FREE char *bytes = xmalloc(2 * CHUNK_BYTES);
    for (uint64_t at = 0; at < size; at += CHUNK_BYTES) {
        if (at && at % (16 * CHUNK_BYTES) == 0) {
            uint64_t in_a = next_data(a, at), in_b = next_data(b, at);
            at = MIN(in_a, in_b) / CHUNK_BYTES * CHUNK_BYTES;
            if (at >= size)
                break;
        }
        size_t want = (size_t)MIN(size - at, CHUNK_BYTES);
        ssize_t got_a = pread(a, bytes, want, (off_t)at);
        ssize_t got_b = got_a < 0 ? got_a : pread(b, bytes + CHUNK_BYTES, want, (off_t)at);
        if (got_b < 0)
            return -errno;
        if ((size_t)got_a != want || got_a != got_b ||
            memcmp(bytes, bytes + CHUNK_BYTES, want) != 0)
            return 0;
    }
    return 1;
}

int node_equal(struct node a, struct node b, mode_t mode, uint64_t size)
{
    if (S_ISLNK(mode)) {
        AUTO_BUF struct buf first = { 0 }, second = { 0 };
        int result = node_read(a, mode, &first, PATH_MAX);
        if (result == 0)
            result = node_read(b, mode, &second, PATH_MAX);
        return result < 0 ? result : str_eq(buf_str(&first), buf_str(&second));
    }
    if (!S_ISREG(mode) || size == 0)
        return 1;
    AUTO_FD int first = node_open(a), second = node_open(b);
    return first < 0 || second < 0 ? MIN(first, second) : files_equal(first, second, size);
}

struct git_id blob_id(const void *data, size_t len, size_t id_size)
{
    return githash_object(id_size, "blob", data, len);
}

int node_blob_id(struct node node, const struct file_state *state, size_t id_size,
                 struct git_id *id)
{
    if (!S_ISREG(state->mode)) {
        AUTO_BUF struct buf target = { 0 };
        int result = node_read(node, state->mode, &target, PATH_MAX);
        *id = blob_id(target.data, target.len, id_size);
        return result;
    }
    AUTO_FD int fd = node_open(node);
    if (fd < 0)
        return fd;
    struct githash hash;
    githash_start_object(&hash, id_size, "blob", state->size);
    int result = githash_add_file(&hash, fd, state->size);
    *id = githash_finish(&hash);
    return result;
}

bool node_carries(const char *attribute)
{
    return str_eq(attribute, "system.posix_acl_access") ||
           (str_starts(attribute, "user.") && !str_starts(attribute, "user.overlay."));
}

void node_attributes(int fd, struct buf *names)
{
    char few[256];
    ssize_t size = flistxattr(fd, few, sizeof few);
    if (size > 0)
        buf_add(names, few, (size_t)size);
    if (size < 0 && errno == ERANGE) {
        size = flistxattr(fd, buf_reserve(names, XATTR_LIST_MAX), XATTR_LIST_MAX);
        buf_commit(names, (size_t)MAX(size, 0));
    }
}

void node_copy_attribute(int from_fd, int to_fd, const char *name)
{
    AUTO_FREE char *value = xmalloc(XATTR_SIZE_MAX);
    int size = OWNER_CALL(SYS_fgetxattr, from_fd, (long)name, (long)value, XATTR_SIZE_MAX);
    if (size >= 0)
        (void)OWNER_CALL(SYS_fsetxattr, to_fd, (long)name, (long)value, size, 0);
}

static int copy_regular(struct node from, int to_fd, const struct stat *st)
{
    AUTO_FD int from_fd = node_open(from);
    int result = from_fd < 0 ? from_fd : io_copy_file(from_fd, to_fd);
    if (result < 0)
        return result;
    AUTO_BUF struct buf names = { 0 };
    node_attributes(from_fd, &names);
    for (size_t at = 0; at < names.len; at += strlen(names.data + at) + 1)
        if (node_carries(names.data + at))
            node_copy_attribute(from_fd, to_fd, names.data + at);
    return fchmod(to_fd, st->st_mode & 07777) < 0 ? -errno : 0;
}

static int create(struct node node)
{
    return open_with(node, O_WRONLY | O_CREAT | O_EXCL, 0600);
}

int node_copy(struct node from, struct node to)
{
    struct stat st;
    int result = to.dir < 0 ? to.dir : node_stat(from, &st);
    if (result < 0 || !st.st_mode || S_ISDIR(st.st_mode))
        return result < 0 ? result : -ENOENT;
    if (S_ISLNK(st.st_mode)) {
        AUTO_BUF struct buf target = { 0 };
        result = node_read(from, st.st_mode, &target, PATH_MAX);
        return result < 0
                   ? result
                   : OWNER_CALL(SYS_symlinkat, (long)buf_str(&target), to.dir, (long)to.name);
    }
    if (!S_ISREG(st.st_mode))
        return OWNER_CALL(SYS_mknodat, to.dir, (long)to.name, st.st_mode, 0);
    AUTO_FD int fd = create(to);
    if (fd < 0)
        return fd;
    if ((result = copy_regular(from, fd, &st)) < 0)
        owner_unlink(to.dir, to.name, 0);
    return result;
}

int node_write(struct node to, const void *data, size_t len, mode_t mode)
{
    AUTO_FD int fd = create(to);
    if (fd < 0)
        return fd;
    int result = io_write_all(fd, data, len);
    if (result == 0 && fchmod(fd, mode_bits(mode)) < 0)
        result = -errno;
    if (result < 0)
        owner_unlink(to.dir, to.name, 0);
    return result;
}

int node_set_dir_mode(struct node node, mode_t mode)
{
    AUTO_FD int fd = node_open_dir(node);
    struct stat st;
    if (fd < 0)
        return fd;
    if (fstat(fd, &st) < 0 || fchmod(fd, (mode & 01777) | (st.st_mode & S_ISGID)) < 0)
        return -errno;
    return 0;
}

int node_touch(struct node node, int64_t offset_ns)
{
    int64_t when = clock_ns(CLOCK_REALTIME_COARSE) + offset_ns;
    struct timespec times[2] = { { .tv_nsec = UTIME_OMIT },
                                 { when / 1000000000, when % 1000000000 } };
    return OWNER_CALL(SYS_utimensat, node.dir, (long)node.name, (long)times, AT_SYMLINK_NOFOLLOW);
}

bool dir_is_opaque(int dir_fd)
{
    char value = 0;
    return OWNER_CALL(SYS_fgetxattr, dir_fd, (long)OPAQUE_ATTRIBUTE, (long)&value, 1) == 1 &&
           value == 'y';
}

int dir_set_opaque(int dir_fd, bool opaque)
{
    if (opaque)
        return OWNER_CALL(SYS_fsetxattr, dir_fd, (long)OPAQUE_ATTRIBUTE, (long)"y", 1, 0);
    int result = OWNER_CALL(SYS_fremovexattr, dir_fd, (long)OPAQUE_ATTRIBUTE);
    return result == -ENODATA ? 0 : result;
}

bool node_was_copied_up(struct node node, mode_t mode)
{
    AUTO_FD int fd = S_ISREG(mode) || S_ISDIR(mode) ? node_open(node) : -1;
    return fd >= 0 && OWNER_CALL(SYS_fgetxattr, fd, (long)"user.overlay.origin", 0, 0) >= 0;
}
