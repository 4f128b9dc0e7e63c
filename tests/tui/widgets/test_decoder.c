#include "tests/support/fixture.h"

#include "engine/base/mem.h"
#include "tui/widgets/decoder.h"

static void describe_inputs(struct decoder *decoder, bool expired, struct buf *out)
{
    char name[KEY_NAME_MAX];
    for (struct input input; decoder_next(decoder, expired, &input);) {
        buf_add_str(out, out->len ? " " : "");
        if (input.kind == INPUT_KEY)
            buf_add_str(out, input.key ? key_name(input.key, name) : "unknown");
        else if (input.kind == INPUT_MOUSE)
            buf_printf(out, "mouse%d.%d@%d,%d", input.mouse.kind, input.mouse.button, input.mouse.x,
                       input.mouse.y);
        else if (input.kind == INPUT_PASTE)
            buf_printf(out, "paste(%.*s)", (int)input.length, input.bytes);
        else
            buf_add_str(out, input.kind == INPUT_REPLY ? "reply" : input.focused ? "in" : "out");
    }
}

static void input_is_decoded_however_it_is_split(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "a\r\n\t\x7f\x1c é日", "a Enter Ctrl-j Tab Backspace Ctrl-\\ Space é 日" },
        { "\033[A\033OB\033[1;5C\033[Z\033[5~\033[24~\033[[A",
          "Up Down Ctrl-Right Shift-Tab PgUp F12 F1" },
        { "\033[13;2u\033[27;2;13~\033[92;5u\033[27u\033[57414u",
          "Shift-Enter Shift-Enter Ctrl-\\ Esc Enter" },
        { "\033[27;2;63~\033[97:65;4u\033[1089::99;5u\033[99;133u", "? Alt-A Ctrl-c Ctrl-c" },
        { "\033x\033\r\033\033[A\033", "Alt-x Alt-Enter Esc Up Esc" },
        { "\033[<0;5;7M\033[<32;6;7M\033[<2;6;7m\033[<65;1;1M\033[M #$",
          "mouse0.0@4,6 mouse2.0@5,6 mouse1.2@5,6 mouse5.0@0,0 mouse0.0@2,3" },
        { "\033[200~\x1cy\033[A\033[201~z", "paste(\x1cy\033[A) z" },
        { "\033[I\033[O\033[?62;4c\033]11;rgb:0/0/0\033\\\033]10;x\ay",
          "in out reply reply reply y" },
        { "\xff\033[99999999999~\033[99;9uk", "unknown unknown unknown k" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        size_t length = strlen(cases[i][0]);
        for (size_t step = 1; step <= length; step++) {
            struct decoder decoder = { 0 };
            AUTO_BUF struct buf seen = { 0 };
            for (size_t at = 0; at < length; at += step) {
                decoder_feed(&decoder, cases[i][0] + at, MIN(step, length - at));
                describe_inputs(&decoder, false, &seen);
            }
            describe_inputs(&decoder, true, &seen);
            decoder_clear(&decoder);
            assert_string_equal(seen.data, cases[i][1]);
        }
    }
}

static void a_paste_past_the_limit_is_dropped_whole(void **state)
{
    (void)state;
    enum {
        CHUNK = 1 << 20
    };
    AUTO_FREE char *chunk = memset(xmalloc(CHUNK), 'y', CHUNK);
    struct decoder decoder = { 0 };
    struct input input;
    for (size_t extra = 0; extra < 2; extra++) {
        decoder_feed(&decoder, "\033[200~y", 6 + extra);
        for (size_t sent = 0; sent < PASTE_MAX_BYTES; sent += CHUNK) {
            decoder_feed(&decoder, chunk, CHUNK);
            assert_false(decoder_next(&decoder, false, &input));
        }
        decoder_feed(&decoder, "\033[201~", 6);
        assert_true(decoder_next(&decoder, false, &input));
        assert_int_equal(input.length, extra ? 0 : PASTE_MAX_BYTES);
        assert_int_equal(decoder.paste_too_long, extra);
    }
    decoder_clear(&decoder);
}

static void key_names_are_read_as_people_write_them(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "ctrl+D", "Ctrl-d" },   { "C-a", "Ctrl-a" }, { "Shift-g", "G" },       { "-", "-" },
        { "Ctrl--", "Ctrl--" },   { "escape", "Esc" }, { "pagedown", "PgDn" },   { "é", "é" },
        { "Ctrl-\\", "Ctrl-\\" }, { "Hyper-x", "" },   { "M-left", "Alt-Left" }, { "jk", "" },
    };
    char name[KEY_NAME_MAX];
    for (size_t i = 0; i < ARRAY_LEN(cases); i++)
        assert_string_equal(key_name(key_parse(cases[i][0], strlen(cases[i][0])), name),
                            cases[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(input_is_decoded_however_it_is_split),
        cmocka_unit_test(a_paste_past_the_limit_is_dropped_whole),
        cmocka_unit_test(key_names_are_read_as_people_write_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
