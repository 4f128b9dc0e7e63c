/* Two versions of a file, both the agent's bytes: the rows must splice back to either, and the
 * patch for people must hold nothing that a terminal would act on. */
#include <sys/stat.h>

#include "diffview/languages.h"
#include "diffview/layout.h"
#include "diffview/patch.h"
#include "diffview/splice.h"
#include "diffview/words.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_rows(struct layout *layout, const struct syntax_language *language)
{
    uint8_t state = 0;
    for (size_t i = 0; i < layout->row_count; i++) {
        struct row row = layout_row(layout, i);
        if (!row.shows[LAYOUT_NEW])
            continue;
        struct diff_text line = layout_line(layout, LAYOUT_NEW, row.line[LAYOUT_NEW]);
        AUTO_FREE uint8_t *classes = xmalloc(line.len);
        state = syntax_scan(language, state, line, classes);
        struct word_spans spans[2];
        if (row.line[LAYOUT_OLD] != LAYOUT_NO_LINE &&
            words_compare(layout_line(layout, LAYOUT_OLD, row.line[LAYOUT_OLD]), line, spans,
                          spans + 1))
            require(spans[1].count == 0 || spans[1].items[spans[1].count - 1].end <= line.len);
    }
    AUTO_FREE struct diff_range *ranges = NULL;
    AUTO_BUF struct buf out = { 0 };
    size_t count = layout_choose(layout, (struct row_span){ 0, layout->row_count }, &ranges);
    require(diff_splice(layout->diff.old_text, layout->diff.new_text, ranges, count, SPLICE_APPLY,
                        &out, NULL) == 0);
    require(diff_text_equal((struct diff_text){ out.data, out.len }, layout->diff.new_text));
}

static void check_patch(struct diff_side sides[2], const char *path, enum patch_style style)
{
    struct patch_out out = { 0 };
    require(patch_write(path, NULL, &sides[0], &sides[1], &(struct patch_options){ style, 2 }, &out,
                        NULL) == 0);
    for (size_t at = 0, len = 0; style == PATCH_VISIBLE && at < out.text.len; at += len) {
        uint32_t c = 0;
        len = utf8_decode(out.text.data + at, out.text.len - at, &c);
        require(len > 0 && (!text_is_control(c) || c == '\n' || c == '\t'));
    }
    buf_clear(&out.text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3)
        return 0;
    struct diff_text both = { (const char *)data + 3, size - 3 };
    size_t cut = both.len * data[0] / 255;
    struct diff_text texts[] = { diff_slice(both, 0, cut), diff_slice(both, cut, both.len) };
    AUTO_FREE char *path = xstrndup(both.data, MIN(both.len, 12));
    struct layout layout;
    require(layout_init(&layout, texts[0], texts[1], path, NULL) == 0);
    layout_arrange(&layout, data[1] % 4, data[1] & 4);
    if (layout.row_count > 0)
        check_rows(&layout, &syntax_languages[data[2] % syntax_language_count]);
    layout_clear(&layout);

    struct diff_side sides[2];
    for (size_t i = 0; i < 2; i++) {
        sides[i] = (struct diff_side){ .mode = S_IFREG | 0644, .fd = -1 };
        buf_add(&sides[i].bytes, texts[i].data, texts[i].len);
    }
    check_patch(sides, path, (enum patch_style)(data[1] / 8 % 3));
    diff_side_clear(&sides[0]);
    diff_side_clear(&sides[1]);
    return 0;
}
