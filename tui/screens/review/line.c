/* One line of a diff on the screen. The same walk measures and draws, and it touches only the bytes
 * that are shown, however long the line is. Whatever is left out is marked. */
#include <stdio.h>

#include "diffview/words.h"
#include "engine/base/mem.h"
#include "engine/base/units.h"
#include "tui/screens/review/state.h"

#define TAB_COLUMNS 4
/* A line that cannot be shown whole gets this many rows, from a little before its change. */
#define EXCERPT_ROWS 4
#define WIDEST_BYTE_COLUMNS 4 /* \xFF, or a tab */
#define LEAD_BYTES 24
#define NO_NEWLINE " ⊘ no newline"

enum mark {
    MARK_WORD = 1 << 0,
    MARK_MATCH = 1 << 1,
    MARK_HIT = 1 << 2,
};

/* How each byte of the shown part looks. */
struct look {
    struct style line, word;
    uint8_t classes[LINE_MAX_BYTES];
    uint8_t marks[LINE_MAX_BYTES];
};

struct flow {
    struct canvas *canvas; /* NULL to measure */
    int width, max_rows, pan;
    int x, y;   /* `x` counts from the line's start in its row, before panning */
    int column; /* for tab stops */
};

static bool is_paired(const struct row *row)
{
    return row->kind == ROW_CHANGE && row->line[LAYOUT_OLD] != LAYOUT_NO_LINE &&
           row->line[LAYOUT_NEW] != LAYOUT_NO_LINE;
}

static bool is_on(const struct row *row, struct place place)
{
    return place.kind != PLACE_NONE && row->line[place.side] == place.line;
}

/* `start` and `end` count from the line's start; `shown` is the part from `offset` on. */
static void mark(struct look *look, size_t offset, size_t shown, size_t start, size_t end,
                 enum mark kind)
{
    for (size_t at = MAX(start, offset); at < MIN(end, offset + shown); at++)
        look->marks[at - offset] |= (uint8_t)kind;
}

static void mark_words(const struct layout *layout, const struct row *row, enum layout_side side,
                       size_t offset, size_t shown, struct look *look)
{
    struct diff_text lines[] = { layout_line(layout, LAYOUT_OLD, row->line[LAYOUT_OLD]),
                                 layout_line(layout, LAYOUT_NEW, row->line[LAYOUT_NEW]) };
    if (MAX(lines[0].len, lines[1].len) > LINE_MAX_BYTES) {
        size_t prefix, suffix;
        layout_shared_ends(layout, row, &prefix, &suffix);
        mark(look, offset, shown, prefix, lines[side].len - suffix, MARK_WORD);
        return;
    }
    struct word_spans spans[2];
    words_compare(lines[0], lines[1], &spans[0], &spans[1]);
    for (size_t i = 0; i < spans[side].count; i++)
        mark(look, offset, shown, spans[side].items[i].start, spans[side].items[i].end, MARK_WORD);
}

static void find_look(const struct review_view *view, const struct row *row, enum layout_side side,
                      size_t offset, struct diff_text shown, const struct canvas *canvas,
                      struct look *look)
{
    const struct layout *layout = &view->page->layout;
    look->line = look->word = (struct style){ 0 };
    if (row->kind == ROW_CHANGE) {
        bool added = side == LAYOUT_NEW;
        look->line = canvas_role(canvas, added ? ROLE_DIFF_ADDED : ROLE_DIFF_REMOVED);
        look->word = canvas_role(canvas, added ? ROLE_DIFF_ADDED_WORD : ROLE_DIFF_REMOVED_WORD);
    }
    /* Without a background, the colour of the text is what tells the sides apart. */
    bool coloured = offset == 0 && (row->kind != ROW_CHANGE || look->line.bg != INK_UNSET);
    syntax_scan(coloured ? layout->language : NULL,
                layout_syntax_state(layout, side, row->line[side]), shown, look->classes);
    memset(look->marks, 0, shown.len);
    if (is_paired(row))
        mark_words(layout, row, side, offset, shown.len, look);
    size_t len = view->search ? strlen(view->search) : 0;
    for (size_t at = 0; len && (at = search_text(shown, at, view->search)) != SIZE_MAX; at += len)
        mark(look, 0, shown.len, at, at + len, MARK_MATCH);
    struct place hit = view->pane.hit;
    if (is_on(row, hit) && hit.side == side)
        mark(look, offset, shown.len, hit.offset, hit.offset + len, MARK_HIT);
}

