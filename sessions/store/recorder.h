/* Writes one run of one job's terminal output. Until there is output it makes no file and holds
 * next to no memory. After a failed write it carries on in a new segment. */
#pragma once

#include "sessions/store/record.h"

#define RECORDER_DEFAULT_LIMIT (256U << 20)

struct recorder_options {
    int session_dir_fd; /* borrowed */
    int job;
    int cols, rows;
    int64_t start_ms;
    uint64_t limit_bytes; /* of this job's segments; past it the oldest are deleted. 0: no limit */
    /* A terminal that has already seen each record when it is added, or NULL to have the recorder
     * keep one of its own. Borrowed. */
    const struct term *term;
};

struct recorder;
struct recorder *recorder_new(const struct recorder_options *options);
/* Writes what is left, and frees the recorder. Accepts NULL. */
int recorder_close(struct recorder *recorder);

/* Takes output or a resize. A time before the last one counts as that one. Writes a chunk when
 * enough has gathered. */
int recorder_add(struct recorder *recorder, const struct record *record);

/* Writes what has gathered, and gives its working memory back. */
int recorder_flush(struct recorder *recorder);

/* Whether old output was deleted to stay within the limit. */
bool recorder_has_trimmed(const struct recorder *recorder);
