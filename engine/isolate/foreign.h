/* A user namespace knows one user and one group, and its overlay cannot copy up a file or a
 * directory that belongs to any other: a file of the user's own in a secondary group is enough.
 * Such entries are given their upper copies before the overlay is mounted. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "engine/base/strv.h"

struct foreign_search {
    int lower_fd;
    int upper_fd;               /* -1: only look */
    const struct strv *skipped; /* paths that are hidden, or another mount's */
    size_t budget;              /* entries; 0 for no limit */
    size_t found;
    uid_t uid; /* private */
    gid_t gid;
};

/* Returns 0, -E2BIG if the budget ran out, or why a copy failed. */
int foreign_copy_up(struct foreign_search *search);
