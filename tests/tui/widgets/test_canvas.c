#include "tests/support/fixture.h"

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "tests/support/screen_rig.h"
#include "tui/widgets/canvas.h"

struct easel {
    struct surface surface;
    struct theme theme;
    struct canvas canvas;
};

static void easel_init(struct easel *easel, int width, int height)
{
    *easel = (struct easel){ 0 };
    theme_init(&easel->theme, DEPTH_16);
    surface_resize(&easel->surface, width, height);
    easel->canvas = canvas_begin(&easel->surface, &easel->theme);
}

static void expect_and_clear(struct easel *easel, const char *expected)
{
    AUTO_FREE char *text = surface_text(&easel->surface);
    surface_clear(&easel->surface);
    assert_string_equal(text, expected);
}

static void the_invisible_is_spelled_out(void **state)
{
    (void)state;
    struct easel easel;
    easel_init(&easel, 50, 2);
    canvas_text(&easel.canvas, 0, 0, ROLE_TEXT, "a\033[2J\xff\xe2\x80\xae\xc2\x9b\n");
    canvas_text(&easel.canvas, 0, 1, ROLE_TEXT, "e\xcc\x81 ad\xe2\x80\x8dmin");
    assert_true(easel.surface.cells[1].style.attrs & STYLE_REVERSE);
    expect_and_clear(&easel, "a^[[2J\\xFF<U+202E><U+009B>^J\ne\xcc\x81 ad<U+200D>min\n");
}

static void half_a_wide_character_is_never_left(void **state)
{
    (void)state;
    struct easel easel;
    easel_init(&easel, 5, 3);
    canvas_text(&easel.canvas, 0, 0, ROLE_TEXT, "日本語");
    canvas_text(&easel.canvas, -1, 1, ROLE_TEXT, "日本語");
    canvas_text(&easel.canvas, 0, 2, ROLE_TEXT, "日本");
    canvas_text(&easel.canvas, 1, 2, ROLE_TEXT, "ab");
    expect_and_clear(&easel, "日本\n 本語\n ab\n");
}

static void long_text_is_cut_or_wrapped(void **state)
{
    (void)state;
    struct easel easel;
    easel_init(&easel, 8, 8);
    canvas_fit(&easel.canvas, 0, 0, 6, ROLE_TEXT, "abcdef");
    canvas_fit(&easel.canvas, 0, 1, 6, ROLE_TEXT, "abcdefg");
    canvas_fit_tail(&easel.canvas, 0, 2, 6, ROLE_TEXT, "src/main.c");
    assert_int_equal(canvas_wrap(&easel.canvas, 3, ROLE_TEXT, "one two three\n\nunbreakable"), 5);
    expect_and_clear(&easel, "abcdef\nabcde…\n…ain.c\none two\nthree\n\nunbreaka\nble\n");
}

static void borders_join_where_they_meet(void **state)
{
    (void)state;
    struct easel easel;
    easel_init(&easel, 14, 3);
    canvas_box(&easel.canvas, (struct rect){ 0, 0, 10, 3 }, "Files", false);
    canvas_box(&easel.canvas, (struct rect){ 9, 0, 5, 3 }, NULL, true);
    expect_and_clear(&easel, "╭─ Fil… ─┬───╮\n│        │   │\n╰────────┴───╯\n");
}

static void sparklines_end_with_the_newest_value(void **state)
{
    (void)state;
    struct easel easel;
    easel_init(&easel, 3, 1);
    canvas_sparkline(&easel.canvas, 0, 0, 3, ROLE_TEXT, (double[]){ 100, 0, 50, 900 }, 4, 100);
    expect_and_clear(&easel, "▁▅█\n");
}

static void any_drawing_leaves_safe_and_whole_cells(void **state)
{
    (void)state;
    static const char *const pieces[] = { "a", "日", "\033", "\xff", "\xcc\x81", " ", "\n", "😀" };
    uint64_t seed = 1;
    struct easel easel;
    easel_init(&easel, 12, 4);
    for (int round = 0; round < 20000; round++) {
        int at[6];
        AUTO_BUF struct buf text = { 0 };
        for (size_t i = 0; i < ARRAY_LEN(at); i++) {
            at[i] = (int)fixture_random(&seed, 18) - 3;
            buf_add_str(&text, pieces[fixture_random(&seed, ARRAY_LEN(pieces))]);
        }
        struct rect rect = { at[0], at[1] / 3, at[2], at[3] };
        struct canvas part = round % 3 ? canvas_sub(&easel.canvas, rect)
                                       : canvas_box(&easel.canvas, rect, text.data, true);
        canvas_fit_tail(&part, at[4], at[5] / 5, at[2], ROLE_TEXT, text.data);
        canvas_wrap(&part, at[5], ROLE_TEXT, text.data);
        for (int i = 0; i < 12 * 4; i++) {
            const struct cell *cell = &easel.surface.cells[i];
            assert_int_equal(cell->width == 0, i % 12 && cell[-1].width == 2);
            assert_false(cell->width && text_is_control(cell->chars[0]));
            assert_false(cell->width == 2 && i % 12 == 11);
        }
    }
    surface_clear(&easel.surface);
}

static void colours_are_reduced_to_the_nearest(void **state)
{
    (void)state;
    assert_int_equal(ink_reduce(INK_RGB(0x123456), DEPTH_RGB), INK_RGB(0x123456));
    assert_int_equal(ink_reduce(INK_RGB(0xff8700), DEPTH_256), INK_INDEX(208));
    assert_int_equal(ink_reduce(INK_RGB(0x303030), DEPTH_256), INK_INDEX(236));
    assert_int_equal(ink_reduce(INK_RGB(0x7fd88f), DEPTH_16), INK_INDEX(2));
    assert_int_equal(ink_reduce(INK_INDEX(196), DEPTH_16), INK_INDEX(9));
    assert_int_equal(ink_reduce(INK_INDEX(1), DEPTH_NONE), INK_DEFAULT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_invisible_is_spelled_out),
        cmocka_unit_test(half_a_wide_character_is_never_left),
        cmocka_unit_test(long_text_is_cut_or_wrapped),
        cmocka_unit_test(borders_join_where_they_meet),
        cmocka_unit_test(sparklines_end_with_the_newest_value),
        cmocka_unit_test(any_drawing_leaves_safe_and_whole_cells),
        cmocka_unit_test(colours_are_reduced_to_the_nearest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
