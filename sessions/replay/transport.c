/* Several events may share a millisecond, so stepping counts moments and not time. */
#include "sessions/replay/transport.h"

#include "engine/base/mem.h"
#include "engine/base/units.h"

#define SLICE_EVENTS 2000
#define IDLE_MS 1000 /* a longer silence is cut to this */

static void measure(struct transport *transport)
{
    const struct story *story = &transport->story;
    struct recording_info info = player_info(transport->player);
    int64_t first_event_ms = story->count ? story->moments[0].time_ms : info.first_ms;
    transport->start_ms = info.empty ? first_event_ms : MIN(info.first_ms, first_event_ms);
    transport->end_ms = MAX(MAX(info.last_ms, story->end_ms), transport->start_ms);
}

int transport_init(struct transport *transport, int session_dir_fd, int job, struct error *err)
{
    *transport = (struct transport){ .at_end = true, .skips_idle = true, .speed = 1 };
    int result = player_open(&transport->player, session_dir_fd, job, err);
    if (result < 0)
        return result;
    story_init(&transport->story, session_dir_fd);
    story_extend(&transport->story, SLICE_EVENTS);
    measure(transport);
    transport->now_ms = transport->end_ms;
    return 0;
}

void transport_clear(struct transport *transport)
{
    player_close(take_ptr(&transport->player));
    story_clear(&transport->story);
}

bool transport_refresh(struct transport *transport)
{
    struct story *story = &transport->story;
    size_t known = story->count;
    bool more = story_extend(story, SLICE_EVENTS);
    if (!more)
        player_refresh(transport->player);
    measure(transport);
    if (transport->at_end)
        transport_seek(transport, transport->end_ms);
    else if (transport->passed == known)
        transport->passed = MAX(known, story_count_until(story, transport->now_ms));
    return more;
}

void transport_seek(struct transport *transport, int64_t time_ms)
{
    transport->now_ms = MAX(transport->start_ms, MIN(time_ms, transport->end_ms));
    transport->at_end = time_ms >= transport->end_ms;
    transport->playing &= !transport->at_end;
    transport->passed = transport->at_end ? transport->story.count
                                          : story_count_until(&transport->story, transport->now_ms);
    player_seek(transport->player, transport->now_ms);
}

void transport_go_to_moment(struct transport *transport, size_t index)
{
    transport_seek(transport, transport->story.moments[index].time_ms);
    transport->passed = index + 1;
    transport->at_end &= transport->passed == transport->story.count;
    transport->playing = false;
}

void transport_step(struct transport *transport, bool backwards, bool milestones)
{
    const struct story *story = &transport->story;
    size_t index = transport->passed;
    if (backwards && index) {
        bool on_it = story->moments[index - 1].time_ms >= transport->now_ms;
        index -= on_it ? 2 : 1;
    } else if (backwards) {
        index = SIZE_MAX;
    }
    while (index < story->count && milestones && !story->moments[index].milestone)
        index += backwards ? SIZE_MAX : 1;

    transport->playing = false;
    if (index < story->count)
        transport_go_to_moment(transport, index);
    else
        transport_seek(transport, backwards ? transport->start_ms - 1 : transport->end_ms);
}

void transport_play(struct transport *transport, bool playing)
{
    if (playing && transport->now_ms == transport->end_ms)
        transport_seek(transport, transport->start_ms);
    transport->playing = playing && !transport->at_end;
}

static int64_t next_change_ms(struct transport *transport)
{
    const struct story *story = &transport->story;
    int64_t next_ms = player_next_ms(transport->player);
    if (next_ms < 0)
        next_ms = transport->end_ms;
    if (transport->passed < story->count)
        next_ms = MIN(next_ms, story->moments[transport->passed].time_ms);
    return next_ms;
}

int64_t transport_advance(struct transport *transport, int64_t elapsed_ms)
{
    if (!transport->playing)
        return -1;
    int64_t time_ms = transport->now_ms + (int64_t)((double)elapsed_ms * transport->speed);
    if (transport->skips_idle)
        time_ms = MAX(time_ms, next_change_ms(transport) - IDLE_MS);
    transport_seek(transport, time_ms);
    if (!transport->playing)
        return -1;
    return (int64_t)((double)(next_change_ms(transport) - transport->now_ms) / transport->speed);
}

int transport_parse_position(const char *text, int64_t *ms, struct error *err)
{
    uint64_t total_ms = 0;
    int result = strchr(text, ':') ? 0 : units_parse_duration(text, &total_ms, NULL);
    for (const char *at = strchr(text, ':') ? text : NULL; at && result == 0;) {
        size_t digits = strspn(at, "0123456789");
        if (!digits || digits > 6 || (at[digits] && at[digits] != ':') || total_ms > UINT32_MAX)
            result = -EINVAL;
        total_ms = total_ms * 60 + strtoul(at, NULL, 10) * 1000;
        at = at[digits] ? at + digits + 1 : NULL;
    }
    if (result < 0)
        return error_say(err, EINVAL, "'%s' is not a time such as 12:30 or 90s", text);
    *ms = (int64_t)MIN(total_ms, (uint64_t)RECORDING_MAX_TIME);
    return 0;
}
