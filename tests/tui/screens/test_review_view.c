/* The review view over files in memory: what it shows, and how one moves about in it. Decisions
 * need a session, and are in tests/e2e/test_review.py. */
#include <sys/stat.h>

#include "engine/base/mem.h"
#include "tests/support/fixture.h"
#include "tests/support/screen_rig.h"
#include "tui/screens/review.h"
#include "tui/screens/review/tree.h"

#define AUTO_RIG __attribute__((cleanup(screen_rig_clear)))

struct sample {
    const char *path, *before, *after; /* NULL: absent. A "@" stands for a NUL */
    mode_t old_mode, new_mode;         /* 0: a plain file */
    const char *old_path;
};

struct sample_set {
    struct diff_set base;
    const struct sample *samples;
};

static mode_t mode_of(const char *text, mode_t mode)
{
    return !text ? 0 : mode ? mode : S_IFREG | 0644;
}

static void fill(struct diff_side *side, const char *text, mode_t mode)
{
    side->mode = mode;
    buf_add_str(&side->bytes, text ? text : "");
    for (char *at = side->bytes.data; at && (at = strchr(at, '@')); at++)
        *at = '\0';
}

static int open_sample(struct diff_set *base, size_t index, struct diff_side *old_side,
                       struct diff_side *new_side, struct error *err)
{
    const struct sample *sample = &((struct sample_set *)base)->samples[index];
    if (str_eq(sample->path, "unreadable"))
        return error_set(err, EIO, "cannot read it");
    fill(old_side, sample->before, base->files[index].old_mode);
    fill(new_side, sample->after, base->files[index].new_mode);
    return 0;
}

static void free_samples(struct diff_set *base)
{
    free(base);
}

static void show(struct screen_rig *rig, int width, int height, const struct sample *samples,
                 size_t count)
{
    struct sample_set *set = xmalloc(sizeof *set);
    *set = (struct sample_set){ { .open = open_sample, .destroy = free_samples }, samples };
    for (const struct sample *s = samples; s < samples + count; s++)
        diff_set_add(&set->base, s->path, s->old_path, mode_of(s->before, s->old_mode),
                     mode_of(s->after, s->new_mode));
    screen_rig_init(rig, width, height);
    screen_rig_show(rig, review_view_of_set(rig->host, "Changes", &set->base));
}

static void show_one(struct screen_rig *rig, const struct sample *sample)
{
    show(rig, 80, 24, sample, 1);
}

#define FILLER "l1\nl2\nl3\nl4\nl5\nl6\nl7\nl8\nl9\nl10\nl11\nl12\n"

static const struct sample shop[] = {
    { "README", "Shop\n", NULL },
    { "src/cart.c", "int total(void)\n{\n    return price;\n}\n" FILLER "end\n",
      "int total(void)\n{\n    return price + tax;\n}\n" FILLER "the end\n" },
    { "src/pay/card.c", NULL, "/* Tax is due. */\n" },
    { "tests/deep/down/cart.py", "x = 1\n", "x = 2\n" },
};

static void the_list_and_the_diff_fit_80_by_24(void **state)
{
    (void)state;
    AUTO_RIG struct screen_rig rig;
    show(&rig, 80, 24, shop, ARRAY_LEN(shop));
    screen_rig_keys(&rig, "j j");
    screen_rig_type(&rig, ""); /* the counts follow the first frame */
    /* clang-format off */
    screen_rig_expect(&rig,
        "╭─ Changes ────────────────╮╭─ src/cart.c ─────────────────────────────────────╮\n"
        "│ D README              -1 ││  1  int total(void)                              │\n"
        "│ ▾ src/                   ││  2  {                                            │\n"
        "│   M cart.c         +2 -2 ││  3 -    return price;                            │\n"
        "│   A pay/card.c        +1 ││  3 +    return price + tax;                      │\n"
        "│ M …ep/down/cart.py +1 -1 ││  4  }                                            │\n"
        "│                          ││  5  l1                                           │\n"
        "│                          ││  6  l2                                           │\n"
        "│                          ││    ⋯ 7 unchanged lines  l9                       │\n"
        "│                          ││ 14  l10                                          │\n"
        "│                          ││ 15  l11                                          │\n"
        "│                          ││ 16  l12                                          │\n"
        "│                          ││ 17 -end                                          │\n"
        "│                          ││ 17 +the end                                      │\n"
        "│                          ││                                                  │\n"
        "│                          ││                                                  │\n"
        "│                          ││                                                  │\n"
        "│                          ││                                                  │\n"
        "│                          ││                                                  │\n"
        "│                          ││                                                  │\n"
        "│                          ││                                                  │\n"
        "│                          ││                                                  │\n"
        "╰──────────────── 4 files ─╯╰──────────────────────────────────────── 2 hunks ─╯\n"
        " Enter open  Esc back  q quit  f filter  / search  s split               ? help\n");
    /* clang-format on */
}

