/* Each frame follows a skippable frame that holds its length, so the archive can be walked
 * without decompressing it, and zstd(1) still reads it. */
#include "sessions/store/events_archive.h"

#include <endian.h>
#include <sys/file.h>
#include <zstd.h>

#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "sessions/store/events.h"
#include "sessions/store/zframe.h"

#define FRAME_MAX_BYTES ZSTD_COMPRESSBOUND(EVENTS_PART_BYTES)

struct frame_head {
    uint32_t magic, skip, length;
};

static uint64_t frame_start(const struct events_archive *archive, size_t part)
{
    return part ? archive->ends[part - 1] : 0;
}

/* Finds the frames that were added since the last call. */
static void scan(struct events_archive *archive)
{
    struct stat st;
    if (fstat(archive->fd, &st) < 0)
        return;
    for (;;) {
        struct frame_head head;
        uint64_t start = frame_start(archive, archive->count);
        if (pread(archive->fd, &head, sizeof head, (off_t)start) != sizeof head)
            return;
        uint64_t end = start + sizeof head + le32toh(head.length);
        if (le32toh(head.magic) != ZSTD_MAGIC_SKIPPABLE_START ||
            le32toh(head.length) > FRAME_MAX_BYTES || end > (uint64_t)st.st_size)
            return;
        *ARRAY_PUSH(archive->ends, archive->count) = end;
    }
}

int events_archive_read(struct events_archive *archive, int session_dir_fd, uint64_t part,
                        char *out)
{
    if (archive->fd < 0)
        archive->fd = tree_open_regular(session_dir_fd, EVENTS_ARCHIVE, NULL);
    if (archive->fd >= 0 && part >= archive->count)
        scan(archive);
    if (part >= archive->count)
        return -ENOENT;

    uint64_t start = frame_start(archive, part) + sizeof(struct frame_head);
    size_t len = archive->ends[part] - start;
    AUTO_FREE char *frame = xmalloc(len + 1);
    if (pread(archive->fd, frame, len, (off_t)start) != (ssize_t)len)
        return -EBADMSG;
    size_t size = ZSTD_decompress(out, EVENTS_PART_BYTES, frame, len);
    return size == EVENTS_PART_BYTES ? 0 : -EBADMSG;
}

void events_archive_clear(struct events_archive *archive)
{
    drop_fd(&archive->fd);
    free(take_ptr(&archive->ends));
    archive->count = 0;
}

static int pack_part(int log_fd, struct events_archive *archive, char *part)
{
    off_t offset = (off_t)archive->count * EVENTS_PART_BYTES;
    if (pread(log_fd, part, EVENTS_PART_BYTES, offset) != EVENTS_PART_BYTES)
        return -EIO;
    if (part[0] == '\0')
        return -EBADMSG; /* already a hole: the archive is damaged, and is best left as it is */

    struct frame_head head = { 0 };
    AUTO_BUF struct buf frame = { 0 };
    buf_add(&frame, &head, sizeof head);
    struct zframe packer = { 0 };
    int result = zframe_pack(&packer, &frame, part, EVENTS_PART_BYTES, NULL);
    zframe_clear(&packer);
    if (result < 0)
        return result;
    head.magic = htole32(ZSTD_MAGIC_SKIPPABLE_START);
    head.skip = htole32(sizeof head.length);
    head.length = htole32((uint32_t)(frame.len - sizeof head));
    memcpy(frame.data, &head, sizeof head);

    uint64_t start = frame_start(archive, archive->count);
    if (pwrite(archive->fd, frame.data, frame.len, (off_t)start) != (ssize_t)frame.len)
        return -ENOSPC;
    *ARRAY_PUSH(archive->ends, archive->count) = start + frame.len;
    return 0;
}

int events_pack(int session_dir_fd)
{
    struct stat st;
    if (fstatat(session_dir_fd, EVENTS_FILE, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
        st.st_size < EVENTS_PART_BYTES)
        return 0;
    size_t parts = (size_t)st.st_size / EVENTS_PART_BYTES;

    AUTO_FD int log_fd = tree_open(session_dir_fd, EVENTS_FILE, O_RDWR, 0);
    __attribute__((cleanup(events_archive_clear))) struct events_archive archive = {
        .fd = tree_open(session_dir_fd, EVENTS_ARCHIVE, O_RDWR | O_CREAT, 0600),
    };
    if (log_fd < 0 || archive.fd < 0)
        return MIN(log_fd, archive.fd);
    if (flock(archive.fd, LOCK_EX | LOCK_NB) < 0)
        return -errno;
    scan(&archive);
    if (archive.count >= parts)
        return 0;

    size_t first = archive.count;
    AUTO_FREE char *part = xmalloc(EVENTS_PART_BYTES);
    while (archive.count < parts) {
        int result = pack_part(log_fd, &archive, part);
        if (result < 0)
            return result;
    }
    /* The only other copy is about to go. */
    if (fdatasync(archive.fd) < 0 ||
        fallocate(log_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)first * EVENTS_PART_BYTES,
                  (off_t)(archive.count - first) * EVENTS_PART_BYTES) < 0)
        return -errno;
    return 0;
}
