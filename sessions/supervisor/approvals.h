/* What the approvals service offers to the other services. */
#pragma once

#include "sessions/supervisor/service.h"

/* Sends this client the notice `grants {grants, revoked}`, now and after every change. */
void approvals_share_grants(struct supervisor *supervisor, struct client *client);
