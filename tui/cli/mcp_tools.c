/* The tools, each described once: its schema and the checks on its arguments read the same rows. */
#include <poll.h>
#include <sys/eventfd.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "tui/cli/mcp.h"

enum {
    MAX_STATES = 16,
    MAX_FILES_LISTED = 200,
};

struct parameter {
    const char *name, *type, *description;
    bool required;
};

#define SESSION_PARAMETER                                                                          \
    {                                                                                              \
        "session", "string", "A name of your choice, to keep several sets of changes apart"        \
    }

static const struct tool {
    const char *name, *description;
    cJSON *(*run)(struct mcp_call *call);
    bool read_only;
    struct parameter parameters[5];
} table[] = {
    { "execute_code",
      "Run Python or JavaScript in a sandbox and get what it prints. It cannot see the project. "
      "Each call starts clean unless `state` is given. Files go in /output, the current "
      "directory. http_get(url), http_post(url, body) and the like reach only what the user "
      "allowed, and return {status, headers, body}.",
      mcp_execute_code,
      false,
      { { "language", "string", "python or javascript", true },
        { "code", "string", "The program; print what you want to see", true },
        { "state", "string",
          "A name of your choice: calls that share it share variables and files" },
        { "reset", "boolean", "Start the named state afresh" } } },
    { "run_command",
      "Run a shell command in a sandboxed copy of the project. Changes are staged for the user to "
      "review, and later commands see them. Processes and /tmp do not outlast the call.",
      mcp_run_command,
      false,
      { { "command", "string", "For sh -c", true },
        SESSION_PARAMETER,
        { "timeout_seconds", "number", "From 1 to 3600; 120 by default" } } },
    { "list_changes",
      "List the files that run_command has changed and the user has not yet applied or discarded.",
      mcp_list_changes,
      true,
      { SESSION_PARAMETER } },
    { "diff_changes",
      "Show those changes as a unified diff.",
      mcp_diff_changes,
      true,
      { SESSION_PARAMETER, { "path", "string", "Only this file or directory of the project" } } },
};

static const struct tool *find_tool(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(table); i++)
        if (str_eq(table[i].name, name))
            return &table[i];
    return NULL;
}

bool mcp_tools_has(const char *name)
{
    return find_tool(name);
}

static cJSON *input_schema(const struct tool *tool)
{
    cJSON *schema = cJSON_CreateObject();
    json_set_str(schema, "type", "object");
    cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
    cJSON *required = cJSON_AddArrayToObject(schema, "required");
    for (const struct parameter *parameter = tool->parameters; parameter->name; parameter++) {
        cJSON *property = cJSON_AddObjectToObject(properties, parameter->name);
        json_set_str(property, "type", parameter->type);
        json_set_str(property, "description", parameter->description);
        if (str_eq(parameter->name, "language"))
            json_set_strv(property, "enum", (char *[]){ "python", "javascript", NULL });
        if (parameter->required)
            cJSON_AddItemToArray(required, cJSON_CreateString(parameter->name));
    }
    json_set_bool(schema, "additionalProperties", false);
    return schema;
}

static void describe_setup(struct buf *text, const struct guest_options *options)
{
    if (options->input_dir)
        buf_add_str(text, " The user's files are in /input, read-only.");
    for (size_t i = 0; i < options->tool_count; i++)
        buf_printf(text, "%s%s",
                   i ? ", " : " call_tool(name, {arguments}) can call: ", options->tools[i].name);
}

cJSON *mcp_tools_list(const struct mcp_tools *tools)
{
    cJSON *list = cJSON_CreateArray();
    for (const struct tool *tool = table; tool < table + ARRAY_LEN(table); tool++) {
        AUTO_BUF struct buf description = { 0 };
        buf_add_str(&description, tool->description);
        if (tool->run == mcp_execute_code)
            describe_setup(&description, &tools->setup.options);
        cJSON *row = cJSON_CreateObject();
        json_set_str(row, "name", tool->name);
        json_set_str(row, "description", description.data);
        json_set(row, "inputSchema", input_schema(tool));
        json_set_bool(cJSON_AddObjectToObject(row, "annotations"), "readOnlyHint", tool->read_only);
        cJSON_AddItemToArray(list, row);
    }
    return list;
}

