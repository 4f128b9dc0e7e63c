/* Any line from an MCP client gives at most one line back. */
#include "engine/base/mem.h"
#include "tui/cli/mcp.h"

static void take_line(const char *bytes, size_t len)
{
    AUTO_BUF struct buf line = { 0 }, reply = { 0 };
    buf_add(&line, bytes, len);
    struct mcp_action action = mcp_read_line(&(struct mcp_tools){ 0 }, buf_str(&line), line.len);
    if (action.reply)
        json_print(&reply, action.reply);
    if (strchr(buf_str(&reply), '\n') || (action.reply && action.call))
        abort();
    cJSON_Delete(action.reply);
    cJSON_Delete(action.call);
    cJSON_Delete(action.cancelled);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (const char *at = (const char *)data, *end = at + size; at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        take_line(at, (size_t)((newline ? newline : end) - at));
        at = newline ? newline + 1 : end;
    }
    return 0;
}
