/* The emulator's insides, shared by the files of this folder. Whatever decides how later bytes
 * change the screen must also be listed in snapshot.c. */
#pragma once

#include "sessions/term/history.h"

#define TERM_MIN_COLS 2 /* a wide character must fit */
#define MAX_PARAMS 32
#define MAX_PARAM 65535
#define SHORT_STRING_BYTES 4096 /* only a clipboard write may be longer */
#define KEY_STACK_DEPTH 8

enum parser_state {
    PARSE_TEXT,
    PARSE_ESCAPE,
    PARSE_CSI,
    PARSE_OSC,
    PARSE_DCS,
    PARSE_IGNORED_STRING,
};

struct parser {
    int state;
    int prefix, intermediate; /* the ? of "CSI ? 1 $ p", and its $; 0 for none */
    int spoiled;              /* malformed or too long: read to the end, then do nothing */
    int params[MAX_PARAMS];   /* 0 where left out */
    int last_param;
    uint32_t joined; /* bit N: a colon, not a semicolon, came before parameter N */
    struct buf string;
    char partial[4]; /* the start of a UTF-8 character */
    int partial_len;
};

struct cursor {
    int x, y;             /* x is `cols` once the last column was written: the next one wraps */
    struct term_cell pen; /* without characters */
    int graphics;         /* bit N: the character set GN draws lines */
    int charset;
};

struct screen {
    struct row *rows;
    struct cursor saved;
    int saved_origin;
    uint32_t key_flags; /* the kitty keyboard protocol's stack: one bit a level, the top lowest */
};

struct term {
    int cols, rows;
    struct screen main, alternate;
    struct history history;
    uint64_t numbering;
    uint64_t last_stamp; /* of a row */

    struct cursor cursor;
    int cursor_shape;
    int top, bottom; /* the scrolling region; both included */
    uint32_t modes;
    uint8_t tabs[(TERM_MAX_COLS + 7) / 8];
    uint32_t last_char;
    int other_keys; /* xterm's modifyOtherKeys */
    bool piped;

    char title[TERM_TITLE_BYTES];
    int reported, titled; /* enum term_activity, by OSC 7501 and by the title */
    uint32_t foreground, background;

    struct parser parser;
    struct term_ops ops;
    void *data;
};

static inline struct screen *term_screen(struct term *term)
{
    return term->modes & TERM_ALTERNATE ? &term->alternate : &term->main;
}

static inline const struct screen *term_shown(const struct term *term)
{
    return term->modes & TERM_ALTERNATE ? &term->alternate : &term->main;
}

static inline struct row *cursor_row(struct term *term)
{
    return &term_screen(term)->rows[term->cursor.y];
}

static inline int clamp(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

/* Parameter `index`, or `fallback` if it is absent or zero. */
static inline int term_param(const struct term *term, int index, int fallback)
{
    const struct parser *parser = &term->parser;
    return index <= parser->last_param && parser->params[index] ? parser->params[index] : fallback;
}

/* term.c */
void term_reply(struct term *term, const char *fmt, ...) __attribute__((format(printf, 2, 3)));
void term_reset_modes(struct term *term);
void term_reset_screens(struct term *term);
void screen_free_rows(struct screen *screen, int rows);
/* Blank screens of another size; the scrollback is left as it is. */
void term_reshape(struct term *term, int cols, int rows);

/* screen.c */
void screen_print_ascii(struct term *term, const char *text, size_t len);
void screen_print(struct term *term, uint32_t codepoint);
void screen_line_feed(struct term *term);
void screen_reverse_feed(struct term *term);
/* Moves the rows from `top` to the region's bottom. `keep` sends those that leave the main
 * screen's top to the scrollback. */
void screen_scroll_up(struct term *term, int top, int count, bool keep);
void screen_scroll_down(struct term *term, int top, int count);
void screen_erase_rows(struct term *term, int from, int to);
void screen_move(struct term *term, int x, int y); /* within the region in origin mode */
void screen_tab(struct term *term, int count);     /* backwards if negative */
void screen_save_cursor(struct term *term);
void screen_restore_cursor(struct term *term);

/* control.c, modes.c, rendition.c, strings.c: each acts on what the parser has collected. */
void control_execute(struct term *term, int byte);
void control_escape(struct term *term, int final);
void control_sequence(struct term *term, int final);
void modes_set(struct term *term, bool on);
void modes_report(struct term *term);
void modes_keyboard(struct term *term);
void rendition_select(struct term *term);
void string_osc(struct term *term, const char *terminator);
void string_dcs(struct term *term);
void term_set_title(struct term *term, const char *text, size_t len);
