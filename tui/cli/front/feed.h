/* Passes our standard input to a job through a pipe.
 *
 * The job never gets the descriptor itself: through /proc it could reopen a file for writing, or
 * write into a pipe from which a shell is reading its script. Yet, like any command, it must leave
 * unread input for the next. So input is at first only peeked at, a page at a time, and consumed
 * as the job reads it. */
#pragma once

#include <poll.h>
#include <stdbool.h>

#include "engine/base/buf.h"

struct feed {
    int *pipe_fd;  /* borrowed; closed at the end of the input */
    unsigned type; /* the S_IFMT of our input while it is peeked at, else 0 */
    size_t lent;   /* in the pipe, and not yet consumed */
    size_t total;
    struct buf unsent;
    bool in_background; /* of our terminal, where reading would stop us */
};

void feed_init(struct feed *feed, int *pipe_fd, bool peek);
struct pollfd feed_wait(const struct feed *feed); /* what feed_step needs; the fd may be -1 */
void feed_step(struct feed *feed);
void feed_finish(struct feed *feed);
