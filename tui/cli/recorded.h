/* What `replay` and `export` share. */
#pragma once

#include "sessions/store/recording.h"
#include "tui/cli/command.h"

#define FLAG_JOB                                                                                   \
    {                                                                                              \
        "job", "N", "The Nth command that was run beside the session's own", 0                     \
    }

/* Fails if a job other than the session's own left no output. */
int recorded_check_job(const struct session *session, int job, struct error *err);

/* Says so if the recording is not whole, and returns the exit status. */
int recorded_report(struct recording_info info, bool live);
