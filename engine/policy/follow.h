/* Resolving a path on the host while noting the links on the way. */
#pragma once

#include "engine/base/strv.h"

/* Like realpath(3), but what does not exist or cannot be searched is kept as written. `path` is
 * absolute. Each link passed is added to `links` (may be NULL), by its own resolved place. */
char *follow_path(const char *path, struct strv *links);

/* The same as if `root` were "/"; the result and the links are as seen from within it. */
char *follow_path_in(const char *root, const char *path, struct strv *links);

/* The real home directory, links resolved. */
char *follow_home(void);
