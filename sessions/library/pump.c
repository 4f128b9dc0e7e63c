/* The thread behind a handle. It blocks every signal, so the host's handlers never run on it. */
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "engine/base/channel.h"
#include "engine/base/mem.h"
#include "sessions/library/internal.h"

#define CAPTURE_MAX_BYTES (64U << 20)

void pump_init(struct pump *pump, const holdfast_callbacks *callbacks)
{
    *pump = (struct pump){ LAUNCHED_INIT, .feed = APPROVAL_FEED_INIT, .stop_fd = -1, .status = -1 };
    if (callbacks)
        pump->callbacks = *callbacks;
    pthread_mutex_init(&pump->lock, NULL);
    pthread_cond_init(&pump->ended, NULL);
}

static struct answer answer_of(holdfast_verdict verdict)
{
    bool allow = verdict >= HOLDFAST_ALLOW && verdict <= HOLDFAST_ALLOW_ROOT;
    return (struct answer){ allow,
                            allow ? (enum approval_scope)(verdict - HOLDFAST_ALLOW) : SCOPE_ONCE };
}

holdfast_status pump_answer(const struct session *session, int64_t id, holdfast_verdict verdict)
{
    struct error err;
    if (verdict == HOLDFAST_LATER)
        return library_fail(HOLDFAST_INVALID, "HOLDFAST_LATER is no answer");
    return library_status(approvals_answer(session, id, answer_of(verdict), "library", &err), &err);
}

static void take_requests(struct pump *pump)
{
    if (approval_feed_read(&pump->feed) < 0)
        approval_feed_clear(&pump->feed);
    for (size_t i = 0; i < pump->feed.pending.count; i++) {
        const struct approval *asked = &pump->feed.pending.items[i];
        if (asked->id <= pump->last_request)
            continue;
        pump->last_request = asked->id;
        holdfast_request request = { asked->id,      approval_kind_name(asked->kind),
                                     asked->op,      asked->target,
                                     asked->command, asked->detail,
                                     asked->flagged };
        holdfast_verdict verdict = pump->callbacks.approve(pump->callbacks.data, &request);
        if (verdict != HOLDFAST_LATER)
            approval_feed_answer(&pump->feed, asked->id, answer_of(verdict), "library");
    }
}

static void take_output(struct pump *pump, int *fd, int stream)
{
    char bytes[65536];
    ssize_t got = read(*fd, bytes, sizeof bytes);
    if (got <= 0) {
        drop_fd(fd);
    } else if (pump->callbacks.output) {
        pump->callbacks.output(pump->callbacks.data, stream, bytes, (size_t)got);
    } else {
        HOLD(&pump->lock);
        struct buf *captured = &pump->captured[stream - 1];
        size_t room = CAPTURE_MAX_BYTES - captured->len;
        pump->dropped[stream - 1] |= (size_t)got > room;
        buf_add(captured, bytes, MIN((size_t)got, room));
    }
}

static void take_notice(struct pump *pump)
{
    AUTO_MESSAGE struct message notice = { 0 };
    bool gone = channel_read(pump->launched.connection, &notice) < 0;
    if (!gone &&
        (!str_eq(notice.op, "job_exited") || json_int(notice.json, "job", 0) != pump->launched.job))
        return;
    drop_fd(&pump->launched.connection);
    HOLD(&pump->lock);
    pump->status = (int)json_int(notice.json, "status", -1);
}

static void *run(void *data)
{
    struct pump *pump = data;
    struct launched *job = &pump->launched;
    bool only_requests = job->connection < 0;
    while (only_requests ? pump->feed.fd >= 0
                         : job->connection >= 0 || job->output_fd >= 0 || job->error_fd >= 0) {
        struct pollfd watched[] = { { pump->stop_fd, POLLIN, 0 },
                                    { job->output_fd, POLLIN, 0 },
                                    { job->error_fd, POLLIN, 0 },
                                    { job->connection, POLLIN, 0 },
                                    { pump->feed.fd, POLLIN, 0 } };
        poll(watched, ARRAY_LEN(watched), -1);
        if (watched[0].revents)
            break;
        if (watched[1].revents)
            take_output(pump, &job->output_fd, 1);
        if (watched[2].revents)
            take_output(pump, &job->error_fd, 2);
        if (watched[3].revents)
            take_notice(pump);
        if (watched[4].revents)
            take_requests(pump);
    }
    HOLD(&pump->lock);
    pump->done = true;
    pthread_cond_broadcast(&pump->ended);
    return NULL;
}

int pump_start(struct pump *pump, struct error *err)
{
    /* A session that is over already has no requests. */
    int result =
        pump->callbacks.approve ? approval_feed_open(&pump->feed, pump->launched.session, err) : 0;
    if (result < 0 && result != -ESRCH && result != -EPIPE)
        return result;
    if ((pump->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return error_set(err, errno, "cannot follow the session");
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    result = pthread_create(&pump->thread, NULL, run, pump);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pump->started = result == 0;
    return result ? error_set(err, result, "cannot start a thread") : 0;
}

void pump_clear(struct pump *pump)
{
    if (pump->started) {
        eventfd_write(pump->stop_fd, 1);
        pthread_join(pump->thread, NULL);
    }
    drop_fd(&pump->stop_fd);
    approval_feed_clear(&pump->feed);
    launched_clear(&pump->launched);
    buf_clear(&pump->captured[0]);
    buf_clear(&pump->captured[1]);
    pthread_cond_destroy(&pump->ended);
    pthread_mutex_destroy(&pump->lock);
}