static struct style style_at(const struct look *look, size_t at, const struct canvas *canvas)
{
    static const enum role roles[SYNTAX_CLASS_COUNT] = {
        [SYNTAX_KEYWORD] = ROLE_SYNTAX_KEYWORD,        [SYNTAX_TYPE] = ROLE_SYNTAX_TYPE,
        [SYNTAX_STRING] = ROLE_SYNTAX_STRING,          [SYNTAX_NUMBER] = ROLE_SYNTAX_NUMBER,
        [SYNTAX_COMMENT] = ROLE_SYNTAX_COMMENT,        [SYNTAX_FUNCTION] = ROLE_SYNTAX_FUNCTION,
        [SYNTAX_DIRECTIVE] = ROLE_SYNTAX_PREPROCESSOR,
    };
    struct style style = look->line;
    if (look->marks[at] & MARK_WORD) /* in the plain colour, which reads best on its background */
        style = style_over(style, look->word);
    else if (look->classes[at] != SYNTAX_PLAIN)
        style = style_over(style, canvas_role(canvas, roles[look->classes[at]]));
    if (look->marks[at] & MARK_MATCH)
        style = style_over(style, canvas_role(canvas, ROLE_MATCH));
    if ((look->marks[at] & MARK_MATCH) && (look->marks[at] & MARK_HIT))
        style.attrs |= STYLE_BOLD | STYLE_UNDERLINE;
    return style;
}

/* Places something that must not be split. False if there is no room left. */
static bool put(struct flow *flow, struct style style, const char *text, size_t len, int width)
{
    if (flow->x > 0 && flow->x + width > flow->pan + flow->width) {
        if (flow->y + 1 == flow->max_rows)
            return false;
        flow->x = 0;
        flow->y++;
    }
    if (flow->canvas)
        canvas_write(flow->canvas, flow->x - flow->pan, flow->y, style, text, len);
    flow->x += width;
    flow->column += width;
    return true;
}

/* Changed white space is drawn as → and ·, or it would be lost on the eye. */
static size_t put_character(struct flow *flow, const struct look *look, struct diff_text shown,
                            size_t at, size_t blank_from)
{
    struct style style = look ? style_at(look, at, flow->canvas) : (struct style){ 0 };
    bool changed = look && (look->marks[at] & MARK_WORD);
    int width = TAB_COLUMNS - flow->column % TAB_COLUMNS;
    if (shown.data[at] == '\t') {
        const char *text = changed ? "→   " : "    ";
        return put(flow, style, text, strlen(text) - (size_t)(TAB_COLUMNS - width), width);
    }
    if (changed && at >= blank_from)
        return put(flow, style, "·", strlen("·"), 1);
    size_t len = canvas_step(shown.data + at, shown.len - at, &width);
    return put(flow, style, shown.data + at, len, width) ? len : 0;
}

/* A short word that would be split starts a new row instead. */
static void wrap_before_word(struct flow *flow, struct diff_text shown, size_t at)
{
    if (flow->y + 1 == flow->max_rows || (at > 0 && words_is_word_byte(shown.data[at - 1])))
        return;
    int len = 0, longest = flow->width / 3;
    while (len <= longest && at < shown.len && !(shown.data[at] & 0x80) &&
           words_is_word_byte(shown.data[at++]))
        len++;
    if (len <= longest && flow->x + len > flow->width)
        flow->x = flow->width;
}

/* Returns how many bytes found room. */
static size_t put_text(struct flow *flow, const struct look *look, struct diff_text shown)
{
    size_t at = 0, blank_from = shown.len;
    while (blank_from > 0 && shown.data[blank_from - 1] == ' ')
        blank_from--;
    for (size_t len = 1; at < shown.len && len > 0; at += len) {
        wrap_before_word(flow, shown, at);
        len = put_character(flow, look, shown, at, blank_from);
    }
    return at;
}

static bool overflows(struct diff_text line, int width, int rows)
{
    bool surely_fits = line.len * WIDEST_BYTE_COLUMNS * 2 < (size_t)width * (size_t)rows;
    struct flow flow = { .width = width, .max_rows = rows };
    return !surely_fits && put_text(&flow, NULL, line) < line.len;
}

