/* Works on passages: rows joined into text that remembers which cell each byte came from. */
#include "sessions/term/find.h"

#include <ctype.h>

#include "engine/base/mem.h"
#include "sessions/term/row.h"

#define PASSAGE_ROWS 256 /* read at a time, so that one endless line costs little memory */
#define URL_MAX_ROWS 100

struct place {
    uint16_t row, col, last_col; /* `row` counts from the passage's first */
};

struct passage {
    const struct term *term;
    struct term_info info;
    struct term_cell *cells;
    int64_t first_row;
    struct buf text;
    struct place *places; /* one for each byte of the text */
    size_t place_count;
};

static struct passage passage_open(const struct term *term)
{
    struct term_info info = term_info(term);
    return (struct passage){
        .term = term,
        .info = info,
        .cells = xcalloc((size_t)info.cols, sizeof(struct term_cell)),
    };
}

static void passage_clear(struct passage *passage)
{
    free(passage->cells);
    free(passage->places);
    buf_clear(&passage->text);
}
#define AUTO_PASSAGE __attribute__((cleanup(passage_clear)))

static int64_t last_row(const struct passage *passage)
{
    return passage->info.top_row + passage->info.rows - 1;
}

/* Reads a row into the passage's cells, and returns how many of them are text. */
static int read_row(struct passage *passage, int64_t row, bool *wrapped)
{
    struct term_cell *cells = passage->cells;
    int len = passage->info.cols;
    *wrapped = term_row(passage->term, row, cells);
    if (*wrapped && cell_is_space(&cells[len - 1])) {
        /* The gap that a wide character leaves when it does not fit is no space. */
        term_row(passage->term, row + 1, cells);
        len -= cells[0].width == 2;
        term_row(passage->term, row, cells);
    }
    while (!*wrapped && len && cell_is_space(&cells[len - 1]))
        len--;
    return len;
}

/* With `join_full`, a row that reaches the right edge runs on too. */
static void passage_read(struct passage *passage, int64_t from, int64_t to, bool join_full)
{
    passage->first_row = from;
    passage->place_count = 0;
    buf_truncate(&passage->text, 0);
    for (int64_t row = from; row <= to; row++) {
        bool wrapped = false;
        int len = read_row(passage, row, &wrapped);
        bool runs_on = wrapped || (join_full && len == passage->info.cols);
        for (int x = 0; x < len + !runs_on; x++) {
            if (x < len)
                cell_add_text(&passage->text, &passage->cells[x]);
            else
                buf_add_char(&passage->text, '\n');
            int last_col = x + (x < len && passage->cells[x].width == 2);
            while (passage->place_count < passage->text.len)
                *ARRAY_PUSH(passage->places, passage->place_count) =
                    (struct place){ (uint16_t)(row - from), (uint16_t)x, (uint16_t)last_col };
        }
    }
}

static struct term_range passage_range(const struct passage *passage, const char *text, size_t len)
{
    const struct place *first = &passage->places[text - passage->text.data];
    const struct place *last = first + len - 1;
    return (struct term_range){ { passage->first_row + first->row, first->col },
                                { passage->first_row + last->row, last->last_col } };
}

void term_copy(const struct term *term, struct term_range range, struct buf *out)
{
    if (term_point_before(range.end, range.start))
        range = (struct term_range){ range.end, range.start };
    AUTO_PASSAGE struct passage passage = passage_open(term);
    int64_t last = MIN(range.end.row, last_row(&passage));
    for (int64_t row = MAX(range.start.row, passage.info.first_row); row <= last; row++) {
        bool wrapped = false;
        int len = read_row(&passage, row, &wrapped);
        int x = row == range.start.row ? MAX(range.start.col, 0) : 0;
        x -= x < len && passage.cells[x].width == 0;
        for (; x < len && (row < range.end.row || x <= range.end.col); x++)
            cell_add_text(out, &passage.cells[x]);
        if (!wrapped && row < last)
            buf_add_char(out, '\n');
    }
}

void term_screen_text(const struct term *term, struct buf *out)
{
    struct term_info info = term_info(term);
    for (int64_t row = info.top_row; row < info.top_row + info.rows; row++) {
        size_t start = out->len;
        term_copy(term, (struct term_range){ { row, 0 }, { row, info.cols } }, out);
        while (out->len > start && out->data[out->len - 1] == ' ')
            buf_truncate(out, out->len - 1);
        buf_add_char(out, '\n');
    }
}

