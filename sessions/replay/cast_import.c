/* A cast has no key frames, so it is recorded anew; from then on it seeks like any session. */
#include <math.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "sessions/replay/cast.h"
#include "sessions/store/events.h"
#include "sessions/store/recorder.h"

#define READ_BYTES (64U << 10)
#define LINE_MAX_BYTES (16U << 20)
#define MAX_SECONDS 4e6 /* 46 days */
#define PIECE_BYTES (64U << 10)

struct line_reader {
    int fd;
    struct buf window;
    size_t next;
    int number;
    int failure; /* a negative errno */
};

static void lines_clear(struct line_reader *reader)
{
    buf_clear(&reader->window);
}

/* Returns the next line, which may be changed in place, or NULL. */
static char *next_line(struct line_reader *reader)
{
    struct buf *window = &reader->window;
    size_t searched = reader->next;
    char *newline = NULL;
    reader->number += reader->number < INT_MAX;
    while (!(newline = memchr(buf_str(window) + searched, '\n', window->len - searched))) {
        buf_consume(window, reader->next);
        reader->next = 0;
        searched = window->len;
        ssize_t got = searched > LINE_MAX_BYTES
                          ? -EMSGSIZE
                          : io_read_full(reader->fd, buf_reserve(window, READ_BYTES), READ_BYTES);
        reader->failure = (int)MIN(got, 0);
        if (got < 0 || (got == 0 && !window->len))
            return NULL;
        buf_commit(window, (size_t)got);
        if (got == 0)
            buf_add_char(window, '\n');
    }
    char *line = window->data + reader->next;
    *newline = '\0';
    reader->next = (size_t)(newline + 1 - window->data);
    return line;
}

static char *next_content(struct line_reader *reader)
{
    for (char *line = NULL; (line = next_line(reader));) {
        line += str_starts(line, "\xef\xbb\xbf") ? 3 : 0;
        line += strspn(line, " \t\r");
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}

/* cJSON ends a string at \u0000. DEL does as little on a terminal, and takes its place. */
static cJSON *parse(char *line)
{
    for (char *at = line; (at = strchr(at, '\\')) && at[1]; at += 2) {
        if (str_starts(at, "\\u0000")) {
            at[4] = '7';
            at[5] = 'f';
        }
    }
    return cJSON_ParseWithOpts(line, NULL, true);
}

static int read_size(const char *text, struct record *record)
{
    char *rest = NULL;
    long cols = strtol(text, &rest, 10), rows = *rest == 'x' ? strtol(rest + 1, NULL, 10) : 0;
    record->kind = RECORD_RESIZE;
    record->cols = (int)MIN(cols, TERM_MAX_COLS);
    record->rows = (int)MIN(rows, TERM_MAX_ROWS);
    return cols > 0 && rows > 0 ? 0 : -EBADMSG;
}

static int add_event(struct recorder *recorder, int dir_fd, int64_t time_ms, const char *code,
                     const char *data)
{
    struct record record = { .kind = RECORD_OUTPUT, .time_ms = time_ms };
    int result = 0;
    if (str_eq(code, "o")) {
        for (size_t left = strlen(data); left && result == 0; left -= record.len) {
            record.data = data;
            record.len = MIN(left, PIECE_BYTES);
            data += record.len;
            result = recorder_add(recorder, &record);
        }
    } else if (str_eq(code, "r")) {
        result = read_size(data, &record) < 0 ? -EBADMSG : recorder_add(recorder, &record);
    } else if (str_eq(code, "m") || str_eq(code, "x")) {
        cJSON *fields = cJSON_CreateObject();
        if (*code == 'm')
            json_set_str(fields, "label", data);
        else
            json_set_int(fields, "status", strtol(data, NULL, 10));
        result = events_append_at(dir_fd, time_ms, *code == 'm' ? "marker" : "exit", fields);
    }
    return result;
}

static int read_events(struct line_reader *lines, int version, struct recorder *recorder,
                       int dir_fd)
{
    double seconds = 0;
    for (char *line = NULL; (line = next_content(lines));) {
        AUTO_JSON cJSON *event = parse(line);
        double given = cJSON_GetNumberValue(cJSON_GetArrayItem(event, 0));
        const char *code = cJSON_GetStringValue(cJSON_GetArrayItem(event, 1));
        const char *data = cJSON_GetStringValue(cJSON_GetArrayItem(event, 2));
        seconds = fmax(seconds, version == 3 ? seconds + given : given);
        if (!cJSON_IsArray(event) || isnan(given) || seconds > MAX_SECONDS || !code)
            return -EBADMSG;
        int result = data ? add_event(recorder, dir_fd, llround(seconds * 1000), code, data) : 0;
        if (result < 0)
            return result;
    }
    return lines->failure == -EMSGSIZE ? -EBADMSG : lines->failure;
}

int cast_import(int fd, const char *name, int dir_fd, struct error *err)
{
    __attribute__((cleanup(lines_clear))) struct line_reader lines = { .fd = fd };
    char *first = next_content(&lines);
    if (!first && lines.failure && lines.failure != -EMSGSIZE)
        return error_set(err, -lines.failure, "cannot read '%s'", name);

    AUTO_JSON cJSON *header = first ? parse(first) : NULL;
    int64_t version = json_int(header, "version", 0);
    const cJSON *term = json_get(header, "term");
    int64_t cols = version == 3 ? json_int(term, "cols", 0) : json_int(header, "width", 0);
    int64_t rows = version == 3 ? json_int(term, "rows", 0) : json_int(header, "height", 0);
    if ((version != 2 && version != 3) || cols < 0 || rows < 0)
        return error_say(err, EINVAL, "'%s' is not an asciicast of version 2 or 3", name);

    /* A recorder without a terminal writes a size of zero. */
    struct recorder *recorder = recorder_new(&(struct recorder_options){
        .session_dir_fd = dir_fd,
        .cols = cols ? (int)MIN(cols, TERM_MAX_COLS) : 80,
        .rows = rows ? (int)MIN(rows, TERM_MAX_ROWS) : 24,
    });
    int result = read_events(&lines, (int)version, recorder, dir_fd);
    int closed = recorder_close(recorder);
    if (closed == 0 && result == -EBADMSG)
        return lines.number;
    result = result < 0 ? result : closed;
    return result < 0 ? error_set(err, -result, "cannot prepare '%s' for playing", name) : 0;
}
