/* The review view: changed files on the left, the chosen one's diff on the right. */
#pragma once

#include "diffview/set.h"
#include "sessions/store/session.h"

struct host;
struct view;

/* A session's staged changes, to apply or discard. It opens the session for itself, and follows
 * the agent while that runs. A failure to load is shown in the view. Its `refresh` reads the
 * changes again. */
struct view *review_view_new(struct host *host, const struct session *session);

/* Moves to the row of `path`, as `changes` spells it, now or once it is listed. */
void review_view_select(struct view *base, const char *path);

/* The same view, read-only, of a commit or of two checkpoints. Takes `set`. */
struct view *review_view_of_set(struct host *host, const char *title, struct diff_set *set);

/* For the key-binding file and the manual. */
extern const struct key_table review_keys;
