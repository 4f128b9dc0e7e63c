/* Edits, rows, splices, merges, word spans and syntax classes. */
#include "diffview/layout.h"
#include "diffview/merge.h"
#include "diffview/patch.h"
#include "diffview/splice.h"
#include "diffview/words.h"
#include "engine/base/mem.h"
#include "tests/support/fixture.h"

#include <fcntl.h>
#include <sys/stat.h>

#define AUTO_LAYOUT __attribute__((cleanup(layout_clear)))

static struct diff_text text(const char *string)
{
    return (struct diff_text){ string, strlen(string) };
}

/* Few distinct lines, so that most stretches can be read in several ways. */
static void random_pair(uint64_t *seed, struct buf *old_text, struct buf *new_text)
{
    static const char *const lines[] = {
        "a\n", "b\n", "\n", "    c d\n", "}\n", "e\r\n", "\xff\n"
    };
    uint32_t odds = 2 + fixture_random(seed, 30);
    for (uint32_t count = fixture_random(seed, 60); count > 0; count--) {
        const char *line = lines[fixture_random(seed, ARRAY_LEN(lines))];
        uint32_t roll = fixture_random(seed, odds);
        buf_add_str(old_text, roll == 0 ? "" : line);
        buf_add_str(new_text, roll == 1 ? "" : line);
    }
    buf_add_str(old_text, fixture_random(seed, 4) ? "" : "a");
    buf_add_str(new_text, fixture_random(seed, 4) ? "" : "a");
}

static void expect_splice(const char *old_text, const char *new_text,
                          const struct diff_range *ranges, size_t count,
                          enum splice_direction direction, const char *expected)
{
    AUTO_BUF struct buf out = { 0 };
    assert_int_equal(
        diff_splice(text(old_text), text(new_text), ranges, count, direction, &out, NULL), 0);
    assert_string_equal(buf_str(&out), expected);
}

/* Walks the rows, which must name or hide every line of both sides once, in order. */
static void check_rows(const struct layout *layout)
{
    size_t next[2] = { 0 };
    for (size_t i = 0; i < layout->row_count; i++) {
        struct row row = layout_row(layout, i);
        assert_true(row.edit < layout->diff.edit_count);
        for (enum layout_side side = LAYOUT_OLD; side <= LAYOUT_NEW; side++) {
            if (row.kind == ROW_CHANGE && !row.shows[side])
                continue;
            assert_int_equal(layout_find_line(layout, side, next[side]), i);
            next[side] += row.hidden;
            assert_int_equal(row.line[side], next[side]);
            next[side] += row.kind != ROW_FOLD;
        }
        if (row.kind == ROW_CONTEXT)
            assert_true(diff_text_equal(layout_line(layout, LAYOUT_OLD, row.line[LAYOUT_OLD]),
                                        layout_line(layout, LAYOUT_NEW, row.line[LAYOUT_NEW])));
    }
    assert_int_equal(next[LAYOUT_OLD], layout->sides[LAYOUT_OLD].line_count);
    assert_int_equal(next[LAYOUT_NEW], layout->sides[LAYOUT_NEW].line_count);
}

static void rows_cover_both_texts_and_choosing_them_all_gives_the_other(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 1500; round++) {
        AUTO_BUF struct buf a = { 0 };
        AUTO_BUF struct buf b = { 0 };
        AUTO_LAYOUT struct layout layout = { 0 };
        random_pair(&seed, &a, &b);
        assert_int_equal(layout_init(&layout, text(buf_str(&a)), text(buf_str(&b)), "x.c", NULL),
                         0);
        layout_arrange(&layout, fixture_random(&seed, 5), round % 2);
        assert_int_equal(layout.row_count == 0, str_eq(buf_str(&a), buf_str(&b)));
        if (layout.row_count == 0)
            continue;
        check_rows(&layout);
        layout_unfold(&layout, fixture_random(&seed, (uint32_t)layout.row_count), 2);
        check_rows(&layout);

        AUTO_FREE struct diff_range *all = NULL;
        size_t count = layout_choose(&layout, (struct row_span){ 0, layout.row_count }, &all);
        expect_splice(buf_str(&a), buf_str(&b), all, count, SPLICE_APPLY, buf_str(&b));
        expect_splice(buf_str(&a), buf_str(&b), all, count, SPLICE_REVERT, buf_str(&a));
    }
}

