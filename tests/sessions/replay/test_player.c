/* Seeking gives the screen of straight playback, also in a recording that is cut off. */
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "sessions/replay/player.h"
#include "sessions/store/recorder.h"
#include "sessions/term/snapshot.h"
#include "tests/support/fixture.h"

enum {
    START_MS = 1000,
    STEPS = 3000
};

static void random_output(uint64_t *seed, struct buf *out)
{
    static const char *const pieces[] = { "text ",          "\r\n",   "日本",        "e\xcc\x81",
                                          "\033[1;31m",     "\033[m", "\033[2;9r",   "\033[r",
                                          "\033[5;7H",      "\033[K", "\033[?1049h", "\033[?1049l",
                                          "\033]2;title\a", "\t",     "\0337",       "\0338" };
    while (out->len < 3000)
        buf_add_str(out, pieces[fixture_random(seed, ARRAY_LEN(pieces))]);
}

/* Records, and keeps the screen after each step. Output is cut anywhere, in characters too. */
static void record_steps(const struct fixture *fx, uint64_t seed, struct buf *screens)
{
    AUTO_TERM struct term *term = term_new(40, 12, 0);
    AUTO_BUF struct buf pending = { 0 };
    struct recorder *recorder =
        recorder_new(&(struct recorder_options){ fx->root_fd, 0, 40, 12, START_MS });
    for (int step = 0; step < STEPS; step++) {
        random_output(&seed, &pending);
        struct record record = { RECORD_OUTPUT, START_MS + 10 * (step + 1), pending.data,
                                 1 + fixture_random(&seed, 2999) };
        if (fixture_random(&seed, 200) == 0)
            record = (struct record){ RECORD_RESIZE, record.time_ms,
                                      .cols = 20 + (int)fixture_random(&seed, 40), .rows = 12 };
        record_apply(&record, term);
        assert_int_equal(recorder_add(recorder, &record), 0);
        if (fixture_random(&seed, 20) == 0)
            assert_int_equal(recorder_flush(recorder), 0);
        buf_consume(&pending, record.len);
        term_paint(term, &screens[step]);
    }
    assert_int_equal(recorder_close(recorder), 0);
}

static void check_seeks(const struct fixture *fx, uint64_t seed, const struct buf *screens,
                        bool cut)
{
    AUTO_PLAYER struct player *player = NULL;
    assert_int_equal(player_open(&player, fx->root_fd, 0, NULL), 0);
    player_seek_end(player);
    struct recording_info info = player_info(player);
    assert_true(info.cut == cut && info.last_ms > START_MS + 9 * STEPS);
    for (int round = 0; round < 40; round++) {
        uint32_t step = fixture_random(&seed, (uint32_t)(info.last_ms - START_MS) / 10);
        AUTO_BUF struct buf screen = { 0 };
        player_seek(player, START_MS + 10 * (step + 1) + fixture_random(&seed, 10));
        term_paint(player_term(player), &screen);
        assert_string_equal(screen.data, screens[step].data);
    }
}

static void seeking_equals_straight_playback(void **state)
{
    struct fixture *fx = *state;
    for (uint64_t seed = 1; seed <= 2; seed++) {
        AUTO_FREE struct buf *screens = xcalloc(STEPS, sizeof *screens);
        record_steps(fx, seed, screens);
        check_seeks(fx, seed, screens, false);

        struct segments list = { 0 };
        segments_list(&list, fx->root_fd, 0);
        AUTO_FREE char *last = segment_path(0, list.starts_ms[list.count - 1]);
        AUTO_FD int fd = tree_open(fx->root_fd, last, O_WRONLY, 0);
        assert_int_equal(ftruncate(fd, lseek(fd, 0, SEEK_END) - 5), 0);
        check_seeks(fx, seed, screens, true);

        segments_clear(&list);
        tree_remove(fx->root_fd, RECORDING_DIR);
        for (int step = 0; step < STEPS; step++)
            buf_clear(&screens[step]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = { FIXTURE_TEST(seeking_equals_straight_playback) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
