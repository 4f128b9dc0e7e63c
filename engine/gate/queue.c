#include "engine/gate/queue.h"

#include <utlist.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"

static const struct answer denial = { .allow = false };

static bool same_text(const char *a, const char *b)
{
    return a == b || str_eq(a, b);
}

/* Whoever asks: an answer is about what would be done. */
static bool same_request(const struct approval *a, const struct approval *b)
{
    return a->kind == b->kind && str_eq(a->target, b->target) && str_eq(a->op, b->op) &&
           same_text(a->destination, b->destination) && same_text(a->detail, b->detail) &&
           same_text(a->flagged, b->flagged);
}

static void time_out(void *data)
{
    queue_settle(data, denial, "time-out");
}

static struct pending *pending_new(struct queue *queue, const struct approval *request)
{
    AUTO_JSON cJSON *json = approval_to_json(request);
    struct approval copy = { 0 };
    if (queue->count == QUEUE_MAX_PENDING || approval_from_json(&copy, json) < 0)
        return NULL;
    copy.id = ++queue->last_id;
    copy.waiting = 0;
    copy.asked_ms = clock_wall_ms();
    copy.deadline_ms = copy.asked_ms + queue->timeout_ms;

    struct pending *pending = xcalloc(1, sizeof *pending);
    *pending = (struct pending){ .request = copy, .queue = queue };
    timer_start(&pending->deadline, queue->loop, queue->timeout_ms, time_out, pending);
    DL_APPEND(queue->pending, pending);
    queue->count++;
    return pending;
}

struct pending *queue_add(struct queue *queue, const struct approval *request, struct waiter waiter)
{
    struct pending *pending = queue->pending;
    while (pending && !same_request(&pending->request, request))
        pending = pending->next;
    bool is_new = !pending;
    if (is_new && !(pending = pending_new(queue, request)))
        return NULL;
    size_t count = (size_t)pending->request.waiting++;
    *ARRAY_PUSH(pending->waiters, count) = waiter;
    queue->ops->changed(queue->data, pending, is_new);
    return pending;
}

struct pending *queue_find(const struct queue *queue, int64_t id)
{
    struct pending *pending = NULL;
    DL_SEARCH_SCALAR(queue->pending, pending, request.id, id);
    return pending;
}

void queue_settle(struct pending *pending, struct answer answer, const char *by)
{
    struct queue *queue = pending->queue;
    timer_stop(&pending->deadline);
    DL_DELETE(queue->pending, pending);
    queue->count--;
    queue->ops->settled(queue->data, pending, answer, by);
    approval_clear(&pending->request);
    free(pending->waiters);
    free(pending);
}

void queue_withdraw(struct queue *queue, const void *asker, int64_t tag)
{
    struct pending *pending, *next;
    DL_FOREACH_SAFE (queue->pending, pending, next) {
        int64_t before = pending->request.waiting, kept = 0;
        for (int64_t i = 0; i < before; i++)
            if (pending->waiters[i].asker != asker || (tag >= 0 && pending->waiters[i].tag != tag))
                pending->waiters[kept++] = pending->waiters[i];
        pending->request.waiting = kept;
        if (!kept)
            queue_settle(pending, denial, "withdrawal");
        else if (kept < before)
            queue->ops->changed(queue->data, pending, false);
    }
}
