/* What a guest asks of the host: tools and HTTP. Its request is never passed on as it came; we
 * write our own from the fields that we know. */
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/pidfd.h>

#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/spawn.h"
#include "engine/gate/approval.h"
#include "sessions/code/state.h"

enum {
    /* Parsed JSON takes many times its size, and a person must be able to read what they allow. */
    MAX_JSON_BYTES = 8 << 20,
    MAX_APPROVED_BYTES = 16 << 10,
};

static bool is_json(const char *text, size_t len)
{
    AUTO_JSON cJSON *json = strlen(text) == len ? cJSON_ParseWithOpts(text, NULL, true) : NULL;
    return json;
}

/* Sends a request to the supervisor and waits for a message with the given op, or an error. */
static int exchange(const struct guest *guest, cJSON *request, const struct payload *payload,
                    const char *op, struct patience patience, struct message *reply,
                    struct error *err)
{
    AUTO_FD int fd = session_connect(guest->session, err);
    int result = channel_write(fd, request, payload);
    while (result == 0 && !str_eq(reply->op, op) && !str_eq(reply->op, "error")) {
        message_clear(reply);
        if ((result = wire_wait(fd, POLLIN, patience)) < 0)
            return result;
        result = channel_read(fd, reply);
    }
    if (result < 0)
        return error_say(err, EIO, "the session's supervisor did not answer");
    result = message_check(reply, err);
    return result == -ETIMEDOUT || result == -ECANCELED ? -EIO : result;
}

static int approve(const struct guest *guest, const char *name, const char *arguments,
                   struct patience *patience, struct error *err)
{
    if (strlen(arguments) > MAX_APPROVED_BYTES)
        return error_say(err, EACCES, "the arguments of '%s' are too long to be approved", name);
    struct approval request = { .kind = APPROVAL_TOOL,
                                .op = "call",
                                .target = name,
                                .detail = arguments,
                                .command = guest->policy.command.items[0] };
    AUTO_MESSAGE struct message verdict = { 0 };
    struct patience unhurried = { INT64_MAX, patience->cancel_fd }; /* the queue has a deadline */
    int64_t asked_ms = clock_monotonic_ms();
    int result = exchange(guest, approval_ask_message(&request, 1), NULL, "verdict", unhurried,
                          &verdict, err);
    patience->deadline_ms += clock_monotonic_ms() - asked_ms;
    if (result == 0 && !json_bool(verdict.json, "allow"))
        return error_say(err, EACCES, "the call of '%s' was not approved", name);
    return result;
}

static int run_command(const struct guest_tool *tool, const char *arguments,
                       struct patience patience, struct buf *reply, struct error *err)
{
    AUTO_FD int input = memfd_create("arguments", MFD_CLOEXEC);
    AUTO_FD int output = memfd_create("result", MFD_CLOEXEC);
    if (output < 0 || io_write_all(input, arguments, strlen(arguments)) < 0 ||
        io_write_all(input, "\n", 1) < 0 || lseek(input, 0, SEEK_SET) < 0)
        return error_set(err, EIO, "cannot run the tool '%s'", tool->name);
    struct spawn spawn = { .argv = (char *[]){ "/bin/sh", "-c", (char *)tool->command, NULL },
                           .fds = (int[]){ input, output },
                           .fd_count = 2,
                           .new_session = true };
    pid_t pid = spawn_start(&spawn, err);
    if (pid < 0)
        return -EIO;
    AUTO_FD int pidfd = pidfd_open(pid, 0);
    int waited = wire_wait(pidfd, POLLIN, patience);
    if (waited < 0)
        kill(-pid, SIGKILL);
    int status = spawn_wait(pid);
    if (waited < 0)
        return waited;
    if (status != 0)
        return error_say(err, EIO, "the tool '%s' failed with status %d", tool->name, status);
    if (lseek(output, 0, SEEK_SET) < 0 || io_read_all(output, reply, MAX_JSON_BYTES) < 0)
        return error_say(err, EIO, "the result of '%s' is larger than 8M", tool->name);
    return 0;
}

static int call_tool(struct guest *guest, const char *name, const char *arguments,
                     struct patience *patience, struct buf *reply, struct error *err)
{
    const struct guest_tool *tool = guest->options.tools;
    while (tool->name && !str_eq(tool->name, name))
        tool++;
    if (!tool->name)
        return error_say(err, EINVAL, "there is no tool '%.200s'", name);
    int result = tool->needs_approval ? approve(guest, name, arguments, patience, err) : 0;
    if (result == 0 && tool->command)
        result = run_command(tool, arguments, *patience, reply, err);
    else if (result == 0 && (result = tool->call(tool->data, arguments, reply, err)) < 0)
        return result == -EACCES ? result : -EIO;
    if (result < 0)
        return result;
    if (!buf_str(reply)[strspn(buf_str(reply), " \r\n")])
        buf_add_str(reply, "null");
    if (reply->len > MAX_JSON_BYTES || !is_json(reply->data, reply->len))
        return error_say(err, EIO, "the tool '%s' did not give JSON of at most 8M", name);
    return 0;
}

static int fetch(struct guest *guest, const char *head, const struct payload *body,
                 struct patience patience, struct buf *reply, struct error *err)
{
    AUTO_JSON cJSON *asked = cJSON_Parse(head);
    AUTO_STRV struct strv headers = { 0 };
    json_strv(asked, "headers", &headers);
    cJSON *request = message_new("net_fetch");
    json_set_str(request, "method", json_str(asked, "method", "GET"));
    json_set_str(request, "url", json_str(asked, "url", ""));
    json_set_strv(request, "headers", headers.items);
    AUTO_MESSAGE struct message response = { 0 };
    int result = exchange(guest, request, body, "ok", patience, &response, err);
    if (result < 0)
        return result;
    json_print(reply, response.json);
    buf_add_char(reply, '\n');
    buf_add(reply, response.data ? response.data : "", response.len);
    return 0;
}

int guest_serve_call(struct guest *guest, const struct frame *frame, struct patience *patience,
                     struct buf *reply)
{
    const char *newline = memchr(frame->data, '\n', frame->len);
    if (!newline || (frame->kind != WIRE_TOOL && frame->kind != WIRE_HTTP))
        return -EPROTO;
    size_t head_len = (size_t)(newline - frame->data);
    AUTO_FREE char *head = xstrndup(frame->data, head_len);
    /* The frame ends the inbox, so a NUL follows it. */
    struct payload rest = { .data = newline + 1, .len = frame->len - head_len - 1 };
    struct error err = { 0 };
    int result;
    if (head_len > MAX_JSON_BYTES || (frame->kind == WIRE_TOOL && rest.len > MAX_JSON_BYTES))
        result = error_say(&err, E2BIG, "the arguments are larger than 8M");
    else if (frame->kind == WIRE_HTTP)
        result = fetch(guest, head, &rest, *patience, reply, &err);
    else if (!is_json(rest.data, rest.len))
        result = error_say(&err, EINVAL, "the arguments are not JSON, or nest too deeply");
    else
        result = call_tool(guest, head, rest.data, patience, reply, &err);

    if (result == 0 || result == -ETIMEDOUT || result == -ECANCELED)
        return result ? result : WIRE_VALUE;
    buf_truncate(reply, 0);
    buf_add_str(reply, *err.message ? err.message : "the tool failed");
    return result == -EACCES ? WIRE_REFUSED : WIRE_FAILED;
}
