/* Paths at which a file makes the host run something later. Only the text of a path is looked at,
 * at any depth and in any case, so it may be absolute or relative. */
#pragma once

#include <stdbool.h>

/* Why, or NULL. Of git's directory this knows the hooks and the configuration. */
const char *flagged_path(const char *path);
/* The same without git's directory, for a caller that judges that by its content. */
const char *flagged_outside_git(const char *path);

/* Whether a directory or a link of this name could bring flagged files with it. */
bool flagged_below(const char *path);

/* Whether a link at `path`, relative to some root, may lead out of that root or into git's
 * directory. Any absolute `target` does. */
bool flagged_link(const char *path, const char *target);
