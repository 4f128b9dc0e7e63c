/* Planning a step and carrying it out. The caller has loaded the stage, and either nothing is
 * mounted or the sandbox is frozen.
 *
 * The order is: save what would be lost, journal, flush, swap on the host, flush, commit, change
 * the staged side and the ledger, flush, close. */
#pragma once

#include "engine/stage/journal.h"
#include "engine/stage/scan.h"

/* For a new step; an undo is started by step_plan_undo. */
void step_init(struct step *step, struct stage *stage, enum step_kind kind);

/* Adds to an apply or a discard the changes of a scan that are `chosen`, and the directories that
 * come or go with them. Each element is 0, or OP_CHOSEN with any of OP_COUNTS and OP_SEEN. */
#define OP_CHOSEN (1 << 15)
void step_plan(struct step *step, struct stage_layer *layer, const struct scan *scan,
               const uint16_t *chosen);

/* Turns the one file of a planned apply or edit into the given bytes, which are borrowed. */
void step_use_content(struct step *step, const void *data, size_t len, bool merged);

/* Plans the reverse of `target`. What has changed since is there too, already skipped. */
int step_plan_undo(struct step *step, const struct step *target, struct error *err);

/* Goes as far as the ledger. After a failure it has rolled back, unless `committed` is set: then
 * the step stays open, for step_recover. `target` is NULL but for an undo. */
int step_run(struct step *step, const struct step *target, struct error *err);

/* The same for an open step that was loaded from its journal. Returns 0 if it was rolled back and
 * is gone, and 1 if it is done and has to be closed. */
int step_recover(struct step *step, struct error *err);

/* Enters it in the history, unless it did nothing and `keep` is false. An undo leaves the history
 * with its target; if it skipped files, `kept_dir` gets the directory that still has their slots.
 */
int step_close(struct step *step, bool keep, struct slot *kept_dir, struct error *err);

/* The staged side's half, after the commit. It can be repeated. */
void step_restage(struct step *step);
