/* Any line from an MCP client gives at most one line back. */
#include "engine/base/mem.h"
#include "tui/cli/mcp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const starts[] = {
        "", "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":",
        "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":"
    };
    AUTO_BUF struct buf line = { 0 }, reply = { 0 };
    buf_add_str(&line, starts[size % ARRAY_LEN(starts)]);
    buf_add(&line, data, size);
    struct mcp_action action = mcp_read_line(&(struct mcp_tools){ 0 }, buf_str(&line), line.len);
    if (action.reply)
        json_print(&reply, action.reply);
    if (strchr(buf_str(&reply), '\n') || (action.reply && action.call))
        abort();
    cJSON_Delete(action.reply);
    cJSON_Delete(action.call);
    cJSON_Delete(action.cancelled);
    return 0;
}
