/* A rootless overlay cannot rename a directory that exists on the host. While the caller waits in
 * a seccomp notification, the directory is rebuilt in the upper layer, through the sandbox's own
 * mount; the kernel's rename then goes ahead. This does nothing that the caller could not. */
#pragma once

#include <linux/seccomp.h>

#include "engine/policy/plan.h"

/* Quick, and never waits on an approval root. */
bool rename_may_need_help(const struct plan *plan, const struct seccomp_notif *call);

/* Can take as long as copying the directory. On failure the directory is as it was. */
int rename_prepare(const struct plan *plan, int listener, const struct seccomp_notif *call);
