/* One job's emulated terminal, and the clients that watch it. A viewer has at most one frame under
 * way, so a slow one costs no memory and holds nobody up. */
#pragma once

#include "sessions/supervisor/tape.h"
#include "sessions/term/snapshot.h"

struct viewer {
    struct pane *pane;
    struct client *client;
    struct winsize size; /* the one it would like; zero for any */
    struct term_mirror mirror;
    uint64_t version, clipboard_id; /* the last that it was sent */
    int64_t inputs, keyboard_at;    /* "input" notices, and 1 + their number when it got the pty */
    int64_t sent_ms;
    int echo_frames; /* that go out at once, since it has just typed */
    bool awaited;    /* it has not yet acknowledged a frame */
    struct timer due;
    struct viewer *next;
};

/* What the program is doing, as its own reports say or else as its output suggests. */
struct activity {
    int64_t stirred_ms; /* by input or a resize, whose echo is not work */
    int64_t worked_ms, attention_ms;
    const char *announced;
    char announced_title[TERM_TITLE_BYTES];
    struct timer check;
};

struct pane {
    struct supervisor *supervisor;
    struct job *job;
    struct term *term;
    struct tape tape;
    struct viewer *viewers;
    uint64_t version;
    int64_t flood_ms; /* when output last came as fast as it could be read */

    struct buf replies;
    int64_t reply_second;
    size_t reply_bytes; /* in that second */

    struct buf clipboard; /* empty unless a write is held */
    uint64_t clipboard_id;

    struct activity activity;
    struct timer frame_timeout, resume;
    struct pane *next;
};

struct pane *pane_new(struct supervisor *supervisor, struct job *job);
/* Sends every viewer the last frame, and forgets them. */
void pane_free(struct pane *pane);

void pane_output(struct pane *pane, const char *data, size_t len);
void pane_resized(struct pane *pane);
void pane_settle_clipboard(struct pane *pane, uint64_t id, bool allowed);

void viewer_add(struct pane *pane, struct client *client);
void viewer_remove(struct viewer *viewer);
void viewer_acknowledge(struct viewer *viewer);
void viewer_typed(struct viewer *viewer, const char *data, size_t len); /* only takes note */
int viewer_input(struct viewer *viewer, const char *data, size_t len);
void viewer_resize(struct viewer *viewer, struct winsize size);

/* activity.c */
void activity_note_output(struct pane *pane);
void activity_attention(struct pane *pane, const char *text);
void activity_announce(struct pane *pane);
/* Adds "job", "state" and "title". */
cJSON *activity_describe(const struct pane *pane, cJSON *json);
