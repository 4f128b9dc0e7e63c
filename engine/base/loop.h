/* A small event loop for the launch program, which loads no event library. It sleeps until a
 * descriptor or a timer is due. Watches and timers are embedded in their owners, start zeroed,
 * and may be stopped and freed from any callback. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>

struct loop;

struct watch {
    struct loop *loop; /* NULL while stopped */
    int fd;
    uint32_t events;
    void (*ready)(void *data, uint32_t events);
    void *data;
};

struct timer {
    struct loop *loop; /* NULL unless pending */
    int64_t due_ms;
    void (*fire)(void *data);
    void *data;
    struct timer *prev, *next;
};

struct loop *loop_new(void); /* NULL sets errno */
void loop_free(struct loop *loop);

/* Waits up to `timeout_ms` (-1: for ever) and runs what is due. Returns early on a signal. */
void loop_once(struct loop *loop, int timeout_ms);

/* Level-triggered; `events` is EPOLLIN, EPOLLOUT or both. Stop a watch before closing its fd. */
int watch_start(struct watch *watch, struct loop *loop, int fd, uint32_t events,
                void (*ready)(void *data, uint32_t events), void *data);
/* With no events the descriptor is not watched at all, not even for a hang-up. */
void watch_change(struct watch *watch, uint32_t events);
void watch_stop(struct watch *watch);

/* Fires once. Starting a pending timer moves it. */
void timer_start(struct timer *timer, struct loop *loop, int64_t delay_ms, void (*fire)(void *data),
                 void *data);
void timer_stop(struct timer *timer);

static inline bool timer_pending(const struct timer *timer)
{
    return timer->loop != 0;
}
