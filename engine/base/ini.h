/* INI files as people save them: with a BOM or CRLF, indented, in any letter case.
 *
 * Section names and keys reach the handler in lower case, with `-` and inner spaces turned into
 * `_`. Values keep their case, and lose one pair of enclosing quotes and any trailing comment
 * (`;` or `#` between spaces, so that `#ff8800` is a value). A line may be of any length and
 * there are no continuations; inih offers neither without changing process-wide variables. */
#pragma once

#include <stddef.h>

#include "engine/base/error.h"

enum {
    INI_FILE_MAX_BYTES = 1 << 20
};

struct ini_entry {
    const char *section; /* "" before the first heading */
    const char *key;
    const char *value;
    const char *file;
    int line;
};

/* A negative return stops the reading; "FILE:LINE: " is then put before the message in `err`. */
typedef int ini_entry_fn(void *context, const struct ini_entry *entry, struct error *err);

/* `file` only names the text in messages. */
int ini_read_text(const char *file, const char *text, size_t size, ini_entry_fn *handler,
                  void *context, struct error *err);

/* Returns -ENOENT if there is no such file. */
int ini_read_file(const char *path, ini_entry_fn *handler, void *context, struct error *err);

/* Finds the valid name nearest to a misspelt one: set `word`, offer each name, read `best`. */
struct ini_nearest {
    const char *word;
    const char *best; /* borrowed from the caller; NULL before the first offer */
    size_t distance;
};
void ini_nearest_offer(struct ini_nearest *nearest, const char *candidate);
