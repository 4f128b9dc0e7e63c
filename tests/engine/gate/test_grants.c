#include "tests/support/fixture.h"

#include "engine/base/mem.h"
#include "engine/gate/grants.h"

static struct approval file_request(const char *op, const char *target)
{
    return (struct approval){ APPROVAL_FILE, op, target, .root = "/p" };
}

static enum verdict judge(const struct grants *grants, const char *op, const char *target)
{
    struct approval request = file_request(op, target);
    return grants_judge(grants, &request);
}

static void remember(struct grants *grants, const char *target, bool allow,
                     enum approval_scope scope)
{
    struct approval request = file_request("write", target);
    grants_remember(grants, &request, (struct answer){ allow, scope });
}

static void each_scope_reaches_as_far_as_it_says(void **state)
{
    (void)state;
    static const char *const paths[] = { "/p/d/f", "/p/d/sub/g", "/p/dd/f", "/pp/f" };
    for (size_t scope = SCOPE_ONCE; scope <= SCOPE_ROOT; scope++) {
        AUTO_GRANTS struct grants grants = { 0 };
        remember(&grants, "/p/d/f", true, (enum approval_scope)scope);
        for (size_t i = 0; i < ARRAY_LEN(paths); i++)
            assert_int_equal(judge(&grants, "unlink", paths[i]),
                             i < scope ? VERDICT_ALLOW : VERDICT_ASK);
    }
}

static void a_directory_grant_never_leaves_the_root(void **state)
{
    (void)state;
    AUTO_GRANTS struct grants grants = { 0 };
    remember(&grants, "/p", true, SCOPE_DIR);
    assert_int_equal(judge(&grants, "write", "/p/f"), VERDICT_ALLOW);
    assert_int_equal(judge(&grants, "write", "/q/f"), VERDICT_ASK);
}

static void the_most_specific_grant_decides(void **state)
{
    (void)state;
    AUTO_GRANTS struct grants grants = { 0 };
    remember(&grants, "/p/d/f", true, SCOPE_DIR);
    remember(&grants, "/p/x", false, SCOPE_ROOT);
    remember(&grants, "/p/d/no", false, SCOPE_PATH);
    assert_int_equal(judge(&grants, "write", "/p/d/g"), VERDICT_ALLOW);
    assert_int_equal(judge(&grants, "write", "/p/d/no"), VERDICT_DENY);
    assert_int_equal(judge(&grants, "write", "/p/other"), VERDICT_DENY);
}

static void a_rename_needs_both_ends_and_a_read_its_own_grant(void **state)
{
    (void)state;
    AUTO_GRANTS struct grants grants = { 0 };
    remember(&grants, "/p/d/f", true, SCOPE_DIR);
    struct approval rename = file_request("rename", "/p/d/f");
    rename.destination = "/p/d/g";
    assert_int_equal(grants_judge(&grants, &rename), VERDICT_ALLOW);
    rename.destination = "/p/g";
    assert_int_equal(grants_judge(&grants, &rename), VERDICT_ASK);
    assert_int_equal(judge(&grants, "read", "/p/d/f"), VERDICT_ASK);
}

static void a_flagged_request_is_covered_only_by_its_own_answer(void **state)
{
    (void)state;
    AUTO_GRANTS struct grants grants = { 0 };
    struct approval hook = file_request("write", "/p/.envrc");
    hook.flagged = "run by direnv";
    grants_remember(&grants, &hook, (struct answer){ true, SCOPE_ROOT });
    assert_int_equal(grants_judge(&grants, &hook), VERDICT_ASK);
    grants_remember(&grants, &hook, (struct answer){ true, SCOPE_PATH });
    assert_int_equal(grants_judge(&grants, &hook), VERDICT_ALLOW);
}

static void a_host_grant_is_that_host_whatever_the_scope(void **state)
{
    (void)state;
    AUTO_GRANTS struct grants grants = { 0 };
    struct approval request = { APPROVAL_NET, "connect", "a.test:443" };
    grants_remember(&grants, &request, (struct answer){ true, SCOPE_ROOT });
    assert_int_equal(grants_judge(&grants, &request), VERDICT_ALLOW);
    request.target = "a.test:80";
    assert_int_equal(grants_judge(&grants, &request), VERDICT_ASK);
}

static void grants_survive_a_save_with_their_ids_and_bytes(void **state)
{
    struct fixture *fx = *state;
    AUTO_GRANTS struct grants saved = { 0 }, loaded = { 0 };
    remember(&saved, "/p/\xff\n", false, SCOPE_PATH);
    remember(&saved, "/p/\xff\n", true, SCOPE_PATH);
    assert_int_equal(grants_save(&saved, fx->root_fd, false, NULL), 0);
    assert_int_equal(grants_load(&loaded, fx->root_fd, NULL), 0);

    assert_int_equal(loaded.count, 1);
    assert_int_equal(judge(&loaded, "write", "/p/\xff\n"), VERDICT_ALLOW);
    assert_true(grants_remove(&loaded, saved.items[0].id));
    assert_int_equal(judge(&loaded, "write", "/p/\xff\n"), VERDICT_ASK);
}

static void a_description_is_safe_for_a_terminal(void **state)
{
    (void)state;
    struct approval request = file_request("rename", "/p/\033[2J");
    request.destination = "/p/a\nb";
    AUTO_FREE char *text = approval_describe(&request);
    assert_string_equal(text, "rename /p/\\e[2J to /p/a\\nb");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_scope_reaches_as_far_as_it_says),
        cmocka_unit_test(a_directory_grant_never_leaves_the_root),
        cmocka_unit_test(the_most_specific_grant_decides),
        cmocka_unit_test(a_rename_needs_both_ends_and_a_read_its_own_grant),
        cmocka_unit_test(a_flagged_request_is_covered_only_by_its_own_answer),
        cmocka_unit_test(a_host_grant_is_that_host_whatever_the_scope),
        FIXTURE_TEST(grants_survive_a_save_with_their_ids_and_bytes),
        cmocka_unit_test(a_description_is_safe_for_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
