#include "engine/gate/rules.h"

#include <fnmatch.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/policy/policy.h"

void rules_clear(struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        strv_clear(&rules->items[i].ops);
        strv_clear(&rules->items[i].parts);
    }
    free(rules->items);
    *rules = (struct rules){ 0 };
}

static void split(struct strv *parts, const char *path)
{
    while (*(path += strspn(path, "/"))) {
        size_t len = strcspn(path, "/");
        if (len != 1 || *path != '.')
            strv_add_owned(parts, xstrndup(path, len));
        path += len;
    }
}

void rules_add(struct rules *rules, bool allow, char *const *ops, const char *pattern)
{
    struct rule *rule = ARRAY_PUSH(rules->items, rules->count);
    const char *slash = strchr(pattern, '/');
    rule->allow = allow;
    rule->absolute = slash == pattern;
    rule->literal = !strpbrk(pattern, "*?[");
    strv_add_all(&rule->ops, ops);
    if (!slash || (!rule->absolute && !slash[1]))
        strv_add(&rule->parts, "**");
    split(&rule->parts, pattern);
}

cJSON *rules_to_json(const struct policy *policy)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < policy->rule_count; i++) {
        cJSON *item = cJSON_CreateObject();
        json_set_bool(item, "allow", policy->rules[i].allow);
        json_set_strv(item, "ops", policy->rules[i].ops.items);
        json_set_str(item, "pattern", policy->rules[i].pattern);
        cJSON_AddItemToArray(array, item);
    }
    return array;
}

void rules_add_json(struct rules *rules, const cJSON *array)
{
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, array) {
        AUTO_STRV struct strv ops = { 0 };
        json_strv(item, "ops", &ops);
        rules_add(rules, json_bool(item, "allow"), ops.items, json_str(item, "pattern", ""));
    }
}

/* Whether the pattern matches the names, or with `below` some leading part of them. Only the
 * latest "**" is ever widened, which keeps the work to the product of the two lengths. */
static bool match(const struct strv *pattern, char *const *names, size_t count, bool below)
{
    size_t part = 0, name = 0, retry_part = 0, retry_name = 0;
    while (part < pattern->count || (!below && name < count)) {
        const char *wanted = part < pattern->count ? pattern->items[part] : NULL;
        if (str_eq(wanted, "**")) {
            retry_part = ++part;
            retry_name = name;
        } else if (wanted && name < count && fnmatch(wanted, names[name], 0) == 0) {
            part++;
            name++;
        } else if (retry_part && retry_name < count) {
            part = retry_part;
            name = ++retry_name;
        } else {
            return false;
        }
    }
    return true;
}

static bool names_op(const struct rule *rule, const char *op)
{
    bool writes = str_eq(op, "create") || str_eq(op, "truncate");
    return strv_has(&rule->ops, op) || (writes && strv_has(&rule->ops, "write"));
}

enum verdict rules_judge(const struct rules *rules, const struct rule_query *query)
{
    if (!rules->count)
        return VERDICT_ASK;
    AUTO_STRV struct strv names = { 0 };
    split(&names, query->root);
    size_t root_depth = names.count;
    split(&names, path_below(query->root, query->path));
    strv_add(&names, ""); /* so that there is an array, even for "/" */
    size_t depth = names.count - 1;

    for (size_t i = rules->count; i-- > 0;) {
        const struct rule *rule = &rules->items[i];
        if (rule->ops.count ? !names_op(rule, query->op) : query->named_only)
            continue;
        bool exact = query->sensitive && rule->allow;
        size_t skip = rule->absolute ? 0 : root_depth;
        if ((!exact || rule->literal) &&
            match(&rule->parts, names.items + skip, depth - skip, !exact))
            return rule->allow ? VERDICT_ALLOW : VERDICT_DENY;
    }
    return VERDICT_ASK;
}
