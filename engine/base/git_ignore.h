/* The host's ignore rules, which decide what review folds into one row. The agent's own
 * .gitignore files are never read, so it cannot tuck a change away. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct gitignore;

/* For the host directory `root`, in a repository or not. Reads nothing until it is asked. */
struct gitignore *gitignore_new(const char *root);
void gitignore_free(struct gitignore *ignore);

/* The length of the outermost directory above `path` that folds, or 0. It folds if it is ignored
 * and git tracks nothing in it; a `.git`, `node_modules`, `__pycache__` or `.venv` needs no rule.
 * `path` is relative to the root. Neighbouring paths in a row cost almost nothing. */
size_t gitignore_fold(struct gitignore *ignore, const char *path);

/* Whether the rules ignore the path or a directory above it, tracked or not. */
bool gitignore_matches(struct gitignore *ignore, const char *path, bool is_dir);
