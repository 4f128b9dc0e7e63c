/* A recording as a terminal that can be moved through time. Times are on the event log's clock. */
#pragma once

#include "sessions/store/recording.h"

struct player;

/* `session_dir_fd` is borrowed. The terminal is blank until the first seek. */
int player_open(struct player **out, int session_dir_fd, int job, struct error *err);
void player_close(struct player *player);

static inline void drop_player(struct player **player)
{
    player_close(*player);
}
#define AUTO_PLAYER __attribute__((cleanup(drop_player)))

const struct term *player_term(const struct player *player);
struct recording_info player_info(const struct player *player);
/* Notices what a running session has added. */
void player_refresh(struct player *player);

/* Shows the screen of `time_ms`, the same from wherever it comes. A synchronized frame that was
 * under way is finished. The scrollback holds what left the screen since the last key chunk. */
void player_seek(struct player *player, int64_t time_ms);
/* Shows the end, with as much scrollback as can be had quickly. */
void player_seek_end(struct player *player);

/* When the screen next changes, or -1 if it never does. */
int64_t player_next_ms(struct player *player);

struct output_search {
    const char *text; /* as term_search takes it */
    int64_t from_ms;  /* not included */
    bool backwards;
    bool (*cancelled)(void *data); /* optional */
    void *data;
};
/* The nearest time at which the text appeared on the screen, or -1. Moves the player. */
int64_t player_search(struct player *player, const struct output_search *search);
