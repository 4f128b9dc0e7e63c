#include "engine/base/mem.h"

#include <stdarg.h>
#include <stdio.h>

static void *must(void *block)
{
    if (!block) {
        fputs("holdfast: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *xmalloc(size_t size)
{
    return must(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return must(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    return must(reallocarray(old, count ? count : 1, size ? size : 1));
}

void *xmemdup(const void *data, size_t size)
{
    void *copy = xmalloc(size);
    return size ? memcpy(copy, data, size) : copy;
}

char *xstrdup(const char *text)
{
    return text ? must(strdup(text)) : NULL;
}

char *xstrndup(const char *text, size_t max)
{
    return must(strndup(text, max));
}

char *xasprintf(const char *fmt, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, fmt);
    int length = vasprintf(&text, fmt, args);
    va_end(args);
    return must(length < 0 ? NULL : text);
}

void *array_grow(void *items, size_t count, size_t size)
{
    if ((count & (count - 1)) == 0)
        items = xreallocarray(items, count ? count * 2 : 1, size);
    memset((char *)items + count * size, 0, size);
    return items;
}
