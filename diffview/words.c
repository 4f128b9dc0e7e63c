/*
 * Word spans by the longest common subsequence of tokens. The ends that two lines share are cut off
 * first, so a huge line with one small change is cheap; a middle with too many tokens is one span.
 */
#include "diffview/words.h"

#include <stdint.h>
#include <string.h>

#define MAX_TOKENS 96
/* A longer word is split at the change, or a change in a blob of text could not be found. */
#define MAX_WORD_BYTES 40
#define MIN_COMMON_PERCENT 30

struct tokens {
    const char *line;
    size_t starts[MAX_TOKENS + 1];
    size_t count;
};

static bool splits_word(struct diff_text line, size_t at)
{
    return at > 0 && at < line.len && words_is_word_byte(line.data[at - 1]) &&
           words_is_word_byte(line.data[at]);
}

static bool splits_character(struct diff_text line, size_t at)
{
    return at < line.len && (line.data[at] & 0xc0) == 0x80;
}

/* Gives back the shared bytes that belong to a word which differs. */
static size_t trim_to_boundary(struct diff_text a, struct diff_text b, size_t shared, bool at_end)
{
    for (size_t given = 0; shared > 0; shared--, given++) {
        size_t at_a = at_end ? a.len - shared : shared;
        size_t at_b = at_end ? b.len - shared : shared;
        bool in_word = splits_word(a, at_a) || splits_word(b, at_b);
        bool in_character = splits_character(a, at_a) || splits_character(b, at_b);
        if (!in_word || given >= MAX_WORD_BYTES + (in_character ? 3U : 0U))
            break;
    }
    return shared;
}

static bool tokenize(struct tokens *tokens, struct diff_text line, size_t at, size_t end)
{
    tokens->line = line.data;
    tokens->count = 0;
    while (at < end) {
        if (tokens->count == MAX_TOKENS)
            return false;
        tokens->starts[tokens->count++] = at++;
        while (at < end && splits_word(line, at))
            at++;
    }
    tokens->starts[tokens->count] = end;
    return true;
}

static bool tokens_equal(const struct tokens *a, size_t i, const struct tokens *b, size_t j)
{
    size_t len = a->starts[i + 1] - a->starts[i];
    return len == b->starts[j + 1] - b->starts[j] &&
           memcmp(a->line + a->starts[i], b->line + b->starts[j], len) == 0;
}

/* Spans with only a space between them read better as one. */
static void add_span(struct word_spans *spans, const char *line, size_t start, size_t end)
{
    if (start == end)
        return;
    if (spans->count > 0) {
        struct word_span *last = &spans->items[spans->count - 1];
        if (last->end == start || (last->end + 1 == start && line[last->end] == ' ') ||
            spans->count == WORDS_MAX_SPANS) {
            last->end = end;
            return;
        }
    }
    spans->items[spans->count++] = (struct word_span){ start, end };
}

static void compare_tokens(const struct tokens *a, const struct tokens *b,
                           struct word_spans *a_spans, struct word_spans *b_spans)
{
    uint8_t common[MAX_TOKENS + 1][MAX_TOKENS + 1] = { 0 };
    for (size_t i = a->count; i-- > 0;) {
        for (size_t j = b->count; j-- > 0;) {
            uint8_t down = common[i + 1][j];
            uint8_t right = common[i][j + 1];
            if (tokens_equal(a, i, b, j))
                common[i][j] = (uint8_t)(common[i + 1][j + 1] + 1);
            else
                common[i][j] = down > right ? down : right;
        }
    }
    size_t i = 0;
    size_t j = 0;
    while (i < a->count && j < b->count) {
        if (tokens_equal(a, i, b, j)) {
            i++;
            j++;
        } else if (common[i + 1][j] >= common[i][j + 1]) {
            add_span(a_spans, a->line, a->starts[i], a->starts[i + 1]);
            i++;
        } else {
            add_span(b_spans, b->line, b->starts[j], b->starts[j + 1]);
            j++;
        }
    }
    add_span(a_spans, a->line, a->starts[i], a->starts[a->count]);
    add_span(b_spans, b->line, b->starts[j], b->starts[b->count]);
}

static size_t common_bytes(struct diff_text line, const struct word_spans *spans)
{
    size_t common = line.len;
    for (size_t i = 0; i < spans->count; i++)
        common -= spans->items[i].end - spans->items[i].start;
    return common;
}

static size_t indent_bytes(struct diff_text line, size_t limit)
{
    size_t at = 0;
    while (at < limit && (line.data[at] == ' ' || line.data[at] == '\t'))
        at++;
    return at;
}

bool words_compare(struct diff_text old_line, struct diff_text new_line,
                   struct word_spans *old_spans, struct word_spans *new_spans)
{
    size_t prefix = diff_common_prefix(old_line, new_line);
    prefix = trim_to_boundary(old_line, new_line, prefix, false);
    size_t suffix = diff_common_suffix(old_line, new_line, prefix);
    suffix = trim_to_boundary(old_line, new_line, suffix, true);

    struct tokens old_tokens;
    struct tokens new_tokens;
    old_spans->count = new_spans->count = 0;
    if (tokenize(&old_tokens, old_line, prefix, old_line.len - suffix) &&
        tokenize(&new_tokens, new_line, prefix, new_line.len - suffix)) {
        compare_tokens(&old_tokens, &new_tokens, old_spans, new_spans);
    } else {
        add_span(old_spans, old_line.data, prefix, old_line.len - suffix);
        add_span(new_spans, new_line.data, prefix, new_line.len - suffix);
    }

    /* Sharing an indent does not make two lines alike. */
    size_t indent = indent_bytes(old_line, prefix);
    bool old_is_shorter = old_line.len < new_line.len;
    struct diff_text shorter = old_is_shorter ? old_line : new_line;
    size_t common = common_bytes(shorter, old_is_shorter ? old_spans : new_spans);
    if ((common - indent) * 100 >= (shorter.len - indent) * MIN_COMMON_PERCENT)
        return true;
    old_spans->count = new_spans->count = 0;
    return false;
}