static int check_arguments(const struct tool *tool, const cJSON *arguments, struct error *err)
{
    for (const cJSON *given = arguments ? arguments->child : NULL; given; given = given->next) {
        const struct parameter *parameter = tool->parameters;
        while (parameter->name && !str_eq(parameter->name, given->string))
            parameter++;
        if (!parameter->name)
            return error_say(err, EINVAL, "%s has no argument '%.80s'", tool->name, given->string);
        const char *type = cJSON_IsString(given)   ? "string"
                           : cJSON_IsNumber(given) ? "number"
                           : cJSON_IsBool(given)   ? "boolean"
                                                   : "";
        if (!str_eq(type, parameter->type) && (parameter->required || !cJSON_IsNull(given)))
            return error_say(err, EINVAL, "'%s' must be a %s", parameter->name, parameter->type);
    }
    for (const struct parameter *parameter = tool->parameters; parameter->name; parameter++)
        if (parameter->required && !json_get(arguments, parameter->name))
            return error_say(err, EINVAL, "%s needs '%s'", tool->name, parameter->name);
    return 0;
}

cJSON *mcp_tools_call(struct mcp_tools *tools, const char *name, const cJSON *arguments)
{
    const struct tool *tool = find_tool(name);
    struct mcp_call call = { .tools = tools, .arguments = arguments };
    cJSON *structured = check_arguments(tool, arguments, &call.err) < 0 ? NULL : tool->run(&call);
    if (!structured)
        buf_add_str(&call.text, call.err.message);
    cJSON *result = cJSON_CreateObject(), *text = cJSON_CreateObject();
    json_set_str(text, "type", "text");
    code_set_bytes(text, "text", &call.text);
    cJSON_AddItemToArray(cJSON_AddArrayToObject(result, "content"), text);
    if (structured)
        json_set(result, "structuredContent", structured);
    json_set_bool(result, "isError", call.is_error || !structured);
    buf_clear(&call.text);
    return result;
}

static void shorten(struct buf *stream)
{
    if (stream->len <= MCP_MAX_TEXT_BYTES)
        return;
    size_t half = MCP_MAX_TEXT_BYTES / 2;
    AUTO_FREE char *end = xmemdup(stream->data + stream->len - half, half);
    buf_truncate(stream, half);
    buf_add_str(stream, "\n[the middle of the output is left out]\n");
    buf_add(stream, end, half);
}

static void add_section(struct buf *text, const char *label)
{
    if (text->len && text->data[text->len - 1] != '\n')
        buf_add_char(text, '\n');
    buf_add_str(text, label);
}

cJSON *mcp_report_run(struct mcp_call *call, struct guest_result *result, int outcome)
{
    shorten(&result->out);
    shorten(&result->err);
    buf_add(&call->text, buf_str(&result->out), result->out.len);
    if (result->err.len) {
        add_section(&call->text, "[stderr]\n");
        buf_add(&call->text, result->err.data, result->err.len);
    }
    call->is_error = outcome < 0 || result->exit_code != 0;
    if (call->is_error || !call->text.len)
        add_section(&call->text, "");
    if (outcome < 0)
        buf_printf(&call->text, "[%s] %s", code_failure_name(outcome), call->err.message);
    else if (call->is_error || !call->text.len)
        buf_printf(&call->text, "[exit code %d]", result->exit_code);
    return code_result_json(result, outcome, &call->err);
}

/* Takes a state out of the list; without one, `guest` is NULL. */
static struct mcp_named take_state(struct mcp_tools *tools, size_t index)
{
    if (index >= tools->state_count)
        return (struct mcp_named){ 0 };
    struct mcp_named state = tools->states[index];
    memmove(&tools->states[index], &tools->states[index + 1],
            (--tools->state_count - index) * sizeof state);
    return state;
}

