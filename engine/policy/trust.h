/* A project's policy file counts only while it equals, byte for byte, the copy that the user
 * trusted. The copies lie in the state directory, which no sandbox shows. */
#pragma once

#include "engine/base/buf.h"
#include "engine/base/error.h"

enum trust_state {
    TRUST_NO_FILE,
    TRUST_NEVER,
    TRUST_CHANGED,
    TRUST_GIVEN,
};

/* Reads the project's file into `text`, once, so that what is checked is what is used. Returns an
 * enum trust_state. */
int trust_check(const char *project, struct buf *text, struct error *err);

/* Trusts `text`, or with NULL withdraws the trust. `state_fd` is the state directory. */
int trust_record(int state_fd, const char *project, const struct buf *text, struct error *err);

/* Fails as a launch would if `text` were the project's trusted policy. */
int policy_check_project_text(const char *project, const struct buf *text, struct error *err);

/* The project that a launch with this --project (may be NULL) would have. Reads no policy file. */
int policy_find_project(const char *given, char **project, struct error *err);
