/* Adds the agent's objects to the host's store: checked, as one new pack, replacing nothing. */
#pragma once

#include "sessions/git/repo.h"

/* Brings in all that `tip` needs, and the files that its Git LFS pointers name. Temporary files
 * are named after `tag`. */
int import_objects(struct repo *repo, const struct git_id *tip, const char *tag, struct error *err);

/* Removes those from a common directory, afterwards or after a crash. */
int import_tidy(int common_fd, const char *tag);
