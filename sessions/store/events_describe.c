/* Events in words. A sentence names fields in braces; a part in brackets is left out unless its
 * fields are there. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/store/events.h"

#define VALUE_MAX_BYTES 400
#define LINE_MAX_BYTES 1000

static const struct event_type {
    const char *name;
    enum event_group group;
    bool milestone;
    const char *sentence;
} types[] = {
    { "start", EVENT_SESSION, false, "[{command}][  (job {job})]" },
    { "exit", EVENT_SESSION, false, "ended[ with status {status}][: {reason}]" },
    { "say", EVENT_SESSION, false, "[{text}]" },
    { "pause", EVENT_SESSION, true, "paused" },
    { "continue", EVENT_SESSION, false, "continued" },
    { "marker", EVENT_SESSION, true, "[{label}]" },
    { "trimmed", EVENT_SESSION, false,
      "the recording is at its limit: its oldest output is going" },
    { "exec", EVENT_COMMAND, false, "[{argv}][  (pid {pid})]" },
    { "exec_exit", EVENT_COMMAND, false,
      "[{program} ]ended[ with status {status}][  (pid {pid})]" },
    { "syscall", EVENT_LIMIT, true, "refused the system call[ {name}]" },
    { "limit", EVENT_LIMIT, true, "[{text}]" },
    { "request", EVENT_APPROVAL, true, "[#{id} ][{command} ]asks[ to {op}][ {target}]" },
    { "answer", EVENT_APPROVAL, true, "[#{id} ][{decision}][ {op}][ {target}][, by {by}]" },
    { "clipboard", EVENT_APPROVAL, true, "[{decision} ]a clipboard write[ of {bytes} bytes]" },
    { "connection", EVENT_NETWORK, false,
      "[{decision} ][{host}][:{port}][ for {command}][: {error}]" },
    { "disconnect", EVENT_NETWORK, false,
      "[{host}][:{port}] closed[, sent {sent}][, received {received}]" },
    { "http", EVENT_NETWORK, false, "[{decision} ][{method} ][{url}][: {answer}][: {error}]" },
    { "net_quiet", EVENT_NETWORK, false, "[{host} ]denied quietly[ {count} times]" },
    { "net_flood", EVENT_NETWORK, false, "[{count} ]more connections, not listed" },
    { "listen", EVENT_NETWORK, false, "[{command} ]listens[ on port {port}]" },
    { "forward", EVENT_NETWORK, false, "[{kind}][ port {port}][, {host_port} on the host]" },
    { "files", EVENT_FILES, false, "[{count} changed][: {paths}]" },
    { "checkpoint", EVENT_FILES, true, "[{label}]" },
    { "apply", EVENT_DECISION, true, "applied[ {count}][: {paths}]" },
    { "discard", EVENT_DECISION, true, "discarded[ {count}][: {paths}]" },
    { "undo", EVENT_DECISION, true, "took back[ {count}][: {paths}]" },
    { "edit", EVENT_DECISION, true, "edited the staged[ {paths}]" },
    { "rollback", EVENT_DECISION, true, "rolled back an interrupted[ {of}]" },
    { "fork", EVENT_SESSION, true, "forked[ from {from}][ at {label}]" },
    { "restore", EVENT_DECISION, true, "restored[ {label}]" },
};

static const struct event_type *find_type(const cJSON *event)
{
    static const struct event_type unknown = { "", EVENT_SESSION, false, "" };
    const char *name = json_str(event, "type", "");
    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        if (str_eq(types[i].name, name))
            return &types[i];
    return &unknown;
}

enum event_group event_group(const cJSON *event)
{
    return find_type(event)->group;
}

const char *event_group_name(enum event_group group)
{
    static const char *const names[EVENT_GROUP_COUNT] = {
        "session", "commands", "changes", "network", "approvals", "limits", "decisions",
    };
    return names[group];
}

bool event_name_is_known(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        if (str_eq(types[i].name, name) || str_eq(event_group_name(types[i].group), name))
            return true;
    return false;
}

bool event_is_milestone(const cJSON *event)
{
    return find_type(event)->milestone;
}

bool event_is_trouble(const cJSON *event)
{
    return event_group(event) == EVENT_LIMIT || json_int(event, "status", 0) != 0 ||
           str_eq(json_str(event, "decision", NULL), "deny") || json_str(event, "error", NULL);
}

bool event_is_routine(const cJSON *event)
{
    return str_eq(json_str(event, "type", NULL), "exec_exit") && !event_is_trouble(event);
}

/* Cuts what was appended after `start` to `limit` bytes, between characters. */
static void clip(struct buf *out, size_t start, size_t limit)
{
    if (out->len - start <= limit)
        return;
    size_t end = start + limit;
    while (end > start && (out->data[end] & 0xc0) == 0x80)
        end--;
    buf_truncate(out, end);
    buf_add_str(out, "...");
}

static void add_value(struct buf *out, const cJSON *event, const cJSON *value)
{
    size_t start = out->len;
    if (cJSON_IsString(value)) {
        text_add_visible(out, value->valuestring, strnlen(value->valuestring, LINE_MAX_BYTES), "");
    } else if (cJSON_IsArray(value) && cJSON_IsString(value->child)) {
        AUTO_STRV struct strv words = { 0 };
        json_strv(event, value->string, &words);
        if (words.count)
            text_add_command(out, words.items);
    } else {
        json_print(out, value);
    }
    clip(out, start, VALUE_MAX_BYTES);
}

static bool is_empty(const cJSON *value)
{
    return !value || cJSON_IsNull(value) || (cJSON_IsArray(value) && !value->child) ||
           (cJSON_IsString(value) && !value->valuestring[0]);
}

static void add_sentence(struct buf *out, const cJSON *event, const char *sentence)
{
    size_t part_start = out->len;
    bool missing = false;
    for (const char *at = sentence; *at; at++) {
        if (*at == '[') {
            part_start = out->len;
            missing = false;
        } else if (*at == ']') {
            if (missing)
                buf_truncate(out, part_start);
        } else if (*at == '{') {
            AUTO_FREE char *key = xstrndup(at + 1, strcspn(at + 1, "}"));
            const cJSON *value = json_get(event, key);
            if (is_empty(value))
                missing = true;
            else
                add_value(out, event, value);
            at += strlen(key) + 1;
        } else {
            buf_add_char(out, *at);
        }
    }
}

void event_describe(struct buf *out, const cJSON *event)
{
    const char *sentence = find_type(event)->sentence;
    size_t start = out->len;
    add_sentence(out, event, sentence);

    for (const cJSON *field = event->child; field; field = field->next) {
        char braced[64];
        snprintf(braced, sizeof braced, "{%s}", field->string);
        if (str_eq(field->string, "time") || str_eq(field->string, "type") || is_empty(field) ||
            str_ends(field->string, "_base64") || strstr(sentence, braced))
            continue;
        if (out->len - start > LINE_MAX_BYTES)
            break;
        if (out->len > start)
            buf_add_str(out, "  ");
        text_add_visible(out, field->string, strnlen(field->string, sizeof braced), "");
        buf_add_char(out, '=');
        add_value(out, event, field);
    }
    clip(out, start, LINE_MAX_BYTES);
}
