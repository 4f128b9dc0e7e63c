/* Themes, workbench.ini, and the binding tables as a whole. */
#include "tests/support/fixture.h"

#include <math.h>

#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "tui/screens/screen.h"
#include "tui/screens/workbench/prompt.h"
#include "tui/screens/workbench/words.h"
#include "tui/screens/workbench/workbench.h"

static void write_config(struct fixture *fx, const char *name, const char *text)
{
    AUTO_FREE char *path = path_join("holdfast", name);
    setenv("XDG_CONFIG_HOME", fx->root, 1);
    unsetenv("HOLDFAST_THEME");
    fixture_write(fx, path, text);
}

static double luminance(uint32_t ink)
{
    static const double weights[] = { 0.0722, 0.7152, 0.2126 };
    double sum = 0;
    for (int i = 0; i < 3; i++) {
        double part = (ink >> 8 * i & 0xff) / 255.0;
        sum += weights[i] * (part <= 0.04045 ? part / 12.92 : pow((part + 0.055) / 1.055, 2.4));
    }
    return sum;
}

static double contrast(struct style style)
{
    double a = luminance(style.fg) + 0.05, b = luminance(style.bg) + 0.05;
    return a > b ? a / b : b / a;
}

static void every_shipped_theme_is_readable(void **state)
{
    (void)state;
    AUTO_STRV struct strv names = { 0 };
    theme_list(&names);
    assert_int_equal(names.count, 6);
    for (size_t i = 0; i < names.count; i++) {
        struct theme theme;
        for (int depth = DEPTH_NONE; depth <= DEPTH_RGB; depth++)
            assert_int_equal(theme_load(&theme, names.items[i], (enum color_depth)depth, NULL), 0);
        struct style text = theme.roles[ROLE_TEXT];
        if (text.bg == INK_DEFAULT)
            text = str_eq(names.items[i], "light")
                       ? (struct style){ INK_RGB(0), INK_RGB(0xffffff) }
                       : (struct style){ INK_RGB(0xdddddd), INK_RGB(0x181818) };
        double least = str_eq(names.items[i], "high-contrast") ? 7 : 4;
        for (int role = 0; role < ROLE_COUNT; role++) {
            struct style shown = style_over(text, theme.roles[role]);
            shown.fg = shown.fg == INK_DEFAULT ? text.fg : shown.fg;
            shown.bg = shown.bg == INK_DEFAULT ? text.bg : shown.bg;
            if (role != ROLE_BORDER && contrast(shown) < least)
                fail_msg("%s: %s is hard to read", names.items[i], role_name((enum role)role));
        }
    }
}

static void a_users_theme_changes_only_what_it_names(void **state)
{
    struct theme dark, own;
    assert_int_equal(theme_load(&dark, "dark", DEPTH_RGB, NULL), 0);
    write_config(*state, "themes/dark.ini",
                 "\xef\xbb\xbf[Theme]\r\nBase = dark\r\n[Palette]\r\n  Accent = #FF8800 ; warm\r\n"
                 "[roles]\r\nDiff-Hunk = 42 on Bright-Blue, bold\r\n");
    assert_int_equal(theme_load(&own, "Dark", DEPTH_RGB, NULL), 0);
    assert_int_equal(own.roles[ROLE_KEY].fg, INK_RGB(0xff8800));
    assert_true(style_equal(own.roles[ROLE_DIFF_HUNK],
                            (struct style){ INK_INDEX(42), INK_INDEX(12), STYLE_BOLD }));
    assert_true(style_equal(own.roles[ROLE_ERROR], dark.roles[ROLE_ERROR]));
}

static void expect_complaint(const struct error *err, const char *place, const char *words)
{
    if (!strstr(err->message, place) || !strstr(err->message, words))
        fail_msg("expected '%s' and '%s' in: %s", place, words, err->message);
}