const char *term_find_text(const char *haystack, const char *text)
{
    for (const char *at = text; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            return strstr(haystack, text);
    return strcasestr(haystack, text);
}

static bool search_passage(const struct passage *passage, const char *text, struct term_point from,
                           bool backwards, struct term_range *found)
{
    bool any = false;
    for (const char *at = buf_str(&passage->text); (at = term_find_text(at, text)); at++) {
        struct term_range range = passage_range(passage, at, strlen(text));
        if (backwards ? term_point_before(range.start, from)
                      : term_point_before(from, range.start)) {
            *found = range;
            any = true;
            if (!backwards)
                break;
        }
    }
    return any;
}

bool term_search(const struct term *term, const char *text, struct term_point from, bool backwards,
                 struct term_range *found)
{
    AUTO_PASSAGE struct passage passage = passage_open(term);
    int64_t first = passage.info.first_row, last = last_row(&passage);
    /* Passages overlap by as many rows as a match can take. */
    int64_t overlap = MIN((int64_t)strlen(text) / (passage.info.cols - 1) + 1, PASSAGE_ROWS);
    int64_t row = MAX(first, MIN(from.row, last)) - (backwards ? PASSAGE_ROWS - 1 : 0);
    for (; *text && row <= last && row + PASSAGE_ROWS > first;
         row += backwards ? -PASSAGE_ROWS : PASSAGE_ROWS) {
        passage_read(&passage, MAX(row, first), MIN(row + PASSAGE_ROWS + overlap, last), false);
        if (search_passage(&passage, text, from, backwards, found))
            return true;
    }
    return false;
}

/* The next URL at or after `text`, without the punctuation of the sentence around it. */
static const char *next_url(const char *text, size_t *len)
{
    for (const char *colon = text; (colon = strstr(colon, "://")); colon++) {
        const char *start = colon, *end = colon + 3;
        while (start > text && start[-1] >= 'a' && start[-1] <= 'z')
            start--;
        for (int depth = 0; isascii(*end) && isgraph(*end) && !strchr("<>\"`", *end); end++) {
            depth += (*end == '(' || *end == '[') - (*end == ')' || *end == ']');
            if (depth < 0)
                break;
        }
        while (strchr(".,;:!?'", end[-1]))
            end--;
        *len = (size_t)(end - start);
        if (start < colon && end > colon + 3)
            return start;
    }
    return NULL;
}

bool term_url_at(const struct term *term, struct term_point point, struct term_range *range,
                 struct buf *out)
{
    AUTO_PASSAGE struct passage passage = passage_open(term);
    passage_read(&passage, MAX(point.row - URL_MAX_ROWS, passage.info.first_row),
                 MIN(point.row + URL_MAX_ROWS, last_row(&passage)), true);
    size_t len = 0;
    for (const char *at = buf_str(&passage.text); (at = next_url(at, &len)); at += len) {
        struct term_range found = passage_range(&passage, at, len);
        if (term_point_before(point, found.start) || term_point_before(found.end, point))
            continue;
        if (range)
            *range = found;
        buf_add(out, at, len);
        return true;
    }
    return false;
}

void term_urls(const struct term *term, struct strv *urls, size_t limit)
{
    AUTO_PASSAGE struct passage passage = passage_open(term);
    int64_t first = passage.info.first_row, last = last_row(&passage);
    for (int64_t end = last; end >= first && urls->count < limit; end -= PASSAGE_ROWS) {
        int64_t start = MAX(end - PASSAGE_ROWS + 1, first);
        passage_read(&passage, MAX(start - URL_MAX_ROWS, first), MIN(end + URL_MAX_ROWS, last),
                     true);
        AUTO_STRV struct strv found = { 0 };
        size_t len = 0;
        for (const char *at = buf_str(&passage.text); (at = next_url(at, &len)); at += len) {
            int64_t row = passage_range(&passage, at, len).start.row;
            if (row >= start && row <= end)
                strv_add_owned(&found, xstrndup(at, len));
        }
        for (size_t i = found.count; i-- && urls->count < limit;)
            if (!strv_has(urls, found.items[i]))
                strv_add(urls, found.items[i]);
    }
}

struct term_range term_word_at(const struct term *term, struct term_point point)
{
    AUTO_PASSAGE struct passage passage = passage_open(term);
    passage_read(&passage, MAX(point.row - URL_MAX_ROWS, passage.info.first_row),
                 MIN(point.row + URL_MAX_ROWS, last_row(&passage)), false);
    const char *at = buf_str(&passage.text);
    while (*(at += strspn(at, " \n"))) {
        size_t len = strcspn(at, " \n");
        struct term_range word = passage_range(&passage, at, len);
        if (!term_point_before(point, word.start) && !term_point_before(word.end, point))
            return word;
        at += len;
    }
    return (struct term_range){ point, point };
}
