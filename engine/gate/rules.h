/* The policy's rules for files under an approval root, as the gateway applies them. */
#pragma once

#include "engine/base/json.h"
#include "engine/gate/grants.h"

struct policy;

struct rule {
    bool allow;
    struct strv ops;   /* empty: whatever would be asked */
    struct strv parts; /* the pattern's components, from "/" or from the root */
    bool absolute;
    bool literal; /* names one path, with no wildcard */
};

struct rules {
    struct rule *items; /* in rising precedence */
    size_t count;
};
void rules_clear(struct rules *rules);

/* A pattern reads as in .gitignore: without a slash it matches at any depth, "**" spans
 * directories, and a directory's match covers what lies below it. */
void rules_add(struct rules *rules, bool allow, char *const *ops, const char *pattern);

cJSON *rules_to_json(const struct policy *policy);
void rules_add_json(struct rules *rules, const cJSON *array);

struct rule_query {
    const char *op;
    const char *root, *path; /* both absolute */
    bool named_only;         /* skip the rules that list no operation */
    bool sensitive;          /* only a rule that spells out this path may allow it */
};
/* The last rule that matches decides. */
enum verdict rules_judge(const struct rules *rules, const struct rule_query *query);
