/* The MCP server. mcp_protocol.c speaks JSON-RPC, mcp_tools.c does the work, and cmd_mcp.c carries
 * the lines. No tool applies a change or answers a request: those are the person's. */
#pragma once

#include <pthread.h>

#include "tui/cli/code_common.h"

/* Something that the model has named: an interpreter's state, or a staged session. */
struct mcp_named {
    char *name;
    enum guest_language language;
    struct guest *guest;
    char session_id[SESSION_ID_LENGTH + 1];
};

/* Tools run one at a time, on one thread, which alone touches all but the last three fields. */
struct mcp_tools {
    const struct args *args;
    struct code_setup setup;
    struct mcp_named *states, *sessions; /* states: the least recently used first */
    size_t state_count, session_count;

    pthread_mutex_t lock;
    struct guest *running;
    int cancel_fd; /* an eventfd, readable while the present call is cancelled */
};

cJSON *mcp_tools_list(const struct mcp_tools *tools);
bool mcp_tools_has(const char *name);
/* Returns the result of tools/call. A failure is a result too, with isError. */
cJSON *mcp_tools_call(struct mcp_tools *tools, const char *name, const cJSON *arguments);
void mcp_tools_cancel(struct mcp_tools *tools); /* from any thread */
void mcp_tools_clear(struct mcp_tools *tools);

/* For the tools: each returns its structured result and fills `text`, or fails with NULL. */
struct mcp_call {
    struct mcp_tools *tools;
    const cJSON *arguments; /* checked against the tool's parameters */
    struct buf text;
    bool is_error;
    struct error err;
};
cJSON *mcp_execute_code(struct mcp_call *call);
cJSON *mcp_run_command(struct mcp_call *call);
cJSON *mcp_list_changes(struct mcp_call *call);
cJSON *mcp_diff_changes(struct mcp_call *call);

/* What a model is sent of one stream: its start and its end. */
#define MCP_MAX_TEXT_BYTES (64 << 10)
/* Writes the call's text for a run, and returns the same as JSON. */
cJSON *mcp_report_run(struct mcp_call *call, struct guest_result *result, int outcome);

/* What to do about one line from the client. */
struct mcp_action {
    cJSON *reply;     /* to send at once */
    cJSON *call;      /* a whole, valid tools/call request, to be queued */
    cJSON *cancelled; /* the id of a request to give up */
};
struct mcp_action mcp_read_line(const struct mcp_tools *tools, const char *line, size_t len);
/* The reply to `request`. Takes `result`. */
cJSON *mcp_reply(const cJSON *request, cJSON *result);
/* `id` may be NULL. */
cJSON *mcp_error(const cJSON *id, int code, const char *message);

enum {
    MCP_PARSE_ERROR = -32700,
    MCP_INVALID_REQUEST = -32600,
    MCP_UNKNOWN_METHOD = -32601,
    MCP_INVALID_PARAMS = -32602,
    MCP_INTERNAL_ERROR = -32603,
    MCP_UNSUPPORTED_VERSION = -32022,
};
