/* Keeps the baseline in step with a session: at the start and the end of a run, and as the user
 * edits the host in between. */
#pragma once

#include "engine/stage/view.h"

/* Before a later run, with nothing mounted: drops from the upper directory whatever is no change,
 * so that the agent sees the host as it is now, and opens the ledger for the run. */
int follow_reopen(struct stage_layer *layer, struct error *err);

/* After a run: records the baseline of every staged path, saves the ledger, drops the survey. */
int follow_seal(struct stage *stage, struct error *err);

/* Shows the host's state of the `paths`, which it sorts, inside a mounted layer and makes it their
 * baseline, but for those that the agent has changed. Unless the sandbox is `frozen`, returns
 * -EAGAIN if that takes more than a remount. What cannot be shown is added to `failed`. */
#define FOLLOW_FAILED "your change to '%s' cannot be shown inside until the session is resumed"
int follow_host(struct stage_layer *layer, struct strv *paths, bool frozen, struct strv *failed,
                struct error *err);

/* Once the agent sees what the host has: makes that the baseline, and notes that any staged copy
 * equals it. */
void follow_settle(struct layer_view *view, const char *path, const struct file_state *host);

/* Refreshes the listings that are wrong about any of the `paths`, if the sandbox is `frozen`.
 * Returns whether all were right. */
bool follow_listings(struct layer_view *view, const struct strv *paths, bool frozen);
