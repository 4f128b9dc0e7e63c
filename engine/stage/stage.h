/* A session's staged state: for each layer the host's tree, the overlay's upper directory, and the
 * ledger, which says what the host had when the agent's version of a path parted from it.
 *
 * While a run is open, a path without a record is looked up in the survey (survey.h), or else
 * judged by its ctime, and then recorded. At the run's end the ledger is sealed: from then on a
 * path without a record did not exist. */
#pragma once

#include "engine/base/error.h"
#include "engine/stage/node.h"
#include "engine/stage/rows.h"

#define STAGE_DIR "stage"
#define STAGE_TEMPORARY ".holdfast-new" /* the sibling through which a staged file is replaced */

enum record_flag {
    RECORD_UNKNOWN = 1 << 0,     /* the host had changed it before anyone looked */
    RECORD_DESCRIBED = 1 << 1,   /* the next three were worked out, from git's index */
    RECORD_TRACKED = 1 << 2,     /* `id` is the index's */
    RECORD_CLEAN = 1 << 3,       /* and names the base's content */
    RECORD_UNCOMMITTED = 1 << 4, /* the user's work, in a repository that does not hold it */
    RECORD_SAME = 1 << 5,        /* the staged version stamped `judged` has the base's content */
    RECORD_MET = 1 << 6,         /* by the latest scan */

    /* For directories, and only for the length of a run. */
    RECORD_FRESH = 1 << 8,    /* it came to be during the run: all that it holds is recorded */
    RECORD_MOVED = 1 << 9,    /* it may have been put in place during the run */
    RECORD_LISTED = 1 << 10,  /* the survey has all its names */
    RECORD_STIRRED = 1 << 11, /* but some may have gone before that */
};

struct record {
    struct file_state base;
    uint64_t kept; /* 1 + where the base's content starts in the originals, or 0 */
    uint64_t judged;
    uint32_t flags;
    struct git_id id;
    uint8_t padding[3];
};

struct tracking;
struct stage;

struct stage_layer {
    struct stage *stage;
    uint32_t index;
    char *root;
    struct strv hidden; /* relative, and sorted by path_compare */
    bool is_git_dir;
    int host_fd; /* a negative errno if the root is gone */
    int upper_fd;
    int merged_fd, remount_fd; /* -1 unless the overlay is mounted and we may change it */

    int recall_fd; /* see recall_last */
    struct table ledger;
    int64_t since_ns; /* when the open run began; 0 once sealed */
    bool dirty;

    struct table survey;
    bool survey_loaded;
    struct tracking *tracking;
};

struct stage {
    int session_fd;
    int64_t created_ns;
    int originals_fd;
    uint64_t keep_budget; /* bytes of originals that may still be added */
    struct stage_layer **layers;
    size_t layer_count;
};

/* `session_fd` is copied. */
int stage_init(struct stage *stage, int session_fd, int64_t created_ms, struct error *err);
/* Takes `upper_fd`. The ledger is read by stage_load. */
struct stage_layer *stage_add_layer(struct stage *stage, const char *root, int upper_fd,
                                    const struct strv *hidden);
/* Waits until nobody else reads or changes the staged state, and reads the ledgers. */
int stage_load(struct stage *stage, struct error *err);
int stage_save(struct stage *stage, bool durable, struct error *err); /* what is dirty */
/* Lets the overlays and the lock go. What was loaded can still be read. */
void stage_release(struct stage *stage);
void stage_move(struct stage *to, struct stage *from); /* leaves `from` zeroed */
void stage_clear(struct stage *stage);                 /* accepts a zeroed one */
#define AUTO_STAGE __attribute__((cleanup(stage_clear)))

/* A layer's file in the session's directory: "stage/KIND-N". */
struct stage_name {
    char text[48];
};
struct stage_name stage_file(const struct stage_layer *layer, const char *kind);
int stage_make_dir(const struct stage *stage);

bool layer_hides(const struct stage_layer *layer, const char *path);

static inline bool layer_is_mounted(const struct stage_layer *layer)
{
    return layer->merged_fd >= 0;
}

/* Where `path` sorts in a list ordered by path_compare. */
size_t paths_position(const struct strv *sorted, const char *path);
void paths_sort(struct strv *paths); /* and drops repeats */
