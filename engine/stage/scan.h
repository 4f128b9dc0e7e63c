/* Compares a layer's upper directory with the baseline and the host. The cost follows what the
 * agent touched, never the size of the tree. Paths are relative to the layer's root. */
#pragma once

#include "engine/stage/stage.h"

/* A directory that the upper layer has or hides. At least one of the three modes is a directory's;
 * the others are 0. */
struct scan_dir {
    char *path;
    mode_t base, host, agent;
};

enum scan_purpose {
    SCAN_ALL,
    SCAN_FIRST, /* stop soon after the first change */
    SCAN_SEAL,  /* only record what a sealed ledger needs; the results are incomplete */
};

/* Zero it, then set the first three. */
struct scan {
    enum scan_purpose purpose;
    const struct strv *only; /* or NULL; sorted paths, to scan with what is above and below them */
    struct buf *witnesses;   /* or NULL; for recall.h */

    struct change *changes; /* sorted; without renames, flags or remarks */
    size_t count;
    struct scan_dir *dirs; /* sorted */
    size_t dir_count;
    struct strv stale;    /* sorted; not the agent's changes, yet the upper layer covers them */
    struct strv git_dirs; /* the host's git directories that the upper layer has or hides */
    int64_t newest_ns;    /* the latest ctime on either side of a change */
};

/* Adds to the ledger what it learns. */
int scan_layer(struct stage_layer *layer, struct scan *scan, struct error *err);
void scan_clear(struct scan *scan);
#define AUTO_SCAN __attribute__((cleanup(scan_clear)))

struct change *scan_find(const struct scan *scan, const char *path);
const struct scan_dir *scan_find_dir(const struct scan *scan, const char *path);

/* Whether the agent made, removed or changed the mode of the directory. */
static inline bool scan_dir_changed(const struct scan_dir *dir)
{
    return !dir->base != !dir->agent || mode_bits(dir->base) != mode_bits(dir->agent);
}

/* For the scan's own use: settles what is to be said of a path that is, or was, no directory. */
enum verdict {
    VERDICT_NOTHING,
    VERDICT_STALE,
    VERDICT_CHANGE, /* `change` is filled in, but for its path */
};
struct sighting;
int judge_file(struct stage_layer *layer, const struct sighting *seen, struct record *record,
               enum scan_purpose purpose, struct change *change);
