#include "engine/base/loop.h"

#include <limits.h>
#include <utlist.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"

struct loop {
    int epoll_fd;
    struct timer *timers; /* soonest first */
    struct epoll_event batch[32];
    int batch_count;
};

struct loop *loop_new(void)
{
    int fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct loop *loop = xcalloc(1, sizeof *loop);
    loop->epoll_fd = fd;
    return loop;
}

void loop_free(struct loop *loop)
{
    if (loop)
        close(loop->epoll_fd);
    free(loop);
}

void loop_once(struct loop *loop, int timeout_ms)
{
    if (loop->timers) {
        int64_t left = loop->timers->due_ms - clock_monotonic_ms();
        if (timeout_ms < 0 || left < timeout_ms)
            timeout_ms = (int)MIN(MAX(left, 0), INT_MAX);
    }
    loop->batch_count = epoll_wait(loop->epoll_fd, loop->batch, ARRAY_LEN(loop->batch), timeout_ms);
    for (int i = 0; i < loop->batch_count; i++) {
        struct watch *watch = loop->batch[i].data.ptr;
        if (watch && watch->events)
            watch->ready(watch->data, loop->batch[i].events);
    }
    loop->batch_count = 0;
    int64_t now = clock_monotonic_ms();
    while (loop->timers && loop->timers->due_ms <= now) {
        struct timer *timer = loop->timers;
        timer_stop(timer);
        timer->fire(timer->data);
    }
}

static int update(struct watch *watch, uint32_t events)
{
    if (!watch->loop || watch->events == events)
        return 0;
    int op = !events ? EPOLL_CTL_DEL : watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    struct epoll_event event = { .events = events, .data.ptr = watch };
    watch->events = events;
    return epoll_ctl(watch->loop->epoll_fd, op, watch->fd, &event) < 0 ? -errno : 0;
}

int watch_start(struct watch *watch, struct loop *loop, int fd, uint32_t events,
                void (*ready)(void *data, uint32_t events), void *data)
{
    *watch = (struct watch){ .loop = loop, .fd = fd, .ready = ready, .data = data };
    int result = update(watch, events);
    if (result < 0)
        watch->loop = NULL;
    return result;
}

void watch_change(struct watch *watch, uint32_t events)
{
    update(watch, events);
}

void watch_stop(struct watch *watch)
{
    if (!watch->loop)
        return;
    update(watch, 0);
    for (int i = 0; i < watch->loop->batch_count; i++)
        if (watch->loop->batch[i].data.ptr == watch)
            watch->loop->batch[i].data.ptr = NULL;
    watch->loop = NULL;
}

void timer_start(struct timer *timer, struct loop *loop, int64_t delay_ms, void (*fire)(void *data),
                 void *data)
{
    timer_stop(timer);
    *timer = (struct timer){
        .loop = loop, .due_ms = clock_monotonic_ms() + delay_ms, .fire = fire, .data = data
    };
    struct timer *later = loop->timers;
    while (later && later->due_ms <= timer->due_ms)
        later = later->next;
    DL_PREPEND_ELEM(loop->timers, later, timer);
}

void timer_stop(struct timer *timer)
{
    if (timer->loop)
        DL_DELETE(timer->loop->timers, timer);
    timer->loop = NULL;
}
