/* A terminal's contents as lines for the normal screen. */
#pragma once

#include "sessions/store/session.h"
#include "sessions/term/term.h"

/* Appends the scrollback and the screen, without the blank rows at the end. Wrapped rows are joined
 * again. The only escape sequences are our own, for colours and attributes. */
void transcript_add(struct buf *out, const struct term *term, bool colored);
/* The same for an ended session's command, from its recording. */
int transcript_of_session(struct buf *out, const struct session *session, bool colored,
                          struct error *err);
