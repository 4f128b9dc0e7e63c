/* Playback loads every state record that it meets, so starting at one always gives the same screen
 * as playing through it. A resize is followed by one, since its result depends on the scrollback.
 */
#include "sessions/store/recorder.h"

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "sessions/store/zframe.h"
#include "sessions/term/snapshot.h"

#define CHUNK_BYTES (128U << 10)
#define KEY_BYTES (1U << 20) /* the most that a seek must play */
#define KEY_CHUNKS 600
#define SEGMENT_BYTES (2U << 20)

struct recorder {
    struct recorder_options options;
    struct term *own_term;

    struct buf plain; /* the chunk being gathered */
    struct chunk_head head;
    bool worth_writing;
    bool piped;

    struct zframe packer;
    struct buf prefix, stored;
    size_t bytes_since_key, chunks_since_key;

    int fd; /* -1: the next chunk starts a segment */
    uint64_t segment_bytes;
    bool trimmed;
};

static void gather(struct recorder *recorder, struct record record)
{
    struct chunk_head *head = &recorder->head;
    record.time_ms = MAX(record.time_ms, head->last_ms);
    if (!recorder->plain.len)
        head->first_ms = head->last_ms = record.time_ms;
    record_write(&recorder->plain, &record, head->last_ms);
    head->last_ms = record.time_ms;
}

struct recorder *recorder_new(const struct recorder_options *options)
{
    struct recorder *recorder = xcalloc(1, sizeof *recorder);
    recorder->options = *options;
    recorder->fd = -1;
    recorder->head.flags = CHUNK_KEY;
    gather(recorder, (struct record){ .kind = RECORD_START,
                                      .time_ms = options->start_ms,
                                      .cols = options->cols,
                                      .rows = options->rows });
    return recorder;
}

static uint64_t segment_limit(const struct recorder *recorder)
{
    uint64_t limit = recorder->options.limit_bytes;
    return limit ? MIN(SEGMENT_BYTES, limit / 8) : SEGMENT_BYTES;
}

/* Deletes the oldest segments until a new one fits. */
static void trim(struct recorder *recorder, const struct segments *list)
{
    const struct recorder_options *options = &recorder->options;
    uint64_t total = segment_limit(recorder);
    for (size_t i = list->count; options->limit_bytes && i--;) {
        AUTO_FREE char *path = segment_path(options->job, list->starts_ms[i]);
        struct stat st;
        if (fstatat(options->session_dir_fd, path, &st, AT_SYMLINK_NOFOLLOW) == 0)
            total += (uint64_t)st.st_size;
        if (total > options->limit_bytes && tree_remove(options->session_dir_fd, path) == 0)
            recorder->trimmed = true;
    }
}

