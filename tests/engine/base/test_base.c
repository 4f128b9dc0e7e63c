/* The helpers that every promise leans on: paths, text, units, and files beneath a root. */
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "engine/base/tree.h"
#include "engine/base/units.h"
#include "tests/support/fixture.h"

static void links_and_ways_out_are_refused_but_files_open(void **state)
{
    struct fixture *fx = *state;
    fixture_write(fx, "dir/notes", "hello\n");
    fixture_symlink(fx, "alias", "dir");
    assert_int_equal(mkfifoat(fx->root_fd, "pipe", 0600), 0);

    AUTO_FD int direct = tree_open_regular(fx->root_fd, "dir/notes", NULL);
    assert_true(direct >= 0);
    assert_int_equal(tree_open_regular(fx->root_fd, "alias/notes", NULL), -ELOOP);
    assert_int_equal(tree_open_regular(fx->root_fd, "../root/dir/notes", NULL), -EXDEV);
    assert_int_equal(tree_open_regular(fx->root_fd, "pipe", NULL), -EINVAL);
}

static void removing_a_tree_follows_no_link_and_minds_no_mode(void **state)
{
    struct fixture *fx = *state;
    fixture_write(fx, "kept/file", "x");
    fixture_write(fx, "gone/locked/file", "x");
    fixture_symlink(fx, "gone/link", "../kept");
    assert_int_equal(fchmodat(fx->root_fd, "gone/locked", 0, 0), 0);

    assert_int_equal(tree_remove(fx->root_fd, "gone"), 0);
    assert_int_equal(faccessat(fx->root_fd, "gone", F_OK, 0), -1);
    assert_string_equal(fixture_read(fx, "kept/file"), "x");
}

static void paths_are_compared_by_component(void **state)
{
    (void)state;
    AUTO_FREE char *folded = path_absolute("/a/b", "../c/./d//../../../../e");
    assert_string_equal(folded, "/e");
    assert_true(path_within("/a", "/a/b") && !path_within("/a", "/ab"));
    assert_true(path_compare("a/z", "a-b") < 0);
    assert_true(path_is_plain("a/.../.b") && !path_is_plain("a/../b") && !path_is_plain("/a") &&
                !path_is_plain("a/") && !path_is_plain(""));
}

static void controls_and_stray_bytes_become_visible(void **state)
{
    (void)state;
    AUTO_FREE char *shown = text_visible("日\033[2J\n\xff\xe2\x80\xae\xe2\x80\xac");
    assert_string_equal(shown, "日\\e[2J\\n\\xff\\u202e\\u202c");
}

static void sizes_and_times_are_read_as_people_type_them(void **state)
{
    (void)state;
    uint64_t value = 0;
    assert_true(units_parse_size("1.5 GiB", &value, NULL) == 0 && value == 3U << 29);
    assert_true(units_parse_duration("1h30m", &value, NULL) == 0 && value == 5400000);
    assert_true(units_parse_size("-1", &value, NULL) < 0);
    assert_true(units_parse_size("99999999999T", &value, NULL) < 0);
    assert_true(units_parse_duration("5 parsecs", &value, NULL) < 0);
    static const char *const exact[] = { "250ms", "1.5s", "42s", "1m30s", "5m", "2h5m", "9d3h" };
    for (size_t i = 0; i < ARRAY_LEN(exact); i++) {
        assert_int_equal(units_parse_duration(exact[i], &value, NULL), 0);
        assert_string_equal(units_duration(value).text, exact[i]);
    }
    assert_string_equal(units_age(90000).text, "1m");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(links_and_ways_out_are_refused_but_files_open),
        FIXTURE_TEST(removing_a_tree_follows_no_link_and_minds_no_mode),
        cmocka_unit_test(paths_are_compared_by_component),
        cmocka_unit_test(controls_and_stray_bytes_become_visible),
        cmocka_unit_test(sizes_and_times_are_read_as_people_type_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
