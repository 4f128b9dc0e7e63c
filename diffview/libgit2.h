/* The one place where libgit2 is started. Call this before any git_* function. */
#pragma once

#include "engine/base/error.h"

/* Starts it on the first call, on any thread; later calls cost nothing. It is never shut down. */
int libgit2_start(struct error *err);

/* Reports the failure of the last git_* call on this thread, after "cannot `doing`". Gives -EIO. */
int libgit2_error(struct error *err, const char *doing);
