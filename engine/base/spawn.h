/* Starting a program on the host. Safe in a threaded process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "engine/base/error.h"

struct spawn {
    char *const *argv; /* argv[0] is looked up in PATH */
    char *const *env;  /* NULL: ours */
    const char *cwd;   /* NULL: ours */
    const int *fds;    /* fds[i] becomes descriptor i; -1 is /dev/null; no other is inherited */
    size_t fd_count;   /* standard streams past the count are ours */
    bool new_session;
};

/* Returns the child's pid. It starts with default signal handling and nothing blocked. */
pid_t spawn_start(const struct spawn *spawn, struct error *err);

/* Waits, and returns the status as a shell gives it. */
int spawn_wait(pid_t pid);

/* A wait(2) status as a shell gives it: the exit code, or 128 + the signal. */
int spawn_status(int wait_status);
