/* Staged state through time. In the session's checkpoints/ directory:
 *
 *   content/       files and manifests (engine/stage/manifest.h), each stored once
 *   named/LABEL    one checkpoint: {number, label, time_ms, automatic, changes, layers: [[PIECE]]}
 *   latest         a copy of the newest
 *   restoring      a copy of the one that is being restored, until that is done
 *
 * An automatic checkpoint leaves out trees that git ignores and very large files; restoring it
 * leaves those as they are. */
#pragma once

#include "diffview/set.h"
#include "sessions/store/session.h"

#define CHECKPOINT_DIR "checkpoints"
#define CHECKPOINT_NOW "now"     /* as a label: the present staged state */
#define CHECKPOINT_START "start" /* and no change at all */

/* Pauses a running agent meanwhile. */
int checkpoint_take(struct session *session, const char *label, struct error *err);

/* Pauses nobody. Returns 0 if nothing changed since the last one, or if more than `max_files` or
 * `max_bytes` are new; else 1. */
int checkpoint_take_automatic(struct session *session, uint64_t max_files, uint64_t max_bytes,
                              struct error *err);

/* [{label, time_ms, automatic, changes}], oldest first; the caller frees it. */
cJSON *checkpoint_list(const struct session *session);
int checkpoint_check(const struct session *session, const char *label, struct error *err);

/* One step for review_undo. -EBUSY while the session is live. */
int checkpoint_restore(struct session *session, const char *label, struct error *err);

/* Gives a new, locked session the layers, the private home and the staged state of another: the
 * present one, or that of `label`. */
int checkpoint_copy_state(struct session *from, const char *label, struct session *to,
                          struct error *err);

/* How the files differ between two states, which may be of two sessions of one project. The set
 * does not borrow the sessions. */
int checkpoint_compare(struct session *old_session, const char *old_label,
                       struct session *new_session, const char *new_label, struct diff_set **out,
                       struct error *err);
