/* Section N is the unchanged lines before edit N, then that edit. The last has no edit. */
#include "diffview/layout.h"

#include "engine/base/mem.h"

#define HUNK_CONTEXT 3
#define MAX_SHIFT 24
/* Comments and strings that span lines are followed this far into a file. */
#define MAX_SYNTAX_BYTES (1U << 20)
#define LONG_LINE_BYTES 4096

struct layout_section {
    uint32_t first_row;
    uint32_t gap;   /* unchanged lines */
    uint32_t extra; /* context that the user unfolded */
    uint32_t hunk;
    uint32_t removed, added;
    uint32_t shift; /* unpaired lines of the edit's longer side before the pairs begin */
};

struct long_pair {
    size_t old_line, prefix, suffix;
};

/* How a section's unchanged lines are shown. */
struct gap_rows {
    size_t head, hidden, tail;
};

struct diff_text layout_line(const struct layout *layout, enum layout_side side, size_t line)
{
    const struct layout_text *text = &layout->sides[side];
    return diff_slice(text->text, text->starts[line], text->starts[line + 1]);
}

uint8_t layout_syntax_state(const struct layout *layout, enum layout_side side, size_t line)
{
    return line < layout->sides[side].state_count ? layout->sides[side].states[line] : 0;
}

/* Returns how many lines end in a bare newline. */
static size_t index_text(struct layout_text *side, struct diff_text text,
                         const struct syntax_language *language)
{
    size_t count = diff_count_lines(text), bare = 0;
    *side = (struct layout_text){ .text = text, .line_count = count };
    side->starts = xcalloc(count + 1, sizeof *side->starts);
    side->states = xmalloc(MIN(count, MAX_SYNTAX_BYTES) + 1);
    uint8_t state = 0;
    for (size_t line = 0, at = 0; line < count; line++) {
        size_t end = diff_line_end(text, at);
        bare += text.data[end - 1] == '\n' && (end - at < 2 || text.data[end - 2] != '\r');
        if (language && end <= MAX_SYNTAX_BYTES) {
            side->states[side->state_count++] = state;
            state = syntax_scan(language, state, diff_slice(text, at, end), NULL);
        }
        side->starts[line + 1] = (uint32_t)(at = end);
    }
    return bare;
}

static size_t shared_bytes(struct diff_text a, struct diff_text b)
{
    if (MIN(a.len, b.len) > LONG_LINE_BYTES)
        return 0;
    size_t prefix = diff_common_prefix(a, b);
    return prefix + diff_common_suffix(a, b, prefix);
}

/* Lines up the shorter side of an edit with the lines it most resembles. */
static uint32_t best_shift(const struct layout *layout, struct diff_range lines)
{
    size_t removed = lines.old_end - lines.old_first, added = lines.new_end - lines.new_first;
    size_t slack = MAX(removed, added) - MIN(removed, added), best_score = 0;
    uint32_t best = 0;
    for (uint32_t shift = 0; removed && added && slack && shift <= MIN(slack, MAX_SHIFT); shift++) {
        size_t score = shared_bytes(
            layout_line(layout, LAYOUT_OLD, lines.old_first + (removed > added ? shift : 0)),
            layout_line(layout, LAYOUT_NEW, lines.new_first + (removed > added ? 0 : shift)));
        if (score > best_score) {
            best_score = score;
            best = shift;
        }
    }
    return best;
}

/* The unpaired lines that stand above a side's first, when the sides are laid next to each other.
 */
static size_t lead(const struct layout_section *section, enum layout_side side)
{
    bool is_shorter = (side == LAYOUT_OLD) == (section->removed < section->added);
    return is_shorter ? section->shift : 0;
}

static struct long_pair measure_pair(const struct layout *layout, size_t old_line, size_t new_line)
{
    struct diff_text a = layout_line(layout, LAYOUT_OLD, old_line);
    struct diff_text b = layout_line(layout, LAYOUT_NEW, new_line);
    size_t prefix = diff_common_prefix(a, b);
    return (struct long_pair){ old_line, prefix, diff_common_suffix(a, b, prefix) };
}

static void measure_long_pairs(struct layout *layout, size_t edit)
{
    const struct layout_section *section = &layout->sections[edit];
    struct diff_range lines = layout->diff.edits[edit].lines;
    for (size_t i = 0; i < MIN(section->removed, section->added); i++) {
        size_t old_line = lines.old_first + lead(section, LAYOUT_NEW) + i;
        size_t new_line = lines.new_first + lead(section, LAYOUT_OLD) + i;
        if (layout_line(layout, LAYOUT_OLD, old_line).len > LONG_LINE_BYTES)
            *ARRAY_PUSH(layout->long_pairs, layout->long_pair_count) =
                measure_pair(layout, old_line, new_line);
    }
}

static int compare_pairs(const void *a, const void *b)
{
    size_t left = ((const struct long_pair *)a)->old_line;
    size_t right = ((const struct long_pair *)b)->old_line;
    return (left > right) - (left < right);
}

