/* Settling a conflict by a three-way merge. */
#pragma once

#include "diffview/merge.h"
#include "sessions/review/review.h"

/* Why this change cannot be merged, as far as shows without reading it; or NULL. */
const char *review_merge_obstacle(const struct change *change);

/* Stages the merge of the host's edit and the agent's, as a new version to review; the host is not
 * touched. Returns an enum merge_outcome. A change that cannot be merged is left in `outcome`, as
 * is one whose edits overlap, unless `keep_markers` has it staged with conflict markers. */
int review_merge(struct review *review, const struct change *change, bool keep_markers,
                 struct outcome *outcome, struct error *err);
