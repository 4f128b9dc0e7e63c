/* A recording that cannot be written never stops the agent. */
#include "sessions/supervisor/tape.h"

#include <malloc.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/policy/policy.h"
#include "sessions/store/events.h"

#define FLUSH_MS 800
#define MIN_LIMIT (1U << 20)

static uint64_t limit_bytes(const struct supervisor *supervisor)
{
    uint64_t bytes = supervisor->policy->limits.record_bytes;
    return bytes ? MAX(bytes, MIN_LIMIT) : RECORDER_DEFAULT_LIMIT;
}

void tape_open(struct tape *tape, struct supervisor *supervisor, const struct job *job,
               const struct term *term)
{
    struct recorder_options options = {
        .session_dir_fd = supervisor->session->dir_fd,
        .job = job->id,
        .cols = job->size.ws_col,
        .rows = job->size.ws_row,
        .start_ms = clock_wall_ms(),
        .limit_bytes = limit_bytes(supervisor),
        .term = term,
    };
    *tape = (struct tape){ .supervisor = supervisor, .recorder = recorder_new(&options) };
}

static void report(struct tape *tape, int result)
{
    if (result < 0 && !tape->told_failure) {
        tape->told_failure = true;
        supervisor_say(tape->supervisor, "some output is missing from the recording: %s",
                       strerror(-result));
    }
    if (tape->recorder && recorder_has_trimmed(tape->recorder) && !tape->told_trim) {
        tape->told_trim = true;
        events_append(tape->supervisor->session->dir_fd, "trimmed", NULL);
    }
}

static void flush(void *data)
{
    struct tape *tape = data;
    report(tape, recorder_flush(tape->recorder));
    malloc_trim(0); /* this may be the last thing before a long sleep */
}

static void add(struct tape *tape, struct record record)
{
    if (!tape->recorder || !tape->supervisor->policy->capture_output)
        return;
    record.time_ms = clock_wall_ms();
    report(tape, recorder_add(tape->recorder, &record));
    if (!timer_pending(&tape->flush))
        timer_start(&tape->flush, tape->supervisor->loop, FLUSH_MS, flush, tape);
}

void tape_output(struct tape *tape, enum job_stream stream, const char *data, size_t len)
{
    enum record_kind kind = stream == JOB_TERMINAL ? RECORD_OUTPUT : RECORD_PIPED;
    add(tape, (struct record){ .kind = kind, .data = data, .len = len });
}

void tape_resize(struct tape *tape, const struct job *job)
{
    add(tape, (struct record){
                  .kind = RECORD_RESIZE, .cols = job->size.ws_col, .rows = job->size.ws_row });
}

void tape_close(struct tape *tape)
{
    timer_stop(&tape->flush);
    report(tape, recorder_close(take_ptr(&tape->recorder)));
}
