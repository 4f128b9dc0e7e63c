#include "engine/gate/files/hold.h"

#include <linux/fuse.h>
#include <utlist.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/gate/files/caller.h"

#define POLL_MS 20 /* for the host's locks, and for signals after the first */

struct held {
    struct fuse_buf request;
    int64_t tag;         /* of its open question; 0 while it waits for a lock */
    char *question;      /* the one that is open */
    struct strv allowed; /* those answered so far */
    bool interrupted, waiting;
    struct held *prev, *next;
};

static const struct fuse_in_header *header_of(const struct held *held)
{
    return held->request.mem;
}

static char *question_key(const struct approval *question)
{
    AUTO_JSON cJSON *json = approval_to_json(question);
    return cJSON_PrintUnformatted(json);
}

static void held_free(struct gateway *gateway, struct held *held)
{
    DL_DELETE(gateway->held, held);
    strv_clear(&held->allowed);
    free(held->question);
    free(held->request.mem);
    free(held);
}

static void refuse(struct gateway *gateway, struct held *held, int code)
{
    struct fuse_out_header reply = { sizeof reply, -code, header_of(held)->unique };
    io_write_all(fuse_session_fd(gateway->fuse), &reply, sizeof reply);
    held_free(gateway, held);
}

static void retry(struct gateway *gateway, struct held *held)
{
    held->waiting = false;
    gateway->retry = held;
    gateway->request = &held->request;
    fuse_session_process_buf(gateway->fuse, &held->request);
    gateway->retry = NULL;
    gateway->request = NULL;
    if (!held->waiting)
        held_free(gateway, held);
}

static void poll_held(void *data);

static void poll_later(struct gateway *gateway)
{
    if (!timer_pending(&gateway->held_timer))
        timer_start(&gateway->held_timer, gateway->loop, POLL_MS, poll_held, gateway);
}

/* The kernel reports only a request's first signal, so after that we look for ourselves. */
static void check_signals(struct gateway *gateway, struct held *held)
{
    if (held->tag && !caller_is_ending(gateway, (pid_t)header_of(held)->pid)) {
        poll_later(gateway);
        return;
    }
    if (held->tag)
        channel_send(gateway->supervisor, approval_withdraw_message(held->tag), NULL);
    refuse(gateway, held, EINTR);
}

static void poll_held(void *data)
{
    struct gateway *gateway = data;
    struct held *held, *next;
    DL_FOREACH_SAFE (gateway->held, held, next) {
        if (held->interrupted)
            check_signals(gateway, held);
        else if (!held->tag)
            retry(gateway, held);
    }
}

static struct held *park(fuse_req_t req)
{
    struct gateway *gateway = gateway_of(req);
    struct held *held = gateway->retry;
    if (!held) {
        held = xcalloc(1, sizeof *held);
        held->request.size = gateway->request->size;
        held->request.mem = xmemdup(gateway->request->mem, gateway->request->size);
        DL_APPEND(gateway->held, held);
    }
    held->waiting = true;
    fuse_reply_none(req);
    return held;
}

void hold_for_answer(fuse_req_t req, const struct approval *question)
{
    struct gateway *gateway = gateway_of(req);
    struct approval asked = *question;
    asked.pid = caller_pid(gateway);
    AUTO_FREE char *command = approval_command(gateway->proc_fd, asked.pid);
    asked.command = command;

    struct held *held = park(req);
    held->tag = ++gateway->last_tag;
    held->question = question_key(question);
    channel_send(gateway->supervisor, approval_ask_message(&asked, held->tag), NULL);
}

void hold_for_lock(fuse_req_t req)
{
    poll_later(gateway_of(req));
    park(req);
}

bool hold_was_allowed(const struct gateway *gateway, const struct approval *question)
{
    if (!gateway->retry)
        return false;
    AUTO_FREE char *key = question_key(question);
    return key && strv_has(&gateway->retry->allowed, key);
}

void hold_verdict(struct gateway *gateway, int64_t tag, bool allow)
{
    struct held *held = NULL;
    DL_SEARCH_SCALAR(gateway->held, held, tag, tag);
    if (!held || !tag)
        return;
    if (!allow || !held->question) {
        refuse(gateway, held, EACCES);
        return;
    }
    strv_add_owned(&held->allowed, take_ptr(&held->question));
    retry(gateway, held);
}

void hold_interrupt(struct gateway *gateway, uint64_t unique)
{
    struct held *held;
    DL_FOREACH (gateway->held, held)
        if (header_of(held)->unique == unique) {
            held->interrupted = true;
            check_signals(gateway, held);
            return;
        }
}

void hold_wake_locks(struct gateway *gateway)
{
    if (timer_pending(&gateway->held_timer))
        timer_start(&gateway->held_timer, gateway->loop, 0, poll_held, gateway);
}

void hold_clear(struct gateway *gateway)
{
    timer_stop(&gateway->held_timer);
    while (gateway->held)
        refuse(gateway, gateway->held, EACCES);
}