static int open_segment(struct recorder *recorder)
{
    int dir_fd = recorder->options.session_dir_fd, job = recorder->options.job;
    __attribute__((cleanup(segments_clear))) struct segments list = { 0 };
    if (mkdirat(dir_fd, RECORDING_DIR, 0700) < 0)
        segments_list(&list, dir_fd, job);
    trim(recorder, &list);

    /* Names must rise, even if the clock has not. */
    int64_t start_ms = recorder->head.first_ms;
    if (list.count)
        start_ms = MAX(start_ms, list.starts_ms[list.count - 1] + 1);
    AUTO_FREE char *path = segment_path(job, start_ms);
    int fd = tree_open(dir_fd, path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return fd;
    recorder->fd = fd;
    recorder->segment_bytes = 0;
    return 0;
}

static int write_chunk(struct recorder *recorder)
{
    struct chunk_head *head = &recorder->head;
    struct buf *stored = &recorder->stored;
    /* A full chunk finds enough to repeat in itself. */
    bool prefixed = recorder->prefix.len && recorder->plain.len < CHUNK_BYTES;
    buf_truncate(stored, 0);
    buf_reserve(stored, CHUNK_HEAD_BYTES);
    buf_commit(stored, CHUNK_HEAD_BYTES);
    int result = zframe_pack(&recorder->packer, stored, recorder->plain.data, recorder->plain.len,
                             prefixed ? &recorder->prefix : NULL);
    if (result == 0 && recorder->fd < 0)
        result = open_segment(recorder);
    if (result < 0)
        return result;

    head->flags |= prefixed ? CHUNK_PREFIXED : 0;
    head->stored_bytes = (uint32_t)(stored->len - CHUNK_HEAD_BYTES);
    head->plain_bytes = (uint32_t)recorder->plain.len;
    chunk_head_write(stored->data, head);
    result = io_write_all(recorder->fd, stored->data, stored->len);
    recorder->segment_bytes += result == 0 ? stored->len : 0;
    return result;
}

static void catch_up(struct recorder *recorder)
{
    if (!recorder->own_term)
        recorder->own_term = term_new(recorder->options.cols, recorder->options.rows, 0);
    struct varint_reader in = { recorder->plain.data, recorder->plain.data + recorder->plain.len };
    for (struct record record; in.at < in.end && record_read(&in, &record, 0);)
        record_apply(&record, recorder->own_term);
}

static void gather_state(struct recorder *recorder)
{
    AUTO_BUF struct buf state = { 0 };
    term_save(recorder->own_term ? recorder->own_term : recorder->options.term, &state);
    gather(recorder, (struct record){ .kind = RECORD_STATE, .data = state.data, .len = state.len });
    recorder->head.flags = CHUNK_KEY;
    recorder->bytes_since_key = recorder->chunks_since_key = 0;
    buf_truncate(&recorder->prefix, 0);
}

static int end_chunk(struct recorder *recorder, bool force_key)
{
    int result = write_chunk(recorder);
    /* A segment that took nothing is tried again, so a full disk gets no litter of them. */
    bool retry = result < 0 && recorder->fd >= 0 && !recorder->segment_bytes &&
                 ftruncate(recorder->fd, 0) == 0;
    if (!retry && (result < 0 || recorder->segment_bytes >= segment_limit(recorder)))
        drop_fd(&recorder->fd);
    recorder->bytes_since_key += recorder->plain.len;
    bool key = force_key || retry || recorder->fd < 0 || recorder->bytes_since_key >= KEY_BYTES ||
               ++recorder->chunks_since_key >= KEY_CHUNKS;

    /* In a flood through a pipe, only the last lines before a key matter to the screen. */
    bool flood = recorder->piped && recorder->plain.len >= CHUNK_BYTES;
    if (!recorder->options.term && (key || !flood))
        catch_up(recorder);
    chunk_extend_prefix(&recorder->prefix, &recorder->plain);
    buf_truncate(&recorder->plain, 0);
    recorder->head.flags = 0;
    recorder->worth_writing = false;
    if (key)
        gather_state(recorder);
    return result;
}

int recorder_add(struct recorder *recorder, const struct record *record)
{
    struct record next = *record;
    /* What waits is at most a state or a start, and a chunk cannot span more than this. */
    if (recorder->plain.len)
        next.time_ms = MIN(next.time_ms, recorder->head.first_ms + UINT32_MAX);
    gather(recorder, next);
    recorder->worth_writing = true;
    recorder->piped = record->kind == RECORD_PIPED;

    bool resized = record->kind == RECORD_RESIZE;
    if (!resized && recorder->plain.len < CHUNK_BYTES)
        return 0;
    int result = end_chunk(recorder, resized);
    recorder->worth_writing = resized;
    return result;
}

int recorder_flush(struct recorder *recorder)
{
    int result = recorder->worth_writing ? end_chunk(recorder, false) : 0;
    zframe_clear(&recorder->packer);
    buf_clear(&recorder->stored);
    struct buf waiting = { 0 };
    buf_add(&waiting, recorder->plain.data, recorder->plain.len);
    buf_clear(&recorder->plain);
    recorder->plain = waiting;
    return result;
}

bool recorder_has_trimmed(const struct recorder *recorder)
{
    return recorder->trimmed;
}

int recorder_close(struct recorder *recorder)
{
    if (!recorder)
        return 0;
    int result = recorder->worth_writing ? write_chunk(recorder) : 0;
    drop_fd(&recorder->fd);
    term_free(recorder->own_term);
    zframe_clear(&recorder->packer);
    buf_clear(&recorder->plain);
    buf_clear(&recorder->prefix);
    buf_clear(&recorder->stored);
    free(recorder);
    return result;
}
