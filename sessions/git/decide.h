/* Applying, discarding and undoing ref moves, as the git half of one of review's decisions.
 *
 * The caller holds the project's lock, and the session's lock or a hold on its sandbox. It names
 * each decision by a number, and journals that number before it calls. What is to be done is
 * recorded here, in the session's git/ directory, before anything changes. */
#pragma once

#include "engine/stage/stage.h"
#include "sessions/git/commits.h"

enum path_fate {
    FATE_APPLIED, /* or never a change */
    FATE_STAGED,  /* still waits for a decision */
    FATE_REFUSED, /* last settled by a discard, or in the host's favour */
};

struct git_decision {
    uint64_t number;
    struct stage *stage;

    /* For apply, which comes after the files of the same decision are in place. */
    bool flagged; /* flagged moves too */
    enum path_fate (*fate)(void *data, const char *absolute_path);
    void *data;

    /* Results, which add up; clear the lists. Their lines may hold the agent's bytes. */
    struct strv notes; /* for each move that was done: "2 commits on main: applied" */
    struct strv left;  /* for each that was not, with the reason */
    size_t done;
    bool changed; /* also by a move that was left, but put on a branch meanwhile */
};

/* Both act on the selected moves; load the set again afterwards. */
int commits_apply(struct commit_set *set, struct git_decision *decision, struct error *err);
int commits_discard(struct commit_set *set, struct git_decision *decision, struct error *err);

/* The rest do nothing for a decision that had no git half, so call them for every one. */

/* Takes it back. A ref or an index entry that changed since is left alone. Objects stay. After a
 * crash in the middle, call it again. */
int commits_undo(struct session *session, struct git_decision *decision, struct error *err);
/* After a crash in apply or discard: finishes it, and removes the lock files it left. */
int commits_recover(struct session *session, struct git_decision *decision, struct error *err);
/* Drops what undo would need. */
void commits_forget(const struct session *session, uint64_t number);
