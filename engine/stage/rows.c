#include "engine/stage/rows.h"

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"

static const char magic[4] = { 'H', 'F', 'S', '1' };

void rows_start(struct buf *out, struct rows_header header)
{
    memcpy(header.magic, magic, sizeof magic);
    buf_add(out, &header, sizeof header);
}

/* The newline tells a whole row from the zeros that a power cut can leave. */
void rows_add(struct buf *out, const void *value, size_t value_size, const char *path)
{
    buf_add(out, value, value_size);
    buf_add(out, path, strlen(path) + 1);
    buf_add_char(out, '\n');
}

void rows_finish(struct buf *out)
{
    struct rows_header *header = (struct rows_header *)out->data;
    header->count = 0;
    for (size_t at = sizeof *header; at < out->len; header->count++)
        at += header->value_size + strlen(out->data + at + header->value_size) + 2;
}

int rows_parse(const char *bytes, size_t size, struct rows_header *header, rows_visit *visit,
               void *data)
{
    struct rows_header found;
    if (size < sizeof found)
        return -EBADMSG;
    memcpy(&found, bytes, sizeof found);
    if (memcmp(found.magic, magic, sizeof magic) != 0 || found.value_size != header->value_size)
        return -EBADMSG;
    uint64_t count = 0;
    for (size_t at = sizeof found; size - at >= (size_t)found.value_size + 2; count++) {
        const char *path = bytes + at + found.value_size;
        const char *end = memchr(path, '\0', (size_t)(bytes + size - 1 - path));
        if (!end || end[1] != '\n')
            break;
        if (!visit(data, bytes + at, path))
            return -EBADMSG;
        at = (size_t)(end + 2 - bytes);
    }
    if (found.count != ROWS_GROWING && found.count != count)
        return -EBADMSG;
    *header = found;
    return 0;
}

int rows_load(int file_fd, struct rows_header *header, rows_visit *visit, void *data)
{
    AUTO_FD int fd = file_fd;
    struct stat st;
    if (fd < 0 || fstat(fd, &st) < 0)
        return fd < 0 ? fd : -errno;
    if (!S_ISREG(st.st_mode) || st.st_size > (off_t)4 << 30)
        return -EBADMSG;
    AUTO_FREE char *bytes = xmalloc((size_t)st.st_size + 1);
    ssize_t size = io_read_full(fd, bytes, (size_t)st.st_size);
    return size < 0 ? (int)size : rows_parse(bytes, (size_t)size, header, visit, data);
}

static struct table_row *find_row(const struct table *table, const char *path)
{
    struct table_row *row = NULL;
    HASH_FIND_STR(table->rows, path, row);
    return row;
}

void *table_find(const struct table *table, const char *path)
{
    struct table_row *row = find_row(table, path);
    return row ? row->value : NULL;
}

void *table_put(struct table *table, const char *path)
{
    struct table_row *row = find_row(table, path);
    if (row)
        return row->value;
    size_t len = strlen(path);
    row = xcalloc(1, sizeof *row + table->header.value_size + len + 1);
    char *key = memcpy(row->value + table->header.value_size, path, len);
    HASH_ADD_KEYPTR(hh, table->rows, key, len, row);
    return row->value;
}

static void remove_row(struct table *table, struct table_row *row)
{
    HASH_DEL(table->rows, row);
    free(row);
}

void table_remove(struct table *table, const char *path)
{
    struct table_row *row = find_row(table, path);
    if (row)
        remove_row(table, row);
}

void table_filter(struct table *table, bool (*drop)(void *data, void *value, const char *path),
                  void *data)
{
    for (struct table_row *row = table->rows, *next; row; row = next) {
        next = row->hh.next;
        if (drop(data, row->value, row->hh.key))
            remove_row(table, row);
    }
}

void table_clear(struct table *table)
{
    struct table_row *row = table->rows;
    HASH_CLEAR(hh, table->rows);
    for (struct table_row *next; row; row = next) {
        next = row->hh.next;
        free(row);
    }
}

static bool put_row(void *data, const void *value, const char *path)
{
    struct table *table = data;
    memcpy(table_put(table, path), value, table->header.value_size);
    return true;
}

int table_load(struct table *table, int dir_fd, const char *name)
{
    int fd = dir_fd < 0 ? dir_fd : tree_open(dir_fd, name, O_RDONLY | O_NONBLOCK, 0);
    int result = rows_load(fd, &table->header, put_row, table);
    if (result < 0)
        table_clear(table);
    return result;
}

int table_save(const struct table *table, int dir_fd, const char *name, bool durable,
               struct error *err)
{
    AUTO_BUF struct buf bytes = { 0 };
    struct rows_header header = table->header;
    if (header.count != ROWS_GROWING)
        header.count = HASH_COUNT(table->rows);
    rows_start(&bytes, header);
    for (const struct table_row *row = table->rows; row; row = row->hh.next)
        rows_add(&bytes, row->value, header.value_size, row->hh.key);
    return tree_write_file(dir_fd, name, bytes.data, bytes.len, durable, err);
}
