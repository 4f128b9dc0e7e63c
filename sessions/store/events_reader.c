/* Reading the event log, which may be growing, damaged, or a stranger's. Memory stays within two
 * parts of it, whatever it holds. */
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "sessions/store/events.h"
#include "sessions/store/events_archive.h"
#include "sessions/store/growth.h"

#define READ_BYTES (32U << 10)
#define EVENT_OPENING "{\"time\":"

struct event_reader {
    int dir_fd, fd, watch_fd;
    struct events_archive archive;
    struct buf window; /* the log from `window_offset` on */
    uint64_t window_offset;
    size_t next;   /* in the window */
    bool mid_line; /* the bytes up to the next newline are not an event */
    uint64_t last_offset;
    size_t damaged;
};

struct event_reader *events_open(int session_dir_fd)
{
    struct event_reader *reader = xcalloc(1, sizeof *reader);
    reader->dir_fd = session_dir_fd;
    reader->fd = reader->watch_fd = reader->archive.fd = -1;
    return reader;
}

void events_close(struct event_reader *reader)
{
    if (!reader)
        return;
    drop_fd(&reader->fd);
    drop_fd(&reader->watch_fd);
    events_archive_clear(&reader->archive);
    buf_clear(&reader->window);
    free(reader);
}

static bool open_log(struct event_reader *reader)
{
    if (reader->fd < 0)
        reader->fd = tree_open_regular(reader->dir_fd, EVENTS_FILE, NULL);
    return reader->fd >= 0;
}

/* Appends to the window; false at the end of the log. */
static bool fill(struct event_reader *reader)
{
    if (!open_log(reader))
        return false;
    buf_consume(&reader->window, reader->next);
    reader->window_offset += reader->next;
    reader->next = 0;

    uint64_t offset = reader->window_offset + reader->window.len;
    size_t within = offset % EVENTS_PART_BYTES;
    char *room = buf_reserve(&reader->window, EVENTS_PART_BYTES);
    ssize_t got =
        pread(reader->fd, room, MIN(READ_BYTES, EVENTS_PART_BYTES - within), (off_t)offset);
    if (got <= 0)
        return false;
    /* No event holds a NUL, so this is a hole. */
    if (memchr(room, '\0', (size_t)got)) {
        if (events_archive_read(&reader->archive, reader->dir_fd, offset / EVENTS_PART_BYTES,
                                room) == 0) {
            got = (ssize_t)(EVENTS_PART_BYTES - within);
            memmove(room, room + within, (size_t)got);
        } else if (pread(reader->fd, room, (size_t)got, (off_t)offset) != got) {
            return false;
        }
    }
    buf_commit(&reader->window, (size_t)got);
    return true;
}

static cJSON *parse(const char *text, size_t len)
{
    const char *end = NULL;
    cJSON *event = cJSON_ParseWithLengthOpts(text, len, &end, false);
    if (end == text + len && json_int(event, "time", -1) >= 0 && json_str(event, "type", NULL))
        return event;
    cJSON_Delete(event);
    return NULL;
}

/* A write that was cut short has the next event straight behind it, on the same line. */
static cJSON *salvage(const char *line, size_t len)
{
    const char *last = NULL, *end = line + len;
    for (const char *at = line; at && at < end;) {
        at = memmem(at + 1, (size_t)(end - at - 1), EVENT_OPENING, strlen(EVENT_OPENING));
        last = at ? at : last;
    }
    return last ? parse(last, (size_t)(end - last)) : NULL;
}

static bool has_grown(const struct event_reader *reader)
{
    return reader->watch_fd >= 0 &&
           (growth_drain(reader->watch_fd, reader->dir_fd) & GROWTH_EVENTS);
}

cJSON *events_next(struct event_reader *reader)
{
    for (;;) {
        const char *line = buf_str(&reader->window) + reader->next;
        size_t left = reader->window.len - reader->next;
        const char *newline = memchr(line, '\n', left);
        if (!newline) {
            if (left > 2 * EVENT_MAX_BYTES) {
                reader->next += left;
                reader->damaged += !reader->mid_line;
                reader->mid_line = true;
            }
            if (!fill(reader) && !has_grown(reader))
                return NULL;
            continue;
        }

        size_t len = (size_t)(newline - line);
        uint64_t offset = reader->window_offset + reader->next;
        reader->next += len + 1;
        if (reader->mid_line) {
            reader->mid_line = false;
            continue;
        }
        cJSON *event = parse(line, len);
        if (!event) {
            reader->damaged++;
            event = salvage(line, len);
        }
        if (event) {
            reader->last_offset = offset;
            return event;
        }
    }
}

uint64_t events_tell(const struct event_reader *reader)
{
    return reader->last_offset;
}

uint64_t events_size(struct event_reader *reader)
{
    struct stat st;
    return open_log(reader) && fstat(reader->fd, &st) == 0 ? (uint64_t)st.st_size : 0;
}

void events_seek(struct event_reader *reader, uint64_t offset)
{
    /* From one byte earlier, which is a newline if an event begins at `offset`. */
    reader->mid_line = offset > 0;
    reader->damaged = 0;
    offset -= reader->mid_line;
    if (offset < reader->window_offset || offset > reader->window_offset + reader->window.len) {
        buf_truncate(&reader->window, 0);
        reader->window_offset = offset;
    }
    reader->next = offset - reader->window_offset;
}

uint64_t events_seek_time(struct event_reader *reader, int64_t time_ms)
{
    uint64_t low = 0, high = events_size(reader);
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        events_seek(reader, middle);
        AUTO_JSON cJSON *event = events_next(reader);
        if (event && json_int(event, "time", 0) < time_ms)
            low = reader->last_offset + 1;
        else
            high = middle;
    }
    events_seek(reader, low);
    return low;
}

size_t events_damaged(const struct event_reader *reader)
{
    return reader->damaged;
}

bool events_cut(const struct event_reader *reader)
{
    return reader->next < reader->window.len;
}

int events_watch(struct event_reader *reader)
{
    if (reader->watch_fd < 0)
        reader->watch_fd = growth_watch(reader->dir_fd);
    return reader->watch_fd;
}
