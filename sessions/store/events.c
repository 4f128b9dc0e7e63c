/* Appending to the event log. One write(2) to a file opened with O_APPEND is never interleaved
 * with another, which is all the coordination that writers need. */
#include "sessions/store/events.h"

#include <fcntl.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "sessions/store/events_archive.h"

/* Shortens every string to `limit` bytes, and every list to what fits in about as many. */
static size_t shorten(cJSON *value, size_t limit)
{
    if (cJSON_IsString(value)) {
        size_t len = strnlen(value->valuestring, limit);
        value->valuestring[len] = '\0';
        return len + 4;
    }
    size_t used = 8;
    for (cJSON *item = value->child, *next = NULL; item; item = next) {
        next = item->next;
        if (used > limit && cJSON_IsArray(value))
            cJSON_Delete(cJSON_DetachItemViaPointer(value, item));
        else
            used += shorten(item, limit);
    }
    return used;
}

static char *print_bounded(cJSON *event)
{
    char *line = cJSON_PrintUnformatted(event);
    for (size_t limit = EVENT_MAX_BYTES / 4; line && strlen(line) >= EVENT_MAX_BYTES; limit /= 2) {
        free(line);
        if (limit < 64)
            return NULL;
        shorten(event, limit);
        json_set_bool(event, "truncated", true);
        line = cJSON_PrintUnformatted(event);
    }
    return line;
}

int events_append(int session_dir_fd, const char *type, cJSON *fields)
{
    return events_append_at(session_dir_fd, clock_wall_ms(), type, fields);
}

int events_append_at(int session_dir_fd, int64_t time_ms, const char *type, cJSON *fields)
{
    AUTO_JSON cJSON *given = fields;
    AUTO_JSON cJSON *event = cJSON_CreateObject();
    json_set_int(event, "time", time_ms);
    json_set_str(event, "type", type);
    while (cJSON_IsObject(given) && given->child) {
        cJSON *field = cJSON_DetachItemViaPointer(given, given->child);
        if (str_eq(field->string, "time") || str_eq(field->string, "type"))
            cJSON_Delete(field);
        else
            cJSON_AddItemToArray(event, field); /* keeps its key */
    }

    AUTO_FREE char *line = print_bounded(event);
    if (!line)
        return -E2BIG;
    size_t len = strlen(line);
    line[len++] = '\n';

    AUTO_FD int fd = openat(session_dir_fd, EVENTS_FILE,
                            O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    ssize_t written = write(fd, line, len);
    if (written < 0)
        return -errno;
    return (size_t)written == len ? 0 : -ENOSPC;
}
