#include "sessions/git/import.h"

#include <stdio.h>
#include <zlib.h>

#include "engine/base/git_hash.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "engine/stage/node.h"
#include "sessions/git/parse.h"

#define PACK_HEADER_BYTES 12
#define LFS_POINTER_MAX_BYTES 1024

struct wanted {
    struct git_id id;
    int type; /* 0 for any */
    uint32_t crc;
    uint64_t offset; /* in the new pack; 0 if it is not there */
};

struct import {
    struct repo *repo;
    char *temporary;
    int fd;
    uint64_t size;
    struct wanted *objects;
    size_t count, written;
    struct table met;
};

static char *temporary_path(const char *tag)
{
    return xasprintf("objects/tmp_holdfast_%s", tag);
}

int import_tidy(int common_fd, const char *tag)
{
    AUTO_FREE char *path = temporary_path(tag);
    return tree_remove(common_fd, path);
}

/* Returns false if the same object was wanted as another type before. */
static bool want(struct import *job, struct git_id id, int type)
{
    int *known = table_put(&job->met, GIT_ID_HEX(&id));
    if (*known)
        return *known == type;
    *known = type ? type : -1;
    *ARRAY_PUSH(job->objects, job->count) = (struct wanted){ id, type };
    return true;
}

static bool want_links(struct import *job, int type, const struct buf *bytes)
{
    size_t id_size = job->repo->layout.id_size, at = 0;
    bool sound = true;
    if (type == OBJECT_COMMIT) {
        struct commit_links links;
        sound = parse_commit(bytes, id_size, &links) && want(job, links.tree, OBJECT_TREE);
        for (size_t i = 0; sound && i < links.parent_count; i++)
            sound = want(job, parse_parent(&links, i), OBJECT_COMMIT);
    } else if (type == OBJECT_TAG) {
        struct git_id target;
        int target_type = parse_tag(bytes, id_size, &target);
        sound = target_type > 0 && want(job, target, target_type);
    } else if (type == OBJECT_TREE) {
        sound = parse_tree_is_sound(bytes, id_size);
        for (struct tree_entry entry;
             sound && parse_tree_entry(bytes, id_size, &at, &entry) && entry.name;)
            if (entry.mode != MODE_SUBMODULE)
                sound = want(job, entry.id, entry.mode == MODE_TREE ? OBJECT_TREE : OBJECT_BLOB);
    }
    return sound;
}

static int create(const struct import *job, const char *name)
{
    AUTO_FD int dir = tree_make_dirs(job->repo->host_fd, job->temporary, 0700);
    if (dir >= 0)
        unlinkat(dir, name, 0);
    return dir < 0 ? dir : tree_open(dir, name, O_RDWR | O_CREAT | O_EXCL, 0444);
}

static int put_in_place(const struct import *job, int fd, const char *name, const char *dir,
                        const char *final_name)
{
    AUTO_FD int from = tree_open(job->repo->host_fd, job->temporary, O_PATH | O_DIRECTORY, 0);
    AUTO_FD int to = tree_make_dirs(job->repo->host_fd, dir, 0777);
    if (from < 0 || to < 0)
        return MIN(from, to);
    if (fsync(fd) < 0 || (linkat(from, name, to, final_name, 0) < 0 && errno != EEXIST) ||
        fsync(to) < 0)
        return -errno;
    return 0;
}

/* A pointer whose file the agent lacks too is left for git to fetch. */
static int bring_large_file(struct import *job, const struct buf *blob)
{
    const char *line =
        blob->len < LFS_POINTER_MAX_BYTES && str_starts(buf_str(blob), "version https://git-lfs")
            ? strstr(blob->data, "\noid sha256:")
            : NULL;
    const char *digits = line ? strchr(line, ':') + 1 : "";
    struct git_id id;
    if (strcspn(digits, "\n") != (size_t)2 * GIT_ID_SHA256 ||
        !git_id_parse(&id, digits, strcspn(digits, "\n")))
        return 0;
    const char *hex = GIT_ID_HEX(&id);
    AUTO_FREE char *dir = xasprintf("lfs/objects/%.2s/%.2s", hex, hex + 2);
    AUTO_FREE char *path = xasprintf("%s/%s", dir, hex);
    AUTO_FD int from = tree_open_regular(job->repo->upper_fd, path, NULL);
    if (from < 0)
        return 0;
    AUTO_FD int copy = create(job, "large");
    int result = copy < 0 ? copy : io_copy_file(from, copy);
    struct stat st;
    struct githash hash;
    githash_start(&hash, id.size);
    if (result == 0)
        result = fstat(copy, &st) < 0 || lseek(copy, 0, SEEK_SET) < 0
                     ? -errno
                     : githash_add_file(&hash, copy, (uint64_t)st.st_size);
    struct git_id found = githash_finish(&hash);
    return result < 0                   ? result
           : !git_id_equal(&found, &id) ? -EBADMSG
                                        : put_in_place(job, copy, "large", dir, hex);
}

static int write_object(struct import *job, size_t index, int type, const struct buf *bytes)
{
    if (job->fd < 0) {
        if ((job->fd = create(job, "pack")) < 0)
            return job->fd;
        job->size = (uint64_t)lseek(job->fd, PACK_HEADER_BYTES, SEEK_SET);
    }
    AUTO_BUF struct buf entry = { 0 };
    size_t rest = bytes->len >> 4;
    buf_add_char(&entry, (char)((rest ? 0x80U : 0) | (unsigned)type << 4 | (bytes->len & 15)));
    for (; rest; rest >>= 7)
        buf_add_char(&entry, (char)((rest > 0x7f ? 0x80U : 0) | (rest & 0x7f)));
    uLongf packed = compressBound(bytes->len);
    if (compress2((Bytef *)buf_reserve(&entry, packed), &packed, (const Bytef *)buf_str(bytes),
                  bytes->len, Z_BEST_SPEED) != Z_OK)
        return -ENOMEM;
    buf_commit(&entry, packed);
    job->objects[index].offset = job->size;
    job->objects[index].crc = (uint32_t)crc32_z(0, (const Bytef *)entry.data, entry.len);
    job->size += entry.len;
    job->written++;
    return io_write_all(job->fd, entry.data, entry.len);
}

