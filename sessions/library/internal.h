/* What the library's files share. */
#pragma once

#include <pthread.h>

#include "engine/base/buf.h"
#include "engine/policy/policy.h"
#include "sessions/api/approvals.h"
#include "sessions/api/launch.h"
#include "sessions/library/holdfast.h"

/* From one of our results to a status; keeps the message of a failure for this thread. */
holdfast_status library_status(int result, const struct error *err);
holdfast_status library_fail(holdfast_status status, const char *message);
holdfast_bytes library_bytes(struct buf *buf); /* takes its content */

static inline void drop_lock(pthread_mutex_t **lock)
{
    pthread_mutex_unlock(*lock);
}

static inline pthread_mutex_t *take_lock(pthread_mutex_t *lock)
{
    pthread_mutex_lock(lock);
    return lock;
}
#define AUTO_UNLOCK __attribute__((cleanup(drop_lock), unused))
/* Holds the mutex to the end of the block. */
#define HOLD(mutex) AUTO_UNLOCK pthread_mutex_t *held_ = take_lock(mutex)

/* A copy of a policy's options. */
struct options {
    struct policy_flag *flags;
    size_t count;
};
struct options options_of(holdfast_policy *policy);
void options_clear(struct options *options);
#define AUTO_OPTIONS __attribute__((cleanup(options_clear)))

/* A thread that follows one command: its output, its requests and its end. */
struct pump {
    struct launched launched; /* its session is never reloaded, so any thread may read it */
    holdfast_callbacks callbacks;
    struct approval_feed feed;
    int64_t last_request;
    int stop_fd;
    pthread_t thread;
    bool started;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t ended;
    bool done;
    int status; /* -1 if the supervisor was lost */
    struct buf captured[2];
    bool dropped[2];
};
void pump_init(struct pump *pump, const holdfast_callbacks *callbacks);
/* With only a session in `launched`, it follows just the requests. */
int pump_start(struct pump *pump, struct error *err);
void pump_clear(struct pump *pump);
holdfast_status pump_answer(const struct session *session, int64_t id, holdfast_verdict verdict);

struct holdfast_session {
    struct pump pump;
    pthread_mutex_t lock; /* for `session` */
    struct session *session;
    int input_fd;
};
