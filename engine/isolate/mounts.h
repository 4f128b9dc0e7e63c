/* Builds a plan's file system and moves this process into it. */
#pragma once

#include "engine/base/error.h"
#include "engine/policy/plan.h"

/* Runs once everything is mounted, before the host's root is left. */
struct mounts_hook {
    int (*run)(void *data, struct error *err);
    void *data;
};

/* Needs a mount namespace of its own. Masks whichever of `sockets` would be visible. Waits for
 * "go" on the link before it mounts a layer, and hands out what the supervisor needs. */
int mounts_build(const struct plan *plan, const char *session_dir, const struct strv *sockets,
                 int link, struct mounts_hook hook, struct error *err);
