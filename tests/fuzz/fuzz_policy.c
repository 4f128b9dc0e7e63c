/* Any text as a policy file, and as a command's output: whatever is accepted must survive storage.
 */
#include "engine/base/ini.h"
#include "engine/base/json.h"
#include "engine/base/mem.h"
#include "engine/policy/explain.h"
#include "engine/policy/settings.h"

static int add_entry(void *policy, const struct ini_entry *entry, struct error *err)
{
    size_t count = 0;
    const struct setting *setting = policy_settings(&count);
    /* An unknown key picks some setting, so that every kind of value is soon reached. */
    if (setting_for_key(entry->section, entry->key, &setting, err) < 0)
        setting += (unsigned char)*entry->key % count;
    struct source source = { .origin = "fuzz", .base = "/nonexistent", .is_file = true };
    return setting_add(policy, setting, entry->value, &source, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = size ? (const char *)data : "";
    AUTO_POLICY struct policy policy = { 0 };
    AUTO_POLICY struct policy copy = { 0 };
    struct error err = { 0 };
    if (ini_read_text("fuzz", text, size, add_entry, &policy, &err) == 0 &&
        policy_set(&policy, "work-dir", "/", "/", &err) == 0 &&
        setting_apply(&policy, policy_setting_for_flag("project"), "/p", NULL, "", &err) == 0) {
        AUTO_JSON cJSON *json = policy_to_json(&policy);
        if (policy_from_json(&copy, json, &err) < 0 || copy.entry_count != policy.entry_count)
            abort();
    }

    struct plan plan;
    struct explainer explainer = { 0 };
    plan_init(&plan);
    explainer_feed(&explainer, &plan, text, size / 2);
    explainer_feed(&explainer, &plan, text + size / 2, size - size / 2);
    explainer_clear(&explainer);
    return 0;
}
