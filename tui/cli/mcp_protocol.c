/* Both eras of the protocol. From 2026-07-28 each request names its version in `_meta`; before,
 * `initialize` did. We keep no state for either. */
#include "engine/base/mem.h"
#include "tui/cli/mcp.h"

#define META "io.modelcontextprotocol/"
#define CURRENT_VERSION "2026-07-28"

/* Newest first. 2025-03-26 is left out: it alone requires batches. */
static const char *const handshake_versions[] = { "2025-11-25", "2025-06-18", "2024-11-05" };

static const char instructions[] =
    "Runs code and shell commands in sandboxes. What a command changes in the project is staged: "
    "only the user can apply it, and only the user answers requests for more access.";

static cJSON *envelope(const cJSON *id)
{
    cJSON *reply = cJSON_CreateObject();
    json_set_str(reply, "jsonrpc", "2.0");
    json_set(reply, "id", id ? cJSON_Duplicate(id, true) : cJSON_CreateNull());
    return reply;
}

cJSON *mcp_error(const cJSON *id, int code, const char *message)
{
    cJSON *reply = envelope(id);
    cJSON *error = cJSON_AddObjectToObject(reply, "error");
    json_set_int(error, "code", code);
    json_set_str(error, "message", message);
    return reply;
}

static const cJSON *meta_of(const cJSON *request, const char *key)
{
    return json_get(json_get(json_get(request, "params"), "_meta"), key);
}

static cJSON *server_info(void)
{
    cJSON *info = cJSON_CreateObject();
    json_set_str(info, "name", "holdfast");
    json_set_str(info, "version", HOLDFAST_VERSION);
    return info;
}

cJSON *mcp_reply(const cJSON *request, cJSON *result)
{
    if (meta_of(request, META "protocolVersion")) {
        json_set_str(result, "resultType", "complete");
        json_set(cJSON_AddObjectToObject(result, "_meta"), META "serverInfo", server_info());
        if (!str_eq(json_str(request, "method", ""), "tools/call")) {
            json_set_int(result, "ttlMs", 0); /* the tools' text follows our flags */
            json_set_str(result, "cacheScope", "private");
        }
    }
    cJSON *reply = envelope(json_get(request, "id"));
    json_set(reply, "result", result);
    return reply;
}

static cJSON *introduction(void)
{
    cJSON *result = cJSON_CreateObject();
    cJSON_AddObjectToObject(cJSON_AddObjectToObject(result, "capabilities"), "tools");
    json_set_str(result, "instructions", instructions);
    return result;
}

static cJSON *initialize(const cJSON *params)
{
    const char *version = handshake_versions[0];
    for (size_t i = 0; i < ARRAY_LEN(handshake_versions); i++)
        if (str_eq(handshake_versions[i], json_str(params, "protocolVersion", NULL)))
            version = handshake_versions[i];
    cJSON *result = introduction();
    json_set_str(result, "protocolVersion", version);
    json_set(result, "serverInfo", server_info());
    return result;
}

/* The error for a request whose `_meta` we cannot serve, or NULL. */
static cJSON *check_meta(const cJSON *request, const char *method)
{
    const cJSON *id = json_get(request, "id"), *version = meta_of(request, META "protocolVersion");
    if (!version && !str_eq(method, "server/discover"))
        return NULL;
    if (cJSON_IsString(version) && !str_eq(version->valuestring, CURRENT_VERSION)) {
        cJSON *reply = mcp_error(id, MCP_UNSUPPORTED_VERSION, "Unsupported protocol version");
        cJSON *data = cJSON_AddObjectToObject(cJSON_GetObjectItem(reply, "error"), "data");
        json_set_strv(data, "supported", (char *[]){ CURRENT_VERSION, NULL });
        json_set_str(data, "requested", version->valuestring);
        return reply;
    }
    if (!cJSON_IsString(version) || !cJSON_IsObject(meta_of(request, META "clientCapabilities")))
        return mcp_error(id, MCP_INVALID_PARAMS,
                         "_meta needs " META "protocolVersion and " META "clientCapabilities");
    return NULL;
}

/* NULL for a call of a tool that exists. */
static cJSON *answer(const struct mcp_tools *tools, const cJSON *request, const char *method)
{
    const cJSON *id = json_get(request, "id"), *params = json_get(request, "params");
    bool current = meta_of(request, META "protocolVersion");
    cJSON *result = check_meta(request, method);
    if (result)
        return result;
    if (str_eq(method, "tools/call")) {
        const cJSON *arguments = json_get(params, "arguments");
        if (!mcp_tools_has(json_str(params, "name", "")))
            return mcp_error(id, MCP_INVALID_PARAMS, "Unknown tool; see tools/list");
        return arguments && !cJSON_IsObject(arguments)
                   ? mcp_error(id, MCP_INVALID_PARAMS, "arguments must be an object")
                   : NULL;
    }
    if (str_eq(method, "tools/list")) {
        result = cJSON_CreateObject();
        json_set(result, "tools", mcp_tools_list(tools));
    } else if (str_eq(method, "server/discover")) {
        result = introduction();
        json_set_strv(result, "supportedVersions", (char *[]){ CURRENT_VERSION, NULL });
    } else if (str_eq(method, "initialize") && !current) {
        result = initialize(params);
    } else if (str_eq(method, "ping") && !current) {
        result = cJSON_CreateObject();
    }
    return result ? mcp_reply(request, result)
                  : mcp_error(id, MCP_UNKNOWN_METHOD, "Method not found");
}

/* The parser would cut a string there, and half a program must not run. */
static bool escapes_nul(const char *line)
{
    for (const char *at = line; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (str_starts(at, "\\u0000"))
            return true;
    return false;
}

struct mcp_action mcp_read_line(const struct mcp_tools *tools, const char *line, size_t len)
{
    struct mcp_action action = { 0 };
    if (strspn(line, " \t\r") == len)
        return action;
    AUTO_JSON cJSON *message = strlen(line) == len ? cJSON_ParseWithOpts(line, NULL, true) : NULL;
    const cJSON *id = json_get(message, "id");
    const char *method = json_str(message, "method", NULL);
    bool valid_id = cJSON_IsString(id) || cJSON_IsNumber(id);
    if (!message) {
        action.reply = mcp_error(NULL, MCP_PARSE_ERROR, "Parse error");
    } else if (!method && (json_get(message, "result") || json_get(message, "error"))) {
        return action; /* we ask nothing, so no response is awaited */
    } else if (!method || !str_eq(json_str(message, "jsonrpc", ""), "2.0") || (id && !valid_id)) {
        action.reply = mcp_error(valid_id ? id : NULL, MCP_INVALID_REQUEST, "Invalid request");
    } else if (!id) {
        if (str_eq(method, "notifications/cancelled"))
            action.cancelled =
                cJSON_Duplicate(json_get(json_get(message, "params"), "requestId"), true);
    } else if (escapes_nul(line)) {
        action.reply = mcp_error(id, MCP_INVALID_PARAMS, "A string holds a NUL character");
    } else if (!(action.reply = answer(tools, message, method))) {
        action.call = take_ptr(&message);
    }
    return action;
}
