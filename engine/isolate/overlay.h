/* A copy-on-write view of a host directory. */
#pragma once

#include "engine/base/error.h"
#include "engine/isolate/detached.h"
#include "engine/policy/plan.h"

/* Adds the mounts for a MOUNT_COW or MOUNT_CACHE step, parents first: one, unless the source holds
 * mount points. `scratch_fd` is a directory in memory that lasts as long as they do. */
int overlay_build(const struct mount_step *step, const char *session_dir, int scratch_fd,
                  struct placements *out, struct error *err);
