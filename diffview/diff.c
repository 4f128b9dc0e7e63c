/* libgit2 finds the edits, but hashes every byte that it is given. So it sees only the stretches
 * between long runs of shared lines, and none that can be read in just one way. */
#include "diffview/diff.h"

#include "diffview/libgit2.h"
#include "engine/base/mem.h"

#define BINARY_PROBE_BYTES 8000
#define BLOCK_BYTES 128
/* Shared lines kept around the stretch, in which an edit may slide to where it reads best. */
#define SLIDE_LINES 100
/* Matching takes about 100 bytes a line. A longer stretch is reported as one edit. */
#define MAX_MATCHED_LINES 10000000
#define ANCHOR_BYTES 128
#define MIN_RUN_BYTES 1024
#define MAX_SPLITS 24
#define MAX_HEADING_BYTES 80

bool diff_is_binary(struct diff_text text)
{
    return text.len > DIFF_MAX_TEXT_BYTES ||
           (text.len > 0 && memchr(text.data, '\0', MIN(text.len, BINARY_PROBE_BYTES)));
}

size_t diff_count_lines(struct diff_text text)
{
    size_t count = 0, at = 0;
    for (; at + BLOCK_BYTES <= text.len; at += BLOCK_BYTES) {
        const char *block = text.data + at;
        uint8_t in_block = 0; /* a byte and a fixed length let the compiler use vectors */
        for (size_t i = 0; i < BLOCK_BYTES; i++)
            in_block = (uint8_t)(in_block + (block[i] == '\n'));
        count += in_block;
    }
    for (; at < text.len; at++)
        count += text.data[at] == '\n';
    return count + (text.len > 0 && text.data[text.len - 1] != '\n');
}

size_t diff_line_end(struct diff_text text, size_t offset)
{
    const char *end =
        offset < text.len ? memchr(text.data + offset, '\n', text.len - offset) : NULL;
    return end ? (size_t)(end - text.data) + 1 : text.len;
}

static size_t line_start(struct diff_text text, size_t offset)
{
    const char *end = offset > 0 && text.data ? memrchr(text.data, '\n', offset) : NULL;
    return end ? (size_t)(end - text.data) + 1 : 0;
}

size_t diff_previous_line(struct diff_text text, size_t offset)
{
    return line_start(text, offset - 1);
}

size_t diff_skip_lines(struct diff_text text, size_t offset, size_t count)
{
    for (; count > 0 && offset < text.len; count--)
        offset = diff_line_end(text, offset);
    return offset;
}

size_t diff_common_prefix(struct diff_text a, struct diff_text b)
{
    size_t limit = MIN(a.len, b.len), same = 0;
    while (same + BLOCK_BYTES <= limit && memcmp(a.data + same, b.data + same, BLOCK_BYTES) == 0)
        same += BLOCK_BYTES;
    while (same < limit && a.data[same] == b.data[same])
        same++;
    return same;
}

size_t diff_common_suffix(struct diff_text a, struct diff_text b, size_t prefix)
{
    size_t limit = MIN(a.len, b.len) - prefix, same = 0;
    while (same + BLOCK_BYTES <= limit &&
           memcmp(a.data + a.len - same - BLOCK_BYTES, b.data + b.len - same - BLOCK_BYTES,
                  BLOCK_BYTES) == 0)
        same += BLOCK_BYTES;
    while (same < limit && a.data[a.len - same - 1] == b.data[b.len - same - 1])
        same++;
    return same;
}

static bool starts_line(struct diff_text text, size_t offset)
{
    return offset == 0 || text.data[offset - 1] == '\n';
}

/* The whole lines from the first difference to the last, as one edit. */
static struct diff_edit changed_stretch(struct diff_text old_text, struct diff_text new_text,
                                        size_t prefix)
{
    size_t first = line_start(old_text, prefix);
    size_t suffix = diff_common_suffix(old_text, new_text, first);
    if (!starts_line(old_text, old_text.len - suffix) ||
        !starts_line(new_text, new_text.len - suffix))
        suffix = old_text.len - diff_line_end(old_text, old_text.len - suffix);
    struct diff_range bytes = { first, old_text.len - suffix, first, new_text.len - suffix };
    size_t line = diff_count_lines(diff_slice(old_text, 0, first));
    size_t removed = diff_count_lines(diff_slice(old_text, first, bytes.old_end));
    size_t added = diff_count_lines(diff_slice(new_text, first, bytes.new_end));
    return (struct diff_edit){ { line, line + removed, line, line + added }, bytes };
}

/* Whether inserted lines end like the line before them, and so could as well stand higher. */
static bool can_slide(struct diff_text text, size_t first, size_t end)
{
    if (first == 0)
        return false;
    struct diff_text before = diff_slice(text, diff_previous_line(text, first), first);
    return diff_text_equal(before, diff_slice(text, diff_previous_line(text, end), end));
}

