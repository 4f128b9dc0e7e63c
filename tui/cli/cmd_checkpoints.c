#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/units.h"
#include "sessions/review/checkpoint.h"
#include "tui/cli/front/deciding.h"

static int run(const struct args *args, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int result = args_session(args, &session, err);
    if (result < 0)
        return result;
    AUTO_JSON cJSON *list = checkpoint_list(session);
    if (args_has(args, "json")) {
        cli_print_json(list);
        return 0;
    }
    puts(list->child ? "  AGE  CHANGES  LABEL" : "No checkpoints yet.");
    for (const cJSON *row = list->child; row; row = row->next)
        deciding_print(
            "%5s  %7lld  %s",
            units_age((uint64_t)MAX(clock_wall_ms() - json_int(row, "time_ms", 0), 1000)).text,
            (long long)json_int(row, "changes", 0), json_str(row, "label", ""));
    return 0;
}

const struct command cmd_checkpoints = {
    .name = "checkpoints",
    .group = GROUP_HISTORY,
    .usage = "[SESSION]",
    .summary = "List a session's checkpoints, oldest first",
    .flags = (const struct flag[]){ FLAG_JSON, { 0 } },
    .max_words = 1,
    .run = run,
};
