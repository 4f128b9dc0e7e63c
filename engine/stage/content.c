#include "engine/stage/content.h"

#include <stdio.h>

#include "engine/base/git_hash.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"

#define IN_MEMORY_MAX_BYTES (64U << 10)
#define TEMPORARY "new"

static struct git_id digest_bytes(const void *data, size_t len)
{
    struct githash hash;
    githash_start(&hash, GIT_ID_SHA256);
    githash_add(&hash, data, len);
    return githash_finish(&hash);
}

static int digest_file(int fd, struct git_id *id)
{
    struct stat st;
    struct githash hash;
    if (fstat(fd, &st) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        return -errno;
    githash_start(&hash, GIT_ID_SHA256);
    int result = githash_add_file(&hash, fd, (uint64_t)st.st_size);
    *id = githash_finish(&hash);
    return lseek(fd, 0, SEEK_SET) < 0 ? -errno : result;
}

static int create(int store_fd, const char *name)
{
    int fd = openat(store_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
    return fd < 0 ? -errno : fd;
}

int content_put(int store_fd, const void *data, size_t len, struct git_id *id)
{
    *id = digest_bytes(data, len);
    const char *name = GIT_ID_HEX(id);
    struct stat st;
    if (store_fd < 0)
        return 0;
    AUTO_FD int fd = create(store_fd, name);
    if (fd == -EEXIST) {
        if (fstatat(store_fd, name, &st, 0) == 0 && (size_t)st.st_size == len)
            return 0;
        unlinkat(store_fd, name, 0); /* cut short */
        fd = create(store_fd, name);
    }
    return fd < 0 ? fd : io_write_all(fd, data, len);
}

int content_put_node(int store_fd, struct node node, const struct file_state *state,
                     struct git_id *id)
{
    if (!S_ISREG(state->mode) || state->size <= IN_MEMORY_MAX_BYTES) {
        AUTO_BUF struct buf bytes = { 0 };
        buf_reserve(&bytes, (size_t)state->size + 2048);
        int result = node_read(node, state->mode, &bytes, IN_MEMORY_MAX_BYTES);
        return result < 0 ? result : content_put(store_fd, bytes.data, bytes.len, id);
    }
    AUTO_FD int from = node_open(node);
    if (from < 0 || store_fd < 0)
        return from < 0 ? from : digest_file(from, id);
    unlinkat(store_fd, TEMPORARY, 0);
    AUTO_FD int copy = create(store_fd, TEMPORARY);
    int result = copy < 0 ? copy : io_copy_file(from, copy);
    if (result == 0 && (result = digest_file(copy, id)) == 0 &&
        renameat(store_fd, TEMPORARY, store_fd, GIT_ID_HEX(id)) < 0)
        result = -errno;
    unlinkat(store_fd, TEMPORARY, 0);
    return result;
}

int content_read(int store_fd, const struct git_id *id, struct buf *out, size_t limit)
{
    size_t start = out->len;
    int result = tree_read_file(store_fd, GIT_ID_HEX(id), out, limit, NULL);
    struct git_id found = digest_bytes(buf_str(out) + start, out->len - start);
    return result < 0 && result != -ENOENT ? result : git_id_equal(&found, id) ? 0 : -EBADMSG;
}

int content_open(int store_fd, const struct git_id *id)
{
    struct git_id found = { 0 };
    AUTO_FD int fd = tree_open_regular(store_fd, GIT_ID_HEX(id), NULL);
    int result = fd < 0 ? fd : digest_file(fd, &found);
    return result < 0 && result != -ENOENT ? result
           : git_id_equal(&found, id)      ? take_fd(&fd)
                                           : -EBADMSG;
}