static bool has_one_reading(const struct diff *diff, const struct diff_edit *edit)
{
    size_t removed = edit->lines.old_end - edit->lines.old_first;
    size_t added = edit->lines.new_end - edit->lines.new_first;
    if (removed == 0)
        return !can_slide(diff->new_text, edit->bytes.new_first, edit->bytes.new_end);
    if (added == 0)
        return !can_slide(diff->old_text, edit->bytes.old_first, edit->bytes.old_end);
    return removed == 1 && added == 1;
}

/* Grows a stretch by up to `count` shared lines at each end. */
static void widen(const struct diff *diff, struct diff_range *lines, struct diff_range *bytes,
                  size_t count)
{
    for (size_t i = 0; i < count && bytes->old_first > 0; i++) {
        size_t len = bytes->old_first - diff_previous_line(diff->old_text, bytes->old_first);
        bytes->old_first -= len;
        bytes->new_first -= len;
        lines->old_first--;
        lines->new_first--;
    }
    for (size_t i = 0; i < count && bytes->old_end < diff->old_text.len; i++) {
        size_t len = diff_line_end(diff->old_text, bytes->old_end) - bytes->old_end;
        bytes->old_end += len;
        bytes->new_end += len;
        lines->old_end++;
        lines->new_end++;
    }
}

static void add_edit(struct diff *diff, struct diff_edit edit)
{
    *ARRAY_PUSH(diff->edits, diff->edit_count) = edit;
    diff->removed += edit.lines.old_end - edit.lines.old_first;
    diff->added += edit.lines.new_end - edit.lines.new_first;
}

struct matching {
    struct diff *diff;
    size_t first_line;     /* of what libgit2 sees, on both sides */
    struct diff_edit last; /* only its ends matter */
};

static int take_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *data)
{
    (void)delta;
    struct matching *matching = data;
    struct diff *diff = matching->diff;
    const struct diff_edit *last = &matching->last;
    size_t removed = (size_t)hunk->old_lines, added = (size_t)hunk->new_lines;
    /* A header counts from one, but names the line before a side that is empty. */
    size_t old_line = matching->first_line + (size_t)hunk->old_start - (removed > 0);
    size_t new_line = matching->first_line + (size_t)hunk->new_start - (added > 0);
    size_t old_at =
        diff_skip_lines(diff->old_text, last->bytes.old_end, old_line - last->lines.old_end);
    size_t new_at = last->bytes.new_end + (old_at - last->bytes.old_end);
    matching->last = (struct diff_edit){
        { old_line, old_line + removed, new_line, new_line + added },
        { old_at, diff_skip_lines(diff->old_text, old_at, removed), new_at,
          diff_skip_lines(diff->new_text, new_at, added) },
    };
    add_edit(diff, matching->last);
    return 0;
}

static int match_lines(struct diff *diff, struct diff_edit stretch, struct error *err)
{
    const struct libgit2 *git = libgit2_start(err);
    if (!git)
        return -EIO;
    widen(diff, &stretch.lines, &stretch.bytes, SLIDE_LINES);
    size_t at = stretch.bytes.old_first, line = stretch.lines.old_first;
    struct matching matching = { diff, line, { { line, line, line, line }, { at, at, at, at } } };
    git_diff_options options = GIT_DIFF_OPTIONS_INIT;
    options.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC;
    options.context_lines = 0;
    if (git->diff_buffers(diff->old_text.data + at, stretch.bytes.old_end - at, NULL,
                          diff->new_text.data + at, stretch.bytes.new_end - at, NULL, &options,
                          NULL, NULL, take_hunk, NULL, &matching) < 0)
        return libgit2_error(err, "compare two versions of a file");
    return 0;
}

/* Looks for a long shared run through the line at `offset` of the old text, and gives its middle.
 * The run must be longer than the sides are out of step, or it might be a block that was moved. */
static bool find_run(const struct diff *diff, struct diff_range stretch, size_t offset,
                     size_t *old_at, size_t *new_at)
{
    struct diff_text old_text = diff->old_text, new_text = diff->new_text;
    offset = line_start(old_text, offset);
    if (offset <= stretch.old_first || offset + ANCHOR_BYTES > stretch.old_end)
        return false;
    const char *found =
        memmem(new_text.data + stretch.new_first, stretch.new_end - stretch.new_first,
               old_text.data + offset - 1, ANCHOR_BYTES);
    if (!found)
        return false;
    size_t there = (size_t)(found - new_text.data) + 1;
    size_t ahead = diff_common_prefix(diff_slice(old_text, offset, stretch.old_end),
                                      diff_slice(new_text, there, stretch.new_end));
    size_t behind = diff_common_suffix(diff_slice(old_text, stretch.old_first, offset),
                                       diff_slice(new_text, stretch.new_first, there), 0);
    size_t run = ahead + behind, drift = MAX(offset, there) - MIN(offset, there);
    *old_at = line_start(old_text, offset - behind + run / 2);
    *new_at = *old_at - offset + there;
    return run >= MIN_RUN_BYTES && run > 2 * drift && *old_at > offset - behind + run / 4;
}

