#include "diffview/splice.h"

/* Hands out a text's lines in ascending order. */
struct reader {
    struct diff_text text;
    size_t line, offset;
};

static struct diff_text read_until(struct reader *reader, size_t line)
{
    size_t start = reader->offset;
    reader->offset = diff_skip_lines(reader->text, start, line - reader->line);
    reader->line = line;
    return diff_slice(reader->text, start, reader->offset);
}

static void add_lines(struct buf *out, size_t start, struct diff_text lines)
{
    if (lines.len == 0)
        return;
    if (out->len > start && out->data[out->len - 1] != '\n')
        buf_add_char(out, '\n');
    buf_add(out, lines.data, lines.len);
}

static bool ranges_fit(const struct diff_range *ranges, size_t count, size_t old_lines,
                       size_t new_lines)
{
    struct diff_range last = { 0 };
    for (size_t i = 0; i < count; last = ranges[i++])
        if (ranges[i].old_first < last.old_end || ranges[i].old_end < ranges[i].old_first ||
            ranges[i].new_first < last.new_end || ranges[i].new_end < ranges[i].new_first)
            return false;
    return last.old_end <= old_lines && last.new_end <= new_lines;
}

int diff_splice(struct diff_text old_text, struct diff_text new_text,
                const struct diff_range *chosen, size_t chosen_count,
                enum splice_direction direction, struct buf *out, struct error *err)
{
    if (!ranges_fit(chosen, chosen_count, diff_count_lines(old_text), diff_count_lines(new_text)))
        return error_say(err, EINVAL, "the chosen lines are not part of this change");
    bool forward = direction == SPLICE_APPLY;
    struct reader kept = { .text = forward ? old_text : new_text };
    struct reader taken = { .text = forward ? new_text : old_text };
    size_t start = out->len;
    for (const struct diff_range *range = chosen; chosen_count-- > 0; range++) {
        add_lines(out, start, read_until(&kept, forward ? range->old_first : range->new_first));
        read_until(&kept, forward ? range->old_end : range->new_end);
        read_until(&taken, forward ? range->new_first : range->old_first);
        add_lines(out, start, read_until(&taken, forward ? range->new_end : range->old_end));
    }
    add_lines(out, start, diff_slice(kept.text, kept.offset, kept.text.len));
    return 0;
}
