/* The text in a terminal's screen and scrollback: copying, searching, and links. A line that was
 * wrapped is one line here. */
#pragma once

#include "engine/base/strv.h"
#include "sessions/term/term.h"

struct term_point {
    int64_t row;
    int col;
};

struct term_range {
    struct term_point start, end; /* both included */
};

static inline bool term_point_before(struct term_point a, struct term_point b)
{
    return a.row < b.row || (a.row == b.row && a.col < b.col);
}

/* Appends the text, without blanks at the ends of lines. The ends may be in either order. */
void term_copy(const struct term *term, struct term_range range, struct buf *out);

/* Appends the screen row by row, each ended by a newline. */
void term_screen_text(const struct term *term, struct buf *out);

/* Finds the nearest match that starts after `from`, or before it; it does not go round. The text
 * is literal, and ASCII case is ignored unless it has a capital. */
bool term_search(const struct term *term, const char *text, struct term_point from, bool backwards,
                 struct term_range *found);

/* The same rule for plain text: the first match in `haystack`, or NULL. */
const char *term_find_text(const char *haystack, const char *text);

/* The URL under `point`, whole, also where the program itself broke it at the right edge. Appends
 * it to `out`; `range` may be NULL. */
bool term_url_at(const struct term *term, struct term_point point, struct term_range *range,
                 struct buf *out);

/* Adds up to `limit` different URLs, newest first. */
void term_urls(const struct term *term, struct strv *urls, size_t limit);

/* The run of non-blank cells around `point`, for a double click. */
struct term_range term_word_at(const struct term *term, struct term_point point);
