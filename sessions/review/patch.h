/* Staged changes as patch text: what `holdfast diff`, the library and MCP all print. */
#pragma once

#include "diffview/patch.h"
#include "sessions/review/review.h"

/* Fills `out`, which starts as DIFF_SIDE_INIT, with one version of a change, and loads it. */
int review_side(const struct review *review, const struct change *change, enum change_side side,
                struct diff_side *out, struct error *err);

/* The selected changes, from the host's version to the agent's. Borrows the review. */
struct diff_set *review_diff_set(const struct review *review, const struct selection *selection);

/* Writes the patch of the selected changes, flushes, and records them as shown. With `outcome`,
 * a file that changes or cannot be read meanwhile is left out, and is named in `left` (without,
 * that is an error); what git's format cannot carry is named in `notes`. */
int review_patch(struct review *review, const struct selection *selection,
                 const struct patch_options *options, struct patch_out *out,
                 struct outcome *outcome, struct error *err);
