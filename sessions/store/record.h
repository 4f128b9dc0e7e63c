/* The stored form of terminal output (docs/replay.md). Records are gathered into compressed
 * chunks, and chunks are appended to segment files. A key chunk starts with the terminal's whole
 * state, so playback can begin there; every segment starts with one. */
#pragma once

#include "sessions/term/term.h"
#include "sessions/term/varint.h"

#define RECORDING_DIR "output"
#define SEGMENT_SUFFIX ".rec"
#define RECORDING_VERSION 1
#define RECORDING_MAX_TIME ((int64_t)1 << 48)

enum record_kind {
    RECORD_START,  /* a run begins on a blank terminal of `cols` by `rows` */
    RECORD_STATE,  /* `data` is a snapshot (sessions/term/snapshot.h) */
    RECORD_RESIZE, /* to `cols` by `rows` */
    RECORD_OUTPUT, /* `data` went to a terminal */
    RECORD_PIPED,  /* `data` went to a pipe */
};

struct record {
    enum record_kind kind;
    int64_t time_ms;
    const char *data;
    size_t len;
    int cols, rows;
};

/* Times are stored as the distance from the record before, which is at `before_ms`. */
void record_write(struct buf *out, const struct record *record, int64_t before_ms);
bool record_read(struct varint_reader *in, struct record *record, int64_t before_ms);
void record_apply(const struct record *record, struct term *term);

#define CHUNK_HEAD_BYTES 28
#define CHUNK_MAX_BYTES (40U << 20) /* a snapshot of the largest terminal fits */
#define CHUNK_PREFIX_BYTES (64U << 10)

enum chunk_flag {
    CHUNK_KEY = 1,
    CHUNK_PREFIXED = 2, /* compressed against the last plain bytes since the key chunk began */
};

struct chunk_head {
    unsigned flags;
    uint32_t stored_bytes, plain_bytes;
    int64_t first_ms, last_ms;
};

void chunk_head_write(char out[CHUNK_HEAD_BYTES], const struct chunk_head *head);
/* -ENOTSUP for a sound head of a later version, -EBADMSG for a damaged one. */
int chunk_head_read(const char bytes[CHUNK_HEAD_BYTES], struct chunk_head *head);
/* Makes `prefix` what the chunk after `plain` is compressed against. */
void chunk_extend_prefix(struct buf *prefix, const struct buf *plain);

/* One job's segments, oldest first, each known by the time at which it starts. */
struct segments {
    int64_t *starts_ms;
    size_t count;
};
void segments_list(struct segments *list, int session_dir_fd, int job);
void segments_clear(struct segments *list);
char *segment_path(int job, int64_t start_ms); /* in the session's directory; the caller's */