static void applying_some_hunks_equals_reverting_the_others(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 2; round < 1500; round++) {
        AUTO_BUF struct buf a = { 0 };
        AUTO_BUF struct buf b = { 0 };
        AUTO_BUF struct buf applied = { 0 };
        AUTO_DIFF struct diff diff = { 0 };
        random_pair(&seed, &a, &b);
        assert_int_equal(diff_compute(&diff, text(buf_str(&a)), text(buf_str(&b)), NULL), 0);
        struct diff_range ranges[2][64];
        size_t counts[2] = { 0 };
        for (struct diff_hunk hunk = { 0 }; diff_next_hunk(&diff, round % 3, &hunk);) {
            uint32_t pile = fixture_random(&seed, 2);
            ranges[pile][counts[pile]++] = hunk.lines;
        }
        assert_int_equal(diff_splice(diff.old_text, diff.new_text, ranges[0], counts[0],
                                     SPLICE_APPLY, &applied, NULL),
                         0);
        expect_splice(buf_str(&a), buf_str(&b), ranges[1], counts[1], SPLICE_REVERT,
                      buf_str(&applied));
    }
}

static void any_lines_of_a_file_without_a_final_newline_splice_exactly(void **state)
{
    (void)state;
    const char *before = "a\nb", *after = "a\nx\nb\n";
    static const struct {
        struct row_span rows; /* of " a", "-b", "+x", "+b" */
        const char *applied, *reverted;
    } cases[] = {
        { { 1, 4 }, "a\nx\nb\n", "a\nb" },   { { 1, 2 }, "a\n", "a\nb\nx\nb\n" },
        { { 2, 3 }, "a\nb\nx\n", "a\nb\n" }, { { 1, 3 }, "a\nx\n", "a\nb\nb\n" },
        { { 0, 1 }, "a\nb", "a\nx\nb\n" },
    };
    AUTO_LAYOUT struct layout layout = { 0 };
    assert_int_equal(layout_init(&layout, text(before), text(after), "", NULL), 0);
    layout_arrange(&layout, 3, false);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE struct diff_range *ranges = NULL;
        size_t count = layout_choose(&layout, cases[i].rows, &ranges);
        expect_splice(before, after, ranges, count, SPLICE_APPLY, cases[i].applied);
        expect_splice(before, after, ranges, count, SPLICE_REVERT, cases[i].reverted);
    }
    AUTO_BUF struct buf out = { 0 };
    assert_int_equal(diff_splice(text(before), text(after), &(struct diff_range){ 1, 3, 1, 3 }, 1,
                                 SPLICE_APPLY, &out, NULL),
                     -EINVAL);
}

static void a_changed_line_is_paired_with_the_one_it_resembles(void **state)
{
    (void)state;
    AUTO_LAYOUT struct layout layout = { 0 };
    assert_int_equal(layout_init(&layout, text("total = price;\n"),
                                 text("// why\nlog();\ntotal = price + tax;\n"), "", NULL),
                     0);
    layout_arrange(&layout, 3, true);
    assert_false(layout_row(&layout, 0).shows[LAYOUT_OLD]);
    assert_int_equal(layout_row(&layout, 2).line[LAYOUT_OLD], 0);
}

static void merges_are_clean_conflicted_or_refused(void **state)
{
    (void)state;
    AUTO_BUF struct buf out = { 0 };
    struct diff_text base = text("1\n2\n3\n4\n5");
    assert_int_equal(diff_merge(base, text("H\n2\n3\n4\n5"), text("1\n2\n3\n4\nA"), &out, NULL),
                     MERGE_CLEAN);
    assert_string_equal(out.data, "H\n2\n3\n4\nA");
    buf_truncate(&out, 0);
    assert_int_equal(diff_merge(text("1\n"), text("H\n"), text("A\n"), &out, NULL),
                     MERGE_CONFLICTED);
    assert_string_equal(out.data, "<<<<<<< host\nH\n=======\nA\n>>>>>>> agent\n");
    assert_int_equal(diff_merge(base, (struct diff_text){ "a\0b", 3 }, base, &out, NULL), -EINVAL);
}

static void expect_words(const char *old_line, const char *new_line, const char *expected)
{
    struct word_spans old_spans, new_spans;
    AUTO_BUF struct buf found = { 0 };
    words_compare(text(old_line), text(new_line), &old_spans, &new_spans);
    for (const struct word_span *s = new_spans.items; s < new_spans.items + new_spans.count; s++)
        buf_printf(&found, "[%.*s]", (int)(s->end - s->start), new_line + s->start);
    assert_string_equal(buf_str(&found), expected);
}

static void word_spans_are_whole_words_and_absent_for_unlike_lines(void **state)
{
    (void)state;
    expect_words("return count + 1;\n", "return counter + 2;\n", "[counter][2]");
    expect_words("say naïve now\n", "say naîve now\n", "[naîve]");
    expect_words("same\n", "same\r\n", "[\r]");
    expect_words("    entirely one thing\n", "    quite_another();\n", "");
}

