/* The state of playback: where it is, whether and how fast it moves, and the screen and events of
 * that moment. It keeps no timer: its owner says how much time has passed. */
#pragma once

#include "sessions/replay/player.h"
#include "sessions/replay/story.h"

#define TRANSPORT_MIN_SPEED 0.125
#define TRANSPORT_MAX_SPEED 64.0

struct transport {
    struct player *player;
    struct story story;

    int64_t start_ms, end_ms, now_ms;
    size_t passed; /* the moments that have happened by now */
    bool at_end;   /* and staying there as the session goes on */
    bool playing, skips_idle;
    double speed;
};

/* Starts paused at the end, with nothing on the screen until the first seek or refresh.
 * `session_dir_fd` is borrowed. */
int transport_init(struct transport *transport, int session_dir_fd, int job, struct error *err);
void transport_clear(struct transport *transport);

/* Takes in what was recorded since, and a slice of the events. Returns whether more are left. */
bool transport_refresh(struct transport *transport);

void transport_seek(struct transport *transport, int64_t time_ms);
void transport_go_to_moment(struct transport *transport, size_t index);
/* To the next or the previous event or milestone; with none left, to the end or the start. */
void transport_step(struct transport *transport, bool backwards, bool milestones);

/* Playing from the end starts again. */
void transport_play(struct transport *transport, bool playing);
/* Lets real time pass. Returns the real milliseconds until something next changes, or -1. */
int64_t transport_advance(struct transport *transport, int64_t elapsed_ms);

/* A time from the start, as people type it: "12:30", "1:02:30", "90s". */
int transport_parse_position(const char *text, int64_t *ms, struct error *err);
