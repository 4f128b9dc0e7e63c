/* holdfast policy: what `run` would grant with the same options, and where each line came from. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "engine/policy/explain.h"
#include "engine/policy/view.h"
#include "tui/cli/command.h"

enum {
    ORIGIN_COLUMN = 44
};

/* A value given by a flag may be a secret; one from a file is there for its owner to read. */
static char *shown_value(const struct setting *setting, const char *value, const char *origin)
{
    if (str_eq(setting->key, "env") && str_starts(origin, "--") && strchr(value, '='))
        return xasprintf("%.*s=...", (int)strcspn(value, "="), value);
    return xstrdup(value);
}

static void add_row(cJSON *rows, const struct setting *setting, const char *value,
                    const char *origin)
{
    cJSON *row = cJSON_CreateObject();
    AUTO_FREE char *shown = shown_value(setting, value, origin);
    json_set_str(row, "section", setting->section);
    json_set_str(row, "key", setting->key);
    json_add_name(row, "value", shown);
    json_add_name(row, "origin", origin);
    cJSON_AddItemToArray(rows, row);
}

static bool is_grant(const struct policy_entry *entry)
{
    return entry->real && str_eq(entry->setting->section, "files");
}

static bool is_overridden(const struct policy *policy, const struct policy_entry *entry)
{
    if (entry->setting->repeats && !is_grant(entry))
        return false;
    for (const struct policy_entry *later = entry + 1;
         later < policy->entries + policy->entry_count; later++) {
        if (is_grant(entry) ? is_grant(later) && str_eq(later->real, entry->real)
                            : later->setting == entry->setting)
            return true;
    }
    return false;
}

/* Each section together, in the table's order; values that add up keep their own order. */
static cJSON *rows_in_force(const struct policy *policy)
{
    size_t count = 0;
    const struct setting *settings = policy_settings(&count);
    cJSON *rows = cJSON_CreateArray();
    AUTO_STRV struct strv sections = { 0 };
    for (size_t i = 0; i < count; i++)
        if (!strv_has(&sections, settings[i].section))
            strv_add(&sections, settings[i].section);
    for (char **section = sections.items; section && *section; section++) {
        for (const struct setting *setting = settings; setting < ARRAY_END(settings, count);
             setting++) {
            bool given = false;
            for (size_t i = 0; i < policy->entry_count; i++)
                given |= policy->entries[i].setting == setting;
            if (!given && setting->initial && str_eq(setting->section, *section))
                add_row(rows, setting, setting->initial, "default");
        }
        for (size_t i = 0; i < policy->entry_count; i++) {
            const struct policy_entry *entry = &policy->entries[i];
            if (str_eq(entry->setting->section, *section) && !is_overridden(policy, entry))
                add_row(rows, entry->setting, entry->value, entry->origin);
        }
    }
    return rows;
}

static void print_rows(const cJSON *rows)
{
    const char *section = NULL;
    for (const cJSON *row = rows->child; row; row = row->next) {
        if (!str_eq(section, json_str(row, "section", "")))
            printf("%s[%s]\n", section ? "\n" : "", json_str(row, "section", ""));
        section = json_str(row, "section", "");
        AUTO_FREE char *value = text_visible(json_str(row, "value", ""));
        AUTO_FREE char *origin = text_visible(json_str(row, "origin", ""));
        const char *quote = !strpbrk(value, ";#") ? "" : strchr(value, '"') ? "'" : "\"";
        int column = printf("%s = %s%s%s", json_str(row, "key", ""), quote, value, quote);
        printf("%*s%s# %s%s\n", MAX(ORIGIN_COLUMN - column, 2), "", cli_colour() ? "\033[2m" : "",
               origin, cli_colour() ? "\033[m" : "");
    }
}

static void add_mount(cJSON *rows, const char *access, const char *path, const char *source)
{
    cJSON *row = cJSON_CreateObject();
    json_set_str(row, "access", access);
    json_add_name(row, "path", path);
    if (source && !str_eq(source, path))
        json_add_name(row, "source", source);
    cJSON_AddItemToArray(rows, row);
}

static cJSON *mount_rows(const struct plan *plan)
{
    static const char *const names[] = {
        [MOUNT_RO] = "ro",        [MOUNT_RW] = "rw",   [MOUNT_COW] = "cow",
        [MOUNT_CACHE] = "cache",  [MOUNT_ASK] = "ask", [MOUNT_HIDE] = "hide",
        [MOUNT_SYMLINK] = "link",
    };
    cJSON *rows = cJSON_CreateArray();
    for (size_t i = 0; i < plan->mount_count; i++) {
        const struct mount_step *step = &plan->mounts[i];
        bool own = step->private || step->kind >= ARRAY_LEN(names) || !names[step->kind];
        if (step->kind != MOUNT_DIR)
            add_mount(rows, own ? "private" : names[step->kind], step->target,
                      own ? NULL : step->source);
        for (size_t k = 0; k < step->hidden.count; k++) {
            AUTO_FREE char *path = path_join(step->target, step->hidden.items[k]);
            add_mount(rows, "hide", path, NULL);
        }
    }
    return rows;
}

static void print_mounts(const cJSON *rows)
{
    for (const cJSON *row = rows->child; row; row = row->next) {
        AUTO_FREE char *path = text_visible(json_str(row, "path", ""));
        AUTO_FREE char *source = text_visible(json_str(row, "source", ""));
        printf("%-8s %s%s%s\n", json_str(row, "access", ""), path, *source ? " -> " : "", source);
    }
}

static void print_explanation(const struct args *args, const struct plan *plan)
{
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    AUTO_FREE char *path = path_absolute(cwd ? cwd : "/", args_value(args, "path"));
    AUTO_BUF struct buf sentence = { 0 };
    explain_path(plan, path, &sentence);
    AUTO_JSON cJSON *json = cJSON_CreateString(buf_str(&sentence));
    if (args_has(args, "json"))
        cli_print_json(json);
    else
        puts(buf_str(&sentence));
}

static int run(const struct args *args, struct error *err)
{
    AUTO_POLICY struct policy policy = { 0 };
    if (args_policy(args, args->words, &policy, err) < 0)
        return -EINVAL;
    for (size_t i = 0; i < policy.notices.count; i++)
        cli_say("%s", policy.notices.items[i]);

    __attribute__((cleanup(plan_clear))) struct plan plan;
    plan_init(&plan);
    if (view_build(&policy, NULL, &plan, err) < 0)
        return -EINVAL;
    plan_finish(&plan);
    if (args_has(args, "path")) {
        print_explanation(args, &plan);
        return 0;
    }
    bool mounts = args_has(args, "mounts");
    AUTO_JSON cJSON *rows = mounts ? mount_rows(&plan) : rows_in_force(&policy);
    (args_has(args, "json") ? cli_print_json : mounts ? print_mounts : print_rows)(rows);
    return 0;
}

static const struct flag flags[] = {
    { "mounts", NULL, "List what the command would see", 0 },
    { "path", "PATH", "Say how one path would look, and what grants it", 0 },
    FLAG_JSON,
    { 0 },
};

const struct command cmd_policy = {
    .name = "policy",
    .group = GROUP_OTHER,
    .usage = "[OPTIONS] [-- CMD...]",
    .summary = "Show what a run would be granted, and why",
    .details = "Takes the options of `run` and starts nothing. The command chooses the profile.",
    .flags = flags,
    .takes_policy = true,
    .max_words = ANY_WORDS,
    .command_at = 1,
    .run = run,
};
