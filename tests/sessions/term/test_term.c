/* The emulator, on what agents send. tests/e2e compares whole programs with tmux. */
#include "engine/base/mem.h"
#include "sessions/term/find.h"
#include "tests/support/fixture.h"

struct heard {
    struct buf replies, clipboard;
    int frames;
};

static void on_reply(void *data, const char *bytes, size_t len)
{
    buf_add(&((struct heard *)data)->replies, bytes, len);
}

static void on_frame(void *data)
{
    ((struct heard *)data)->frames++;
}

static void on_clipboard(void *data, const char *text, size_t len)
{
    buf_add(&((struct heard *)data)->clipboard, text, len);
}

static const struct term_ops ops = { on_reply, on_frame, NULL, on_clipboard };

static void feed(struct term *term, const char *text)
{
    term_feed(term, text, strlen(text));
}

static void assert_text(const struct term *term, const char *expected)
{
    struct term_info info = term_info(term);
    AUTO_BUF struct buf text = { 0 };
    term_copy(
        term,
        (struct term_range){ { info.first_row, 0 }, { info.top_row + info.rows - 1, info.cols } },
        &text);
    while (str_ends(buf_str(&text), "\n"))
        buf_truncate(&text, text.len - 1);
    assert_string_equal(buf_str(&text), expected);
}

static void cells_keep_colour_width_and_marks(void **state)
{
    (void)state;
    AUTO_TERM struct term *term = term_new(10, 2, 0);
    struct term_cell cells[10];
    feed(term, "\033[2;38;2;1;2;3;48:5:9m日\033[me\xcc\x81");
    term_row(term, 0, cells);
    assert_int_equal(cells[0].fg, TERM_KIND_RGB | 0x010203);
    assert_int_equal(cells[0].bg, TERM_KIND_INDEX | 9);
    assert_int_equal(cells[0].attrs, TERM_FAINT);
    assert_true(cells[0].width == 2 && cells[1].width == 0);
    assert_true(cells[2].chars[0] == 'e' && cells[2].chars[1] == 0x301 && !cells[2].attrs);
}

static void rows_that_leave_a_region_at_the_top_are_scrollback(void **state)
{
    (void)state;
    AUTO_TERM struct term *term = term_new(10, 4, 100);
    feed(term, "\033[4;1Hbelow\033[1;2r\033[1;1H1\r\n2\r\n3\r\n4");
    assert_text(term, "1\n2\n3\n4\n\nbelow");
    assert_int_equal(term_info(term).top_row, 2);
}

static void the_alternate_screen_leaves_no_trace(void **state)
{
    (void)state;
    AUTO_TERM struct term *term = term_new(10, 2, 100);
    feed(term, "shell\033[?1049h1\r\n2\r\n3\r\n4\033[?1049l!");
    assert_text(term, "shell!");
}

static void long_lines_reflow_and_copy_whole(void **state)
{
    (void)state;
    static const char url[] = "https://example.test/a/long/login/address?code=日本語";
    AUTO_TERM struct term *term = term_new(10, 3, 100);
    feed(term, url);
    for (int cols = 7; cols < 70; cols += 13) {
        term_resize(term, cols, 3);
        assert_text(term, url);
    }
}

static void every_query_of_the_agents_is_answered(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        { "\033[c", "\033[?" },
        { "ab\033[6n", "\033[1;3R" },
        { "\033[>q", "\033P>|" },
        { "\033[?2026$p", "\033[?2026;2$y" },
        { "\033]10;?\a", "\033]10;rgb:" },
        { "\033]11;?\a", "\033]11;rgb:" },
        { "\033]4;1;?\a", "\033]4;1;rgb:" },
        { "\033[14t", "\033[4;" },
        { "\033[16t", "\033[6;" },
        { "\033P+q544e\033\\", "\033P" },
        { "\033]7501;?\a", "\033]7501;" },
    };
    for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
        AUTO_TERM struct term *term = term_new(10, 3, 0);
        struct heard heard = { 0 };
        term_set_ops(term, &ops, &heard);
        feed(term, pairs[i][0]);
        if (!str_starts(buf_str(&heard.replies), pairs[i][1]))
            fail_msg("no answer to query %zu", i);
        buf_clear(&heard.replies);
    }
}

static void the_clipboard_can_be_asked_for_but_never_read(void **state)
{
    (void)state;
    AUTO_TERM struct term *term = term_new(10, 3, 0);
    struct heard heard = { 0 };
    term_set_ops(term, &ops, &heard);
    feed(term, "\033]52;c;aGk=\a\033]52;c;?\a\033]2;title\a\033[21t");
    assert_string_equal(buf_str(&heard.clipboard), "hi");
    assert_int_equal(heard.replies.len, 0);
    buf_clear(&heard.clipboard);
}

static void a_synchronized_frame_is_announced_once_whole(void **state)
{
    (void)state;
    AUTO_TERM struct term *term = term_new(10, 3, 0);
    struct heard heard = { 0 };
    term_set_ops(term, &ops, &heard);
    feed(term, "\033[?2026hhalf");
    assert_true(heard.frames == 0 && (term_info(term).modes & TERM_SYNCHRONIZED));
    feed(term, "\033[?2026l");
    assert_true(heard.frames == 1 && !(term_info(term).modes & TERM_SYNCHRONIZED));
}

static void endless_sequences_and_output_stay_bounded(void **state)
{
    (void)state;
    AUTO_TERM struct term *term = term_new(10, 3, 50);
    feed(term, "\033[");
    for (int i = 0; i < 100000; i++)
        feed(term, "999999999999;");
    feed(term, "H\033]2;");
    for (int i = 0; i < 1000000; i++)
        feed(term, "title");
    feed(term, "\a");
    for (int i = 0; i < 10000; i++)
        feed(term, "row\r\n");
    struct term_info info = term_info(term);
    assert_true(strlen(info.title) <= TERM_TITLE_BYTES && info.top_row - info.first_row < 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_keep_colour_width_and_marks),
        cmocka_unit_test(rows_that_leave_a_region_at_the_top_are_scrollback),
        cmocka_unit_test(the_alternate_screen_leaves_no_trace),
        cmocka_unit_test(long_lines_reflow_and_copy_whole),
        cmocka_unit_test(every_query_of_the_agents_is_answered),
        cmocka_unit_test(the_clipboard_can_be_asked_for_but_never_read),
        cmocka_unit_test(a_synchronized_frame_is_announced_once_whole),
        cmocka_unit_test(endless_sequences_and_output_stay_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
