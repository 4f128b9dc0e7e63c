/* The keeper: a child of the supervisor that does the slow work on a live session's staged state.
 * It surveys the host, shows the user's edits inside, notices the agent's, and takes the automatic
 * checkpoints. It sleeps while neither side writes.
 *
 * It sends the notices "staged_stirred" and "keeper_says" {text}, and is sent "checkpoint". */
#pragma once

#include "sessions/git/pin.h"
#include "sessions/store/session.h"

/* In a child that has just been forked. `pin` may be NULL. */
_Noreturn void keeper_run(struct session *session, const struct pin *pin, int connection);