static void side_by_side_fills_160_by_50(void **state)
{
    (void)state;
    AUTO_RIG struct screen_rig rig;
    show(&rig, 160, 50, shop, ARRAY_LEN(shop));
    screen_rig_keys(&rig, "j j s");
    screen_rig_shows(
        &rig, "3 -    return price;                                 │ 3 +    return price + tax;");
    screen_rig_keys(&rig, "s");
    screen_rig_shows(&rig, "│  3    -    return price;   ");
    screen_rig_shows(&rig, "│     3 +    return price + tax;   ");
}

static const struct cell *cell_of(struct screen_rig *rig, const char *word)
{
    const char *screen = screen_rig_text(rig), *found = strstr(screen, word);
    int x = 0, y = 0;
    assert_non_null(found);
    for (const char *c = screen; c < found; c++) {
        y += *c == '\n';
        x = *c == '\n' ? 0 : x + ((*c & 0xc0) != 0x80);
    }
    return screen_rig_cell(rig, x, y);
}

static void changed_words_and_keywords_stand_out(void **state)
{
    (void)state;
    AUTO_RIG struct screen_rig rig;
    show(&rig, 80, 24, shop, ARRAY_LEN(shop));
    screen_rig_keys(&rig, "j j");
    struct style word = cell_of(&rig, "tax")->style;
    struct style line = cell_of(&rig, "price + ")->style;
    assert_false(style_equal(word, line));
    assert_true(style_equal(word, style_over(line, screen_rig_role(&rig, ROLE_DIFF_ADDED_WORD))));
    assert_int_equal(cell_of(&rig, "int total")->style.fg,
                     screen_rig_role(&rig, ROLE_SYNTAX_TYPE).fg);
}

static void folders_fold_and_the_filter_narrows(void **state)
{
    (void)state;
    AUTO_RIG struct screen_rig rig;
    show(&rig, 80, 24, shop, ARRAY_LEN(shop));
    screen_rig_keys(&rig, "j j h h");
    screen_rig_shows(&rig, "▸ src/                 2 │");
    screen_rig_shows(&rig, "2 files");
    screen_rig_shows(&rig, "││ M cart.c");
    screen_rig_keys(&rig, "f");
    screen_rig_type(&rig, "C CARD");
    screen_rig_shows(&rig, "+/* Tax is due. */");
    screen_rig_shows(&rig, "1 of 4");
    screen_rig_lacks(&rig, "README");
    screen_rig_type(&rig, "z");
    screen_rig_shows(&rig, "No path matches the filter.");
    screen_rig_keys(&rig, "Enter a ] v e t y n Esc Esc");
    screen_rig_shows(&rig, "▸ src/");
    screen_rig_shows(&rig, "4 files");
}

static void context_grows_by_key_by_fold_and_to_the_whole_file(void **state)
{
    (void)state;
    AUTO_RIG struct screen_rig rig;
    show(&rig, 80, 30, shop, ARRAY_LEN(shop));
    screen_rig_keys(&rig, "j j - - -");
    screen_rig_shows(&rig, "⋯ 13 unchanged lines");
    screen_rig_keys(&rig, "x");
    screen_rig_lacks(&rig, "unchanged");
    screen_rig_keys(&rig, "x + Enter j j j");
    screen_rig_shows(&rig, "▶   ⋯ 11 unchanged lines");
    screen_rig_keys(&rig, "Enter");
    screen_rig_shows(&rig, "l6");
}

static void hunks_and_matches_are_visited_across_files(void **state)
{
    (void)state;
    AUTO_RIG struct screen_rig rig;
    show(&rig, 80, 24, shop, ARRAY_LEN(shop));
    screen_rig_keys(&rig, "] ] ]");
    screen_rig_shows(&rig, "▶17 -end");
    screen_rig_keys(&rig, "] [");
    screen_rig_shows(&rig, "hunk 2 of 2");
    screen_rig_type(&rig, "/tax\r");
    screen_rig_shows(&rig, "▶1 +/* Tax is due. */");
    screen_rig_keys(&rig, "n");
    screen_rig_shows(&rig, "▶ 3 +    return price + tax;");
    screen_rig_shows(&rig, "went on from the top");
    screen_rig_type(&rig, "/price\r");
    screen_rig_keys(&rig, "N");
    screen_rig_shows(&rig, "▶ 3 -    return price;");
    screen_rig_type(&rig, "/PRICE\r");
    screen_rig_shows(&rig, "No hunk holds 'PRICE'");
}

