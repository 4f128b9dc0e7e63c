#include <fcntl.h>

#include "sessions/git/index_update.h"

#include "engine/base/git_hash.h"
#include "engine/base/git_index.h"
#include "engine/base/mem.h"
#include "engine/stage/node.h"
#include "sessions/git/parse.h"

#define HASHED_MAX_BYTES (64U << 20)
#define INTENT_TO_ADD 0x2000

struct writer {
    const struct index_update *update;
    struct gitindex index;
    struct cursor files;
    struct buf *out;
    uint32_t count;
    bool extended;
};

static bool entry_is(const struct gitindex_entry *entry, uint32_t mode, const struct git_id *id)
{
    return entry ? entry->mode == mode && git_id_equal(&entry->id, id) &&
                       !(entry->flags & GITINDEX_STAGE_MASK)
                 : !mode;
}

static void add_short(struct buf *out, size_t value)
{
    buf_add_char(out, (char)(value >> 8));
    buf_add_char(out, (char)value);
}

static void write_entry(struct writer *writer, const struct gitindex_entry *entry)
{
    struct buf *out = writer->out;
    size_t start = out->len, len = strlen(entry->path);
    buf_add(out, entry->stat, GITINDEX_STAT_SIZE);
    /* The new index is younger, so it would vouch for a file that the old one could not. */
    if (git_be32(entry->stat + GITINDEX_AT_MTIME) >= (uint32_t)writer->index.written.tv_sec &&
        (uintptr_t)entry->stat - (uintptr_t)writer->index.data < writer->index.size)
        git_put_be32((uint8_t *)out->data + start + GITINDEX_AT_SIZE, 0);
    buf_add(out, entry->id.bytes, entry->id.size);
    add_short(out, entry->flags | MIN(len, GITINDEX_NAME_MASK));
    if (entry->flags & GITINDEX_EXTENDED) {
        add_short(out, entry->extended_flags);
        writer->extended = true;
    }
    buf_add(out, entry->path, len);
    buf_add(out, (char[8]){ 0 }, 8 - (out->len - start) % 8);
    writer->count++;
}

/* Without times, git compares the content itself the next time that it looks. */
static void fill_stat(struct writer *writer, const struct commit_file *file, uint8_t *stat)
{
    struct node node = cursor_at(&writer->files, file->path);
    struct stat st;
    struct git_id id;
    git_put_be32(stat + GITINDEX_AT_MODE, file->new_mode);
    if (node_stat(node, &st) < 0 || !S_ISREG(st.st_mode) || st.st_size > HASHED_MAX_BYTES)
        return;
    struct file_state state = state_of(&st);
    if (node_blob_id(node, &state, file->new_id.size, &id) < 0 || !git_id_equal(&id, &file->new_id))
        return;
    const int64_t fields[] = { st.st_ctim.tv_sec,  st.st_ctim.tv_nsec, st.st_mtim.tv_sec,
                               st.st_mtim.tv_nsec, (int64_t)st.st_dev, (int64_t)st.st_ino,
                               file->new_mode,     st.st_uid,          st.st_gid,
                               st.st_size };
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        git_put_be32(stat + 4 * i, (uint32_t)fields[i]);
}

static void write_changed(struct writer *writer, const struct commit_file *file,
                          const struct gitindex_entry *old)
{
    uint8_t stat[GITINDEX_STAT_SIZE] = { 0 };
    fill_stat(writer, file, stat);
    write_entry(writer, &(struct gitindex_entry){
                            file->path, file->new_id, file->new_mode, old ? old->flags : 0,
                            old ? old->extended_flags & ~INTENT_TO_ADD & 0xffff : 0, stat });
}

/* Both lists are in the same order. No extension is kept: git rebuilds those that it wants. */
static void write_index(struct writer *writer, const bool *changes)
{
    const struct gitindex *index = &writer->index;
    const struct commit_files *files = writer->update->files;
    size_t at = 0;
    buf_add(writer->out, "DIRC\0\0\0\2\0\0\0", GITINDEX_HEADER_SIZE);
    for (size_t i = 0; i < files->count; i++) {
        const struct commit_file *file = &files->items[i];
        if (!changes[i])
            continue;
        for (size_t end = gitindex_position(index, file->path); at < end; at++)
            write_entry(writer, &index->entries[at]);
        const struct gitindex_entry *old = gitindex_find(index, file->path);
        at += old != NULL;
        if (file->new_mode)
            write_changed(writer, file, old);
    }
    for (; at < index->count; at++)
        write_entry(writer, &index->entries[at]);
    git_put_be32((uint8_t *)writer->out->data + 4, writer->extended ? 3 : 2);
    git_put_be32((uint8_t *)writer->out->data + 8, writer->count);
    githash_seal(writer->out, index->id_size);
}

static int by_path(const void *key, const void *element)
{
    return strcmp(key, ((const struct commit_file *)element)->path);
}

/* Whether the user has staged a file in the place of a new one's directory, or the reverse. */
static bool is_obstructed(const struct gitindex *index, const struct commit_files *files,
                          const char *path)
{
    AUTO_FREE char *dir = xasprintf("%s/", path);
    for (size_t at = gitindex_position(index, dir);
         at < index->count && str_starts(index->entries[at].path, dir); at++)
        if (!bsearch(index->entries[at].path, files->items, files->count, sizeof *files->items,
                     by_path))
            return true;
    dir[strlen(path)] = '\0';
    for (char *slash; (slash = strrchr(dir, '/'));) {
        *slash = '\0';
        if (gitindex_find(index, dir) &&
            !bsearch(dir, files->items, files->count, sizeof *files->items, by_path))
            return true;
    }
    return false;
}

static int choose(const struct writer *writer, bool *changes, struct error *err)
{
    const struct gitindex *index = &writer->index;
    const struct commit_files *files = writer->update->files;
    for (size_t i = 0; i < index->count; i++)
        if (index->entries[i].mode == MODE_TREE)
            return error_say(err, ENOTSUP, "git's index is sparse");
    for (size_t i = 0; i < files->count; i++) {
        const struct commit_file *file = &files->items[i];
        const struct gitindex_entry *entry = gitindex_find(index, file->path);
        if (entry_is(entry, file->new_mode, &file->new_id))
            continue;
        changes[i] = (entry_is(entry, file->old_mode, &file->old_id) ||
                      (entry && !file->old_mode && (entry->extended_flags & INTENT_TO_ADD))) &&
                     (entry || !is_obstructed(index, files, file->path));
        if (!changes[i] && !writer->update->lenient)
            return error_say(err, EBUSY, "you have staged another version of '%.500s'", file->path);
    }
    return 0;
}

int index_update_make(const struct index_update *update, struct buf *out, struct error *err)
{
    AUTO_FD int top = open(update->work_tree, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE bool *changes = xcalloc(update->files->count + 1, sizeof *changes);
    struct writer writer = { update, .files.root = top < 0 ? -ENOENT : top, .out = out };
    int result = gitindex_open_at(&writer.index, update->git_dir_fd, update->id_size, err);
    if (result == 0 && (result = gitindex_load(&writer.index, err)) == 0 &&
        (result = choose(&writer, changes, err)) == 0 && out)
        write_index(&writer, changes);
    cursor_clear(&writer.files);
    gitindex_clear(&writer.index);
    return result;
}
