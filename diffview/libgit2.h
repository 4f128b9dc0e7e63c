/* libgit2, loaded when it is first needed: with its own libraries it would add 4 ms to the start of
 * every program, and most differences are found without it. */
#pragma once

#include <git2.h>

#include "engine/base/error.h"

#define LIBGIT2_CALLS(X)                                                                           \
    X(libgit2_init) X(error_last) X(diff_buffers) X(merge_file) X(merge_file_result_free)

struct libgit2 {
#define LIBGIT2_FIELD(name) __typeof__(git_##name) *(name);
    LIBGIT2_CALLS(LIBGIT2_FIELD)
};

/* On any thread; later calls cost nothing. It is never shut down. NULL fills `err`. */
const struct libgit2 *libgit2_start(struct error *err);

/* Reports the failure of the last call on this thread, after "cannot `doing`". Gives -EIO. */
int libgit2_error(struct error *err, const char *doing);
