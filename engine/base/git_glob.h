/* Git's wildcards: fnmatch within each component, and "**" for any number of components. */
#pragma once

#include <stdbool.h>

bool gitglob_match(const char *pattern, const char *path, bool fold_case);
