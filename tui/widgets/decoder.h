/* Turns what a terminal sends into keys, mouse events, pastes and replies. It knows xterm's and
 * rxvt's sequences, the Linux console's, modifyOtherKeys and the kitty keyboard protocol. */
#pragma once

#include "engine/base/buf.h"
#include "tui/widgets/key.h"

#define PASTE_MAX_BYTES (15U << 20)

/* Starts zeroed. */
struct decoder {
    struct buf pending;
    size_t used; /* of `pending` */
    struct buf paste;
    bool pasting;
    bool paste_too_long; /* of the last INPUT_PASTE, which is then empty */
};

void decoder_feed(struct decoder *decoder, const char *bytes, size_t length);
/* False when no whole input is left. `input` is valid until the next call on the decoder. With
 * `expired`, what is there is taken as it is: a lone ESC is the Escape key. */
bool decoder_next(struct decoder *decoder, bool expired, struct input *input);
/* How long to wait for the rest of an unfinished input; -1 if there is none. */
int decoder_patience_ms(const struct decoder *decoder);
void decoder_clear(struct decoder *decoder);
