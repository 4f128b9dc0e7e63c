/* Watching and driving one job's terminal. The supervisor runs the emulator and sends whole frames,
 * one at a time, so a slow client skips frames and never holds the agent up. Any number of clients
 * may attach; the terminal takes the size of whichever typed or resized last.
 *
 * A job that has no emulated terminal, or whose session has ended, is shown read-only from the
 * recording.
 *
 * To follow many sessions without attaching, `subscribe` to each supervisor. It broadcasts
 *   activity {job, state, title}   state is "working", "idle", "waiting" or "done"
 *   attention {job, text}          the bell (no text) or a notification; at most one a second
 * and answers the request `activity` with the fields of the first, for job 0. */
#pragma once

#include "engine/base/loop.h"
#include "sessions/store/session.h"
#include "sessions/term/term.h"

struct attachment;

/* Each is optional, and may call attach_close. */
struct attach_ops {
    /* The terminal, attach_is_live or attach_clipboard has changed. */
    void (*changed)(void *data);
};

/* Does not wait: the terminal is blank until the first `changed`, unless it comes from the
 * recording. Keeps nothing of `session`. */
int attach_open(struct attachment **out, struct loop *loop, const struct session *session, int job,
                const struct attach_ops *ops, void *data, struct error *err);
void attach_close(struct attachment *attachment);

/* The last whole frame with its scrollback. Ask again after each `changed`. It stays after the
 * session has ended. */
const struct term *attach_term(const struct attachment *attachment);

/* The rows of the screen, up to but without `end`, in which a live frame differs from the last. */
void attach_damage(const struct attachment *attachment, int *first, int *end);

/* Whether the job still runs and takes input. If not, the calls below do nothing. */
bool attach_is_live(const struct attachment *attachment);

/* Bytes for the program, as sessions/term/encode.h makes them. */
void attach_write(struct attachment *attachment, const char *bytes, size_t len);
void attach_resize(struct attachment *attachment, int cols, int rows);
/* The user's real colours, 0xRRGGBB, for programs that ask. */
void attach_set_colours(struct attachment *attachment, uint32_t foreground, uint32_t background);

/* The text that the program last asked to put on the clipboard, or NULL. It is held, also while
 * nobody is attached, until some client settles it: copy it only on the user's yes. */
const struct buf *attach_clipboard(const struct attachment *attachment);
void attach_settle_clipboard(struct attachment *attachment, bool allowed);
