#include "tui/cli/code_common.h"

#include "engine/base/mem.h"
#include "engine/base/units.h"

static int add_tool(struct code_setup *setup, const char *value, struct error *err)
{
    const char *equals = strchr(value, '=');
    if (!equals || equals == value || !equals[1])
        return error_say(err, EINVAL, "--tool: '%s' is not NAME=CMD", value);
    strv_add_owned(&setup->names, xstrndup(value, (size_t)(equals - value)));
    *ARRAY_PUSH(setup->tools, setup->options.tool_count) = (struct guest_tool){
        .name = setup->names.items[setup->names.count - 1],
        .command = equals + 1,
    };
    return 0;
}

static int require_approval(struct code_setup *setup, const char *name, struct error *err)
{
    for (size_t i = 0; i < setup->options.tool_count; i++) {
        if (str_eq(setup->tools[i].name, name)) {
            setup->tools[i].needs_approval = true;
            return 0;
        }
    }
    return error_say(err, EINVAL, "--approve: no tool is called '%s'; add --tool %s=CMD", name,
                     name);
}

int code_setup_read(struct code_setup *setup, const struct args *args, struct error *err)
{
    struct guest_options *options = &setup->options;
    int result = 0;
    for (size_t i = 0; i < args->flag_count && result == 0; i++) {
        const struct given_flag *flag = &args->flags[i];
        if (str_eq(flag->name, "tool"))
            result = add_tool(setup, flag->value, err);
        else if (str_eq(flag->name, "stack"))
            result = units_parse_size(flag->value, &options->stack_bytes, err);
        else if (str_eq(flag->name, "max-output"))
            result = units_parse_size(flag->value, &options->output_bytes, err);
        else if (policy_setting_for_flag(flag->name))
            *ARRAY_PUSH(setup->flags, options->flag_count) =
                (struct policy_flag){ flag->name, flag->value };
    }
    for (size_t i = 0; i < args->flag_count && result == 0; i++)
        if (str_eq(args->flags[i].name, "approve"))
            result = require_approval(setup, args->flags[i].value, err);
    options->tools = setup->tools;
    options->flags = setup->flags;
    options->input_dir = args_value(args, "input");
    options->output_dir = args_value(args, "output");
    return result;
}

void code_setup_clear(struct code_setup *setup)
{
    free(setup->tools);
    free(setup->flags);
    strv_clear(&setup->names);
}

void code_set_bytes(cJSON *object, const char *key, const struct buf *bytes)
{
    AUTO_BUF struct buf quoted = { 0 };
    const char *text = buf_str(bytes), *end = text + bytes->len;
    buf_add_char(&quoted, '"');
    for (; text < end; text += strlen(text) + 1) {
        AUTO_JSON cJSON *piece = cJSON_CreateStringReference(text);
        AUTO_FREE char *printed = cJSON_PrintUnformatted(piece);
        buf_add(&quoted, printed + 1, strlen(printed) - 2);
        if (text + strlen(text) < end)
            buf_add_str(&quoted, "\\u0000");
    }
    buf_add_char(&quoted, '"');
    json_set(object, key, cJSON_CreateRaw(quoted.data));
}

const char *code_failure_name(int result)
{
    switch (-result) {
    case ETIMEDOUT:
        return "timeout";
    case ECANCELED:
        return "cancelled";
    case EFBIG:
        return "output_limit";
    case EPROTO:
        return "garbage";
    case ECHILD:
        return "crash";
    case ENOTSUP:
        return "unsupported";
    default:
        return "broken_sandbox";
    }
}

cJSON *code_result_json(const struct guest_result *result, int outcome, const struct error *err)
{
    cJSON *json = cJSON_CreateObject();
    code_set_bytes(json, "stdout", &result->out);
    code_set_bytes(json, "stderr", &result->err);
    json_set(json, "exit_code",
             outcome < 0 ? cJSON_CreateNull() : cJSON_CreateNumber(result->exit_code));
    if (outcome < 0) {
        json_set_str(json, "error", code_failure_name(outcome));
        json_set_str(json, "message", err->message);
    }
    return json;
}

cJSON *code_files_json(const struct guest_files *files, size_t limit)
{
    cJSON *rows = cJSON_CreateArray();
    for (size_t i = 0; i < MIN(files->count, limit); i++) {
        cJSON *row = cJSON_CreateObject();
        json_add_name(row, "path", files->items[i].path);
        json_set_int(row, "size", (int64_t)files->items[i].size);
        cJSON_AddItemToArray(rows, row);
    }
    return rows;
}