struct excerpt line_excerpt(const struct review_view *view, const struct geometry *g,
                            const struct row *row, enum layout_side side)
{
    const struct layout *layout = &view->page->layout;
    struct diff_text line = layout_line(layout, side, row->line[side]);
    int rows = view->wrap ? MAX(g->body.height - 1, 1) : 1;
    bool is_huge = line.len > LINE_MAX_BYTES;
    struct excerpt excerpt = {
        .max_rows = rows,
        .is_long = is_huge || (view->wrap && overflows(line, g->text_width, rows)),
    };
    if (!excerpt.is_long)
        return excerpt;
    excerpt.max_rows = MIN(rows, is_huge ? EXCERPT_ROWS : MAX(rows / 2, 1));
    size_t focus = 0, suffix;
    if (is_on(row, view->pane.hit))
        focus = view->pane.hit.offset;
    else if (is_paired(row))
        layout_shared_ends(layout, row, &focus, &suffix);
    size_t lead = MIN(LEAD_BYTES, (size_t)g->text_width / 3);
    excerpt.start = is_on(row, view->pane.peek) ? view->pane.peek.offset : focus - MIN(focus, lead);
    excerpt.start = MIN(excerpt.start, line.len - 1);
    for (int i = 0; i < 3 && excerpt.start > 0 && (line.data[excerpt.start] & 0xc0) == 0x80; i++)
        excerpt.start--;
    return excerpt;
}

static void mark_cut(const struct flow *flow, size_t bytes_left, bool is_long)
{
    char text[sizeof(struct unit_text) + 32] = "›";
    if (is_long)
        snprintf(text, sizeof text, "… %s more›", units_size(bytes_left).text);
    canvas_write(flow->canvas, flow->width - canvas_measure(text, strlen(text)), flow->y,
                 canvas_role(flow->canvas, ROLE_CONTROL), text, strlen(text));
}

int line_draw(const struct review_view *view, const struct geometry *g, const struct row *row,
              enum layout_side side, struct canvas *canvas)
{
    const struct layout *layout = &view->page->layout;
    struct diff_text line = layout_line(layout, side, row->line[side]);
    struct excerpt excerpt = line_excerpt(view, g, row, side);
    bool has_newline = line.data[line.len - 1] == '\n';
    size_t end = line.len - (has_newline ? 1U + layout->crlf : 0);
    size_t start = MIN(excerpt.start, end);
    struct diff_text shown = diff_slice(line, start, MIN(end, start + LINE_MAX_BYTES));
    struct flow flow = { canvas, g->text_width, excerpt.max_rows,
                         excerpt.is_long ? 0 : view->pane.pan };
    struct look look;
    struct style control = { 0 }, muted = { 0 };
    if (canvas) {
        find_look(view, row, side, start, shown, canvas, &look);
        control = canvas_role(canvas, ROLE_CONTROL);
        muted = canvas_role(canvas, ROLE_MUTED);
    }
    if (start > 0) {
        char text[sizeof(struct unit_text) + 16];
        size_t len = (size_t)snprintf(text, sizeof text, "‹%s…", units_size(start).text);
        put(&flow, control, text, len, canvas_measure(text, len));
    }
    size_t at = put_text(&flow, canvas ? &look : NULL, shown);
    bool whole = start + at == end && (has_newline || row->kind != ROW_CHANGE ||
                                       put(&flow, muted, NO_NEWLINE, strlen(NO_NEWLINE),
                                           canvas_measure(NO_NEWLINE, strlen(NO_NEWLINE))));
    if (canvas && !whole)
        mark_cut(&flow, end - start - at, excerpt.is_long && start + at < end);
    if (canvas && flow.pan > 0 && shown.len > 0)
        canvas_write(canvas, 0, 0, muted, "‹", strlen("‹"));
    return flow.y + 1;
}

int line_row_height(const struct review_view *view, const struct geometry *g, size_t index)
{
    struct row row = layout_row(&view->page->layout, index);
    int height = 1;
    for (enum layout_side side = LAYOUT_OLD; view->wrap && side <= LAYOUT_NEW; side++) {
        int rows = row.shows[side] ? line_draw(view, g, &row, side, NULL) : 1;
        height = MAX(height, rows);
    }
    return height;
}
