#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "sessions/api/launch.h"
#include "tui/cli/command.h"

static void print_field(const char *label, const char *value)
{
    AUTO_FREE char *safe_label = text_visible(label);
    AUTO_FREE char *safe = value ? text_visible(value) : NULL;
    if (safe)
        printf("%-10s %s\n", safe_label, safe);
}

/* "peak_memory_bytes": 2097152 reads "peak memory: 2M". */
static void add_part(struct buf *text, const cJSON *field, const cJSON *part)
{
    const char *name = part->string;
    bool is_time = str_ends(name, "_ms"), is_size = str_ends(name, "_bytes");
    for (const char *end = is_time || is_size ? strrchr(name, '_') : strchr(name, 0); name < end;
         name++)
        buf_add(text, *name == '_' && !cJSON_IsString(part) ? " " : name, 1);
    buf_add_str(text, ": ");
    uint64_t value = (uint64_t)json_int(field, part->string, 0);
    if (cJSON_IsString(part))
        buf_add_str(text, part->valuestring);
    else if (is_time)
        buf_add_str(text, units_duration(value).text);
    else if (is_size || str_eq(part->string, "sent") || str_eq(part->string, "received"))
        buf_add_str(text, units_size(value).text);
    else
        json_print(text, part);
}

/* What services have to say: the limits in force, for one. */
static void print_extra(const cJSON *field)
{
    AUTO_BUF struct buf text = { 0 };
    const cJSON *part = NULL;
    if (!cJSON_IsObject(field)) {
        json_print(&text, field);
        print_field(field->string, cJSON_IsString(field) ? field->valuestring : text.data);
        return;
    }
    cJSON_ArrayForEach (part, field) {
        buf_add_str(&text, text.len ? ", " : "");
        add_part(&text, field, part);
    }
    print_field(field->string, text.data);
}

static void print_text(const struct session *session)
{
    AUTO_BUF struct buf text = { 0 };
    print_field("id", session->id);
    print_field("name", session->name);
    printf("%-10s %s", "state", session_state_name(session->state));
    if (session->state == SESSION_EXITED)
        printf(" with status %d after %s", session->exit_code,
               units_duration((uint64_t)MAX(session->ended_ms - session->started_ms, 0)).text);
    putchar('\n');
    print_field("reason", session->reason);
    print_field("project", session->project);
    text_add_command(&text, session->command.items);
    printf("%-10s %s\n", "command", buf_str(&text));
    printf("%-10s %s ago\n", "started",
           units_duration((uint64_t)MAX(clock_wall_ms() - session->started_ms, 0)).text);
    const cJSON *field = NULL;
    cJSON_ArrayForEach (field, session->extra)
        print_extra(field);
}

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    if (result < 0)
        return result;
    AUTO_JSON cJSON *json = args_has(args, "json") ? launch_status_json(session) : NULL;
    if (json)
        cli_print_json(json);
    else
        print_text(session);
    return 0;
}

const struct command cmd_status = {
    .name = "status",
    .group = GROUP_RUN,
    .usage = "[SESSION]",
    .summary = "Show a session's state, and how it ended",
    .flags = (const struct flag[]){ FLAG_JSON, { 0 } },
    .max_words = 1,
    .run = run,
};
