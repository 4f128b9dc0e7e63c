/* Encoding and decoding of records, chunk heads and segment names. */
#include "sessions/store/record.h"

#include <endian.h>
#include <inttypes.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/base/tree.h"
#include "sessions/term/snapshot.h"

static bool has_size(enum record_kind kind)
{
    return kind == RECORD_START || kind == RECORD_RESIZE;
}

void record_write(struct buf *out, const struct record *record, int64_t before_ms)
{
    varint_add(out, record->kind);
    varint_add(out, (uint64_t)(record->time_ms - before_ms));
    if (has_size(record->kind)) {
        varint_add(out, (uint64_t)MIN(record->cols, TERM_MAX_COLS));
        varint_add(out, (uint64_t)MIN(record->rows, TERM_MAX_ROWS));
    } else {
        varint_add_bytes(out, record->data, record->len);
    }
}

bool record_read(struct varint_reader *in, struct record *record, int64_t before_ms)
{
    *record = (struct record){ .kind = (enum record_kind)varint_read(in, RECORD_PIPED) };
    record->time_ms = before_ms + (int64_t)varint_read(in, UINT32_MAX);
    if (has_size(record->kind)) {
        record->cols = (int)varint_read(in, TERM_MAX_COLS);
        record->rows = (int)varint_read(in, TERM_MAX_ROWS);
    } else {
        record->data = varint_read_bytes(in, CHUNK_MAX_BYTES, &record->len);
    }
    return !in->failed;
}

void record_apply(const struct record *record, struct term *term)
{
    switch (record->kind) {
    case RECORD_START:
        term_reset(term, record->cols, record->rows);
        break;
    case RECORD_STATE:
        term_load(term, record->data, record->len);
        break;
    case RECORD_RESIZE:
        term_resize(term, record->cols, record->rows);
        break;
    case RECORD_OUTPUT:
        term_feed(term, record->data, record->len);
        break;
    case RECORD_PIPED:
        term_feed_piped(term, record->data, record->len);
        break;
    }
}

/* Little-endian. */
struct __attribute__((packed)) stored_head {
    char magic[2];
    uint8_t version, flags;
    uint32_t stored_bytes, plain_bytes;
    uint64_t first_ms;
    uint32_t span_ms;
    uint32_t check;
};
_Static_assert(sizeof(struct stored_head) == CHUNK_HEAD_BYTES, "the format is fixed");

/* Of all but the check itself. */
static uint32_t head_check(const struct stored_head *head)
{
    return htole32(text_hash(head, offsetof(struct stored_head, check)));
}

void chunk_head_write(char out[CHUNK_HEAD_BYTES], const struct chunk_head *head)
{
    struct stored_head stored = {
        .magic = { 'H', 'F' },
        .version = RECORDING_VERSION,
        .flags = (uint8_t)head->flags,
        .stored_bytes = htole32(head->stored_bytes),
        .plain_bytes = htole32(head->plain_bytes),
        .first_ms = htole64((uint64_t)head->first_ms),
        .span_ms = htole32((uint32_t)(head->last_ms - head->first_ms)),
    };
    stored.check = head_check(&stored);
    memcpy(out, &stored, sizeof stored);
}

int chunk_head_read(const char bytes[CHUNK_HEAD_BYTES], struct chunk_head *head)
{
    struct stored_head stored;
    memcpy(&stored, bytes, sizeof stored);
    if (stored.check != head_check(&stored))
        return -EBADMSG;
    if (stored.version != RECORDING_VERSION)
        return -ENOTSUP;
    if (le64toh(stored.first_ms) > RECORDING_MAX_TIME)
        return -EBADMSG;
    *head = (struct chunk_head){
        .flags = stored.flags,
        .stored_bytes = le32toh(stored.stored_bytes),
        .plain_bytes = le32toh(stored.plain_bytes),
        .first_ms = (int64_t)le64toh(stored.first_ms),
        .last_ms = (int64_t)le64toh(stored.first_ms) + le32toh(stored.span_ms),
    };
    return MAX(head->stored_bytes, head->plain_bytes) > CHUNK_MAX_BYTES ? -EBADMSG : 0;
}

void chunk_extend_prefix(struct buf *prefix, const struct buf *plain)
{
    size_t taken = MIN(plain->len, CHUNK_PREFIX_BYTES);
    if (prefix->len + taken > CHUNK_PREFIX_BYTES)
        buf_consume(prefix, prefix->len + taken - CHUNK_PREFIX_BYTES);
    buf_add(prefix, buf_str(plain) + plain->len - taken, taken);
}

char *segment_path(int job, int64_t start_ms)
{
    return xasprintf(RECORDING_DIR "/%d-%" PRId64 SEGMENT_SUFFIX, job, start_ms);
}

static int compare_times(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

void segments_list(struct segments *list, int session_dir_fd, int job)
{
    segments_clear(list);
    AUTO_DIR DIR *dir = tree_open_dir(session_dir_fd, RECORDING_DIR);
    for (struct dirent *entry = NULL; dir && (entry = tree_next(dir));) {
        const char *dash = strchr(entry->d_name, '-');
        int64_t start_ms = dash ? strtoll(dash + 1, NULL, 10) : -1;
        AUTO_FREE char *path = segment_path(job, start_ms);
        if (start_ms >= 0 && start_ms <= RECORDING_MAX_TIME &&
            str_eq(path + sizeof RECORDING_DIR, entry->d_name))
            *ARRAY_PUSH(list->starts_ms, list->count) = start_ms;
    }
    if (list->count)
        qsort(list->starts_ms, list->count, sizeof *list->starts_ms, compare_times);
}

void segments_clear(struct segments *list)
{
    free(take_ptr(&list->starts_ms));
    list->count = 0;
}
