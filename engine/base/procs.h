/* Other processes, as /proc shows them. Any of them may be gone by the next call. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "engine/base/buf.h"

struct proc {
    pid_t pid;
    int depth; /* 0 for a child of the root */
};

struct procs {
    struct proc *items;
    size_t count;
};
void procs_clear(struct procs *procs);
#define AUTO_PROCS __attribute__((cleanup(procs_clear)))

/* Adds the descendants of `root`, each straight before its own. */
void procs_below(pid_t root, struct procs *out);

/* Replaces `out` with /proc/PID/NAME. */
int procs_read(pid_t pid, const char *name, struct buf *out);

/* The start of the command line, with spaces between its words; the caller's. It is the process's
 * own text, so make it visible before showing it. NULL if the process has gone. */
char *procs_command(pid_t pid);

/* In text of the kernel's "KEY VALUE" or "KEY: VALUE" lines, the key's number; else 0. */
uint64_t procs_number(const struct buf *text, const char *key);
