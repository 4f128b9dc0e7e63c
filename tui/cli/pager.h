/* Long output: straight to stdout in a pipe, through the user's pager on a terminal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct pager {
    int fd;
    pid_t pid; /* 0 until a pager runs */
    const char *command;
};

/* The pager is $HOLDFAST_PAGER, $PAGER or less, and starts with the first output. */
void pager_init(struct pager *pager, bool wanted);

/* Takes a `struct pager`. Gives -EPIPE once the reader has left. */
int pager_write(void *data, const char *text, size_t len);

/* Waits until the user leaves the pager. */
void pager_finish(struct pager *pager);
