/* The staging files' one format: a header, then rows of a fixed-size value and a path, in this
 * machine's byte order. A table is such a file held in memory and found by path. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uthash.h>

#include "engine/base/buf.h"
#include "engine/base/error.h"

/* As `count`: rows are appended, and a torn last one is ignored. */
#define ROWS_GROWING UINT64_MAX

struct rows_header {
    char magic[4];
    uint32_t value_size;
    uint64_t count;
    int64_t fields[4]; /* the owner's */
};

void rows_start(struct buf *out, struct rows_header header);
void rows_add(struct buf *out, const void *value, size_t value_size, const char *path);
/* Puts the number of rows that were added into the header. */
void rows_finish(struct buf *out);

/* `value` may be unaligned. Returning false stops the reading, as damage does. */
typedef bool rows_visit(void *data, const void *value, const char *path);

/* `header` brings the size of a value and gets the rest. -EBADMSG if the file is damaged. */
int rows_parse(const char *bytes, size_t size, struct rows_header *header, rows_visit *visit,
               void *data);
/* Takes `fd`, which may be a negative errno. */
int rows_load(int fd, struct rows_header *header, rows_visit *visit, void *data);

struct table_row {
    UT_hash_handle hh; /* its key is the path */
    _Alignas(8) char value[];
};

struct table {
    struct rows_header header; /* set `value_size` first */
    struct table_row *rows;
};

void *table_find(const struct table *table, const char *path);
void *table_put(struct table *table, const char *path); /* the value, zeroed if it is new */
void table_remove(struct table *table, const char *path);
/* Removes every row for which `drop` says so. */
void table_filter(struct table *table, bool (*drop)(void *data, void *value, const char *path),
                  void *data);
void table_clear(struct table *table);
#define AUTO_TABLE __attribute__((cleanup(table_clear)))

/* Of two rows with one path the later counts. After a failure the table is empty. */
int table_load(struct table *table, int dir_fd, const char *name);
int table_save(const struct table *table, int dir_fd, const char *name, bool durable,
               struct error *err);
