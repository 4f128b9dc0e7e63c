/* Everything that the list shows, as it was at one moment. Workers make and read snapshots; only
 * the main thread counts references, and folds or filters the tree. */
#pragma once

#include <pthread.h>

#include "diffview/set.h"
#include "sessions/git/commits.h"
#include "sessions/review/review.h"
#include "tui/screens/review/tree.h"

enum extra_kind {
    EXTRA_MOVE,
    EXTRA_COMMIT,
    EXTRA_WARNING,
    EXTRA_HOME
};

/* A row below the files. */
struct extra {
    enum extra_kind kind;
    char *key; /* the same from one snapshot to the next; starts with "//", unlike a path */
    char *label;
    uint64_t stamp;
    struct ref_move *move;
    const struct commit *commit;
};

struct snapshot {
    size_t references;
    struct session *session; /* with `review` and `commits`; or else `set` */
    struct review *review;
    struct commit_set commits;
    struct diff_set *set;
    pthread_mutex_t lock; /* for all use of the four above, but reading a change's sides */

    struct file_tree tree;
    struct extra *extras;
    size_t extra_count;
    struct strv home_files;
};

/* Which two versions of a file in conflict are compared. Other files have just the first. */
enum comparison {
    COMPARE_HOST_AGENT,
    COMPARE_BASE_AGENT,
    COMPARE_BASE_HOST,
    COMPARISONS
};

/* Takes the session. */
int snapshot_load(struct snapshot **out, struct session *session, struct error *err);
struct snapshot *snapshot_of_set(struct diff_set *set); /* takes it */
struct snapshot *snapshot_hold(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot); /* accepts NULL */

char snapshot_letter(const struct diff_file *file); /* as the list shows its kind */

/* Loads the two versions of an entry. Clear them afterwards, also on failure. */
int snapshot_sides(struct snapshot *snapshot, size_t entry, enum comparison comparison,
                   struct diff_side sides[2], struct error *err);

/* A commit's own changes. The set reads through the snapshot, which must outlive it. */
int snapshot_commit_set(struct snapshot *snapshot, const struct extra *extra, struct diff_set **out,
                        struct error *err);

static inline void drop_sides(struct diff_side (*sides)[2])
{
    diff_side_clear(&(*sides)[0]);
    diff_side_clear(&(*sides)[1]);
}
#define AUTO_SIDES __attribute__((cleanup(drop_sides)))
#define SIDES_INIT                                                                                 \
    {                                                                                              \
        DIFF_SIDE_INIT, DIFF_SIDE_INIT                                                             \
    }
