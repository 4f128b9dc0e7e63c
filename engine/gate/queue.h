/* The requests that wait for an answer. Equal requests share one entry, and every asker gets
 * exactly one verdict unless it withdraws. */
#pragma once

#include "engine/base/loop.h"
#include "engine/gate/approval.h"

#define QUEUE_MAX_PENDING 1024

struct waiter {
    void *asker;
    int64_t tag;
};

struct pending {
    struct approval request;
    struct waiter *waiters;
    struct timer deadline;
    struct queue *queue;
    struct pending *prev, *next;
};

struct queue_ops {
    /* A new entry, or one that more or fewer now wait for. */
    void (*changed)(void *data, struct pending *pending, bool is_new);
    /* Tell its waiters; the entry is freed afterwards. */
    void (*settled)(void *data, const struct pending *pending, struct answer answer,
                    const char *by);
};

/* Fill in the first four fields, and zero the rest. */
struct queue {
    struct loop *loop;
    const struct queue_ops *ops;
    void *data;
    int64_t timeout_ms;

    struct pending *pending; /* oldest first */
    size_t count;
    int64_t last_id;
};

/* Copies the request. Returns its entry, or NULL if the queue is full. */
struct pending *queue_add(struct queue *queue, const struct approval *request,
                          struct waiter waiter);
struct pending *queue_find(const struct queue *queue, int64_t id);
void queue_settle(struct pending *pending, struct answer answer, const char *by);

/* One of the asker's requests, or all for a negative tag. An entry left with no waiter is denied.
 */
void queue_withdraw(struct queue *queue, const void *asker, int64_t tag);
