/* What the user did, as the bytes that the program expects in the modes it has set. Each function
 * appends nothing if the program did not ask for that kind of input. */
#pragma once

#include "sessions/term/key_codes.h"
#include "sessions/term/term.h"

void term_encode_key(const struct term *term, struct buf *out, uint32_t key);

/* Positions are on the terminal's screen. On an alternate screen that takes no mouse, the wheel
 * becomes arrow keys. */
void term_encode_mouse(const struct term *term, struct buf *out, const struct mouse *mouse);

void term_encode_focus(const struct term *term, struct buf *out, bool focused);

/* Line ends become CR. Other controls but the tab are left out, so that pasted text can neither
 * close the bracket nor send a signal. */
void term_encode_paste(const struct term *term, struct buf *out, const char *text, size_t len);
