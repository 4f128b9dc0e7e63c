/* One row of a change set: what the agent did to one file, link or empty directory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

enum change_kind {
    CHANGE_ADDED,
    CHANGE_MODIFIED, /* the mode may differ too */
    CHANGE_DELETED,
    CHANGE_RENAMED, /* the same bytes under a new name; the mode may differ */
    CHANGE_TYPE,    /* a file became a link, or the reverse */
    CHANGE_MODE,
};
const char *change_kind_name(enum change_kind kind); /* as in `changes --json` */
char change_kind_letter(enum change_kind kind);      /* A M D R T P */

/* One version of a path. */
struct file_state {
    mode_t mode; /* type and permissions; 0 when there is nothing */
    uint32_t links;
    uint64_t size;
    uint64_t inode;
    int64_t mtime_ns, ctime_ns;
};

enum change_side {
    SIDE_BASE,  /* what the agent started from; of `old_path` in a rename */
    SIDE_HOST,  /* what the host has now: the same as the base, unless in conflict */
    SIDE_AGENT, /* what is staged */
};

/* A file that replaced a directory, or the reverse, is several rows: one side's files are deleted
 * and the other's added. A directory has a row only if it is empty or its mode changed. */
struct change {
    char *path;     /* relative to the project, else absolute; a directory's ends in "/" */
    char *old_path; /* CHANGE_RENAMED only */
    enum change_kind kind;
    struct file_state base, host, agent;

    /* Each is NULL, or a static phrase that says why. */
    const char *conflict; /* "edited on the host" */
    const char *flagged;  /* "a git hook" */
    const char *refused;  /* "a FIFO": can be discarded, never applied */
    const char *remark;   /* what apply will not carry over: "the set-id bit is dropped" */

    bool base_lost; /* in conflict, and the original is not at hand: no three-way merge */
    bool unseen;    /* the agent changed it after it was last shown */
    uint64_t stamp; /* differs whenever the staged or the host's version does */
    uint32_t fold;  /* the length of the ignored directory that starts `path` (with "/"), or 0 */

    /* Where it lies; for the staging code. */
    uint32_t layer;
    bool covered; /* a directory above it hides the host's */
    /* `path + inner_at` is relative to the layer's root. They may be negative. */
    int32_t inner_at, old_inner_at;
};
