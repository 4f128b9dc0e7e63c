#include "engine/stage/journal.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"

#define JOURNAL "journal"
#define OP_STORED_BYTES offsetof(struct op, path)

enum {
    FIELD_KIND,
    FIELD_COMMITTED,
    FIELD_NUMBER,
    FIELD_NONCE
};

const char *step_kind_name(enum step_kind kind)
{
    static const char *const names[] = { "apply", "discard", "edit", "undo", "restore" };
    return names[kind];
}

void step_clear(struct step *step)
{
    for (size_t i = 0; i < step->count; i++)
        free(step->ops[i].path);
    free(step->ops);
    strv_clear(&step->unshown);
    drop_fd(&step->fd);
    *step = (struct step)STEP_INIT;
}

struct op *step_add(struct step *step, const struct stage_layer *layer, const char *path,
                    uint32_t flags)
{
    struct op *op = ARRAY_PUSH(step->ops, step->count);
    const struct record *record = table_find(&layer->ledger, path);
    if (record)
        op->record = *record;
    op->layer = layer->index;
    op->flags = flags;
    op->path = xstrdup(path);
    return op;
}

struct slot slot_name(size_t index)
{
    struct slot slot;
    snprintf(slot.text, sizeof slot.text, "%zu", index);
    return slot;
}

int journal_save(const struct step *step, bool durable, struct error *err)
{
    AUTO_BUF struct buf bytes = { 0 };
    rows_start(&bytes, (struct rows_header){
                           .value_size = OP_STORED_BYTES,
                           .count = step->count,
                           .fields = { [FIELD_KIND] = step->kind,
                                       [FIELD_COMMITTED] = step->committed,
                                       [FIELD_NUMBER] = (int64_t)step->number,
                                       [FIELD_NONCE] = step->nonce },
                       });
    for (size_t i = 0; i < step->count; i++)
        rows_add(&bytes, &step->ops[i], OP_STORED_BYTES, step->ops[i].path);
    return tree_write_file(step->fd, JOURNAL, bytes.data, bytes.len, durable, err);
}

static bool read_op(void *data, const void *value, const char *path)
{
    struct step *step = data;
    struct op *op = ARRAY_PUSH(step->ops, step->count);
    memcpy(op, value, OP_STORED_BYTES);
    op->path = xstrdup(path);
    return op->layer < step->stage->layer_count && op->anchor < strlen(path);
}

static int read_fields(struct step *step, const struct rows_header *header)
{
    if (header->fields[FIELD_KIND] < 0 || header->fields[FIELD_KIND] > STEP_RESTORE)
        return -EBADMSG;
    step->kind = (enum step_kind)header->fields[FIELD_KIND];
    step->committed = header->fields[FIELD_COMMITTED];
    step->number = (uint64_t)header->fields[FIELD_NUMBER];
    step->nonce = header->fields[FIELD_NONCE];
    return 0;
}

int journal_parse(struct step *step, const char *bytes, size_t size)
{
    struct rows_header header = { .value_size = OP_STORED_BYTES };
    int result = rows_parse(bytes, size, &header, read_op, step);
    return result < 0 ? result : read_fields(step, &header);
}

static struct slot step_dir(uint64_t number)
{
    struct slot name = { OPEN_STEP };
    if (number)
        snprintf(name.text, sizeof name.text, UNDO_DIR "/%" PRIu64, number);
    return name;
}

int journal_load(struct step *step, struct stage *stage, uint64_t number)
{
    int fd = tree_open(stage->session_fd, step_dir(number).text, O_RDONLY | O_DIRECTORY, 0);
    if (fd < 0)
        return fd;
    *step = (struct step){ .stage = stage, .fd = fd };
    AUTO_BUF struct buf bytes = { 0 };
    int result = tree_read_file(fd, JOURNAL, &bytes, (size_t)4 << 30, NULL);
    if (result < 0)
        return result == -ENOENT ? -EBADMSG : result;
    return journal_parse(step, bytes.data, bytes.len);
}

static uint64_t number_of(const char *name)
{
    char *end = NULL;
    uint64_t number = strtoull(name, &end, 10);
    return *end ? 0 : number;
}

uint64_t history_before(int session_fd, uint64_t limit)
{
    AUTO_STRV struct strv names = { 0 };
    uint64_t newest = 0;
    tree_list(session_fd, UNDO_DIR, &names);
    for (size_t i = 0; i < names.count; i++) {
        uint64_t number = number_of(names.items[i]);
        if (number < limit)
            newest = MAX(newest, number);
    }
    return newest;
}

struct slot history_retire(int session_fd, const struct step *undo, bool keep)
{
    struct slot name;
    snprintf(name.text, sizeof name.text, UNDO_DIR "/kept-%" PRIx64, (uint64_t)undo->nonce);
    renameat(session_fd, step_dir(undo->number).text, session_fd, name.text);
    if (!keep)
        tree_remove(session_fd, name.text);
    return name;
}

int history_expire(int session_fd, int64_t max_age_s, void (*forget)(void *data, uint64_t number),
                   void *data)
{
    AUTO_DIR DIR *dir = tree_open_dir(session_fd, UNDO_DIR);
    int remaining = 0;
    for (struct dirent *entry; dir && (entry = tree_next(dir));) {
        struct stat st;
        uint64_t number = number_of(entry->d_name);
        if (str_eq(entry->d_name, "open") ||
            fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (st.st_mtime > time(NULL) - max_age_s) {
            remaining += number != 0;
            continue;
        }
        if (number)
            forget(data, number);
        tree_remove(dirfd(dir), entry->d_name);
    }
    return remaining;
}
