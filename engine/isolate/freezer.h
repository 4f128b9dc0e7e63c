/* Stops and continues every other process in this pid namespace.
 *
 * Parents stop before their children and continue after them, so that no shell sees its job stop.
 * A process that was stopped already stays so. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct freezer {
    int proc_fd;
    bool frozen;
    pid_t *stopped; /* in order */
    size_t count;
};

/* Returns the number of processes that would not stop, or a negative errno. They are waiting in
 * the kernel, and will stop before they run again. */
int freezer_freeze(struct freezer *freezer);
void freezer_thaw(struct freezer *freezer);