void layout_shared_ends(const struct layout *layout, const struct row *row, size_t *prefix,
                        size_t *suffix)
{
    struct long_pair pair = { .old_line = row->line[LAYOUT_OLD] };
    const struct long_pair *known =
        layout->long_pairs ? bsearch(&pair, layout->long_pairs, layout->long_pair_count,
                                     sizeof pair, compare_pairs)
                           : NULL;
    pair = known ? *known : measure_pair(layout, pair.old_line, row->line[LAYOUT_NEW]);
    *prefix = pair.prefix;
    *suffix = pair.suffix;
}

int layout_init(struct layout *layout, struct diff_text old_text, struct diff_text new_text,
                const char *path, struct error *err)
{
    *layout =
        (struct layout){ .language = syntax_detect(path, new_text.len ? new_text : old_text) };
    int rc = diff_compute(&layout->diff, old_text, new_text, err);
    size_t count = layout->diff.edit_count;
    if (rc < 0 || count == 0)
        return rc;
    size_t bare = index_text(&layout->sides[LAYOUT_OLD], old_text, layout->language) +
                  index_text(&layout->sides[LAYOUT_NEW], new_text, layout->language);
    layout->crlf = bare == 0 && (layout->sides[LAYOUT_OLD].line_count > 1 ||
                                 layout->sides[LAYOUT_NEW].line_count > 1);
    layout->sections = xcalloc(count + 1, sizeof *layout->sections);
    size_t line = 0;
    for (size_t i = 0; i < count; i++) {
        struct diff_range lines = layout->diff.edits[i].lines;
        layout->sections[i] = (struct layout_section){
            .gap = (uint32_t)(lines.old_first - line),
            .removed = (uint32_t)(lines.old_end - lines.old_first),
            .added = (uint32_t)(lines.new_end - lines.new_first),
            .shift = best_shift(layout, lines),
        };
        measure_long_pairs(layout, i);
        line = lines.old_end;
    }
    layout->sections[count].gap = (uint32_t)(layout->sides[LAYOUT_OLD].line_count - line);
    return 0;
}

void layout_clear(struct layout *layout)
{
    diff_clear(&layout->diff);
    for (size_t side = 0; side < ARRAY_LEN(layout->sides); side++) {
        free(layout->sides[side].starts);
        free(layout->sides[side].states);
    }
    free(layout->sections);
    free(layout->long_pairs);
    *layout = (struct layout){ 0 };
}

static struct gap_rows gap_rows(const struct layout *layout, size_t index)
{
    const struct layout_section *section = &layout->sections[index];
    size_t context = layout->context + section->extra;
    size_t head = index > 0 ? context : 0, tail = index < layout->diff.edit_count ? context : 0;
    if (head + tail + 1 < section->gap) /* a fold would take the room of a single line */
        return (struct gap_rows){ head, section->gap - head - tail, tail };
    head = index == 0 ? 0 : tail == 0 ? section->gap : section->gap / 2;
    return (struct gap_rows){ head, 0, section->gap - head };
}

static size_t gap_height(struct gap_rows gap)
{
    return gap.head + (gap.hidden > 0) + gap.tail;
}

static size_t edit_height(const struct layout *layout, const struct layout_section *section)
{
    return layout->split ? MAX(section->removed, section->added)
                         : section->removed + section->added;
}

void layout_arrange(struct layout *layout, size_t context, bool split)
{
    layout->context = context;
    layout->split = split;
    size_t row = 0, hunks = 0, count = layout->diff.edit_count;
    for (size_t i = 0; count > 0 && i <= count; i++) {
        struct layout_section *section = &layout->sections[i];
        hunks += i == 0 || i == count || section->gap > 2 * MIN(context, HUNK_CONTEXT);
        section->hunk = (uint32_t)(hunks - 1);
        section->first_row = (uint32_t)row;
        row += gap_height(gap_rows(layout, i)) + edit_height(layout, section);
    }
    layout->row_count = row;
    layout->hunk_count = hunks - (count > 0);
}

