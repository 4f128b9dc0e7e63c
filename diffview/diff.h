/*
 * The difference between two buffers, by lines. A line includes its newline; the last one may lack
 * it. Lines are numbered from zero, and no byte is ever converted. Safe on any thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "engine/base/error.h"

/* Larger content is treated as binary. */
#define DIFF_MAX_TEXT_BYTES ((size_t)256 << 20)

/* Borrowed bytes. `data` may be NULL when `len` is zero. */
struct diff_text {
    const char *data;
    size_t len;
};

static inline struct diff_text diff_slice(struct diff_text text, size_t start, size_t end)
{
    return (struct diff_text){ text.data ? text.data + start : NULL, end - start };
}

static inline bool diff_text_equal(struct diff_text a, struct diff_text b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

/* The old lines [old_first, old_end) and the new lines [new_first, new_end) that replace them. */
struct diff_range {
    size_t old_first, old_end;
    size_t new_first, new_end;
};

/* One run of changed lines, with no context: where it lies in lines, and the same in bytes. */
struct diff_edit {
    struct diff_range lines;
    struct diff_range bytes;
};

struct diff {
    struct diff_text old_text, new_text; /* borrowed; they outlive the diff */
    bool binary;                         /* either side is; there are no edits then */
    struct diff_edit *edits;
    size_t edit_count;
    size_t added, removed; /* lines */
};

/* Edits close enough to share their context, and the lines that they and the context cover. */
struct diff_hunk {
    size_t first_edit, end_edit;
    struct diff_range lines;
    struct diff_range bytes;
};

#define AUTO_DIFF __attribute__((cleanup(diff_clear)))

/* Git's rule, a NUL among the first 8,000 bytes, or more than DIFF_MAX_TEXT_BYTES. */
bool diff_is_binary(struct diff_text text);

size_t diff_count_lines(struct diff_text text);

/* The offset just past the line that starts at `offset`. */
size_t diff_line_end(struct diff_text text, size_t offset);

/* The offset `count` lines further on, or the end of the text. */
size_t diff_skip_lines(struct diff_text text, size_t offset, size_t count);

/* The start of the line that holds the byte before `offset`, which is above zero. */
size_t diff_previous_line(struct diff_text text, size_t offset);

/* How many bytes the two begin with, and how many they end with once `prefix` is set aside. */
size_t diff_common_prefix(struct diff_text a, struct diff_text b);
size_t diff_common_suffix(struct diff_text a, struct diff_text b, size_t prefix);

/* Fills `diff`, which is safe to clear afterwards even on failure. */
int diff_compute(struct diff *diff, struct diff_text old_text, struct diff_text new_text,
                 struct error *err);
void diff_clear(struct diff *diff);

/* Steps to the next hunk with `context` lines around it. Start from a zeroed hunk. */
bool diff_next_hunk(const struct diff *diff, size_t context, struct diff_hunk *hunk);

/* The last line in [floor, offset) that seems to open a definition, cut short; or nothing. */
struct diff_text diff_heading(struct diff_text text, size_t floor, size_t offset);
