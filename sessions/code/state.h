/* Private to sessions/code: what a guest is made of.
 *
 * Code runs in the worker. A Python snapshot is a paused fork of it, and GUEST_START is the
 * session's own command, paused before any code. Each snapshot keeps a spare fork ready, so a
 * restore only kills the worker and takes the spare. Node cannot fork: its spare is a new job. */
#pragma once

#include "sessions/code/guest.h"
#include "sessions/code/image.h"
#include "sessions/code/wire.h"

/* Where a guest can write. */
enum place {
    PLACE_OUTPUT,
    PLACE_HOME,
    PLACE_TMP,
    PLACE_VAR_TMP,
    PLACE_RUN,
    PLACE_SHM,
    PLACE_COUNT
};

struct snapshot {
    int number;
    struct interpreter *paused, *spare; /* in JavaScript, only GUEST_START has a spare */
    struct image files[PLACE_COUNT];
};

struct guest {
    struct guest_options options; /* with tools of our own, and without what the policy holds */
    struct policy policy;
    guest_launch_fn *launch;
    struct strv strings; /* holds the tools' */
    uint64_t timeout_ms, memory_bytes;
    bool output_given;
    int cancel_fd;

    /* The sandbox. */
    struct session *session;
    int connection, error_fd;
    int proc_fd; /* its /proc */
    int place_fds[PLACE_COUNT];
    pid_t last_own_pid;  /* inner processes up to this one are the sandbox's own */
    struct image listed; /* /output as it was at first */

    struct interpreter *worker; /* NULL after a failure */
    struct snapshot *snapshots; /* GUEST_START is the first */
    size_t snapshot_count;
    int last_number;
};

/* options.c: fills in the options, the policy and the limits. */
int guest_configure(struct guest *guest, const struct guest_options *options, struct error *err);
void guest_command(const struct guest *guest, struct strv *argv);

/* guest.c: kills the worker and whatever it started. */
void guest_stop_worker(struct guest *guest);

/* run.c: sends a request and serves the worker until it is done. `answer` gets its last word. */
int guest_converse(struct guest *guest, char kind, const char *data, size_t len,
                   struct guest_result *result, struct buf *answer, struct error *err);

/* calls.c: answers a WIRE_TOOL or WIRE_HTTP frame. Returns the kind of the reply in `reply`, or a
 * failure that ends the run. Waiting for a person moves the deadline. */
int guest_serve_call(struct guest *guest, const struct frame *frame, struct patience *patience,
                     struct buf *reply);
