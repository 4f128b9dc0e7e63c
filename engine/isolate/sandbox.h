/* Starts a sandbox's init, which carries out a plan and then serves the link
 * (engine/base/channel.h).
 *
 * To init:
 *   go                          the layers are ready: mount them
 *   spawn job argv env [cols rows]   with the job's descriptors 0, 1, 2... or, given a size,
 * 3, 4... signal signal [job] [alone] to a job's process group or its first process; with no job,
 * to all freeze | thaw From init: handle tag index            one descriptor: "fuse", "layer",
 * "remount", "calls", or a hook's error                       set-up failed, and init has gone
 *   started job                 with the pty's master, if there is one
 *   failed job code message
 *   exited job status last      after the last job, init ends every process...
 *   quiet                       ... says so with their struct rusage, and leaves with the link
 *   frozen stuck                `stuck` threads would not stop
 *
 * Init keeps one capability that its jobs lack, which bars them from its memory and descriptors. */
#pragma once

#include "engine/base/error.h"
#include "engine/policy/plan.h"

struct sandbox {
    pid_t pid;
    int pidfd;
    int link;
};

enum sandbox_moment {
    SANDBOX_BEFORE_MOUNTS, /* in every new namespace but the network's */
    SANDBOX_IN_NETWORK,
    SANDBOX_MOMENTS,
};

struct sandbox_setup {
    const struct plan *plan;
    const char *session_dir;
    /* Runs in init at each moment, with every capability, while the host's files are there. */
    int (*inside)(void *data, enum sandbox_moment moment, int link, struct error *err);
    void *data;
};

/* The caller has one thread. Init dies with it. */
int sandbox_start(struct sandbox *sandbox, const struct sandbox_setup *setup, struct error *err);

/* In init: passes a copy of `fd` out. */
int sandbox_hand_out(int link, const char *tag, int index, int fd);
