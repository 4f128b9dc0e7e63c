/* The state directory, private to the user and versioned as a whole:
 *
 *   format            the version of everything below
 *   sessions/ID/      one session (session.h)
 *   listed/ID         marks a session that `list` shows; the rest are folded and never read
 *   names/NAME        a link to the ID
 *   projects/KEY/     what belongs to one project: its lock, grants, trust, session ids
 *
 * A module may keep a directory of its own beside these. */
#pragma once

#include "engine/base/error.h"

#define STORE_FORMAT 1

struct store {
    int fd;
    char *path; /* without symbolic links */
};
#define STORE_INIT                                                                                 \
    {                                                                                              \
        .fd = -1                                                                                   \
    }

/* Creates the directory if need be. Refuses one that a newer release wrote. */
int store_open(struct store *store, struct error *err);
void store_clear(struct store *store);
#define AUTO_STORE __attribute__((cleanup(store_clear)))

/* Opens the project's directory, creating it if need be. */
int store_project_dir(const struct store *store, const char *project, struct error *err);
/* Its path below the store; the caller frees it. */
char *store_project_path(const char *project);
