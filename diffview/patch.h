/* Changes as text in git's patch format. */
#pragma once

#include "diffview/set.h"

#define PATCH_DEFAULT_CONTEXT 3

enum patch_style {
    PATCH_EXACT,   /* for `git apply`: every byte as it is, and binary files in full */
    PATCH_VISIBLE, /* for people: valid UTF-8, controls spelled out, binary files in one line */
    PATCH_COLOUR,  /* the same with colours, and changed words marked */
};

struct patch_options {
    enum patch_style style;
    size_t context; /* lines */
};

/* Where the text goes. With no `flush` it all gathers in `text`, which the caller clears. */
struct patch_out {
    struct buf text;
    /* Takes what has gathered, now and then and at patch_flush. A negative errno ends the work. */
    int (*flush)(void *data, const char *text, size_t len);
    void *data;
};
int patch_flush(struct patch_out *out, struct error *err);
int patch_flush_if_full(struct patch_out *out, struct error *err);

/* "@@ -1,3 +1,4 @@" */
void patch_add_hunk_header(struct buf *out, struct diff_range lines);

/* Writes one file's patch: a rename if it has an old path, a deletion and a creation when the types
 * differ, and nothing when git's format cannot tell the sides apart. Loads the sides. */
int patch_write(const char *path, const char *old_path, struct diff_side *old_side,
                struct diff_side *new_side, const struct patch_options *options,
                struct patch_out *out, struct error *err);

/* Writes every file's patch, and flushes. */
int patch_write_set(struct diff_set *set, const struct patch_options *options,
                    struct patch_out *out, struct error *err);

/* Instead of patches, a line of counts for each file and a total, in `width` columns. Flushes. */
int patch_write_stat(struct diff_set *set, enum patch_style style, size_t width,
                     struct patch_out *out, struct error *err);