static void expect_classes(const char *path, uint8_t *state, const char *line, const char *expected)
{
    uint8_t classes[80];
    char letters[80] = "";
    *state = syntax_scan(syntax_detect(path, text("#!/usr/bin/env python3\n")), *state, text(line),
                         classes);
    for (size_t i = 0; line[i]; i++)
        letters[i] = ".ktsncfd"[classes[i]];
    assert_string_equal(letters, expected);
}

static void syntax_follows_comments_and_strings_across_lines(void **state)
{
    (void)state;
    uint8_t at = 0;
    expect_classes("a.c", &at, "if (f(1)) int /* x", "kk..f.n...ttt.cccc");
    expect_classes("a.c", &at, "if */ \"a\\\"b\"", "ccccc.ssssss");
    expect_classes("a.rs", &at, "&'a 'b'", "....sss");
    expect_classes("script", &at, "def # c", "kkk.ccc");
    assert_null(syntax_detect("notes.txt", text("plain")));
}

static void expect_patch(enum patch_style style, const char *path, const char *before,
                         const char *after, const char *expected)
{
    AUTO_SIDE struct diff_side old_side = { .mode = S_IFREG | 0644, .fd = -1 };
    AUTO_SIDE struct diff_side new_side = { .mode = S_IFREG | 0644, .fd = -1 };
    struct patch_out out = { 0 };
    buf_add_str(&old_side.bytes, before);
    buf_add_str(&new_side.bytes, after);
    assert_int_equal(patch_write(path, NULL, &old_side, &new_side,
                                 &(struct patch_options){ style, 1 }, &out, NULL),
                     0);
    assert_string_equal(buf_str(&out.text), expected);
    buf_clear(&out.text);
}

static void patches_keep_bytes_for_git_and_spell_them_out_for_people(void **state)
{
    (void)state;
    expect_patch(PATCH_EXACT, "a\033b", "main\n 1\n 2\nx", "main\n 1\n 2\n\033[2J\r\n",
                 "diff --git \"a/a\\033b\" \"b/a\\033b\"\n--- \"a/a\\033b\"\n+++ \"b/a\\033b\"\n"
                 "@@ -3,2 +3,2 @@ main\n  2\n-x\n\\ No newline at end of file\n+\033[2J\r\n");
    expect_patch(PATCH_VISIBLE, "a\033b", "", "\033[2J\xff\r\n",
                 "diff --git a/a\\eb b/a\\eb\n--- a/a\\eb\n+++ b/a\\eb\n"
                 "@@ -0,0 +1 @@\n+\\e[2J\\xff\\r\n");
    expect_patch(PATCH_EXACT, "same", "x\n", "x\n", "");
}

static void a_change_in_a_huge_sparse_file_is_found_without_loading_it(void **state)
{
    struct fixture *fx = *state;
    const off_t size = (off_t)10 << 30, spot = size - 12345;
    struct diff_side sides[2];
    for (size_t i = 0; i < 2; i++) {
        sides[i] = (struct diff_side){
            .mode = S_IFREG, .fd = openat(fx->root_fd, i ? "new" : "old", O_RDWR | O_CREAT, 0600)
        };
        assert_int_equal(ftruncate(sides[i].fd, size), 0);
        assert_int_equal(pwrite(sides[i].fd, i ? "ab" : "aa", 2, spot - 1), 2);
        assert_int_equal(diff_side_load(&sides[i], NULL), 0);
        assert_true(diff_side_is_binary(&sides[i]) && sides[i].bytes.len == 0);
    }
    uint64_t offset = 0;
    assert_int_equal(diff_side_compare(&sides[0], &sides[1], &offset, UINT64_MAX, NULL), 1);
    assert_int_equal(offset++, spot);
    assert_int_equal(diff_side_compare(&sides[0], &sides[1], &offset, UINT64_MAX, NULL), 0);
    diff_side_clear(&sides[0]);
    diff_side_clear(&sides[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_cover_both_texts_and_choosing_them_all_gives_the_other),
        cmocka_unit_test(applying_some_hunks_equals_reverting_the_others),
        cmocka_unit_test(any_lines_of_a_file_without_a_final_newline_splice_exactly),
        cmocka_unit_test(a_changed_line_is_paired_with_the_one_it_resembles),
        cmocka_unit_test(merges_are_clean_conflicted_or_refused),
        cmocka_unit_test(word_spans_are_whole_words_and_absent_for_unlike_lines),
        cmocka_unit_test(syntax_follows_comments_and_strings_across_lines),
        cmocka_unit_test(patches_keep_bytes_for_git_and_spell_them_out_for_people),
        FIXTURE_TEST(a_change_in_a_huge_sparse_file_is_found_without_loading_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
