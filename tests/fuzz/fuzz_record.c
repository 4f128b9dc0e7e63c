/* A stranger's record: as an event log, a recording, the records in a chunk, and an asciicast. */
#include "sessions/replay/cast.h"
#include "sessions/replay/player.h"
#include "sessions/store/events.h"
#include "tests/fuzz/scratch.h"

static void play(void)
{
    AUTO_PLAYER struct player *player = NULL;
    AUTO_EVENTS struct event_reader *reader = events_open(scratch_dir());
    if (player_open(&player, scratch_dir(), 0, NULL) == 0) {
        player_seek_end(player);
        player_seek(player, player_info(player).last_ms / 2);
    }
    events_seek_time(reader, 1);
    for (cJSON *event; (event = events_next(reader)); cJSON_Delete(event)) {
        AUTO_BUF struct buf line = { 0 };
        event_describe(&line, event);
        if (strpbrk(buf_str(&line), "\033\n\r\a"))
            abort();
    }
    tree_remove(scratch_dir(), RECORDING_DIR);
    tree_remove(scratch_dir(), EVENTS_FILE);
    tree_remove(scratch_dir(), EVENTS_ARCHIVE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *segment = segment_path(0, 1);
    AUTO_BUF struct buf cast = { 0 }, log = { 0 };
    buf_add_str(&log, size % 2 ? "{\"time\":1,\"type\":\"request\",\"target\":" : "");
    buf_add(&log, data, size);
    buf_add_str(&log, "}\n");
    close(scratch_file(segment, data, size));
    close(scratch_file(EVENTS_ARCHIVE, data, size));
    close(scratch_file(EVENTS_FILE, log.data, log.len));
    play();

    buf_printf(&cast,
               "{\"version\":%zu,\"width\":9,\"height\":3,\"term\":{\"cols\":9,\"rows\":3}}\n[1,",
               2 + size % 2);
    buf_add(&cast, data, size);
    AUTO_FD int fd = scratch_file("cast", cast.data, cast.len);
    struct error err;
    cast_import(fd, "cast", scratch_dir(), &err);
    play();

    AUTO_TERM struct term *term = term_new(9, 3, 9);
    struct varint_reader in = { (const char *)data, (const char *)data + size };
    struct record record = { 0 };
    for (int count = 0; count < 20 && size && record_read(&in, &record, record.time_ms); count++)
        record_apply(&record, term);
    return 0;
}
