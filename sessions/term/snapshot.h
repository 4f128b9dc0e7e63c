/* A terminal's state as bytes: a recording's key frames, and what an attached client is sent. */
#pragma once

#include "sessions/term/term.h"

#define TERM_SNAPSHOT_MAX_BYTES (32U << 20)

/* Everything but the scrollback. A terminal that loads it treats all later bytes as the original
 * would, even in the middle of a sequence. */
void term_save(const struct term *term, struct buf *out);
/* Any bytes are safe: false leaves a blank terminal. The scrollback stays if the width does. */
bool term_load(struct term *term, const char *bytes, size_t len);

/* Escape sequences that draw the visible screen on any terminal of this size. */
void term_paint(const struct term *term, struct buf *out);

/* What a mirror has: how much of the scrollback, and which rows of each screen. Zeroed: nothing. */
struct term_mirror {
    uint64_t numbering;
    int64_t end;
    uint64_t stamps[2][TERM_MAX_ROWS];
};

/* The state, and the rows that the mirror lacks. Updates `mirror`. */
void term_save_update(struct term *term, struct term_mirror *mirror, struct buf *out);
bool term_load_update(struct term *term, const char *bytes, size_t len);
/* In a mirror: differs when this row of the screen does. */
uint32_t term_row_digest(const struct term *term, int y);
