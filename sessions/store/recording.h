/* Reads one job's recording, which may be growing, damaged, or a stranger's. Only one segment is
 * looked at at a time, so neither time nor memory depends on the recording's length. Past damage,
 * reading resumes at the next sound key chunk. Times never fall. */
#pragma once

#include "engine/base/error.h"
#include "sessions/store/record.h"

struct recording;

/* A job without output has an empty recording. `session_dir_fd` is borrowed. */
int recording_open(struct recording **out, int session_dir_fd, int job, struct error *err);
void recording_close(struct recording *recording);

static inline void drop_recording(struct recording **recording)
{
    recording_close(*recording);
}
#define AUTO_RECORDING __attribute__((cleanup(drop_recording)))

struct recording_info {
    bool empty;
    int64_t first_ms, last_ms;
    bool cut;     /* it ends in part of a chunk, which is no fault while it is being written */
    bool damaged; /* as far as it was read */
    int64_t damage_ms;
};
struct recording_info recording_info(const struct recording *recording);

/* Notices what was added or trimmed since it was opened. */
void recording_refresh(struct recording *recording);

/* Goes to the last key chunk that starts before `time_ms`, else to the first. Returns its time. */
int64_t recording_rewind(struct recording *recording, int64_t time_ms);
/* Whether reading on reaches `time_ms` as quickly as a rewind would. */
bool recording_is_near(const struct recording *recording, int64_t time_ms);

/* The next record, or NULL at the end. It is valid until the recording is next used. */
const struct record *recording_peek(struct recording *recording);
void recording_skip(struct recording *recording); /* passes the record that was peeked at */
