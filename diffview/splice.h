/*
 * Takes or drops part of a difference. A choice is a list of ranges in ascending order: the `lines`
 * of a hunk or an edit, or any stretch of the rows that a diff is shown as.
 *
 * The result is exact, with one exception: a last line without a newline gains one when the choice
 * puts more lines after it.
 */
#pragma once

#include "diffview/diff.h"
#include "engine/base/buf.h"

enum splice_direction {
    SPLICE_APPLY,  /* the old text with the chosen changes made */
    SPLICE_REVERT, /* the new text with the chosen changes taken back */
};

/* Appends the result to `out`. -EINVAL for ranges that are out of order or past the end. */
int diff_splice(struct diff_text old_text, struct diff_text new_text,
                const struct diff_range *chosen, size_t chosen_count,
                enum splice_direction direction, struct buf *out, struct error *err);
