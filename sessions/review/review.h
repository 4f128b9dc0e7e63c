/* A session's staged changes, and every decision about them. The session may be live or ended.
 *
 * A review is a snapshot: decisions do not alter it, so load a new one after each. A decision
 * leaves alone any change that is no longer as the snapshot has it (LEFT_CHANGED), so what was
 * looked at is what is applied. One review serves one thread at a time, and so does its session;
 * separate ones may work side by side. Nothing here needs libgit2. */
#pragma once

#include "engine/base/buf.h"
#include "engine/base/error.h"
#include "engine/base/json.h"
#include "engine/base/strv.h"
#include "engine/stage/change.h"
#include "sessions/store/session.h"

struct commit_set;
struct review_state;

struct review {
    struct session *session; /* borrowed; outlives the review */
    struct change *changes;  /* sorted by path_compare, the project's first */
    size_t count;
    /* Git directories in which something is staged, spelled like a change's path, without the
     * final "/". They are not among `changes`, but for their flagged files. */
    struct strv git_dirs;
    struct strv warnings; /* lines for the user */
    struct review_state *state;
};

enum {
    REVIEW_FOLD = 1 << 0, /* work out each change's `fold` */
};

/* First finishes or rolls back an interrupted decision. */
int review_load(struct review **out, struct session *session, unsigned options, struct error *err);
void review_free(struct review *review);

static inline void drop_review(struct review **review)
{
    review_free(*review);
}
#define AUTO_REVIEW __attribute__((cleanup(drop_review)))

/* {path, kind, conflict, flagged, ...}: an element of `changes --json`. */
cJSON *review_change_json(const struct change *change);

/* Adds up to `limit` paths of files left in the private home, and returns how many there are. */
size_t review_home_files(const struct review *review, struct strv *paths, size_t limit);

/* Loads the agent's ref moves, without another walk of the upper directories. */
void review_commits(const struct review *review, struct commit_set *set);

/* ---- Choosing ---- */

struct pick {
    size_t index; /* into review->changes */
    bool named;   /* chosen by itself, not with a folder: that is the yes a flagged file needs */
};

struct selection {
    struct pick *picks; /* ascending */
    size_t count;
    bool all; /* everything, the agent's commits included */
    /* Optional, borrowed: a decision takes exactly its selected moves (sessions/git/commits.h). */
    struct commit_set *commits;
};
void selection_add(struct selection *selection, size_t index, bool named);
void selection_clear(struct selection *selection);
#define AUTO_SELECTION __attribute__((cleanup(selection_clear)))

/* Selects by PATH words (NULL-terminated; none selects all). A word is relative to `cwd` if that
 * lies in the project, else (also for NULL) to the project's root. -ENOENT if one matches nothing.
 */
int review_select(const struct review *review, char *const *words, const char *cwd,
                  struct selection *out, struct error *err);

/* ---- Reading ---- */

/* Appends one side's bytes: a file's content, a link's target, nothing if it is absent or a
 * directory. -EFBIG past `limit`; -ESTALE if that side has changed since the review was loaded.
 * With `base_lost`, SIDE_BASE gives the host's. A patch for the host is SIDE_HOST to SIDE_AGENT.
 * Safe to call from several threads at once, as is review_open. */
int review_read(const struct review *review, const struct change *change, enum change_side side,
                struct buf *out, size_t limit, struct error *err);
/* The same as a descriptor, for a regular file of any size. Do not map it: it may shrink. */
int review_open(const struct review *review, const struct change *change, enum change_side side,
                struct error *err);

/* Records that the user was shown these versions. Any later version is `unseen` until it is shown
 * too; after `all`, so is any later change to another path. Call it after reading them: of a live
 * session, apply then insists on the very bytes that were read. */
int review_mark_shown(struct review *review, const struct selection *selection, struct error *err);

/* ---- Deciding ---- */

enum take {
    TAKE_NONE,  /* a conflict stays staged */
    TAKE_AGENT, /* the agent's version replaces the host's, which undo brings back */
    TAKE_HOST,  /* the change is discarded */
};

struct decision {
    bool flagged;   /* apply flagged files even if they were not named */
    bool unseen;    /* the user has this very snapshot before them: `unseen` is no obstacle */
    enum take take; /* for the conflicts among the selection */
    /* Optional; called often, on the calling thread. Returning false cancels, if it is not too
     * late: nothing is changed, and the result is -ECANCELED. */
    bool (*progress)(void *data, size_t done, size_t total);
    void *data;
};

enum left_reason {
    LEFT_CONFLICT,
    LEFT_FLAGGED,
    LEFT_UNSEEN,
    LEFT_CHANGED, /* no longer as the review has it; for undo, edited since */
    LEFT_REFUSED,
    LEFT_FAILED,
};
const char *left_reason_name(enum left_reason reason);

struct left {
    char *path;
    enum left_reason reason;
    char *why; /* a phrase for the user */
};

/* Zero it first. Anything in `left` makes a command's status 3. */
struct outcome {
    size_t done;  /* changes */
    size_t moves; /* of git's refs */
    struct left *left;
    size_t left_count;
    struct strv notes;  /* lines for the user: a dropped bit, where commits landed */
    const char *undone; /* review_undo: "apply", "discard", "edit" or "restore" */
};
void outcome_leave(struct outcome *outcome, const char *path, enum left_reason reason,
                   const char *why);
cJSON *review_outcome_json(const struct outcome *outcome);
void outcome_clear(struct outcome *outcome);
#define AUTO_OUTCOME __attribute__((cleanup(outcome_clear)))

/* Each call is one step for undo. `how` may be NULL. They block, so a screen calls them from a
 * worker thread. */
int review_apply(struct review *review, const struct selection *selection,
                 const struct decision *how, struct outcome *outcome, struct error *err);
int review_discard(struct review *review, const struct selection *selection,
                   const struct decision *how, struct outcome *outcome, struct error *err);

/* Applies some hunks or lines: the host's file gets exactly these bytes, and the rest stays
 * staged. For a regular file that is not in conflict. */
int review_apply_content(struct review *review, const struct change *change, const void *data,
                         size_t len, struct outcome *outcome, struct error *err);

/* Makes these bytes the staged version, which counts as shown: for discarding some hunks, and for
 * an edit. With `merged` they take in the host's version, which ends the conflict. */
int review_replace(struct review *review, const struct change *change, const void *data, size_t len,
                   bool merged, struct outcome *outcome, struct error *err);

/* Takes back the newest decision. -ENOENT if there is none. */
int review_undo(struct session *session, const struct decision *how, struct outcome *outcome,
                struct error *err);

/* ---- Without loading a review ---- */

/* Returns 1 if anything is staged and unapplied, else 0. Stops at the first change. */
int review_has_work(struct session *session, struct error *err);

/* Finishes or rolls back whatever decision was interrupted, in any session. One failed system call
 * when there is none. Call it before mounting, copying or deleting a session's layers. */
int review_recover(const struct store *store, struct error *err);

/* Drops what was kept for undo more than 14 days ago. Returns the decisions that remain. */
int review_expire(const struct session *session);

/* ---- Following a live session ----
 *
 * Send {"op": "watch_changes"} on a connection to the supervisor. After the "ok", that connection
 * gets one {"op": "changes"} notice when the change set may have moved: send the request again,
 * then load a new review. Notices are spaced out, and an idle agent causes none. */
