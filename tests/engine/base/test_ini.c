#include "engine/base/buf.h"
#include "engine/base/ini.h"
#include "engine/base/mem.h"
#include "tests/support/fixture.h"

static int collect(void *context, const struct ini_entry *entry, struct error *err)
{
    if (str_eq(entry->key, "bad"))
        return error_say(err, EINVAL, "not this one");
    buf_printf(context, "%d:%s.%s=%s|", entry->line, entry->section, entry->key, entry->value);
    return 0;
}

static void assert_reads(const char *text, const char *expected)
{
    AUTO_BUF struct buf seen = { 0 };
    struct error err = { 0 };
    int result = ini_read_text("f", text, strlen(text), collect, &seen, &err);
    assert_string_equal(result < 0 ? err.message : buf_str(&seen), expected);
}

static void files_read_alike_however_they_were_saved(void **state)
{
    (void)state;
    const char *forms[] = {
        "[net]\nallow_host = A b\n",
        "\xef\xbb\xbf[net]\r\nallow_host = A b\r\n",
        "[net]\rallow_host=A b",
        "  [ NET ] ; why\n\tAllow-Host :\tA b  # why\n\n; more\n",
        "[net]\nallow host = \"A b\" ; why\n",
        "[net]\nallow_host = 'A b'\n",
    };
    for (size_t i = 0; i < ARRAY_LEN(forms); i++)
        assert_reads(forms[i], "2:net.allow_host=A b|");
}

static void values_keep_what_only_looks_like_syntax(void **state)
{
    (void)state;
    assert_reads("a = #ff8800\nb = x; y\nc = \"p ; q\"\nd = 'x' 'y'\ne = ; none\nf = k=v:w",
                 "1:.a=#ff8800|2:.b=x; y|3:.c=p ; q|4:.d='x' 'y'|5:.e=|6:.f=k=v:w|");
}

static void a_long_line_is_kept_whole(void **state)
{
    (void)state;
    AUTO_FREE char *text = xasprintf("a = %09000d", 7);
    AUTO_FREE char *expected = xasprintf("1:.a=%09000d|", 7);
    assert_reads(text, expected);
}

static void failures_name_the_line(void **state)
{
    (void)state;
    assert_reads("a = 1\n\nbad = 2\n", "f:3: not this one");
    assert_reads("a = 1\n[open\n", "f:2: expected 'key = value' or '[section]', found '[open'");
    assert_reads("word\n", "f:1: expected 'key = value' or '[section]', found 'word'");
    struct error err = { 0 };
    assert_int_equal(ini_read_text("f", "a\0=\0001\0", 6, collect, NULL, &err), -EILSEQ);
    assert_non_null(strstr(err.message, "UTF-16"));
    assert_int_equal(ini_read_file("/dev/zero", collect, NULL, &err), -EFBIG);
    assert_int_equal(ini_read_file("/no/such.ini", collect, NULL, &err), -ENOENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_read_alike_however_they_were_saved),
        cmocka_unit_test(values_keep_what_only_looks_like_syntax),
        cmocka_unit_test(a_long_line_is_kept_whole),
        cmocka_unit_test(failures_name_the_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
