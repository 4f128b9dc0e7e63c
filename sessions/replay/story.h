/* The event log as an index by time, which the player steps through. It is built a slice at a
 * time, and the events themselves stay on disk. */
#pragma once

#include "sessions/store/events.h"

struct moment {
    int64_t time_ms; /* never before the one ahead of it */
    uint64_t offset;
    enum event_group group;
    bool milestone, trouble;
};

struct story {
    struct moment *moments;
    size_t count;
    size_t *milestones; /* indices of moments */
    size_t milestone_count;
    int64_t end_ms; /* of the last event, but for what the user did to the files afterwards */
    struct event_reader *indexer, *fetcher;
};

void story_init(struct story *story, int session_dir_fd); /* borrows the descriptor */
void story_clear(struct story *story);

/* Indexes up to `limit` more events. Returns whether there may be others. */
bool story_extend(struct story *story, size_t limit);

/* How many moments there are up to `time_ms`, that included. */
size_t story_count_until(const struct story *story, int64_t time_ms);

/* The caller frees it. NULL if it can no longer be read. */
cJSON *story_event(struct story *story, size_t index);