static int find_edits(struct diff *diff, int depth, struct error *err);

/* Adds the edits of a part of both texts, before which the lines are as `diff` has counted them. */
static int find_edits_in(struct diff *diff, struct diff_range part, int depth, struct error *err)
{
    AUTO_DIFF struct diff inner = { .old_text =
                                        diff_slice(diff->old_text, part.old_first, part.old_end),
                                    .new_text =
                                        diff_slice(diff->new_text, part.new_first, part.new_end) };
    size_t old_line = diff_count_lines(diff_slice(diff->old_text, 0, part.old_first));
    size_t new_line = old_line + diff->added - diff->removed;
    int rc = find_edits(&inner, depth + 1, err);
    for (size_t i = 0; i < inner.edit_count; i++) {
        struct diff_range lines = inner.edits[i].lines, bytes = inner.edits[i].bytes;
        add_edit(diff, (struct diff_edit){
                           { lines.old_first + old_line, lines.old_end + old_line,
                             lines.new_first + new_line, lines.new_end + new_line },
                           { bytes.old_first + part.old_first, bytes.old_end + part.old_first,
                             bytes.new_first + part.new_first, bytes.new_end + part.new_first } });
    }
    return rc;
}

static int find_edits(struct diff *diff, int depth, struct error *err)
{
    struct diff_text old_text = diff->old_text, new_text = diff->new_text;
    size_t prefix = diff_common_prefix(old_text, new_text), old_at = 0, new_at = 0;
    if (prefix == old_text.len && prefix == new_text.len)
        return 0;
    struct diff_edit stretch = changed_stretch(old_text, new_text, prefix);
    size_t lines = stretch.lines.old_end + stretch.lines.new_end - 2 * stretch.lines.old_first;
    size_t quarter = (stretch.bytes.old_end - stretch.bytes.old_first) / 4;
    bool plain = has_one_reading(diff, &stretch);
    for (size_t i = 0; i < 3 && !plain && depth < MAX_SPLITS; i++) {
        if (!find_run(diff, stretch.bytes,
                      stretch.bytes.old_first + quarter * (size_t[]){ 2, 1, 3 }[i], &old_at,
                      &new_at))
            continue;
        int rc = find_edits_in(diff, (struct diff_range){ 0, old_at, 0, new_at }, depth, err);
        return rc < 0 ? rc
                      : find_edits_in(
                            diff, (struct diff_range){ old_at, old_text.len, new_at, new_text.len },
                            depth, err);
    }
    if (lines <= MAX_MATCHED_LINES && !plain)
        return match_lines(diff, stretch, err);
    add_edit(diff, stretch);
    return 0;
}

int diff_compute(struct diff *diff, struct diff_text old_text, struct diff_text new_text,
                 struct error *err)
{
    *diff = (struct diff){ .old_text = old_text, .new_text = new_text };
    diff->binary = diff_is_binary(old_text) || diff_is_binary(new_text);
    return diff->binary ? 0 : find_edits(diff, 0, err);
}

void diff_clear(struct diff *diff)
{
    free(diff->edits);
    *diff = (struct diff){ 0 };
}

bool diff_next_hunk(const struct diff *diff, size_t context, struct diff_hunk *hunk)
{
    size_t first = hunk->end_edit, end = first + 1;
    if (first >= diff->edit_count)
        return false;
    while (end < diff->edit_count &&
           diff->edits[end].lines.old_first - diff->edits[end - 1].lines.old_end <= 2 * context)
        end++;
    const struct diff_edit *head = &diff->edits[first], *tail = &diff->edits[end - 1];
    *hunk = (struct diff_hunk){
        first,
        end,
        { head->lines.old_first, tail->lines.old_end, head->lines.new_first, tail->lines.new_end },
        { head->bytes.old_first, tail->bytes.old_end, head->bytes.new_first, tail->bytes.new_end },
    };
    widen(diff, &hunk->lines, &hunk->bytes, context);
    return true;
}

struct diff_text diff_heading(struct diff_text text, size_t floor, size_t offset)
{
    while (offset > floor) {
        size_t end = offset;
        const char *newline = memrchr(text.data + floor, '\n', end - 1 - floor);
        offset = newline ? (size_t)(newline - text.data) + 1 : floor;
        char first = text.data[offset];
        bool is_letter = (first | 0x20) >= 'a' && (first | 0x20) <= 'z';
        if (!(is_letter || first == '_' || first == '$') || !starts_line(text, offset))
            continue;
        end = MIN(end, offset + MAX_HEADING_BYTES);
        while (end > offset && end < text.len && (text.data[end] & 0xc0) == 0x80)
            end--;
        while (end > offset && (unsigned char)text.data[end - 1] <= ' ')
            end--;
        return diff_slice(text, offset, end);
    }
    return (struct diff_text){ 0 };
}
