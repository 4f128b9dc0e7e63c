/* Makes this process stand in for a job: its input, its outputs, its signals and its status. */
#pragma once

#include "sessions/api/launch.h"

/* With `terminal`, ours is raw meanwhile. Returns the job's status. */
int relay_run(struct launched *launched, bool terminal, struct error *err);