static void keys_typed_ahead_do_what_they_do_one_by_one(void **state)
{
    (void)state;
    AUTO_RIG struct screen_rig rig;
    show(&rig, 80, 24, shop, ARRAY_LEN(shop));
    screen_rig_type(&rig, "jj\r]vj");
    screen_rig_shows(&rig, "▶17 +the end");
    screen_rig_shows(&rig, "2 marked");
    screen_rig_keys(&rig, "y");
    assert_string_equal(screen_rig_clipboard(&rig), "the end\n");
    screen_rig_type(&rig, "twhy?\r");
    assert_string_equal(rig.sent_to_agent, "src/cart.c:17: why?");
}

static void the_mouse_picks_files_and_marks_lines(void **state)
{
    (void)state;
    AUTO_RIG struct screen_rig rig;
    show(&rig, 160, 50, shop, ARRAY_LEN(shop));
    screen_rig_mouse(&rig, MOUSE_PRESS, 8, 3);
    screen_rig_mouse(&rig, MOUSE_PRESS, 70, 2);
    screen_rig_mouse(&rig, MOUSE_DRAG, 70, 4);
    screen_rig_shows(&rig, "3 marked");
    screen_rig_mouse(&rig, MOUSE_PRESS, 8, 2);
    screen_rig_shows(&rig, "▸ src/");
}

static void the_invisible_is_made_visible(void **state)
{
    (void)state;
    static const struct sample odd = { "a\033[2J\nb", "caf\xe9\r\n\tx\ny\nend",
                                       "caf\xe9\n    x\ny  \n\xe2\x80\xae\033[31m\n" };
    AUTO_RIG struct screen_rig rig;
    show_one(&rig, &odd);
    const char *parts[] = { "a^[[2J^Jb", "-caf\\xE9^M ", "+caf\\xE9 ",     "-→   x",
                            "+y··",      "⊘ no newline", "+<U+202E>^[[31m" };
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        screen_rig_shows(&rig, parts[i]);
}

static void what_is_not_lines_is_described(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        { "a", "@12345678x", "@12345678y" },
        { "b", "x\n", "x\n", S_IFREG | 0644, S_IFREG | 0755 },
        { "c", "x\n", "/etc/passwd", 0, S_IFLNK | 0777 },
        { "d", "x\n", "x\n", .old_path = "old\nname" },
        { "e", NULL, "" },
        { "f", "1\r\n2\r\n", "1\r\n3\r\n" },
        { "unreadable", "x", "y" },
    };
    static const char *const expected[][2] = {
        { "Binary, 10B → 10B", "+00000008  38 79" },
        { "Mode 0644 → 0755: now executable", "The content is the same" },
        { "The file became a link", "+/etc/passwd" },
        { "Renamed from old\\nname", "R d" },
        { "New empty file", "A e" },
        { "Every line ends in CRLF", "+3 " },
        { "Not shown: cannot read it", "Input/output error" },
    };
    AUTO_RIG struct screen_rig rig;
    show(&rig, 80, 24, samples, ARRAY_LEN(samples));
    for (size_t i = 0; i < ARRAY_LEN(samples); i++, screen_rig_keys(&rig, "j")) {
        screen_rig_shows(&rig, expected[i][0]);
        screen_rig_shows(&rig, expected[i][1]);
    }
}

static void a_huge_line_is_shown_at_its_change_and_the_rest_is_marked(void **state)
{
    (void)state;
    AUTO_FREE char *before = xasprintf("first%*sneedle%*s old\n", 2500000, "", 2500000, "");
    AUTO_FREE char *after = xasprintf("first%*sneedle%*s new\n", 2500000, "", 2500000, "");
    struct sample sample = { "min.js", before, after };
    AUTO_RIG struct screen_rig rig;
    show_one(&rig, &sample);
    screen_rig_shows(&rig, "+‹4.7M…");
    screen_rig_shows(&rig, " new");
    screen_rig_type(&rig, "/needle\r");
    screen_rig_shows(&rig, "needle");
    screen_rig_shows(&rig, "… 2.3M more›");
    screen_rig_keys(&rig, "l");
    screen_rig_lacks(&rig, "needle");
    screen_rig_keys(&rig, "h");
    screen_rig_shows(&rig, "needle");
}

