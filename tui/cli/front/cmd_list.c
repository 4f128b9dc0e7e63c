#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "sessions/api/history.h"
#include "sessions/api/launch.h"
#include "tui/cli/command.h"

#define PROJECT_COLUMNS_MAX 24
#define COMMAND_COLUMNS 40

/* The bytes of `text` that make its first `count` characters. */
static int first_characters(const char *text, size_t count)
{
    size_t length = 0;
    for (; text[length]; length++)
        if ((text[length] & 0xc0) != 0x80 && count-- == 0)
            break;
    return (int)length;
}

static void print_row(const struct store *store, const struct session *session, int name_width,
                      int project_width)
{
    char state[24];
    snprintf(state, sizeof state, session->state == SESSION_EXITED ? "%s %d" : "%s",
             session_state_name(session->state), session->exit_code);
    AUTO_BUF struct buf command = { 0 };
    text_add_command(&command, session->command.items);
    AUTO_FREE char *name = text_visible(session->name ? session->name : "-");
    AUTO_FREE char *project = text_visible(path_name(session->project));
    int shown = first_characters(buf_str(&command), COMMAND_COLUMNS);
    printf("%s  %-*s  %-11s  %5s  %5s  %-*.*s  %.*s%s\n", session->id, name_width, name, state,
           units_age((uint64_t)MAX(clock_wall_ms() - session->created_ms, 1000)).text,
           units_size(history_disk_usage(store, session)).text, project_width,
           first_characters(project, PROJECT_COLUMNS_MAX), project, shown, buf_str(&command),
           (size_t)shown < command.len ? "..." : "");
}

static void print_table(const struct store *store, const struct session_list *list)
{
    int name_width = 4, project_width = 7;
    for (size_t i = 0; i < list->count; i++) {
        const struct session *session = list->items[i];
        name_width = MAX(name_width, session->name ? (int)strlen(session->name) : 0);
        project_width =
            MAX(project_width, (int)strnlen(path_name(session->project), PROJECT_COLUMNS_MAX));
    }
    if (list->count)
        printf("%-12s  %-*s  %-11s  %5s  %5s  %-*s  COMMAND\n", "ID", name_width, "NAME", "STATE",
               "AGE", "DISK", project_width, "PROJECT");
    else if (!list->folded)
        puts("No sessions yet. Start one with: holdfast run -- COMMAND");
    for (size_t i = 0; i < list->count; i++)
        print_row(store, list->items[i], name_width, project_width);
    if (list->folded)
        printf("%zu%s run%s that changed nothing (--all shows them)\n", list->folded,
               list->folded >= SESSION_FOLDED_MAX ? " or more" : "", list->folded == 1 ? "" : "s");
}

static int run(const struct args *args, struct error *err)
{
    __attribute__((cleanup(session_list_clear))) struct session_list list = { 0 };
    AUTO_STORE struct store store = STORE_INIT;
    int result = store_open(&store, err);
    if (result < 0 || (result = session_list_load(&list, args_has(args, "all"), err)) < 0)
        return result;
    cli_recover(&store);
    if (args_has(args, "json")) {
        AUTO_JSON cJSON *json = cJSON_CreateArray();
        for (size_t i = 0; i < list.count; i++) {
            cJSON *row = launch_status_json(list.items[i]);
            json_set_int(row, "disk_bytes", (int64_t)history_disk_usage(&store, list.items[i]));
            cJSON_AddItemToArray(json, row);
        }
        cli_print_json(json);
    } else if (args_has(args, "names")) {
        for (size_t i = 0; i < list.count; i++) {
            AUTO_FREE char *label = text_visible(session_label(list.items[i]));
            puts(label);
        }
    } else {
        print_table(&store, &list);
    }
    if (list.damaged)
        cli_say("%zu session%s could not be read; their files are left as they are", list.damaged,
                list.damaged == 1 ? "" : "s");
    return 0;
}

const struct command cmd_list = {
    .name = "list",
    .group = GROUP_RUN,
    .summary = "List the sessions, newest first",
    .flags =
        (const struct flag[]){
            { "all", NULL, "Also unnamed runs that ended and changed nothing", 'a' },
            { "names", NULL, "Only each session's name, or else its id", 'q' },
            FLAG_JSON,
            { 0 } },
    .run = run,
};
