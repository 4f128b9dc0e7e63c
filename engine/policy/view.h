/* Turns a policy into what the agent sees: the mounts and the environment of a plan. */
#pragma once

#include "engine/base/error.h"
#include "engine/policy/plan.h"
#include "engine/policy/policy.h"

/* Adds to an initialised plan, reading the host's files and the caller's environment. Prepares
 * the private home in `session_dir`/home; calling it again for the same session keeps that.
 * With a NULL `session_dir` nothing is written, and the plan is only to be looked at. */
int view_build(const struct policy *policy, const char *session_dir, struct plan *plan,
               struct error *err);