static void long_lines_wrap_at_words_or_are_cut_with_a_mark(void **state)
{
    (void)state;
    static const struct sample sample = {
        "a", NULL, "one two three four five six seven eight nine eleven twelve\n"
    };
    AUTO_RIG struct screen_rig rig;
    show_one(&rig, &sample);
    screen_rig_shows(&rig, "↪eleven twelve");
    screen_rig_keys(&rig, "w");
    screen_rig_shows(&rig, "nine ›│");
    screen_rig_keys(&rig, "Enter l");
    screen_rig_shows(&rig, "+‹hree four");
}

static void any_keys_at_any_size_leave_the_view_whole(void **state)
{
    (void)state;
    static const char keys[] = "jjjkkgG\r\t][}{JKhlo+-xswzcvnadAumey\x04\x15";
    AUTO_RIG struct screen_rig rig;
    show(&rig, 80, 24, shop, ARRAY_LEN(shop));
    screen_rig_type(&rig, "/l\r");
    for (uint64_t round = 0, seed = 3; round < 1500; round++) {
        char typed[4] = "";
        for (uint32_t i = fixture_random(&seed, 3) + 1; i-- > 0;)
            typed[i] = keys[fixture_random(&seed, sizeof keys - 1)];
        screen_rig_type(&rig, typed);
        if (round % 7 == 0)
            screen_rig_mouse(&rig, (enum mouse_kind)fixture_random(&seed, 6),
                             (int)fixture_random(&seed, 100), 0);
        if (round % 20 == 0)
            screen_rig_resize(&rig, 1 + (int)fixture_random(&seed, 130),
                              2 + (int)fixture_random(&seed, 20));
    }
    screen_rig_resize(&rig, 80, 24);
    review_view_select(rig.view, "README");
    screen_rig_await(&rig, "Shop");
}

static void a_folder_exists_only_where_paths_part(void **state)
{
    (void)state;
    static const struct entry entries[] = {
        { "a/b/c/1" },
        { "a/b/c/2" },
        { "a/b/d" },
        { "a.txt" },
        { "out/x/1", .ignored_len = 4 },
        { "out/y/1", .ignored_len = 4, .flagged = true },
        { "/abs" },
    };
    struct file_tree tree;
    AUTO_BUF struct buf rows = { 0 };
    file_tree_init(&tree, xmemdup(entries, sizeof entries), ARRAY_LEN(entries));
    for (size_t i = 0; i < tree.row_count; i++) {
        const struct node *node = &tree.nodes[tree.rows[i]];
        AUTO_FREE char *path = file_tree_path(&tree, tree.rows[i]);
        buf_printf(&rows, "%*s%s%s\n", (int)node->depth, "", path + node->name_at,
                   node->flagged ? "!" : "");
        assert_int_equal(file_tree_find(&tree, path), tree.rows[i]);
    }
    assert_string_equal(rows.data, "a/b/\n c/\n  1\n  2\n d\na.txt\nout/!\n/abs\n");
    assert_int_equal(file_tree_row_of(&tree, file_tree_find(&tree, "out/y/1")), 6);
    file_tree_clear(&tree);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_list_and_the_diff_fit_80_by_24),
        cmocka_unit_test(side_by_side_fills_160_by_50),
        cmocka_unit_test(changed_words_and_keywords_stand_out),
        cmocka_unit_test(folders_fold_and_the_filter_narrows),
        cmocka_unit_test(context_grows_by_key_by_fold_and_to_the_whole_file),
        cmocka_unit_test(hunks_and_matches_are_visited_across_files),
        cmocka_unit_test(keys_typed_ahead_do_what_they_do_one_by_one),
        cmocka_unit_test(the_mouse_picks_files_and_marks_lines),
        cmocka_unit_test(the_invisible_is_made_visible),
        cmocka_unit_test(what_is_not_lines_is_described),
        cmocka_unit_test(a_huge_line_is_shown_at_its_change_and_the_rest_is_marked),
        cmocka_unit_test(long_lines_wrap_at_words_or_are_cut_with_a_mark),
        cmocka_unit_test(any_keys_at_any_size_leave_the_view_whole),
        cmocka_unit_test(a_folder_exists_only_where_paths_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
