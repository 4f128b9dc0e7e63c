/* What the files of this folder share. */
#pragma once

#include <pthread.h>

#include "sessions/git/decide.h"
#include "sessions/review/access.h"
#include "sessions/review/review.h"

struct review_state {
    struct stage stage; /* released: only read from */
    bool live;
    pthread_mutex_t lock; /* for `digests` */
    /* By path, a struct git_id: of the agent's bytes as they were read, and as last shown. */
    struct table digests, shown_digests;
};

static inline struct stage_layer *change_layer(const struct review *review,
                                               const struct change *change)
{
    return review->state->stage.layers[change->layer];
}

/* Relative to the layer's root. The second is `old_path` in a rename. */
static inline const char *change_inner(const struct change *change)
{
    return change->path + change->inner_at;
}

static inline const char *change_inner_source(const struct change *change)
{
    return change->old_path ? change->old_path + change->old_inner_at : change_inner(change);
}

/* As a change's `path`; the caller frees it. */
char *review_spell(const struct session *session, const char *root, const char *inner);

/* flags.c: fills in `flagged`, `refused` and `remark` of the changes of one layer. */
void flags_mark(const struct review *review, struct change *changes, size_t count);

/* read.c */
struct objects *objects_around(const char *root, const char *inner); /* the host's, or NULL */
/* `record` may be NULL. */
int read_original(const struct stage_layer *layer, const char *inner, const struct record *record,
                  struct buf *out);
int read_base(const struct review *review, const struct change *change, struct buf *out);
/* Returns false if another digest is known already. */
bool digest_note(const struct review *review, const char *path, const struct git_id *id);
struct git_id digest_of(const struct review *review, const char *path); /* zeroed if none */

/* restore.c */
int restore_undo(struct access *access, const struct step *step, struct error *err);

/* Fails for an imported session, which has no project on this machine. */
int review_check_own(const struct session *session, struct error *err);

/* shown.c */
void shown_compare(struct review *review);
/* Keeps what was seen from turning unseen through the step's own doing. */
void shown_refresh(const struct session *session, const struct step *step);

/* conclude.c: the git half, and all that follows step_run. */
struct git_half {
    struct commit_set *set; /* NULL if there is none */
    bool flagged;
};
int conclude_step(struct access *access, struct step *step, const struct step *target,
                  const struct git_half *git, struct outcome *outcome, struct error *err);
