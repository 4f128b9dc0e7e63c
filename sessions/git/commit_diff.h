/* A commit's own changes, in the form that the patch writer and the review view take. */
#pragma once

#include "diffview/set.h"
#include "sessions/git/commits.h"

/* The set reads through `move`, which outlives it. */
int commit_diff_set(const struct ref_move *move, const struct commit *commit, struct diff_set **out,
                    struct error *err);
