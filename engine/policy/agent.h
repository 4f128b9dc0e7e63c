/* An agent's state between sessions: its logins and history, kept for each profile in the state
 * directory's agents/PROFILE/home. The user's own agent folders are only ever copied from. */
#pragma once

#include "engine/policy/plan.h"
#include "engine/policy/policy.h"

/* Mounts the kept directories under `home`, and copies in the seeds. `home_fd` is the session's
 * private home; with -1 nothing is written. */
int agent_prepare(const struct policy *policy, const char *home, int home_fd, struct plan *plan,
                  struct error *err);

/* Adds a notice, of several lines, for each watched setting that changed since the user was last
 * told. Returns how many. policy_resolve does this itself. */
size_t agent_note_changes(const struct policy *policy, struct strv *notices);

/* Call once those notices were shown. */
int agent_mark_seen(const struct policy *policy, struct error *err);

/* The profile's directory, which may not exist. The caller frees it. */
char *agent_dir(const struct policy *policy);

/* Where a path of the home directory lies within the kept home, or NULL if it is not kept. A kept
 * file lies in the first kept directory, since a file that is a mount cannot be replaced. */
char *agent_kept_path(const struct policy *policy, const char *path);
