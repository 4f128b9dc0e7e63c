#include "tests/support/fixture.h"

#include "engine/base/mem.h"
#include "engine/gate/rules.h"

#define AUTO_RULES __attribute__((cleanup(rules_clear)))

static enum verdict judge(const struct rules *rules, const char *op, const char *path)
{
    return rules_judge(rules, &(struct rule_query){ op, "/p", path });
}

static void patterns_read_as_in_gitignore(void **state)
{
    (void)state;
    static const struct {
        const char *pattern, *path;
        bool matches;
    } cases[] = {
        { "*.o", "/p/a/b.o", true },
        { "*.o", "/p/a/b.od", false },
        { "build", "/p/x/build/y", true },
        { "build/", "/p/x/build/y", true },
        { "./build", "/p/x/build", false },
        { "./build", "/p/build/y", true },
        { "a/*.c", "/p/a/x.c", true },
        { "a/*.c", "/p/a/b/x.c", false },
        { "a/**/x", "/p/a/x", true },
        { "a/**/x", "/p/a/b/x/c/x", true },
        { "/p/a", "/p/a/b", true },
        { "/a", "/p/a", false },
        { "p", "/p/a", false },
        { "**", "/p/.hidden", true },
        { "*", "/p/.hidden", true },
        { "a/b", "/p/a", false },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_RULES struct rules rules = { 0 };
        rules_add(&rules, true, NULL, cases[i].pattern);
        if ((judge(&rules, "write", cases[i].path) == VERDICT_ALLOW) != cases[i].matches)
            fail_msg("'%s' against '%s'", cases[i].pattern, cases[i].path);
    }
}

static void the_last_rule_for_the_operation_decides(void **state)
{
    (void)state;
    AUTO_RULES struct rules rules = { 0 };
    char write[] = "write", unlink[] = "unlink";
    rules_add(&rules, true, (char *[]){ write, unlink, NULL }, "src");
    rules_add(&rules, false, (char *[]){ unlink, NULL }, "*.c");
    assert_int_equal(judge(&rules, "create", "/p/src/a.c"), VERDICT_ALLOW);
    assert_int_equal(judge(&rules, "unlink", "/p/src/a.c"), VERDICT_DENY);
    assert_int_equal(judge(&rules, "unlink", "/p/src/a.o"), VERDICT_ALLOW);
    assert_int_equal(judge(&rules, "chmod", "/p/src/a.c"), VERDICT_ASK);
}

static void only_a_rule_that_spells_it_out_allows_a_sensitive_path(void **state)
{
    (void)state;
    AUTO_RULES struct rules rules = { 0 };
    struct rule_query query = { "write", "/p", "/p/.git/config", .sensitive = true };
    rules_add(&rules, true, NULL, "**");
    rules_add(&rules, true, NULL, ".git");
    assert_int_equal(rules_judge(&rules, &query), VERDICT_ASK);
    rules_add(&rules, true, NULL, ".git/config");
    assert_int_equal(rules_judge(&rules, &query), VERDICT_ALLOW);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_read_as_in_gitignore),
        cmocka_unit_test(the_last_rule_for_the_operation_decides),
        cmocka_unit_test(only_a_rule_that_spells_it_out_allows_a_sensitive_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