static int bring(struct import *job, size_t index)
{
    struct repo *repo = job->repo;
    struct wanted wanted = job->objects[index];
    AUTO_BUF struct buf bytes = { 0 };
    if (objects_has(repo->host_objects, &wanted.id))
        return 0;
    int type = objects_read(repo->agent_objects, &wanted.id, &bytes,
                            wanted.type == OBJECT_BLOB ? OBJECT_MAX_BYTES : PARSE_MAX_BYTES);
    if (type == -ENOENT && repo->layout.partial && wanted.type != OBJECT_COMMIT)
        return 0;
    if (type < 0 || (wanted.type && wanted.type != type) || !want_links(job, type, &bytes))
        return type < 0 ? type : -EBADMSG;
    int result = type == OBJECT_BLOB ? bring_large_file(job, &bytes) : 0;
    return result < 0 ? result : write_object(job, index, type, &bytes);
}

static void add_number(struct buf *out, uint64_t value)
{
    git_put_be32((uint8_t *)buf_reserve(out, 4), (uint32_t)value);
    buf_commit(out, 4);
}

/* Those in the pack come first. */
static int by_id(const void *a, const void *b)
{
    const struct wanted *first = a, *second = b;
    int order = !first->offset - !second->offset;
    return order ? order : memcmp(first->id.bytes, second->id.bytes, first->id.size);
}

static void make_index(struct import *job, const struct git_id *checksum, struct buf *out)
{
    const struct wanted *objects = job->objects;
    AUTO_BUF struct buf far = { 0 };
    qsort(job->objects, job->count, sizeof *job->objects, by_id);
    buf_add(out, "\377tOc\0\0\0\2", 8);
    for (size_t byte = 0, count = 0; byte < 256; byte++) {
        while (count < job->written && objects[count].id.bytes[0] == byte)
            count++;
        add_number(out, count);
    }
    for (size_t i = 0; i < job->written; i++)
        buf_add(out, objects[i].id.bytes, objects[i].id.size);
    for (size_t i = 0; i < job->written; i++)
        add_number(out, objects[i].crc);
    for (size_t i = 0; i < job->written; i++) {
        bool is_far = objects[i].offset > INT32_MAX;
        add_number(out, is_far ? 1U << 31 | far.len / 8 : objects[i].offset);
        if (is_far) {
            add_number(&far, objects[i].offset >> 32);
            add_number(&far, objects[i].offset);
        }
    }
    buf_add(out, buf_str(&far), far.len);
    buf_add(out, checksum->bytes, checksum->size);
    githash_seal(out, checksum->size);
}

/* Git takes no notice of a pack until its index is there. */
static int finish_pack(struct import *job)
{
    uint8_t header[PACK_HEADER_BYTES] = { 'P', 'A', 'C', 'K', 0, 0, 0, 2 };
    git_put_be32(header + 8, (uint32_t)job->written);
    if (pwrite(job->fd, header, sizeof header, 0) < 0 || lseek(job->fd, 0, SEEK_SET) < 0)
        return -errno;
    struct githash hash;
    githash_start(&hash, job->repo->layout.id_size);
    int result = githash_add_file(&hash, job->fd, job->size);
    struct git_id checksum = githash_finish(&hash);
    AUTO_BUF struct buf index = { 0 };
    make_index(job, &checksum, &index);
    AUTO_FD int index_fd = create(job, "index");
    AUTO_FREE char *pack_name = xasprintf("pack-%s.pack", GIT_ID_HEX(&checksum));
    AUTO_FREE char *index_name = xasprintf("pack-%s.idx", GIT_ID_HEX(&checksum));
    if (result < 0 || (result = index_fd) < 0 ||
        (result = io_write_all(job->fd, checksum.bytes, checksum.size)) < 0 ||
        (result = io_write_all(index_fd, index.data, index.len)) < 0 ||
        (result = put_in_place(job, job->fd, "pack", "objects/pack", pack_name)) < 0)
        return result;
    return put_in_place(job, index_fd, "index", "objects/pack", index_name);
}

int import_objects(struct repo *repo, const struct git_id *tip, const char *tag, struct error *err)
{
    struct import job = { repo, temporary_path(tag), -1, .met.header.value_size = sizeof(int) };
    int result = 0;
    size_t next = 0;
    want(&job, *tip, 0);
    while (result == 0 && next < job.count)
        result = bring(&job, next++);
    if (result == -ENOENT || result == -EBADMSG || result == -EFBIG)
        error_say(err, -result, "object %.12s is %s", GIT_ID_HEX(&job.objects[next - 1].id),
                  result == -ENOENT  ? "missing"
                  : result == -EFBIG ? "too large"
                                     : "damaged, or unsafe to check out");
    else if (result < 0 || (job.written && (result = finish_pack(&job)) < 0))
        error_set(err, -result, "cannot add objects to '%s'", repo->layout.common_dir);
    drop_fd(&job.fd);
    objects_forget_packs(repo->host_objects);
    table_clear(&job.met);
    free(job.objects);
    free(job.temporary);
    return result;
}
