/* A step is one decision: a list of operations, kept with what they displaced in undo/NUMBER of the
 * session's directory. While it is being carried out it is undo/open, and its phase says what a
 * crash means: a planned step is rolled back, a committed one is finished. */
#pragma once

#include "engine/stage/stage.h"

#define UNDO_DIR "undo"
#define OPEN_STEP UNDO_DIR "/open"
#define STEP_CONTENT "content" /* in a step's directory: bytes that the caller brought */

enum step_kind {
    STEP_APPLY,
    STEP_DISCARD,
    STEP_EDIT,
    STEP_UNDO,
    STEP_RESTORE, /* has no operations; `nonce` is the number of the checkpoint from before it */
};
const char *step_kind_name(enum step_kind kind);

enum op_flag {
    OP_DIR = 1 << 0,     /* else a file or a link; one path may have an operation of each sort */
    OP_HOST = 1 << 1,    /* turns the host's `before` into `after` */
    OP_STAGE = 1 << 2,   /* stages what is in its slot, or with no `stage_mode` a deletion */
    OP_COUNTS = 1 << 3,  /* is a change as the user counts them */
    OP_SEEN = 1 << 4,    /* the user has seen the staged version */
    OP_CONTENT = 1 << 5, /* the new bytes are the step's content */
    OP_MERGED = 1 << 6,  /* and they take in the host's */
    OP_FAR = 1 << 7,     /* swaps with a sibling on the host, not with its slot */
    OP_LINKED = 1 << 8,  /* the new file is the staged one itself */
    OP_SKIPPED = 1 << 9,
    OP_RESTAGED = 1 << 10, /* we gave the staged version a new stamp */
    OP_EXPOSED = 1 << 11,  /* the host shows through the directories above it */
};

struct op {
    /* Stored. */
    struct file_state before, after;
    struct file_state agent;  /* the upper directory's entry when the step was planned */
    struct file_state origin; /* in an undo: what `after` was before it was displaced */
    struct record record;     /* what an undo puts back in the ledger */
    uint32_t layer, flags;
    uint32_t anchor; /* the length of the nearest directory above that the step leaves in place */
    uint32_t source; /* in an undo: the operation of the target that it reverses */
    uint32_t stage_mode, padding;

    char *path;
    int error;    /* why it was skipped */
    bool retired; /* its staged version was as planned, and has gone unless there is an error */
};

struct step {
    struct stage *stage;
    int fd;
    enum step_kind kind;
    bool committed;
    uint64_t number; /* in an undo, the target's */
    int64_t nonce;
    struct op *ops; /* by layer, then in path order with a file before a directory */
    size_t count;

    /* For carrying it out. */
    const void *content;
    size_t content_len;
    bool (*progress)(void *data, size_t done, size_t total);
    void *data;
    size_t progress_done;
    struct strv unshown; /* the host's paths that a running agent could not be shown */
};
#define STEP_INIT                                                                                  \
    {                                                                                              \
        .fd = -1                                                                                   \
    }
void step_clear(struct step *step);
#define AUTO_STEP __attribute__((cleanup(step_clear)))

struct op *step_add(struct step *step, const struct stage_layer *layer, const char *path,
                    uint32_t flags);

static inline bool changes_host(const struct op *op)
{
    return (op->flags & (OP_HOST | OP_SKIPPED)) == OP_HOST;
}

static inline bool changes_host_file(const struct op *op)
{
    return changes_host(op) && !(op->flags & OP_DIR);
}

static inline struct stage_layer *op_layer(const struct step *step, const struct op *op)
{
    return step->stage->layers[op->layer];
}

/* Where an operation keeps the version that it displaced. */
struct slot {
    char text[64];
};
struct slot slot_name(size_t index);

int journal_save(const struct step *step, bool durable, struct error *err);
/* Number 0 is the open step. -ENOENT if there is none; -EBADMSG, with `fd` set, if it has no whole
 * journal. */
int journal_load(struct step *step, struct stage *stage, uint64_t number);
int journal_parse(struct step *step, const char *bytes, size_t size);

/* The newest step below `limit`, or 0. */
uint64_t history_before(int session_fd, uint64_t limit);
/* Removes a step, or with `keep` only takes it out of the history. Returns where it then lies,
 * relative to the session's directory. */
struct slot history_retire(int session_fd, const struct step *undo, bool keep);
/* Removes all that is older than `max_age_s`, calling `forget` for each step. Returns how many
 * steps remain. */
int history_expire(int session_fd, int64_t max_age_s, void (*forget)(void *data, uint64_t number),
                   void *data);
