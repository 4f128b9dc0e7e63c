/* Requests that must wait, for an answer or for a lock. Each is kept as the bytes that the kernel
 * sent, and handled again when there is news. */
#pragma once

#include "engine/gate/files/gateway.h"

/* Each takes over `req`, which must be the request being handled. */
void hold_for_answer(fuse_req_t req, const struct approval *question);
void hold_for_lock(fuse_req_t req);

/* Whether the request being handled has had this very question answered with yes. */
bool hold_was_allowed(const struct gateway *gateway, const struct approval *question);

void hold_verdict(struct gateway *gateway, int64_t tag, bool allow);
void hold_interrupt(struct gateway *gateway, uint64_t unique);
/* Tries the waiting locks soon, since one was released. */
void hold_wake_locks(struct gateway *gateway);
/* Denies all that waits. */
void hold_clear(struct gateway *gateway);
