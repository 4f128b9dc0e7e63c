/* What the gateway tells the log, at a rate that a flood cannot raise. */
#pragma once

#include "engine/base/channel.h"
#include "engine/gate/net/refusal.h"
#include "engine/gate/net/target.h"

/* The process behind a connection. */
struct origin {
    int fd; /* the accepted socket, or -1 */
    bool looked_for;
    pid_t pid;     /* or 0 */
    char *command; /* or NULL */
};

struct reporter {
    struct loop *loop;
    struct channel *control;
    int64_t allowance, refilled_ms;
    int64_t unlogged;
    cJSON *quiet_counts;
    struct timer timer;
};

cJSON *report_fields(const struct origin *origin);
void report_add_target(cJSON *fields, const struct target *target);

/* Both take `fields`. The second adds the decision: with a NULL refusal, that all went well. */
void report_event(struct reporter *reporter, const char *type, cJSON *fields);
void report_outcome(struct reporter *reporter, const char *type, cJSON *fields,
                    const struct refusal *refusal);

/* Sends what was only being counted. */
void report_flush(struct reporter *reporter);
