#include "diffview/set.h"

#include <sys/stat.h>

#include "engine/base/mem.h"

/* A file up to this size is read without first looking at what it holds. */
#define SMALL_FILE_BYTES (1U << 20)
#define SUBMODULE_WORDS "Subproject commit "
#define PROBE_BYTES 8192
#define COMPARE_BYTES (1U << 17)

static ssize_t read_at(int fd, char *out, size_t len, uint64_t offset)
{
    size_t done = 0;
    while (done < len) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(fd, out + done, len - done, (off_t)(offset + done)));
        if (got < 0)
            return -errno;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

static bool stays_on_disk(const struct diff_side *side)
{
    if (side->size <= SMALL_FILE_BYTES || side->size > DIFF_MAX_TEXT_BYTES)
        return side->size > DIFF_MAX_TEXT_BYTES;
    char probe[PROBE_BYTES];
    ssize_t got = read_at(side->fd, probe, sizeof probe, 0);
    return got > 0 && diff_is_binary((struct diff_text){ probe, (size_t)got });
}

int diff_side_load(struct diff_side *side, struct error *err)
{
    if (side->fd >= 0) {
        struct stat st;
        if (fstat(side->fd, &st) < 0)
            return error_set(err, errno, "cannot read the file");
        side->size = (uint64_t)st.st_size;
        if (stays_on_disk(side))
            return 0;
        ssize_t got = read_at(side->fd, buf_reserve(&side->bytes, side->size), side->size, 0);
        if (got < 0)
            return error_set(err, (int)-got, "cannot read the file");
        buf_commit(&side->bytes, (size_t)got);
        drop_fd(&side->fd);
    }
    if ((side->mode & S_IFMT) == DIFF_MODE_SUBMODULE && side->bytes.len > 0 &&
        !str_starts(side->bytes.data, SUBMODULE_WORDS)) {
        AUTO_FREE char *commit = buf_take(&side->bytes);
        buf_printf(&side->bytes, SUBMODULE_WORDS "%s\n", commit);
    }
    side->size = side->bytes.len;
    return 0;
}

void diff_side_clear(struct diff_side *side)
{
    buf_clear(&side->bytes);
    drop_fd(&side->fd);
    *side = (struct diff_side)DIFF_SIDE_INIT;
}

bool diff_side_is_binary(const struct diff_side *side)
{
    return side->fd >= 0 || diff_is_binary(diff_side_text(side));
}

ssize_t diff_side_read(const struct diff_side *side, uint64_t offset, void *out, size_t len,
                       struct error *err)
{
    if (offset >= side->size)
        return 0;
    len = MIN(len, side->size - offset);
    if (side->fd < 0) {
        memcpy(out, side->bytes.data + offset, len);
        return (ssize_t)len;
    }
    ssize_t got = read_at(side->fd, out, len, offset);
    if (got < 0)
        return error_set(err, (int)-got, "cannot read the file");
    return (size_t)got == len ? got : error_say(err, ESTALE, "the file shrank while it was read");
}

/* Where the hole at `offset` ends: `offset` itself if there is none. */
static uint64_t hole_end(const struct diff_side *side, uint64_t offset)
{
    if (side->fd < 0 || offset >= side->size)
        return offset;
    off_t data = lseek(side->fd, (off_t)offset, SEEK_DATA);
    if (data < 0)
        return errno == ENXIO ? side->size : offset;
    return MIN((uint64_t)data, side->size);
}

int diff_side_compare(const struct diff_side *a, const struct diff_side *b, uint64_t *offset,
                      uint64_t end, struct error *err)
{
    AUTO_FREE char *blocks = xmalloc(2 * COMPARE_BYTES);
    end = MIN(end, MAX(a->size, b->size));
    while (*offset < end) {
        uint64_t a_data = hole_end(a, *offset), b_data = hole_end(b, *offset);
        *offset = MIN(a_data, b_data);
        size_t len = *offset < end ? MIN(COMPARE_BYTES, end - *offset) : 0;
        ssize_t a_len = diff_side_read(a, *offset, blocks, len, err);
        ssize_t b_len = diff_side_read(b, *offset, blocks + COMPARE_BYTES, len, err);
        if (a_len < 0 || b_len < 0)
            return (int)MIN(a_len, b_len);
        size_t same =
            diff_common_prefix((struct diff_text){ blocks, (size_t)a_len },
                               (struct diff_text){ blocks + COMPARE_BYTES, (size_t)b_len });
        *offset += same;
        if (same < len)
            return 1;
    }
    return 0;
}

int diff_sides_count(const struct diff_side *old_side, const struct diff_side *new_side,
                     struct diff_counts *out, struct error *err)
{
    AUTO_DIFF struct diff diff = { 0 };
    bool binary = diff_side_is_binary(old_side) || diff_side_is_binary(new_side);
    int rc =
        binary ? 0 : diff_compute(&diff, diff_side_text(old_side), diff_side_text(new_side), err);
    *out = (struct diff_counts){ diff.added, diff.removed, binary };
    return rc;
}

size_t diff_set_add(struct diff_set *set, const char *path, const char *old_path, mode_t old_mode,
                    mode_t new_mode)
{
    *ARRAY_PUSH(set->files, set->count) =
        (struct diff_file){ xstrdup(path), xstrdup(old_path), old_mode, new_mode };
    return set->count - 1;
}

void diff_set_free(struct diff_set *set)
{
    if (!set)
        return;
    for (size_t i = 0; i < set->count; i++) {
        free(set->files[i].path);
        free(set->files[i].old_path);
    }
    free(set->files);
    if (set->destroy)
        set->destroy(set);
}

int diff_set_load(struct diff_set *set, size_t index, struct diff_side *old_side,
                  struct diff_side *new_side, struct error *err)
{
    int rc = set->open(set, index, old_side, new_side, err);
    if (rc < 0)
        return rc;
    if ((rc = diff_side_load(old_side, NULL)) < 0 || (rc = diff_side_load(new_side, NULL)) < 0)
        return error_set(err, -rc, "cannot read '%s'", set->files[index].path);
    return 0;
}
