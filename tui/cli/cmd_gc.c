#include <stdio.h>

#include "engine/base/units.h"
#include "sessions/api/history.h"
#include "tui/cli/front/deciding.h"

static void print_removed(const struct session *session, uint64_t bytes)
{
    if (session_is_listed(session))
        deciding_print("%6s  %s", units_size(bytes).text, session_label(session));
}

static int run(const struct args *args, struct error *err)
{
    const char *age = args_value(args, "older-than"), *size = args_value(args, "max-size");
    struct gc gc = { .force = args_has(args, "force"),
                     .dry_run = args_has(args, "dry-run"),
                     .removed = print_removed };
    if (units_parse_duration(age ? age : "14d", &gc.max_age_ms, err) < 0 ||
        (size && units_parse_size(size, &gc.max_bytes, err) < 0))
        return args_usage(args, "%s", err->message);
    gc.max_bytes += size && !gc.max_bytes;
    int result = history_collect(&gc, err);
    if (result < 0)
        return result;
    printf("%s %zu session%s (%s); the rest take %s\n", gc.dry_run ? "Would remove" : "Removed",
           gc.count, gc.count == 1 ? "" : "s", units_size(gc.freed_bytes).text,
           units_size(gc.left_bytes).text);
    if (gc.spared)
        printf("Kept %zu with unapplied work; --force removes those too\n", gc.spared);
    return 0;
}

const struct command cmd_gc = {
    .name = "gc",
    .group = GROUP_RUN,
    .summary = "Remove old sessions that have nothing left to apply",
    .details =
        "Unnamed runs that changed nothing go at any age. A running session is never removed.",
    .flags =
        (const struct flag[]){
            { "older-than", "T", "Those with no activity for this long (default: 14d)", 0 },
            { "max-size", "SIZE", "Also the oldest, until the rest fit in this", 0 },
            { "force", NULL, "Even those with unapplied work", 'f' },
            { "dry-run", NULL, "Only say what would go", 'n' },
            { 0 } },
    .run = run,
};
