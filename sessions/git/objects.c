#include "sessions/git/objects.h"

#include <stdio.h>

#include "engine/base/git_hash.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "sessions/git/pack.h"

#define STORES_MAX 16
#define PACKS_MAX 400 /* each holds two descriptors */
#define LOOSE_HEADER_MAX 32

struct objects {
    size_t id_size;
    bool verify, packs_opened;
    int dirs[STORES_MAX];
    size_t dir_count;
    struct pack *packs;
    size_t pack_count;
};

static const char *const type_names[] = { "", "commit", "tree", "blob", "tag" };

const char *object_type_name(enum object_type type)
{
    return type_names[type];
}

static void add_store(struct objects *objects, int at_fd, const char *path)
{
    int fd = objects->dir_count < STORES_MAX ? openat(at_fd, path, O_PATH | O_DIRECTORY | O_CLOEXEC)
                                             : -1;
    if (fd >= 0)
        objects->dirs[objects->dir_count++] = fd;
}

struct objects *objects_open_host(const struct git_layout *layout)
{
    struct objects *objects = xcalloc(1, sizeof *objects);
    AUTO_FREE char *path = xasprintf("%s/objects", layout->common_dir);
    objects->id_size = layout->id_size;
    add_store(objects, AT_FDCWD, path);
    for (size_t i = 0; i < objects->dir_count; i++) {
        AUTO_BUF struct buf text = { 0 };
        if (tree_read_file(objects->dirs[i], "info/alternates", &text, 65536, NULL) < 0 ||
            !text.len)
            continue;
        for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
            if (*line && *line != '#')
                add_store(objects, objects->dirs[i], line);
    }
    return objects;
}

struct objects *objects_open_untrusted(int dir_fd, size_t id_size)
{
    struct objects *objects = xmalloc(sizeof *objects);
    *objects =
        (struct objects){ id_size, .verify = true, .dirs = { dir_fd }, .dir_count = dir_fd >= 0 };
    return objects;
}

void objects_forget_packs(struct objects *objects)
{
    while (objects->pack_count)
        pack_close(&objects->packs[--objects->pack_count]);
    free(take_ptr(&objects->packs));
    objects->packs_opened = false;
}

void objects_free(struct objects *objects)
{
    if (!objects)
        return;
    objects_forget_packs(objects);
    while (objects->dir_count)
        drop_fd(&objects->dirs[--objects->dir_count]);
    free(objects);
}

static void open_packs(struct objects *objects)
{
    for (size_t i = 0; !objects->packs_opened && i < objects->dir_count; i++) {
        AUTO_DIR DIR *dir = tree_open_dir(objects->dirs[i], "pack");
        for (struct dirent *entry;
             dir && objects->pack_count < PACKS_MAX && (entry = tree_next(dir));) {
            struct pack pack;
            if (str_ends(entry->d_name, ".idx") &&
                pack_open(&pack, dirfd(dir), entry->d_name, objects->id_size) == 0)
                *ARRAY_PUSH(objects->packs, objects->pack_count) = pack;
        }
    }
    objects->packs_opened = true;
}

static int open_loose(const struct objects *objects, const struct git_id *id)
{
    char path[GIT_ID_HEX_SIZE + 1];
    git_id_format(id, path + 1);
    memmove(path, path + 1, 2);
    path[2] = '/';
    int fd = -ENOENT;
    for (size_t i = 0; fd < 0 && i < objects->dir_count; i++)
        fd = tree_open_regular(objects->dirs[i], path, NULL);
    return fd;
}

static const struct pack *find_packed(struct objects *objects, const struct git_id *id,
                                      uint64_t *offset)
{
    open_packs(objects);
    for (size_t i = 0; i < objects->pack_count; i++)
        if ((*offset = pack_find(&objects->packs[i], id)))
            return &objects->packs[i];
    return NULL;
}

bool objects_has(struct objects *objects, const struct git_id *id)
{
    uint64_t offset = 0;
    if (id->size != objects->id_size)
        return false;
    AUTO_FD int fd = open_loose(objects, id);
    return fd >= 0 || find_packed(objects, id, &offset);
}

static int read_loose(int fd, struct buf *out, size_t limit)
{
    int result = pack_inflate(fd, 0, out, limit + LOOSE_HEADER_MAX);
    for (int type = OBJECT_COMMIT; result == 0 && type <= OBJECT_TAG; type++) {
        size_t header = strlen(buf_str(out)) + 1;
        if (header > out->len || !str_starts(out->data, type_names[type]))
            continue;
        buf_consume(out, header);
        return out->len > limit ? -EFBIG : type;
    }
    return result < 0 ? result : -EBADMSG;
}

int objects_read(struct objects *objects, const struct git_id *id, struct buf *out, size_t limit)
{
    if (id->size != objects->id_size)
        return -ENOENT;
    AUTO_BUF struct buf bytes = { 0 };
    AUTO_FD int fd = open_loose(objects, id);
    uint64_t offset = 0;
    const struct pack *pack = fd < 0 ? find_packed(objects, id, &offset) : NULL;
    limit = MIN(limit, OBJECT_MAX_BYTES);
    int type = fd >= 0 ? read_loose(fd, &bytes, limit)
               : pack  ? pack_read(pack, offset, &bytes, limit)
                       : -ENOENT;
    if (type < 0)
        return type;
    if (objects->verify) {
        struct git_id found = githash_object(id->size, type_names[type], bytes.data, bytes.len);
        if (!git_id_equal(&found, id))
            return -EBADMSG;
    }
    if (out->data) {
        buf_add(out, buf_str(&bytes), bytes.len);
    } else {
        *out = bytes;
        bytes = (struct buf){ 0 };
    }
    return type;
}

void objects_each(struct objects *objects, void (*visit)(void *data, const struct git_id *id),
                  void *data)
{
    struct git_id id;
    for (size_t i = 0; i < 256 * objects->dir_count; i++) {
        char hex[2 + NAME_MAX + 1];
        snprintf(hex, sizeof hex, "%02zx", i % 256);
        AUTO_DIR DIR *dir = tree_open_dir(objects->dirs[i / 256], hex);
        for (struct dirent *entry; dir && (entry = tree_next(dir));) {
            snprintf(hex + 2, sizeof hex - 2, "%s", entry->d_name);
            if (git_id_parse(&id, hex, strlen(hex)))
                visit(data, &id);
        }
    }
    open_packs(objects);
    for (size_t i = 0; i < objects->pack_count; i++)
        for (uint32_t n = 0; pack_id_at(&objects->packs[i], n, &id); n++)
            visit(data, &id);
}
