/* Carries the MCP server's lines. This thread reads, so that a cancellation or a ping is seen while
 * a tool runs; a second one works through the calls in order. */
#include <signal.h>
#include <sys/eventfd.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "tui/cli/mcp.h"

#define LINE_MAX_BYTES (16U << 20)
#define WAITING_MAX 256

struct server {
    struct mcp_tools tools;
    pthread_mutex_t lock, writing;
    pthread_cond_t wake;
    cJSON *waiting; /* an array of calls */
    const cJSON *current;
    bool current_cancelled, closing;
};

/* Takes `json`. */
static void send_line(struct server *server, cJSON *json)
{
    AUTO_BUF struct buf line = { 0 };
    json_print(&line, json);
    buf_add_char(&line, '\n');
    cJSON_Delete(json);
    pthread_mutex_lock(&server->writing);
    io_write_all(STDOUT_FILENO, line.data, line.len);
    pthread_mutex_unlock(&server->writing);
}

static void *work(void *data)
{
    struct server *server = data;
    pthread_mutex_lock(&server->lock);
    while (server->waiting->child || !server->closing) {
        AUTO_JSON cJSON *call = cJSON_DetachItemFromArray(server->waiting, 0);
        if (!call) {
            pthread_cond_wait(&server->wake, &server->lock);
            continue;
        }
        eventfd_read(server->tools.cancel_fd, &(eventfd_t){ 0 });
        server->current = call;
        server->current_cancelled = false;
        pthread_mutex_unlock(&server->lock);
        const cJSON *params = json_get(call, "params");
        cJSON *reply = mcp_reply(call, mcp_tools_call(&server->tools, json_str(params, "name", ""),
                                                      json_get(params, "arguments")));
        pthread_mutex_lock(&server->lock);
        server->current = NULL;
        bool wanted = !server->current_cancelled;
        pthread_mutex_unlock(&server->lock);
        if (wanted)
            send_line(server, reply);
        else
            cJSON_Delete(reply);
        pthread_mutex_lock(&server->lock);
    }
    pthread_mutex_unlock(&server->lock);
    return NULL;
}

static void cancel(struct server *server, const cJSON *id)
{
    if (server->current && cJSON_Compare(json_get(server->current, "id"), id, true)) {
        server->current_cancelled = true;
        mcp_tools_cancel(&server->tools);
    }
    for (cJSON *call = server->waiting->child; call; call = call->next)
        if (cJSON_Compare(json_get(call, "id"), id, true)) {
            cJSON_Delete(cJSON_DetachItemViaPointer(server->waiting, call));
            break;
        }
}

static void take_line(struct server *server, const struct buf *line)
{
    struct mcp_action action = { 0 };
    if (line->len > LINE_MAX_BYTES)
        action.reply = mcp_error(NULL, MCP_INVALID_REQUEST, "A message may be at most 16 MiB long");
    else
        action = mcp_read_line(&server->tools, buf_str(line), line->len);
    pthread_mutex_lock(&server->lock);
    if (action.cancelled)
        cancel(server, action.cancelled);
    if (action.call && cJSON_GetArraySize(server->waiting) == WAITING_MAX)
        action.reply = mcp_error(json_get(action.call, "id"), MCP_INTERNAL_ERROR,
                                 "Too many calls are waiting");
    else if (action.call)
        cJSON_AddItemToArray(server->waiting, take_ptr(&action.call));
    pthread_cond_signal(&server->wake);
    pthread_mutex_unlock(&server->lock);
    if (action.reply)
        send_line(server, action.reply);
    cJSON_Delete(action.cancelled);
    cJSON_Delete(action.call);
}

static void read_lines(struct server *server)
{
    AUTO_BUF struct buf line = { 0 };
    char bytes[65536];
    for (ssize_t got; (got = read(STDIN_FILENO, bytes, sizeof bytes)) > 0;)
        for (const char *at = bytes, *end = bytes + got; at < end;) {
            const char *newline = memchr(at, '\n', (size_t)(end - at));
            if (line.len <= LINE_MAX_BYTES)
                buf_add(&line, at, (size_t)((newline ? newline : end) - at));
            if (!newline)
                break;
            take_line(server, &line);
            buf_truncate(&line, 0);
            at = newline + 1;
        }
    take_line(server, &line);
}

static int run(const struct args *args, struct error *err)
{
    struct server server = {
        .tools = { args, .lock = PTHREAD_MUTEX_INITIALIZER,
                   .cancel_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) },
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .writing = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
        .waiting = cJSON_CreateArray(),
    };
    pthread_t worker;
    signal(SIGPIPE, SIG_IGN);
    int result = code_setup_read(&server.tools.setup, args, err);
    if (result == 0 && (result = -pthread_create(&worker, NULL, work, &server)) < 0)
        error_set(err, -result, "cannot start a thread");
    if (result == 0) {
        read_lines(&server);
        pthread_mutex_lock(&server.lock);
        server.closing = true;
        pthread_cond_signal(&server.wake);
        pthread_mutex_unlock(&server.lock);
        pthread_join(worker, NULL);
    }
    cJSON_Delete(server.waiting);
    mcp_tools_clear(&server.tools);
    return result;
}

const struct command cmd_mcp = {
    .name = "mcp",
    .group = GROUP_OTHER,
    .usage = "[OPTIONS]",
    .summary = "Serve sandboxed code and commands to an agent, over MCP",
    .details = "It speaks on its standard streams. The tools are execute_code, run_command, "
               "list_changes and diff_changes. None applies a change or answers a request: their "
               "sessions appear in the workbench, for you.",
    .flags = (const struct flag[]){ CODE_FLAGS, { 0 } },
    .takes_policy = true,
    .run = run,
};
