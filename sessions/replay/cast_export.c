/* A cast's strings must be whole UTF-8, so a character that was split between two reads is held
 * back until it is complete. */
#include <inttypes.h>

#include "engine/base/mem.h"
#include "sessions/replay/cast.h"
#include "sessions/store/events.h"
#include "sessions/term/snapshot.h"

struct cast_writer {
    FILE *out;
    int version;
    int64_t start_ms, last_ms;
    int cols, rows;
    struct buf text, line;
    struct event_reader *events;
    cJSON *next_event;
};

static void writer_clear(struct cast_writer *writer)
{
    buf_clear(&writer->text);
    buf_clear(&writer->line);
    events_close(writer->events);
    cJSON_Delete(writer->next_event);
}

static void write_line(struct cast_writer *writer, const cJSON *json, const char *ending)
{
    json_print(&writer->line, json);
    buf_add_str(&writer->line, ending);
    fwrite(writer->line.data, 1, writer->line.len, writer->out);
    buf_truncate(&writer->line, 0);
}

static void write_event(struct cast_writer *writer, int64_t time_ms, char code, const char *data)
{
    time_ms = MAX(time_ms, writer->last_ms);
    int64_t ms = time_ms - (writer->version == 2 ? writer->start_ms : writer->last_ms);
    writer->last_ms = time_ms;
    AUTO_JSON cJSON *string = cJSON_CreateStringReference(data);
    buf_printf(&writer->line, "[%" PRId64 ".%03d, \"%c\", ", ms / 1000, (int)(ms % 1000), code);
    write_line(writer, string, "]\n");
}

static void write_header(struct cast_writer *writer, const struct session *session)
{
    AUTO_JSON cJSON *header = cJSON_CreateObject();
    json_set_int(header, "version", writer->version);
    if (writer->version == 2) {
        json_set_int(header, "width", writer->cols);
        json_set_int(header, "height", writer->rows);
        json_set_str(cJSON_AddObjectToObject(header, "env"), "TERM", "xterm-256color");
    } else {
        cJSON *term = cJSON_AddObjectToObject(header, "term");
        json_set_int(term, "cols", writer->cols);
        json_set_int(term, "rows", writer->rows);
        json_set_str(term, "type", "xterm-256color");
    }
    json_set_int(header, "timestamp", writer->start_ms / 1000);
    json_set_str(header, "title", session_label(session));
    write_line(writer, header, "\n");
}

static void write_markers(struct cast_writer *writer, int64_t until_ms)
{
    while (writer->next_event && json_int(writer->next_event, "time", 0) <= until_ms) {
        AUTO_JSON cJSON *event = writer->next_event;
        writer->next_event = events_next(writer->events);
        if (!event_is_milestone(event))
            continue;
        AUTO_BUF struct buf label = { 0 };
        buf_printf(&label, "%s: ", json_str(event, "type", ""));
        event_describe(&label, event);
        write_event(writer, json_int(event, "time", 0), 'm', label.data);
    }
}

/* The length of `text` without a last character that may yet be completed. */
static size_t whole_length(const struct buf *text)
{
    for (size_t back = 1; back <= MIN(text->len, 3); back++) {
        uint8_t byte = (uint8_t)text->data[text->len - back];
        if (byte >= 0xc0)
            return back < (byte >= 0xf0   ? 4U
                           : byte >= 0xe0 ? 3U
                                          : 2U)
                       ? text->len - back
                       : text->len;
        if (byte < 0x80)
            break;
    }
    return text->len;
}

static void write_output(struct cast_writer *writer, const struct record *record)
{
    struct buf *text = &writer->text;
    char *room = buf_reserve(text, 2 * record->len), *at = room;
    for (size_t i = 0; i < record->len; i++) {
        if (record->data[i] == '\n' && record->kind == RECORD_PIPED)
            *at++ = '\r';
        if (record->data[i]) /* a NUL does nothing on a terminal */
            *at++ = record->data[i];
    }
    buf_commit(text, (size_t)(at - room));

    size_t len = whole_length(text);
    AUTO_FREE char *whole = xstrndup(text->data, len);
    buf_consume(text, len);
    if (len)
        write_event(writer, record->time_ms, 'o', whole);
}

static void write_size(struct cast_writer *writer, int64_t time_ms, const struct term *term)
{
    struct term_info info = term_info(term);
    if (info.cols == writer->cols && info.rows == writer->rows)
        return;
    writer->cols = info.cols;
    writer->rows = info.rows;
    AUTO_FREE char *size = xasprintf("%dx%d", info.cols, info.rows);
    write_event(writer, time_ms, 'r', size);
}

/* `term` is fed no output: it only holds sizes and states. */
static void write_record(struct cast_writer *writer, const struct record *record, struct term *term,
                         bool after_gap)
{
    if (record->kind >= RECORD_OUTPUT) {
        write_output(writer, record);
        return;
    }
    if (record->kind == RECORD_STATE && !after_gap)
        return;
    record_apply(record, term);
    write_size(writer, record->time_ms, term);
    if (record->kind == RECORD_STATE) {
        AUTO_BUF struct buf screen = { 0 };
        term_paint(term, &screen);
        write_event(writer, record->time_ms, 'o', screen.data);
    } else if (record->kind == RECORD_START && record->time_ms > writer->start_ms) {
        write_event(writer, record->time_ms, 'o', "\033c");
    }
}

int cast_export(const struct session *session, int job, int version, FILE *out,
                struct recording_info *info, struct error *err)
{
    AUTO_RECORDING struct recording *recording = NULL;
    int result = recording_open(&recording, session->dir_fd, job, err);
    if (result < 0)
        return result;
    recording_rewind(recording, 0);
    const struct record *record = recording_peek(recording);
    AUTO_TERM struct term *term = term_new(80, 24, 0);
    if (record)
        record_apply(record, term);

    __attribute__((cleanup(writer_clear))) struct cast_writer writer = {
        .out = out,
        .version = version,
        .start_ms = record ? record->time_ms : session->created_ms,
        .cols = term_info(term).cols,
        .rows = term_info(term).rows,
        .events = events_open(session->dir_fd),
    };
    writer.last_ms = writer.start_ms;
    events_seek_time(writer.events, writer.start_ms);
    writer.next_event = events_next(writer.events);
    write_header(&writer, session);

    for (bool first = true; !ferror(out) && (record = recording_peek(recording)); first = false) {
        write_markers(&writer, record->time_ms);
        write_record(&writer, record, term, first || recording_info(recording).damaged);
        recording_skip(recording);
    }
    /* Decisions made after the end, perhaps days later, would only add silence. */
    write_markers(&writer, session_is_live(session) ? INT64_MAX : session->ended_ms);
    if (version == 3 && job == 0 && session->exit_code >= 0) {
        AUTO_FREE char *status = xasprintf("%d", session->exit_code);
        write_event(&writer, writer.last_ms, 'x', status);
    }
    *info = recording_info(recording);
    return fflush(out) != 0 || ferror(out) ? error_set(err, errno, "cannot write the cast") : 0;
}
