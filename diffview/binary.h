/* The binary form of git's patches. Private to diffview. Sides are loaded, and are streamed if
 * they are on disk. */
#pragma once

#include "diffview/patch.h"

/* "index OLD..NEW" with whole blob ids, which `git apply` demands of a binary patch. */
int binary_write_index(const struct diff_side *old_side, const struct diff_side *new_side,
                       struct patch_out *out, struct error *err);

/* "literal N" and the content, deflated and in base 85. */
int binary_write_literal(const struct diff_side *side, struct patch_out *out, struct error *err);
