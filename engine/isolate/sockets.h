/* Keeps the host's Unix sockets out of reach; a read-only mount does not stop connect(2). Landlock
 * refuses them all where the kernel can. Otherwise those that exist at launch are masked. */
#pragma once

#include "engine/base/error.h"
#include "engine/policy/plan.h"

bool sockets_use_landlock(const struct plan *plan);

/* Confines this process and its descendants to the sockets that they make themselves. */
int sockets_restrict(struct error *err);

/* Adds the real path of every socket that is bound in this network namespace. */
int sockets_list(struct strv *paths, struct error *err);
