/* Turns a "spawn" request into a confined process. */
#pragma once

#include "engine/base/channel.h"
#include "engine/policy/plan.h"

/* Returns the pid once the command runs, and for a terminal its master. The seccomp listener is
 * handed out as "calls", and must be served meanwhile. Fails with -ENOENT or -ENOEXEC if and only
 * if the command cannot be executed. */
pid_t execute_job(const struct plan *plan, const struct message *request, int link, int *master,
                  struct error *err);
