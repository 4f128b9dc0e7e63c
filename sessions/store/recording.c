/* A segment's chunk heads are read once, into an index; chunks are unpacked one at a time. */
#include "sessions/store/recording.h"

#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "sessions/store/zframe.h"

#define SCAN_BYTES (32U << 10)
#define SEGMENT_MAX_CHUNKS 200000 /* several times what a recorder writes */
#define NEAR_CHUNKS 2

struct chunk {
    struct chunk_head head;
    off_t offset; /* of what follows the head */
};

struct segment {
    int64_t start_ms; /* -1: none is open */
    int64_t last_ms;
    int fd;
    struct chunk *chunks;
    size_t count;
    off_t scanned;
    int tail; /* what follows the last whole chunk: 0, -ENODATA if cut, or chunk_head_read's error
               */
};

struct recording {
    int dir_fd, job;
    struct segments list;
    struct recording_info info;

    struct segment segment;
    size_t next_chunk;
    bool needs_key;

    struct zframe unpacker;
    struct buf stored, plain, prefix;
    struct chunk_head head; /* of the chunk in `plain` */
    struct varint_reader rest;
    struct record record;
    int64_t time_ms; /* the last record's */
    bool peeked;
};

/* The number of segments that start before `time_ms`. */
static size_t segments_before(const struct recording *recording, int64_t time_ms)
{
    size_t low = 0, high = recording->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (recording->list.starts_ms[middle] < time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The start of the segment after the open one, or INT64_MAX. */
static int64_t next_start(const struct recording *recording)
{
    size_t index = segments_before(recording, recording->segment.start_ms + 1);
    return index < recording->list.count ? recording->list.starts_ms[index] : INT64_MAX;
}

static void segment_close(struct segment *segment)
{
    drop_fd(&segment->fd);
    free(segment->chunks);
    *segment = (struct segment){ .start_ms = -1, .fd = -1 };
}

/* Indexes the chunks added since the last call, forcing their times in order and up to `end_ms`. */
static void segment_scan(struct segment *segment, int64_t end_ms)
{
    struct stat st;
    if (segment->fd < 0 || fstat(segment->fd, &st) < 0)
        return;
    AUTO_FREE char *window = xmalloc(SCAN_BYTES);
    off_t window_start = 0, window_end = 0;
    for (segment->tail = 0; segment->scanned < st.st_size;) {
        struct chunk chunk = { .offset = segment->scanned + CHUNK_HEAD_BYTES };
        if (chunk.offset > window_end) {
            ssize_t got = pread(segment->fd, window, SCAN_BYTES, segment->scanned);
            window_start = segment->scanned;
            window_end = window_start + MAX(got, 0);
        }
        if (chunk.offset > window_end)
            segment->tail = -ENODATA;
        else if (segment->count == SEGMENT_MAX_CHUNKS)
            segment->tail = -EBADMSG;
        else
            segment->tail =
                chunk_head_read(window + (segment->scanned - window_start), &chunk.head);
        if (!segment->tail && chunk.offset + chunk.head.stored_bytes > st.st_size)
            segment->tail = -ENODATA;
        if (segment->tail)
            return;

        chunk.head.first_ms = MIN(MAX(chunk.head.first_ms, segment->last_ms), end_ms);
        chunk.head.last_ms = MIN(MAX(chunk.head.last_ms, chunk.head.first_ms), end_ms);
        segment->last_ms = chunk.head.last_ms;
        segment->scanned = chunk.offset + chunk.head.stored_bytes;
        *ARRAY_PUSH(segment->chunks, segment->count) = chunk;
    }
}

static void segment_open(const struct recording *recording, struct segment *segment, size_t index)
{
    const struct segments *list = &recording->list;
    if (segment->start_ms != list->starts_ms[index]) {
        segment_close(segment);
        segment->start_ms = segment->last_ms = list->starts_ms[index];
        AUTO_FREE char *path = segment_path(recording->job, segment->start_ms);
        int fd = tree_open_regular(recording->dir_fd, path, NULL);
        segment->fd = MAX(fd, -1);
    }
    segment_scan(segment, index + 1 < list->count ? list->starts_ms[index + 1] : INT64_MAX);
}

static void note_damage(struct recording *recording, int64_t time_ms)
{
    struct recording_info *info = &recording->info;
    info->damage_ms = info->damaged ? MIN(info->damage_ms, time_ms) : time_ms;
    info->damaged = true;
}

/* Returns the state of the last segment's tail. */
static int survey(struct recording *recording)
{
    struct segments *list = &recording->list;
    segments_list(list, recording->dir_fd, recording->job);
    recording->info.empty = list->count == 0;
    if (recording->info.empty)
        return 0;

    __attribute__((cleanup(segment_close))) struct segment other = { .start_ms = -1, .fd = -1 };
    segment_scan(&recording->segment, next_start(recording));
    struct segment *last = next_start(recording) == INT64_MAX ? &recording->segment : &other;
    segment_open(recording, last, list->count - 1);
    recording->info.first_ms = list->starts_ms[0];
    recording->info.last_ms = last->last_ms;
    recording->info.cut = last->tail == -ENODATA;
    if (last->tail && !recording->info.cut)
        note_damage(recording, last->last_ms);
    return last->tail;
}

int recording_open(struct recording **out, int session_dir_fd, int job, struct error *err)
{
    AUTO_RECORDING struct recording *recording = xcalloc(1, sizeof *recording);
    recording->dir_fd = session_dir_fd;
    recording->job = job;
    recording->segment = (struct segment){ .start_ms = -1, .fd = -1 };
    if (survey(recording) == -ENOTSUP)
        return error_say(err, ENOTSUP, "a newer release of Holdfast made this recording");
    *out = take_ptr(&recording);
    return 0;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    segments_clear(&recording->list);
    segment_close(&recording->segment);
    zframe_clear(&recording->unpacker);
    buf_clear(&recording->stored);
    buf_clear(&recording->plain);
    buf_clear(&recording->prefix);
    free(recording);
}

struct recording_info recording_info(const struct recording *recording)
{
    return recording->info;
}

void recording_refresh(struct recording *recording)
{
    survey(recording);
}

/* Unpacks the next chunk of the open segment, if it can be played. */
static bool load_chunk(struct recording *recording)
{
    const struct chunk *chunk = &recording->segment.chunks[recording->next_chunk++];
    const struct chunk_head *head = &chunk->head;
    if (head->flags & CHUNK_KEY)
        buf_truncate(&recording->prefix, 0);
    else if (recording->needs_key)
        return false;

    char *stored = buf_reserve(&recording->stored, head->stored_bytes);
    buf_truncate(&recording->plain, 0);
    recording->rest = (struct varint_reader){ 0 };
    recording->needs_key =
        pread(recording->segment.fd, stored, head->stored_bytes, chunk->offset) !=
            head->stored_bytes ||
        zframe_unpack(&recording->unpacker, &recording->plain, stored, head->stored_bytes,
                      head->plain_bytes,
                      head->flags & CHUNK_PREFIXED ? &recording->prefix : NULL) < 0;
    if (recording->needs_key) {
        note_damage(recording, head->first_ms);
        return false;
    }
    chunk_extend_prefix(&recording->prefix, &recording->plain);
    recording->rest.at = recording->plain.data;
    recording->rest.end = recording->plain.data + recording->plain.len;
    recording->head = *head;
    recording->time_ms = head->first_ms;
    return true;
}

static void enter_segment(struct recording *recording, size_t index)
{
    segment_open(recording, &recording->segment, index);
    recording->next_chunk = 0;
    recording->needs_key = true;
    recording->peeked = false;
    recording->rest = (struct varint_reader){ 0 };
}

int64_t recording_rewind(struct recording *recording, int64_t time_ms)
{
    const struct segment *segment = &recording->segment;
    for (size_t index = segments_before(recording, time_ms); index--;) {
        enter_segment(recording, index);
        for (size_t i = segment->count; i--;) {
            recording->next_chunk = i;
            if (segment->chunks[i].head.first_ms < time_ms && load_chunk(recording))
                return recording->time_ms;
        }
    }
    if (!recording->info.empty)
        enter_segment(recording, 0);
    return recording->info.first_ms;
}

bool recording_is_near(const struct recording *recording, int64_t time_ms)
{
    const struct segment *segment = &recording->segment;
    if (!recording->plain.len || next_start(recording) < time_ms)
        return false;
    for (size_t i = recording->next_chunk + NEAR_CHUNKS; i < segment->count; i++) {
        if (segment->chunks[i].head.first_ms >= time_ms)
            break;
        if (segment->chunks[i].head.flags & CHUNK_KEY)
            return false;
    }
    return true;
}

/* Moves on to the next chunk that can be played; false at the end. */
static bool advance(struct recording *recording)
{
    struct segment *segment = &recording->segment;
    for (;;) {
        while (recording->next_chunk < segment->count)
            if (load_chunk(recording))
                return true;
        size_t index = segments_before(recording, segment->start_ms + 1);
        if (index == recording->list.count)
            return false;
        if (segment->tail)
            note_damage(recording, segment->last_ms);
        enter_segment(recording, index);
    }
}

const struct record *recording_peek(struct recording *recording)
{
    struct record *record = &recording->record;
    while (!recording->peeked) {
        if (recording->rest.at == recording->rest.end) {
            if (!advance(recording))
                return NULL;
        } else if (record_read(&recording->rest, record, recording->time_ms)) {
            record->time_ms = recording->time_ms = MIN(record->time_ms, recording->head.last_ms);
            recording->peeked = true;
        } else {
            note_damage(recording, recording->time_ms);
            recording->rest = (struct varint_reader){ 0 };
            recording->needs_key = true;
        }
    }
    return record;
}

void recording_skip(struct recording *recording)
{
    recording->peeked = false;
}
