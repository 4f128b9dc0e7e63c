/* The session's audit log: one JSON object an event, {"time": wall-clock ms, "type": ..., ...}.
 * Any process may append at any moment, without a lock, and nothing is ever dropped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "engine/base/json.h"

#define EVENTS_FILE "events.jsonl"
#define EVENTS_ARCHIVE "events.zst" /* older parts of the above, which are holes there */

/* Takes `fields`: an object or NULL. "time" and "type" are ours. In an event of over 256 KiB the
 * long values are shortened, and "truncated" is set. */
int events_append(int session_dir_fd, const char *type, cJSON *fields);
int events_append_at(int session_dir_fd, int64_t time_ms, const char *type, cJSON *fields);

/* Compresses all but the end of a large log, and waits for the disk. Appending and reading go on
 * meanwhile; whoever copies the two files must take EVENTS_FILE first. */
int events_pack(int session_dir_fd);

/* Reading. The log need not exist yet. `session_dir_fd` is borrowed for the reader's life. */
struct event_reader;
struct event_reader *events_open(int session_dir_fd) __attribute__((returns_nonnull));
void events_close(struct event_reader *reader);

static inline void drop_event_reader(struct event_reader **reader)
{
    events_close(*reader);
}
#define AUTO_EVENTS __attribute__((cleanup(drop_event_reader)))

/* The next event, which the caller frees; it has a "time" and a "type". NULL at the end: call again
 * later for what was appended since. Damaged lines are counted and passed over. */
cJSON *events_next(struct event_reader *reader);

/* Offsets never change. events_tell is where the event last returned begins; after events_seek,
 * reading resumes with the first event that begins at `offset` or later. */
uint64_t events_tell(const struct event_reader *reader);
uint64_t events_size(struct event_reader *reader);
void events_seek(struct event_reader *reader, uint64_t offset);
/* Goes to the first event at or after `time_ms`, without reading the whole log; returns
 * the offset. */
uint64_t events_seek_time(struct event_reader *reader, int64_t time_ms);

size_t
events_damaged(const struct event_reader *reader);  /* lines passed over since the last seek */
bool events_cut(const struct event_reader *reader); /* at the end, part of a line was left over */

/* To follow: a descriptor, owned by the reader, that becomes readable when the log grows and is
 * drained by events_next returning NULL. Negative errno if no watch can be had. */
int events_watch(struct event_reader *reader);

/* For filters, colours and markers. */
enum event_group {
    EVENT_SESSION,
    EVENT_COMMAND,
    EVENT_FILES,
    EVENT_NETWORK,
    EVENT_APPROVAL,
    EVENT_LIMIT,
    EVENT_DECISION,
    EVENT_GROUP_COUNT
};
enum event_group event_group(const cJSON *event);
const char *event_group_name(enum event_group group);

/* Whether a type or a group has this name. A log may hold other types too. */
bool event_name_is_known(const char *name);

/* Rare and telling enough to be a marker on a timeline. */
bool event_is_milestone(const cJSON *event);

/* A denial, a failure or a limit: worth a warning colour. */
bool event_is_trouble(const cJSON *event);
/* A command that ended well. Lists for people leave these out: they would be every other line. */
bool event_is_routine(const cJSON *event);

/* Appends what happened as one line of bounded length, safe for a terminal, without the time or
 * the type. Fields that a type's sentence does not use follow it as key=value. */
void event_describe(struct buf *out, const cJSON *event);
