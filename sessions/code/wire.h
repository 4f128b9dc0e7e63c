/* One interpreter process, and the frames that pass between it and us. Everything it sends is
 * hostile: sizes are checked first, and no call waits past its deadline.
 *
 * A frame is a kind, the three bytes "hf1", a little-endian 32-bit length, and that many bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "engine/base/buf.h"

#define WIRE_MAX_BYTES (48U << 20)

enum wire_kind {
    /* To the guest. */
    WIRE_RUN = 'R',   /* code; ends in WIRE_DONE with the exit code */
    WIRE_CHECK = 'C', /* ends in WIRE_DONE with what a snapshot would lose, or nothing */
    WIRE_FORK = 'F',  /* with a new process's three descriptors; that process says hello */
    WIRE_PING = 'I',  /* ends in WIRE_DONE */
    WIRE_VALUE = 'V',
    WIRE_FAILED = 'E',  /* a message */
    WIRE_REFUSED = 'P', /* a message, for a permission error */
    /* From the guest. */
    WIRE_HELLO = 'H', /* its process id, as it sees it */
    WIRE_DONE = 'D',
    WIRE_TOOL = 'T', /* a name, a newline, JSON */
    WIRE_HTTP = 'N', /* JSON, a newline, the body; and so is the value */
};

struct frame {
    char kind;
    const char *data; /* in the inbox, and valid until it changes */
    size_t len;
};

/* Finds the first frame. Returns its whole size, 0 if more must come, or -EPROTO. */
ssize_t wire_parse(const char *bytes, size_t len, struct frame *frame);

/* Until when to wait, on the monotonic clock, and a descriptor that cuts the wait short. */
struct patience {
    int64_t deadline_ms;
    int cancel_fd;
};

/* Returns 0 once `fd` has one of the poll(2) events, -ETIMEDOUT or -ECANCELED. */
int wire_wait(int fd, short events, struct patience patience);

struct interpreter {
    int control_fd, out_fd, err_fd;
    int pidfd; /* -1 until it has said hello */
    pid_t pid, inner_pid;
    struct buf inbox;
};

/* Makes the descriptors for a process to come; `theirs` gets its three ends. NULL sets errno. */
struct interpreter *interpreter_new(int theirs[3]);
/* Kills the process, without waiting, and leaves NULL. */
void interpreter_drop(struct interpreter **interpreter);

/* Waits for the hello, if that is still to come. -ECHILD if the process has ended. */
int interpreter_greet(struct interpreter *interpreter, struct patience patience);

/* `fds` is three descriptors, or NULL. */
int interpreter_send(const struct interpreter *interpreter, char kind, const char *data, size_t len,
                     const int *fds, struct patience patience);

/* Reads what has arrived into the inbox; -ECHILD at the end. */
int interpreter_receive(struct interpreter *interpreter);
