/* The host's index, as it must be once HEAD has moved. Only the entries that the move touches
 * change, so whatever else the user has staged stays staged. */
#pragma once

#include "sessions/git/commits.h"

struct index_update {
    int git_dir_fd;
    const char *work_tree;
    size_t id_size;
    const struct commit_files *files; /* from the old commit to the new */
    bool lenient; /* an entry that is neither commit's stays; otherwise that is -EBUSY */
};

/* Appends the new index. With `out` NULL it only checks. */
int index_update_make(const struct index_update *update, struct buf *out, struct error *err);
