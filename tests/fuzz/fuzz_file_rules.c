/* The input is a pattern, a NUL, and a path below the root. */
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/gate/rules.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *pattern = xstrndup((const char *)data, MIN(size, 256));
    size_t used = MIN(strlen(pattern) + 1, size);
    AUTO_FREE char *rest = xstrndup((const char *)data + used, MIN(size - used, 1024));
    AUTO_FREE char *path = xasprintf("/root/%s", rest);
    AUTO_FREE char *below = path_join(path, "x");
    __attribute__((cleanup(rules_clear))) struct rules rules = { 0 };
    rules_add(&rules, true, NULL, pattern);

    enum verdict exact =
        rules_judge(&rules, &(struct rule_query){ "write", "/root", path, .sensitive = true });
    enum verdict plain = rules_judge(&rules, &(struct rule_query){ "write", "/root", path });
    enum verdict inner = rules_judge(&rules, &(struct rule_query){ "write", "/root", below });
    /* Allowing is never easier for a sensitive path, nor harder for what lies below. */
    if (exact < plain || plain < inner)
        abort();
    return 0;
}