/* The first section of which `past` holds, which it then does of all later ones; else the last. */
static size_t first_section(const struct layout *layout,
                            bool (*past)(const struct layout *, size_t index, size_t key),
                            size_t key)
{
    size_t low = 0, high = layout->diff.edit_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (past(layout, middle, key))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool past_row(const struct layout *layout, size_t index, size_t row)
{
    return layout->sections[index + 1].first_row > row;
}

static bool past_old_line(const struct layout *layout, size_t index, size_t line)
{
    return layout->diff.edits[index].lines.old_end > line;
}

static bool past_new_line(const struct layout *layout, size_t index, size_t line)
{
    return layout->diff.edits[index].lines.new_end > line;
}

static bool reaches_hunk(const struct layout *layout, size_t index, size_t hunk)
{
    return layout->sections[index].hunk >= hunk;
}

void layout_unfold(struct layout *layout, size_t index, size_t lines)
{
    layout->sections[first_section(layout, past_row, index)].extra += (uint32_t)lines;
    layout_arrange(layout, layout->context, layout->split);
}

static size_t gap_first_line(const struct layout *layout, size_t index, enum layout_side side)
{
    if (index == 0)
        return 0;
    const struct diff_range *lines = &layout->diff.edits[index - 1].lines;
    return side == LAYOUT_OLD ? lines->old_end : lines->new_end;
}

static struct row change_row(const struct layout *layout, size_t edit, size_t offset)
{
    const struct layout_section *section = &layout->sections[edit];
    struct row row = { .kind = ROW_CHANGE, .edit = edit };
    enum layout_side own = offset < section->removed ? LAYOUT_OLD : LAYOUT_NEW;
    size_t level = layout->split
                       ? offset
                       : offset - (own == LAYOUT_NEW ? section->removed : 0) + lead(section, own);
    for (enum layout_side side = LAYOUT_OLD; side <= LAYOUT_NEW; side++) {
        size_t above = lead(section, side);
        size_t count = side == LAYOUT_OLD ? section->removed : section->added;
        bool present = level >= above && level - above < count;
        row.line[side] = present ? gap_first_line(layout, edit, side) + section->gap + level - above
                                 : LAYOUT_NO_LINE;
        row.shows[side] = present && (layout->split || side == own);
    }
    return row;
}

struct row layout_row(const struct layout *layout, size_t index)
{
    size_t section = first_section(layout, past_row, index);
    size_t offset = index - layout->sections[section].first_row;
    struct gap_rows gap = gap_rows(layout, section);
    if (offset >= gap_height(gap))
        return change_row(layout, section, offset - gap_height(gap));
    bool is_fold = gap.hidden > 0 && offset == gap.head;
    size_t line = offset;
    if (gap.hidden > 0 && offset >= gap.head)
        line += gap.hidden - !is_fold;
    return (struct row){
        .kind = is_fold ? ROW_FOLD : ROW_CONTEXT,
        .line = { gap_first_line(layout, section, LAYOUT_OLD) + line,
                  gap_first_line(layout, section, LAYOUT_NEW) + line },
        .shows = { !is_fold && layout->split, !is_fold },
        .edit = section - (offset < gap.head || section == layout->diff.edit_count),
        .hidden = is_fold ? gap.hidden : 0,
    };
}

size_t layout_find_line(const struct layout *layout, enum layout_side side, size_t line)
{
    if (line >= layout->sides[side].line_count)
        return layout->row_count - 1;
    size_t index = first_section(layout, side == LAYOUT_OLD ? past_old_line : past_new_line, line);
    const struct layout_section *section = &layout->sections[index];
    struct gap_rows gap = gap_rows(layout, index);
    size_t offset = line - gap_first_line(layout, index, side);
    if (offset < gap.head + gap.hidden)
        return section->first_row + MIN(offset, gap.head);
    size_t row = section->first_row + offset - gap.hidden + (gap.hidden > 0);
    if (offset < section->gap)
        return row;
    return row + (layout->split ? lead(section, side) : side == LAYOUT_NEW ? section->removed : 0);
}

static struct row_span edit_rows(const struct layout *layout, size_t edit)
{
    size_t end = layout->sections[edit + 1].first_row;
    return (struct row_span){ end - edit_height(layout, &layout->sections[edit]), end };
}

size_t layout_hunk_of(const struct layout *layout, size_t edit)
{
    return layout->sections[edit].hunk;
}

struct row_span layout_hunk_rows(const struct layout *layout, size_t hunk)
{
    return (struct row_span){
        edit_rows(layout, first_section(layout, reaches_hunk, hunk)).first,
        edit_rows(layout, first_section(layout, reaches_hunk, hunk + 1) - 1).end,
    };
}

/* How many of `count` lines, shown from row `first` down, stand above `row`. */
static size_t lines_above(size_t row, size_t first, size_t count)
{
    return row < first ? 0 : MIN(row - first, count);
}

size_t layout_choose(const struct layout *layout, struct row_span rows, struct diff_range **out)
{
    size_t count = 0;
    *out = NULL;
    for (size_t edit = first_section(layout, past_row, rows.first);
         edit < layout->diff.edit_count && edit_rows(layout, edit).first < rows.end; edit++) {
        const struct layout_section *section = &layout->sections[edit];
        struct diff_range lines = layout->diff.edits[edit].lines;
        size_t top = edit_rows(layout, edit).first;
        size_t old_top = top + (layout->split ? lead(section, LAYOUT_OLD) : 0);
        size_t new_top = top + (layout->split ? lead(section, LAYOUT_NEW) : section->removed);
        *ARRAY_PUSH(*out, count) = (struct diff_range){
            lines.old_first + lines_above(rows.first, old_top, section->removed),
            lines.old_first + lines_above(rows.end, old_top, section->removed),
            lines.new_first + lines_above(rows.first, new_top, section->added),
            lines.new_first + lines_above(rows.end, new_top, section->added),
        };
    }
    return count;
}
