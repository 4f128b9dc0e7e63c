#include "engine/base/git_index.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "engine/base/mem.h"

/* Version 4 shares prefixes, so a small file could otherwise spell gigabytes of names. */
#define MAX_NAME_BYTES ((size_t)1 << 30)

static int damaged(struct error *err)
{
    return error_say(err, EBADMSG, "git's index is damaged");
}

int gitindex_init(struct gitindex *index, const void *data, size_t size, size_t id_size,
                  struct error *err)
{
    const uint8_t *bytes = data;
    *index = (struct gitindex){ .data = bytes, .size = size, .id_size = id_size };
    if (size < GITINDEX_HEADER_SIZE + id_size || memcmp(bytes, "DIRC", 4) != 0)
        return damaged(err);
    index->version = git_be32(bytes + 4);
    if (index->version < 2 || index->version > 4)
        return error_say(err, ENOTSUP, "git's index has version %u", index->version);
    if (git_be32(bytes + 8) > size / (GITINDEX_STAT_SIZE + id_size))
        return damaged(err);
    index->count = git_be32(bytes + 8);
    return 0;
}

int gitindex_open_at(struct gitindex *index, int git_dir_fd, size_t id_size, struct error *err)
{
    *index = (struct gitindex){ .id_size = id_size, .version = 2 };
    AUTO_FD int fd = openat(git_dir_fd, "index", O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    if (fd < 0 && errno == ENOENT)
        return 0;
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return error_set(err, errno, "cannot read git's index");
    if (!S_ISREG(st.st_mode) || st.st_size == 0)
        return damaged(err);
    /* Git replaces its index by renaming, so the mapping never changes under us. */
    void *data = mmap(NULL, (size_t)st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return error_set(err, errno, "cannot read git's index");
    int result = gitindex_init(index, data, (size_t)st.st_size, id_size, err);
    index->mapped = true;
    index->written = st.st_mtim;
    return result;
}

int gitindex_open(struct gitindex *index, const struct git_layout *layout, struct error *err)
{
    *index = (struct gitindex){ 0 };
    if (!layout->git_dir)
        return 0;
    AUTO_FD int dir_fd = open(layout->git_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (dir_fd < 0)
        return error_set(err, errno, "cannot open '%s'", layout->git_dir);
    return gitindex_open_at(index, dir_fd, layout->id_size, err);
}

void gitindex_clear(struct gitindex *index)
{
    if (index->mapped)
        munmap((void *)index->data, index->size);
    free(index->entries);
    free(index->names);
    *index = (struct gitindex){ 0 };
}

static uint16_t be16(const uint8_t *at)
{
    return (uint16_t)(at[0] << 8 | at[1]);
}

/* Returns the byte after the name's terminator, or NULL. */
static const uint8_t *read_name(const struct gitindex *index, struct gitindex_cursor *cursor,
                                const uint8_t *at, const uint8_t *end)
{
    size_t kept = 0;
    if (index->version == 4) {
        uint64_t dropped = 0;
        at = git_offset_number(at, end, &dropped);
        if (!at || dropped > cursor->path_length)
            return NULL;
        kept = cursor->path_length - dropped;
    }
    const uint8_t *nul = memchr(at, '\0', (size_t)(end - at));
    if (!nul)
        return NULL;
    cursor->path_length = kept + (size_t)(nul - at);
    cursor->entry.path = (const char *)at;
    if (index->version == 4) {
        if (cursor->path_length >= sizeof cursor->path)
            return NULL;
        memcpy(cursor->path + kept, at, (size_t)(nul - at) + 1);
        cursor->entry.path = cursor->path;
    }
    return nul + 1;
}

int gitindex_next(const struct gitindex *index, struct gitindex_cursor *cursor)
{
    if (cursor->offset == 0)
        cursor->offset = GITINDEX_HEADER_SIZE;
    if (cursor->position >= index->count)
        return 0;
    size_t limit = index->size - index->id_size;
    /* The flags, then either the extended flags or at least a name and its terminator. */
    if (cursor->offset + GITINDEX_STAT_SIZE + index->id_size + 4 > limit)
        return -EBADMSG;

    const uint8_t *start = index->data + cursor->offset;
    const uint8_t *at = start + GITINDEX_STAT_SIZE + index->id_size;
    struct gitindex_entry *entry = &cursor->entry;
    entry->stat = start;
    entry->mode = git_be32(start + GITINDEX_AT_MODE);
    entry->id = git_id_from_bytes(start + GITINDEX_STAT_SIZE, index->id_size);
    entry->flags = be16(at) & (uint16_t)~GITINDEX_NAME_MASK;
    entry->extended_flags = entry->flags & GITINDEX_EXTENDED ? be16(at + 2) : 0;
    at += entry->flags & GITINDEX_EXTENDED ? 4 : 2;
    at = read_name(index, cursor, at, index->data + limit);
    if (!at)
        return -EBADMSG;

    size_t length = (size_t)(at - start);
    cursor->offset += index->version == 4 ? length : (length + 7) & ~(size_t)7;
    cursor->position++;
    return cursor->offset <= limit ? 1 : -EBADMSG;
}

/* An extension that starts in lower case changes what the entries mean. */
static int check_extensions(const struct gitindex *index, size_t at, struct error *err)
{
    size_t limit = index->size - index->id_size;
    while (at < limit) {
        const uint8_t *name = index->data + at;
        if (limit - at < 8 || git_be32(name + 4) > limit - at - 8)
            return damaged(err);
        if (memcmp(name, "link", 4) == 0)
            return error_say(err, ENOTSUP, "git's index is split (core.splitIndex)");
        if ((name[0] < 'A' || name[0] > 'Z') && memcmp(name, "sdir", 4) != 0)
            return error_say(err, ENOTSUP, "git's index needs an unknown extension");
        at += 8 + (size_t)git_be32(name + 4);
    }
    return 0;
}

/* Version 4 names exist only in the cursor, so they are kept one after another. */
static int keep_names(struct gitindex *index, struct gitindex_entry *entries, size_t name_bytes)
{
    if (name_bytes > MAX_NAME_BYTES)
        return -EBADMSG;
    struct gitindex_cursor cursor = { 0 };
    char *at = index->names = xmalloc(name_bytes + 1);
    while (gitindex_next(index, &cursor) > 0) {
        entries[cursor.position - 1].path = at;
        at = mempcpy(at, cursor.path, cursor.path_length + 1);
    }
    return 0;
}

int gitindex_load(struct gitindex *index, struct error *err)
{
    if (index->entries || !index->data)
        return 0;
    AUTO_FREE struct gitindex_entry *entries = xcalloc((size_t)index->count + 1, sizeof *entries);
    struct gitindex_cursor cursor = { 0 };
    size_t name_bytes = 0;
    int result;
    while ((result = gitindex_next(index, &cursor)) > 0) {
        entries[cursor.position - 1] = cursor.entry;
        name_bytes += cursor.path_length + 1;
    }
    if (result < 0)
        return damaged(err);
    result = check_extensions(index, cursor.offset, err);
    if (result < 0)
        return result;
    if (index->version == 4 && keep_names(index, entries, name_bytes) < 0)
        return damaged(err);
    index->extensions_at = cursor.offset;
    index->entries = take_ptr(&entries);
    return 0;
}

size_t gitindex_position(const struct gitindex *index, const char *path)
{
    size_t low = 0;
    size_t high = index->entries ? index->count : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(index->entries[middle].path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct gitindex_entry *gitindex_find(const struct gitindex *index, const char *path)
{
    size_t at = gitindex_position(index, path);
    if (!index->entries || at == index->count || strcmp(index->entries[at].path, path) != 0)
        return NULL;
    return &index->entries[at];
}

bool gitindex_has_below(const struct gitindex *index, const char *dir)
{
    AUTO_FREE char *prefix = xasprintf("%s/", dir);
    size_t at = gitindex_position(index, prefix);
    return index->entries && at < index->count && str_starts(index->entries[at].path, prefix);
}

bool gitindex_tracks(const struct gitindex *index, const char *path)
{
    struct gitindex_cursor cursor = { 0 };
    int order = -1;
    while (order < 0 && gitindex_next(index, &cursor) > 0)
        order = strcmp(cursor.entry.path, path);
    return order == 0;
}

static bool same_time(const uint8_t *stored, struct timespec time)
{
    return git_be32(stored) == (uint32_t)time.tv_sec &&
           git_be32(stored + 4) == (uint32_t)time.tv_nsec;
}

static bool is_before(struct timespec a, struct timespec b)
{
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec < b.tv_nsec);
}

bool gitindex_is_clean(const struct gitindex *index, const struct gitindex_entry *entry,
                       const struct stat *st)
{
    if (!entry || entry->flags & GITINDEX_STAGE_MASK || entry->extended_flags)
        return false;
    if ((entry->mode & S_IFMT) != (st->st_mode & S_IFMT))
        return false;
    /* A file written in the tick in which the index was may have changed again within it. */
    if (!is_before(st->st_ctim, index->written))
        return false;
    return same_time(entry->stat + GITINDEX_AT_CTIME, st->st_ctim) &&
           same_time(entry->stat + GITINDEX_AT_MTIME, st->st_mtim) &&
           git_be32(entry->stat + GITINDEX_AT_INODE) == (uint32_t)st->st_ino &&
           git_be32(entry->stat + GITINDEX_AT_SIZE) == (uint32_t)st->st_size;
}