static void a_bad_theme_names_its_file_and_line(void **state)
{
    static const char *const cases[][2] = {
        { "[roles]\ndiff-aded = red\n", "did you mean 'diff_added'" },
        { "[roles]\ntext = #12345\n", "'#12345' is no colour" },
        { "[roles.16]\ntext = red blue\n", "one colour too many" },
        { "[roles]\ntext = red on\n", "must follow 'on'" },
        { "[palette]\nred = 256\n", "'256' is no colour" },
        { "[colours]\nred = 1\n", "unknown section" },
        { "[theme]\nbase = mine\n", "its own base" },
        { "[theme]\nbase = absent\n", "no theme 'absent'" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct theme theme;
        struct error err = { 0 };
        write_config(*state, "themes/mine.ini", cases[i][0]);
        assert_true(theme_load(&theme, "mine", DEPTH_NONE, &err) < 0);
        expect_complaint(&err, "themes/mine.ini:2", cases[i][1]);
    }
}

static void settings_and_keys_are_read(void **state)
{
    struct host_settings settings;
    char name[KEY_NAME_MAX];
    write_config(*state, "workbench.ini",
                 "theme = Gruvbox\nmouse = OFF\ncolors = 256\nnotify = none\n"
                 "[keys.agent]\nprefix = ctrl+a\n[Keys.Workbench]\nnext-session = J, F3\n");
    assert_int_equal(screen_read_settings(&settings, NULL), 0);
    assert_false(settings.mouse);
    assert_true(settings.depth_given && settings.depth == DEPTH_256);
    assert_int_equal(settings.notify, NOTIFY_NONE);
    assert_string_equal(keymap_label(&settings.keymap, &prefix_keys, 0, name), "Ctrl-a");
    assert_string_equal(keymap_find(&settings.keymap, &workbench_keys, 'J')->name, "next-session");
    assert_null(keymap_find(&settings.keymap, &workbench_keys, 'j'));
    host_settings_clear(&settings);
}

static void a_bad_setting_names_its_file_and_line(void **state)
{
    static const char *const cases[][2] = {
        { "[workbench]\nteme = dark\n", "did you mean 'theme'" },
        { "[workbench]\ntheme = drak\n", "no theme 'drak'" },
        { "[workbench]\nnotify = loud\n", "bell, desktop, none" },
        { "[keys.reveiw]\napply = a\n", "[keys.review]" },
        { "[keys.workbench]\nshel = S\n", "did you mean 'shell'" },
        { "[keys.workbench]\nshell = Hyper-s\n", "'Hyper-s' is no key" },
        { "[keys.workbench]\nshell = y\n", "'allow-once'" },
        { "[keys.prompt]\nallow-once = s\n", "'shell'" },
        { "[keys.agent]\nprefix = a\n", "cannot be typed" },
        { "[keys.agent]\nprefix = none\n", "cannot be typed" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct host_settings settings;
        struct error err = { 0 };
        write_config(*state, "workbench.ini", cases[i][0]);
        assert_true(screen_read_settings(&settings, &err) < 0);
        expect_complaint(&err, "workbench.ini:2", cases[i][1]);
    }
}

static void every_default_key_reaches_its_own_row(void **state)
{
    (void)state;
    const struct keymap none = { 0 };
    for (const struct key_table *const *table = screen_key_tables; *table; table++) {
        for (size_t i = 0; i < (*table)->count; i++) {
            const struct binding *binding = &(*table)->bindings[i];
            uint32_t keys[KEYMAP_MAX_KEYS];
            size_t count = keymap_keys(&none, *table, binding, keys);
            if (!count || workbench_check_binding(&none, *table, binding, NULL) < 0)
                fail_msg("%s.%s has a bad key", (*table)->section, binding->name);
            while (count--)
                assert_ptr_equal(keymap_find(&none, *table, keys[count]), binding);
        }
    }
}

static void a_typed_command_is_split_as_a_shell_would(void **state)
{
    (void)state;
    AUTO_STRV struct strv words = { 0 };
    assert_int_equal(words_split(" claude  -p 'fix $it' \"a \\\"b\" c\\ d '' x=1", &words), 0);
    static const char *const expected[] = { "claude", "-p", "fix $it", "a \"b", "c d", "", "x=1" };
    assert_int_equal(words.count, ARRAY_LEN(expected));
    for (size_t i = 0; i < words.count; i++)
        assert_string_equal(words.items[i], expected[i]);
    static const char *const for_a_shell[] = { "a | b", "echo \"$X\"", "X=1 make", "ls ~/x *.c" };
    for (size_t i = 0; i < ARRAY_LEN(for_a_shell); i++) {
        strv_clear(&words);
        assert_int_equal(words_split(for_a_shell[i], &words), 1);
    }
    assert_int_equal(words_split("echo 'open", &words), -EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_shipped_theme_is_readable),
        FIXTURE_TEST(a_users_theme_changes_only_what_it_names),
        FIXTURE_TEST(a_bad_theme_names_its_file_and_line),
        FIXTURE_TEST(settings_and_keys_are_read),
        FIXTURE_TEST(a_bad_setting_names_its_file_and_line),
        cmocka_unit_test(every_default_key_reaches_its_own_row),
        cmocka_unit_test(a_typed_command_is_split_as_a_shell_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
