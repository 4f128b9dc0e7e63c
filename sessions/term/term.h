/* The terminal emulator: bytes in, a grid of cells out. Every byte is hostile, so each buffer and
 * each count is bounded, and no cell or title ever holds a control character.
 *
 * Rows have absolute numbers, which stay the same as text scrolls: the scrollback is from
 * `first_row` up to `top_row`, and the screen follows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "engine/base/buf.h"

#define TERM_MAX_COLS 1000
#define TERM_MAX_ROWS 500
#define TERM_SCROLLBACK_ROWS 10000
#define TERM_CELL_CHARS 5
#define TERM_TITLE_BYTES 256

/* A colour is its kind in the top byte, and its value below. */
#define TERM_DEFAULT 0U
#define TERM_KIND_INDEX 0x02000000U
#define TERM_KIND_RGB 0x03000000U

enum term_attr {
    TERM_BOLD = 1 << 0,
    TERM_FAINT = 1 << 1,
    TERM_ITALIC = 1 << 2,
    TERM_UNDERLINE = 1 << 3,
    TERM_BLINK = 1 << 4,
    TERM_REVERSE = 1 << 5,
    TERM_INVISIBLE = 1 << 6,
    TERM_STRIKE = 1 << 7,
};

struct term_cell {
    uint32_t chars[TERM_CELL_CHARS]; /* a character and its marks; zero after the last */
    uint32_t fg, bg;
    uint16_t attrs;
    uint16_t width; /* 1 or 2; 0 for the right half of a wide character */
};

enum term_mode {
    TERM_CURSOR_VISIBLE = 1 << 0,
    TERM_ALTERNATE = 1 << 1, /* the alternate screen, which has no scrollback */
    TERM_APP_CURSOR = 1 << 2,
    TERM_BRACKETED_PASTE = 1 << 3,
    TERM_FOCUS = 1 << 4,
    TERM_MOUSE_CLICKS = 1 << 5,
    TERM_MOUSE_DRAGS = 1 << 6,
    TERM_MOUSE_MOVES = 1 << 7,
    TERM_MOUSE_SGR = 1 << 8,
    TERM_SYNCHRONIZED = 1 << 9, /* a frame is being drawn, and should not be shown yet */
    TERM_AUTOWRAP = 1 << 10,
    TERM_ORIGIN = 1 << 11,
    TERM_INSERT = 1 << 12,
    TERM_NEWLINE = 1 << 13,

    TERM_MOUSE = TERM_MOUSE_CLICKS | TERM_MOUSE_DRAGS | TERM_MOUSE_MOVES,
};

/* What the program says that it is doing. */
enum term_activity {
    TERM_UNREPORTED,
    TERM_WORKING,
    TERM_IDLE,
    TERM_WAITING,
    TERM_DONE,
};

struct term_info {
    int cols, rows;
    int cursor_x, cursor_y; /* on the screen */
    int cursor_shape;       /* as DECSCUSR counts */
    unsigned modes;
    int64_t first_row, top_row;
    uint64_t numbering; /* changes when rows get other numbers: a reflow */
    enum term_activity activity;
    const char *title; /* valid UTF-8; borrowed until the terminal next changes */
};

/* Each is optional, and none may feed, resize or free the terminal. */
struct term_ops {
    void (*reply)(void *data, const char *bytes, size_t len); /* to the program's query */
    void (*frame)(void *data);                                /* a synchronized frame is whole */
    void (*attention)(void *data, const char *text);          /* a notification; "" for the bell */
    void (*clipboard)(void *data, const char *text, size_t len); /* it asks to set the clipboard */
};

struct term;

/* Sizes are clamped, here and in term_resize. */
struct term *term_new(int cols, int rows, size_t scrollback_rows) __attribute__((returns_nonnull));
void term_free(struct term *term);

static inline void drop_term(struct term **term)
{
    term_free(*term);
}
#define AUTO_TERM __attribute__((cleanup(drop_term)))

void term_set_ops(struct term *term, const struct term_ops *ops, void *data);
/* The 0xRRGGBB colours to report when the program asks; light on dark until then. */
void term_set_colours(struct term *term, uint32_t foreground, uint32_t background);

/* The result never depends on how the bytes are split between calls. */
void term_feed(struct term *term, const char *bytes, size_t len);
/* For what was written to a pipe, where a newline also returns the carriage. */
void term_feed_piped(struct term *term, const char *bytes, size_t len);
/* Reflows the main screen and the scrollback. */
void term_resize(struct term *term, int cols, int rows);
/* As new, but for the scrollback, which stays if the width does. */
void term_reset(struct term *term, int cols, int rows);
/* Gives up on a synchronized frame that never ends. */
void term_end_frame(struct term *term);

struct term_info term_info(const struct term *term);

/* Fills `cols` cells, with blanks for a row that does not exist. Returns whether the text runs on
 * into the next row. */
bool term_row(const struct term *term, int64_t row, struct term_cell *cells);

/* The columns that a character takes, whatever the locale: 0 for a mark, -1 for a control. */
int term_char_width(uint32_t codepoint);
