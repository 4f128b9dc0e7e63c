/* What `run` and `resume` share: choosing how the command meets the user, and seeing it through. */
#pragma once

#include "sessions/api/launch.h"
#include "tui/cli/command.h"

extern const struct flag start_flags[];

/* Prints them, and waits for Enter if the workbench would cover them. */
int start_show_notices(const struct args *args, const struct policy *policy, struct error *err);

/* Starts a new session under `policy`, or else resumes `reference`. Returns the exit status. */
int start_command(const struct args *args, const struct policy *policy, const char *reference,
                  char *const *command, struct error *err);
