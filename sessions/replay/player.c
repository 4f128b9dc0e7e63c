/* Playback goes through the emulator alone, so a stranger's recording is as safe as an agent. */
#include "sessions/replay/player.h"

#include "engine/base/mem.h"
#include "sessions/term/find.h"

#define FRAME_WAIT_MS 250
#define END_KEYS 2        /* how far back the scrollback is gathered from */
#define SEARCH_STEP_MS 50 /* text that stayed for less than this, and did not scroll, is missed */

struct player {
    struct recording *recording;
    struct term *term;
    int64_t time_ms; /* -1 before the first seek */
};

int player_open(struct player **out, int session_dir_fd, int job, struct error *err)
{
    struct recording *recording = NULL;
    int result = recording_open(&recording, session_dir_fd, job, err);
    if (result < 0)
        return result;
    *out = xmalloc(sizeof **out);
    **out = (struct player){ recording, term_new(80, 24, TERM_SCROLLBACK_ROWS), -1 };
    return 0;
}

void player_close(struct player *player)
{
    if (!player)
        return;
    recording_close(player->recording);
    term_free(player->term);
    free(player);
}

const struct term *player_term(const struct player *player)
{
    return player->term;
}

struct recording_info player_info(const struct player *player)
{
    return recording_info(player->recording);
}

void player_refresh(struct player *player)
{
    recording_refresh(player->recording);
}

int64_t player_next_ms(struct player *player)
{
    const struct record *record = recording_peek(player->recording);
    return record ? record->time_ms : -1;
}

/* Plays the next record if it is due by `time_ms`. Returns it, or NULL. */
static const struct record *play_one(struct player *player, int64_t time_ms)
{
    const struct record *record = recording_peek(player->recording);
    if (!record || record->time_ms > time_ms)
        return NULL;
    record_apply(record, player->term);
    recording_skip(player->recording);
    return record;
}

static void restart(struct player *player, int64_t time_ms)
{
    recording_rewind(player->recording, time_ms);
    term_free(player->term);
    player->term = term_new(80, 24, TERM_SCROLLBACK_ROWS);
}

static void play_until(struct player *player, int64_t time_ms)
{
    while (play_one(player, time_ms)) {
    }
    player->time_ms = time_ms;
}

void player_seek(struct player *player, int64_t time_ms)
{
    if (player->time_ms < 0 || time_ms < player->time_ms ||
        !recording_is_near(player->recording, time_ms))
        restart(player, time_ms);
    play_until(player, time_ms);

    /* A state record ends the wait too, so a frame that never ends costs no more than a seek. */
    for (const struct record *next = NULL; term_info(player->term).modes & TERM_SYNCHRONIZED;) {
        next = recording_peek(player->recording);
        if (!next || next->kind < RECORD_OUTPUT || !play_one(player, time_ms + FRAME_WAIT_MS))
            break;
    }
}

void player_seek_end(struct player *player)
{
    int64_t end_ms = player_info(player).last_ms, from_ms = end_ms;
    if (player->time_ms < 0 || !recording_is_near(player->recording, end_ms)) {
        for (int i = 0; i < END_KEYS; i++)
            from_ms = recording_rewind(player->recording, from_ms);
        restart(player, from_ms);
    }
    play_until(player, end_ms);
}

static size_t count_matches(const struct term *term, int64_t from_row, const char *text,
                            struct buf *scratch)
{
    struct term_info info = term_info(term);
    buf_truncate(scratch, 0);
    term_copy(term, (struct term_range){ { from_row, 0 }, { info.top_row + info.rows, 0 } },
              scratch);
    size_t count = 0;
    for (const char *at = buf_str(scratch); (at = term_find_text(at, text)); at++)
        count++;
    return count;
}

/* The first time after `from_ms` and up to `to_ms` at which there came to be more matches; going
 * backwards, the last. What has scrolled off since the look before still counts. */
static int64_t scan(struct player *player, const struct output_search *search, int64_t from_ms,
                    int64_t to_ms)
{
    AUTO_BUF struct buf scratch = { 0 };
    restart(player, from_ms);
    play_until(player, from_ms);
    struct term_info before = term_info(player->term);
    size_t shown = count_matches(player->term, before.top_row, search->text, &scratch);

    int64_t found_ms = -1;
    for (const struct record *record = NULL; (record = play_one(player, to_ms));) {
        int64_t time_ms = player->time_ms = record->time_ms, next_ms = player_next_ms(player);
        struct term_info now = term_info(player->term);
        bool scrolled = now.numbering == before.numbering && now.top_row > before.top_row;
        if (!scrolled && next_ms >= 0 && next_ms <= to_ms &&
            (next_ms / SEARCH_STEP_MS == time_ms / SEARCH_STEP_MS ||
             (now.modes & TERM_SYNCHRONIZED)))
            continue;

        size_t count = count_matches(player->term, scrolled ? before.top_row : now.top_row,
                                     search->text, &scratch);
        if (count > shown)
            found_ms = time_ms;
        if ((found_ms >= 0 && !search->backwards) ||
            (search->cancelled && search->cancelled(search->data)))
            break;
        shown = scrolled && count ? count_matches(player->term, now.top_row, search->text, &scratch)
                                  : count;
        before = now;
    }
    return found_ms;
}

int64_t player_search(struct player *player, const struct output_search *search)
{
    struct recording_info info = player_info(player);
    if (!*search->text)
        return -1;
    if (!search->backwards)
        return scan(player, search, search->from_ms, info.last_ms);

    int64_t found_ms = -1;
    for (int64_t to_ms = search->from_ms - 1; found_ms < 0 && to_ms >= info.first_ms;) {
        if (search->cancelled && search->cancelled(search->data))
            return -1;
        int64_t from_ms = MIN(recording_rewind(player->recording, to_ms), to_ms - 1);
        found_ms = scan(player, search, from_ms, to_ms);
        to_ms = from_ms;
    }
    return found_ms;
}
