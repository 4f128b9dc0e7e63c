/* Tells the user how a host path looks from inside, and which grant a failing tool lacked. */
#pragma once

#include "engine/base/buf.h"
#include "engine/policy/plan.h"

/* Appends one sentence about an absolute host path. `plan` is finished. */
void explain_path(const struct plan *plan, const char *path, struct buf *out);

/* Reads a command's output as it comes, looking for errors that name a host file which the sandbox
 * leaves out or shows read-only. Zeroed is ready. Its work is bounded, whatever the output. */
struct explainer {
    struct buf line;    /* the unfinished last line */
    struct strv paths;  /* those already looked at */
    struct strv advice; /* sentences for the user, in the order found */
};
void explainer_feed(struct explainer *explainer, const struct plan *plan, const char *data,
                    size_t len);
void explainer_clear(struct explainer *explainer);

/* Adds up to `limit` files that the agent left in its private home, as "~/name", and returns how
 * many there are. Caches and what Holdfast put there are not counted. */
size_t explain_home_files(int session_dir_fd, struct strv *names, size_t limit);
