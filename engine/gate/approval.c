#include "engine/gate/approval.h"

#include <fcntl.h>
#include <stddef.h>

#include "engine/base/channel.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"

#define COMMAND_MAX_BYTES 2048

static const char *const kind_names[] = { "file", "net", "tool" };
static const char *const scope_names[] = { "once", "path", "dir", "root" };

static const struct {
    const char *key;
    size_t offset;
} text_fields[] = {
    { "op", offsetof(struct approval, op) },
    { "target", offsetof(struct approval, target) },
    { "command", offsetof(struct approval, command) },
    { "destination", offsetof(struct approval, destination) },
    { "root", offsetof(struct approval, root) },
    { "detail", offsetof(struct approval, detail) },
    { "flagged", offsetof(struct approval, flagged) },
    { "hint", offsetof(struct approval, hint) },
};

/* How an operation reads in a sentence, and what joins it to its destination. */
static const struct wording {
    const char *op, *verb, *joint;
} wordings[] = {
    { "connect", "connect to" },
    { "call", "call the tool" },
    { "write", "write to" },
    { "create", "create", "in order to save" },
    { "unlink", "delete" },
    { "mkdir", "make the directory" },
    { "rmdir", "remove the directory" },
    { "rename", "rename", "to" },
    { "link", "give", "the second name" },
    { "symlink", "make the symbolic link" },
    { "chmod", "change the mode of" },
    { "times", "change the times of" },
    { "xattr", "change an extended attribute of" },
};

const char *approval_kind_name(enum approval_kind kind)
{
    return kind_names[kind];
}

int approval_kind_parse(const char *name)
{
    return text_find_word(kind_names, ARRAY_LEN(kind_names), name);
}

const char *approval_scope_name(enum approval_scope scope)
{
    return scope_names[scope];
}

int approval_scope_parse(const char *name)
{
    return text_find_word(scope_names, ARRAY_LEN(scope_names), name);
}

cJSON *approval_to_json(const struct approval *request)
{
    cJSON *json = cJSON_CreateObject();
    json_set_int(json, "id", request->id);
    json_set_str(json, "kind", approval_kind_name(request->kind));
    for (size_t i = 0; i < ARRAY_LEN(text_fields); i++) {
        const char *text = *(const char *const *)((const char *)request + text_fields[i].offset);
        if (text)
            json_add_name(json, text_fields[i].key, text);
    }
    json_set_int(json, "pid", request->pid);
    json_set_int(json, "waiting", request->waiting);
    json_set_int(json, "asked_ms", request->asked_ms);
    json_set_int(json, "deadline_ms", request->deadline_ms);
    return json;
}

int approval_from_json(struct approval *out, const cJSON *json)
{
    int kind = approval_kind_parse(json_str(json, "kind", NULL));
    if (kind < 0 || !json_str(json, "op", NULL) || !json_str(json, "target", NULL))
        return -EINVAL;
    *out = (struct approval){ .kind = (enum approval_kind)kind,
                              .pid = (int)json_int(json, "pid", 0),
                              .id = json_int(json, "id", 0),
                              .waiting = json_int(json, "waiting", 0),
                              .asked_ms = json_int(json, "asked_ms", 0),
                              .deadline_ms = json_int(json, "deadline_ms", 0),
                              .storage = cJSON_Duplicate(json, true) };
    for (size_t i = 0; i < ARRAY_LEN(text_fields); i++)
        *(const char **)((char *)out + text_fields[i].offset) =
            json_str(out->storage, text_fields[i].key, NULL);
    return out->storage ? 0 : -ENOMEM;
}

void approval_clear(struct approval *request)
{
    cJSON_Delete(request->storage);
    *request = (struct approval){ 0 };
}

char *approval_describe(const struct approval *request)
{
    struct wording wording = { .verb = request->op };
    for (size_t i = 0; i < ARRAY_LEN(wordings); i++)
        if (str_eq(wordings[i].op, request->op))
            wording = wordings[i];
    AUTO_BUF struct buf text = { 0 };
    buf_printf(&text, "%s %s", wording.verb, request->target);
    if (request->destination)
        buf_printf(&text, " %s %s", wording.joint ? wording.joint : "to", request->destination);
    if (request->detail)
        buf_printf(&text, " (%s)", request->detail);
    return text_visible(buf_str(&text));
}

char *approval_command(int proc_fd, int pid)
{
    AUTO_FREE char *path = xasprintf("%d/cmdline", pid);
    AUTO_FD int fd = openat(proc_fd, path, O_RDONLY | O_CLOEXEC);
    char bytes[COMMAND_MAX_BYTES + 1] = { 0 };
    ssize_t got = fd < 0 ? -1 : io_read_full(fd, bytes, COMMAND_MAX_BYTES);
    if (got <= 0)
        return NULL;
    bool cut = got == COMMAND_MAX_BYTES;
    while (got > 1 && !bytes[got - 1]) /* a process that renamed itself pads with these */
        got--;
    AUTO_STRV struct strv words = { 0 };
    for (const char *word = bytes; word < bytes + got; word += strlen(word) + 1)
        strv_add(&words, word);
    AUTO_BUF struct buf text = { 0 };
    text_add_command(&text, words.items);
    buf_add_str(&text, cut ? " ..." : "");
    return buf_take(&text);
}

const struct approval_choice *approval_choices(const struct approval *request)
{
    static const struct approval_choice file[] = {
        { 'y', "once", { true, SCOPE_ONCE } },
        { 'a', "this path", { true, SCOPE_PATH } },
        { 'd', "this directory", { true, SCOPE_DIR } },
        { 'r', "whole root", { true, SCOPE_ROOT } },
        { 'A', "always", { true, SCOPE_PATH, true } },
        { 'n', "deny", { false, SCOPE_ONCE } },
        { 'N', "deny, stop asking", { false, SCOPE_ROOT } },
        { 0 },
    };
    static const struct approval_choice single[] = {
        { 'y', "once", { true, SCOPE_ONCE } },
        { 'a', "this session", { true, SCOPE_PATH } },
        { 'A', "always", { true, SCOPE_PATH, true } },
        { 'n', "deny", { false, SCOPE_ONCE } },
        { 'N', "deny, stop asking", { false, SCOPE_PATH } },
        { 0 },
    };
    return request->kind == APPROVAL_FILE && !request->flagged ? file : single;
}

cJSON *approval_ask_message(const struct approval *request, int64_t tag)
{
    cJSON *message = message_new("ask");
    json_set_int(message, "tag", tag);
    json_set(message, "request", approval_to_json(request));
    return message;
}

cJSON *approval_withdraw_message(int64_t tag)
{
    cJSON *message = message_new("ask_withdraw");
    json_set_int(message, "tag", tag);
    return message;
}
