/* Going back, branching off, and tidying up. */
#pragma once

#include "sessions/review/review.h"

/* As checkpoint_restore and review_undo. Where the agent is in the way, it is stopped first and
 * started again afterwards, in the background; the result is then 1. */
int history_restore(struct session *session, const char *label, struct error *err);
int history_undo(struct session *session, struct outcome *outcome, struct error *err);

/* A new session with the same policy, and the staged state of now or of the checkpoint `label`. */
int history_fork(struct session *session, const char *label, const char *name, struct session **out,
                 struct error *err);

/* What a session takes on the disk. It need hold no descriptors. A large one's figure is kept
 * until something happens in it. */
uint64_t history_disk_usage(const struct store *store, const struct session *session);

struct gc {
    uint64_t max_age_ms; /* since its last event. A folded session goes at any age */
    uint64_t max_bytes;  /* for all sessions together; the oldest go first. 0: no limit */
    bool force, dry_run;
    void (*removed)(const struct session *session, uint64_t bytes); /* optional */

    /* Results. */
    size_t count, spared; /* the latter for their unapplied work */
    uint64_t freed_bytes, left_bytes;
};
int history_collect(struct gc *gc, struct error *err);
