/* Records one job for the supervisor: on the event log's clock, written within a second, and with
 * a word to the user if anything is lost. */
#pragma once

#include "sessions/store/recorder.h"
#include "sessions/supervisor/service.h"

struct tape {
    struct supervisor *supervisor;
    struct recorder *recorder; /* NULL once closed */
    struct timer flush;
    bool told_failure, told_trim;
};

/* `term` is as in struct recorder_options. The tape must not move until it is closed. */
void tape_open(struct tape *tape, struct supervisor *supervisor, const struct job *job,
               const struct term *term);
void tape_output(struct tape *tape, enum job_stream stream, const char *data, size_t len);
void tape_resize(struct tape *tape, const struct job *job);
void tape_close(struct tape *tape);
