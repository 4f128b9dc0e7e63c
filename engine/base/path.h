/* Paths as text; nothing here touches the disk. Returned strings are the caller's. */
#pragma once

#include <stdbool.h>

/* "a" and "b" give "a/b"; an empty side gives the other. */
char *path_join(const char *dir, const char *name);

/* Makes `path` absolute against `base` and folds "//", "." and "..". */
char *path_absolute(const char *base, const char *path);

/* The rest of `path` below `dir` ("" for `dir` itself), pointing into it; NULL if outside. Both
 * are clean, and both absolute or both relative, where "" is the top. */
const char *path_below(const char *dir, const char *path);

static inline bool path_within(const char *dir, const char *path)
{
    return path_below(dir, path) != 0;
}

/* Whether it is relative, and no component is empty, "." or "..". */
bool path_is_plain(const char *path);

const char *path_name(const char *path); /* the last component */
char *path_parent(const char *path);     /* "/" or "" at the top */

/* Orders paths so that a directory comes straight before everything beneath it. */
int path_compare(const char *a, const char *b);
