/* The seccomp filter of a job. The levels are compiled by libseccomp at build time
 * (tool_filters.c); a policy's additions are put in front of them here.
 *
 * A refused call, and every exec, rename and listen, goes to the listener. Its holder lets through
 * only what filter_watches names; with no holder they all fail. */
#pragma once

#include <linux/filter.h>

#include "engine/base/error.h"
#include "engine/policy/plan.h"

/* Every level may send on this descriptor, which is how the listener gets out. */
#define FILTER_LINK_FD 16

struct filter {
    struct sock_filter *code;
    size_t count;
};

/* Refuses an unknown call name. */
int filter_build(struct filter *filter, const struct plan *plan, struct error *err);
void filter_clear(struct filter *filter);

/* Confines this thread; returns the listener. */
int filter_install(const struct filter *filter);

enum call_kind {
    CALL_REFUSED,
    CALL_EXEC,
    CALL_RENAME,
    CALL_LISTEN
};
enum call_kind filter_watches(const struct plan *plan, int number);

const char *filter_call_name(int number); /* NULL if unknown */
