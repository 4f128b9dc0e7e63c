/* Messages between our processes, over a Unix stream socket: a JSON object with an "op", then
 * optional raw bytes and descriptors. Neither end is ever in the agent's hands.
 *
 * A request gets one "ok" or "error" reply; anything else on the connection is a notice. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "engine/base/json.h"
#include "engine/base/loop.h"

#define MESSAGE_MAX_FDS 8
#define MESSAGE_MAX_BYTES (64U << 20)

struct message {
    cJSON *json;
    const char *op; /* points into `json`; never NULL once received */
    char *data;     /* NUL-terminated for convenience, or NULL */
    size_t len;
    int fds[MESSAGE_MAX_FDS]; /* keep one with take_fd */
    size_t fd_count;
};
void message_clear(struct message *message);
#define AUTO_MESSAGE __attribute__((cleanup(message_clear)))

/* What travels beside the JSON; borrowed. Pass NULL for nothing. */
struct payload {
    const void *data;
    size_t len;
    const int *fds;
    size_t fd_count;
};

cJSON *message_new(const char *op);            /* {"op": op} */
cJSON *message_error(const struct error *err); /* the "error" reply */
/* Returns 0, or for an "error" reply its negative code, with `err` filled. */
int message_check(const struct message *message, struct error *err);

/* Blocking use. Every function that sends takes ownership of `json`. */
int channel_write(int fd, cJSON *json, const struct payload *payload);
/* Reads exactly one message, so poll(2) on `fd` stays truthful. -EPIPE at the end. */
int channel_read(int fd, struct message *out);
/* Sends a request and waits for its reply, dropping notices. `reply` may be NULL. */
int channel_call(int fd, cJSON *json, const struct payload *payload, struct message *reply,
                 struct error *err);

/* Use in a loop: never blocks, and queues what cannot be sent yet. */
struct channel;
struct channel_ops {
    void (*message)(void *data, struct message *message);
    void (*closed)(void *data); /* the peer left or spoke garbage; now call channel_free */
};
/* Takes `fd`. */
struct channel *channel_new(struct loop *loop, int fd, const struct channel_ops *ops, void *data);
/* Safe inside a callback. Drops the backlog. */
void channel_free(struct channel *channel);
/* A peer that lets 128 MiB pile up is cut off. */
void channel_send(struct channel *channel, cJSON *json, const struct payload *payload);
size_t channel_backlog(const struct channel *channel); /* bytes */
/* Waits up to `timeout_ms` for the backlog to go out. */
void channel_flush(struct channel *channel, int timeout_ms);
int channel_fd(const struct channel *channel);
