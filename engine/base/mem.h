/* Allocation that cannot fail, and cleanups tied to a scope. A size that comes from outside is
 * checked before it gets here. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */
#include <unistd.h>

/* Just past the last item. An empty array may be NULL, and nothing may be added to that. */
#define ARRAY_END(items, count) ((count) ? (items) + (count) : (items))
#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))

void *xmalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *data, size_t size) __attribute__((malloc, returns_nonnull));
char *xstrdup(const char *text) __attribute__((malloc)); /* NULL gives NULL */
char *xstrndup(const char *text, size_t max) __attribute__((malloc, returns_nonnull));
char *xasprintf(const char *fmt, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Returns `items` with room for element `count`, which is zeroed. The capacity is implied by the
 * count (a power of two), so the array must have been grown by this function alone. */
void *array_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* Appends a zeroed element and returns its address: `*ARRAY_PUSH(list->items, list->count) = x`. */
#define ARRAY_PUSH(items, count)                                                                   \
    ((items) = array_grow((items), (count), sizeof *(items)), &(items)[(count)++])

static inline void drop_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static inline void drop_ptr(void *address)
{
    free(*(void **)address);
}

#define AUTO_FD __attribute__((cleanup(drop_fd)))
#define AUTO_FREE __attribute__((cleanup(drop_ptr)))

static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* Takes the address of a pointer, returns the pointer and leaves NULL. */
static inline void *take_ptr(void *address)
{
    void *taken = *(void **)address;
    *(void **)address = NULL;
    return taken;
}

static inline bool str_eq(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

static inline bool str_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool str_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && memcmp(text + length - tail, suffix, tail) == 0;
}
