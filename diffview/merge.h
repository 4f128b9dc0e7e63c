/* The three-way merge of two edits of one text. */
#pragma once

#include "diffview/diff.h"
#include "engine/base/buf.h"

enum merge_outcome {
    MERGE_CLEAN,
    MERGE_CONFLICTED, /* the result holds conflict markers, labelled "host" and "agent" */
};

/* Appends the result to `out` and returns its outcome. -EINVAL when any of the three is binary. */
int diff_merge(struct diff_text base, struct diff_text host, struct diff_text agent,
               struct buf *out, struct error *err);