static void drop_state(struct mcp_named state)
{
    guest_free(state.guest);
    free(state.name);
}

static void set_running(struct mcp_tools *tools, struct guest *guest)
{
    pthread_mutex_lock(&tools->lock);
    struct pollfd cancelled = { tools->cancel_fd, POLLIN, 0 };
    tools->running = guest;
    if (guest && poll(&cancelled, 1, 0) > 0)
        guest_cancel(guest);
    pthread_mutex_unlock(&tools->lock);
}

void mcp_tools_cancel(struct mcp_tools *tools)
{
    pthread_mutex_lock(&tools->lock);
    eventfd_write(tools->cancel_fd, 1);
    if (tools->running)
        guest_cancel(tools->running);
    pthread_mutex_unlock(&tools->lock);
}

static void report_files(struct mcp_call *call, struct guest *guest, cJSON *report)
{
    AUTO_GUEST_FILES struct guest_files files = { 0 };
    guest_list_output(guest, &files, NULL);
    json_set(report, "files", code_files_json(&files, MAX_FILES_LISTED));
    if (files.count)
        add_section(&call->text, "[files in /output]");
    for (size_t i = 0; i < MIN(files.count, MAX_FILES_LISTED); i++) {
        AUTO_FREE char *path = text_visible(files.items[i].path);
        buf_printf(&call->text, "\n%s (%s)", path, units_size(files.items[i].size).text);
    }
}

cJSON *mcp_execute_code(struct mcp_call *call)
{
    struct mcp_tools *tools = call->tools;
    const char *name = json_str(call->arguments, "state", "");
    const char *code = json_str(call->arguments, "code", "");
    int language = guest_language_parse(json_str(call->arguments, "language", ""), &call->err);
    if (language < 0)
        return NULL;
    struct guest_options options = tools->setup.options;
    options.language = (enum guest_language)language;
    options.one_shot = true;

    /* A clean state is a new sandbox, so nothing at all is carried from call to call. */
    size_t index = 0;
    while (index < tools->state_count && !(str_eq(tools->states[index].name, name) &&
                                           tools->states[index].language == options.language))
        index++;
    struct mcp_named state = take_state(tools, index);
    bool fresh = !state.guest || json_bool(call->arguments, "reset");
    if (fresh) {
        drop_state(state);
        state = (struct mcp_named){ .language = options.language };
        if (guest_start(&state.guest, &options, &call->err) < 0)
            return NULL;
        state.name = xstrdup(name);
    }

    AUTO_GUEST_RESULT struct guest_result result = { 0 };
    set_running(tools, state.guest);
    int outcome = guest_run(state.guest, code, strlen(code), &result, &call->err);
    set_running(tools, NULL);
    cJSON *report = mcp_report_run(call, &result, outcome);
    report_files(call, state.guest, report);
    if (*name)
        json_set_bool(report, "new_state", fresh);
    if (*name && outcome < 0)
        add_section(&call->text, "[the state is lost; its next call starts clean]");
    /* A cancel that came as the run ended would fall on the state's next run. */
    struct pollfd cancelled = { tools->cancel_fd, POLLIN, 0 };
    if (!*name || outcome < 0 || poll(&cancelled, 1, 0) > 0) {
        drop_state(state);
        return report;
    }
    if (tools->state_count == MAX_STATES) {
        buf_printf(&call->text, "\n[state '%.80s' was dropped to make room]",
                   tools->states[0].name);
        drop_state(take_state(tools, 0));
    }
    *ARRAY_PUSH(tools->states, tools->state_count) = state;
    return report;
}

void mcp_tools_clear(struct mcp_tools *tools)
{
    while (tools->state_count)
        drop_state(take_state(tools, 0));
    for (size_t i = 0; i < tools->session_count; i++)
        free(tools->sessions[i].name);
    free(tools->states);
    free(tools->sessions);
    code_setup_clear(&tools->setup);
    drop_fd(&tools->cancel_fd);
}
