/* A session as one file, to replay and review on another machine (docs/replay.md has the format).
 * It holds the record, the checkpoints and both sides of each change; not the policy, the private
 * home or the rest of the project. */
#pragma once

#include "sessions/store/session.h"

#define BUNDLE_MAGIC "holdfast session 1\n"
#define BUNDLE_FRAME_BYTES (1U << 20)

int bundle_export(struct session *session, int fd, struct error *err);

/* The file may be a stranger's: all that is written lies in the new session's directory, and a
 * failure leaves nothing. `name` may be NULL. */
int bundle_import(int fd, const char *name, struct session **out, struct error *err);
