/* A policy's life: its defaults, its stored form and its end. */
#include "engine/policy/policy.h"

#include "engine/base/json.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/policy/settings.h"

void policy_init(struct policy *policy)
{
    *policy = (struct policy){ .capture_output = true };
}

void policy_clear(struct policy *policy)
{
    for (size_t i = 0; i < policy->grant_count; i++) {
        free(policy->grants[i].path);
        free(policy->grants[i].spelled);
    }
    for (size_t i = 0; i < policy->rule_count; i++) {
        strv_clear(&policy->rules[i].ops);
        free(policy->rules[i].pattern);
    }
    for (size_t i = 0; i < policy->kept_key_count; i++) {
        free(policy->kept_keys[i].key_var);
        free(policy->kept_keys[i].url_var);
        free(policy->kept_keys[i].url);
    }
    for (size_t i = 0; i < policy->bind_count; i++) {
        free(policy->binds[i].source);
        free(policy->binds[i].target);
    }
    for (size_t i = 0; i < policy->entry_count; i++) {
        free(policy->entries[i].value);
        free(policy->entries[i].real);
        free(policy->entries[i].origin);
    }
    void *blocks[] = { policy->name,       policy->project,       policy->work_dir,
                       policy->profile,    policy->grants,        policy->rules,
                       policy->approver,   policy->rootfs,        policy->kept_keys,
                       policy->host_ports, policy->publish_ports, policy->binds,
                       policy->entries };
    for (size_t i = 0; i < ARRAY_LEN(blocks); i++)
        free(blocks[i]);
    struct strv *lists[] = {
        &policy->command,     &policy->allow_hosts,    &policy->deny_hosts,
        &policy->quiet_hosts, &policy->allow_http,     &policy->env,
        &policy->persist,     &policy->allow_syscalls, &policy->deny_syscalls,
        &policy->agent_args,  &policy->agent_commands, &policy->seed,
        &policy->settings,    &policy->watch,          &policy->key_routes,
        &policy->toolchains,  &policy->caches,         &policy->notices,
        &policy->tmpfs,
    };
    for (size_t i = 0; i < ARRAY_LEN(lists); i++)
        strv_clear(lists[i]);
    policy_init(policy);
}

int policy_set(struct policy *policy, const char *flag, const char *value, const char *cwd,
               struct error *err)
{
    const struct setting *setting = policy_setting_for_flag(flag);
    if (!setting)
        return error_say(err, EINVAL, "unknown option '--%s'", flag);
    if (str_eq(flag, "project") || str_eq(flag, "profile") || str_eq(flag, "config"))
        return error_say(err, EINVAL, "'--%s' cannot be added to a finished policy", flag);
    AUTO_FREE char *here = cwd ? xstrdup(cwd) : getcwd(NULL, 0);
    AUTO_FREE char *origin = xasprintf("--%s", flag);
    struct source source = { .origin = origin, .base = here ? here : "/" };
    int result = setting_add(policy, setting, value, &source, err);
    return result < 0 ? result : policy_settle(policy, err);
}

void policy_argv(const struct policy *policy, char *const *command, struct strv *argv)
{
    char *const *words = command ? command : policy->command.items;
    if (!words || !*words)
        return;
    strv_add(argv, words[0]);
    if (strv_has(&policy->agent_commands, path_name(words[0]))) {
        /* Programs refuse some flags when they are given twice. */
        for (size_t i = 0; i < policy->agent_args.count; i++) {
            const char *extra = policy->agent_args.items[i];
            bool given = false;
            for (char *const *word = words + 1; *word && str_starts(extra, "--"); word++)
                given |= str_eq(*word, extra);
            if (!given)
                strv_add(argv, extra);
        }
    }
    strv_add_all(argv, words + 1);
}

cJSON *policy_to_json(const struct policy *policy)
{
    cJSON *json = cJSON_CreateObject();
    json_set_strv(json, "command", policy->command.items);
    cJSON *entries = cJSON_AddArrayToObject(json, "entries");
    for (size_t i = 0; i < policy->entry_count; i++) {
        const struct policy_entry *entry = &policy->entries[i];
        cJSON *row = cJSON_CreateObject();
        json_set_str(row, "key", entry->setting->key);
        json_set_str(row, "value", entry->value);
        json_set_str(row, "origin", entry->origin);
        if (entry->real)
            json_set_str(row, "real", entry->real);
        cJSON_AddItemToArray(entries, row);
    }
    return json;
}

int policy_from_json(struct policy *policy, const cJSON *json, struct error *err)
{
    policy_clear(policy);
    json_strv(json, "command", &policy->command);
    const cJSON *entries = json_get(json, "entries"), *row = NULL;
    cJSON_ArrayForEach (row, entries) {
        const struct setting *setting = NULL;
        struct error cause = { 0 };
        if (setting_for_key("", json_str(row, "key", ""), &setting, &cause) < 0 ||
            setting_apply(policy, setting, json_str(row, "value", ""), json_str(row, "real", NULL),
                          json_str(row, "origin", ""), &cause) < 0)
            return error_say(err, EINVAL, "the session's policy cannot be read: %s", cause.message);
    }
    if (!policy->project || !policy->work_dir)
        return error_say(err, EINVAL, "the session's policy names no project");
    return policy_settle(policy, err);
}
