/* Whole reads and writes on descriptors. Failures are negative errnos. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "engine/base/buf.h"

/* Waits if `fd` is non-blocking. */
int io_write_all(int fd, const void *data, size_t len);

/* Returns the bytes read: fewer than `len` only at the end of the input. */
ssize_t io_read_full(int fd, void *data, size_t len);

/* Appends everything up to the end of the input; -EFBIG past `limit` bytes. */
int io_read_all(int fd, struct buf *out, size_t limit);

/* Copies a regular file into an empty one: by reflink where possible, else keeping its holes. */
int io_copy_file(int from_fd, int to_fd);

int io_set_nonblocking(int fd);

/* Closes every descriptor above 2 but those listed (negative entries are ignored). */
void io_close_others(const int *keep, size_t count);
