/* Process 1 of a finished sandbox: starts jobs, reaps, signals and freezes (sandbox.h). */
#pragma once

#include "engine/base/error.h"
#include "engine/policy/plan.h"

/* Returns when the link closes. */
int init_serve(const struct plan *plan, int link, struct error *err);
