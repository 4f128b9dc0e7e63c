#include "sessions/replay/story.h"

#include "engine/base/mem.h"
#include "sessions/store/record.h"

void story_init(struct story *story, int session_dir_fd)
{
    *story = (struct story){ .indexer = events_open(session_dir_fd),
                             .fetcher = events_open(session_dir_fd) };
}

void story_clear(struct story *story)
{
    events_close(story->indexer);
    events_close(story->fetcher);
    free(story->moments);
    free(story->milestones);
    *story = (struct story){ 0 };
}

bool story_extend(struct story *story, size_t limit)
{
    while (limit--) {
        AUTO_JSON cJSON *event = events_next(story->indexer);
        if (!event)
            return false;
        struct moment moment = {
            .time_ms = MIN(json_int(event, "time", 0), RECORDING_MAX_TIME),
            .offset = events_tell(story->indexer),
            .group = event_group(event),
            .milestone = event_is_milestone(event),
            .trouble = event_is_trouble(event),
        };
        if (event_is_routine(event))
            continue;
        if (story->count)
            moment.time_ms = MAX(moment.time_ms, story->moments[story->count - 1].time_ms);
        if (moment.group != EVENT_DECISION && moment.group != EVENT_FILES)
            story->end_ms = moment.time_ms;
        if (moment.milestone)
            *ARRAY_PUSH(story->milestones, story->milestone_count) = story->count;
        *ARRAY_PUSH(story->moments, story->count) = moment;
    }
    return true;
}

size_t story_count_until(const struct story *story, int64_t time_ms)
{
    size_t low = 0, high = story->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (story->moments[middle].time_ms <= time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

cJSON *story_event(struct story *story, size_t index)
{
    events_seek(story->fetcher, story->moments[index].offset);
    return events_next(story->fetcher);
}
