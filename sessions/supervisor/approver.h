/* The user's --approver program: one run for each request, a few at a time. It reads the request
 * as JSON on stdin, and only an exit status of 0 allows. What it prints is dropped. */
#pragma once

#include "engine/gate/queue.h"
#include "sessions/supervisor/service.h"

#define APPROVER_MAX_RUNS 8

struct approver_run {
    struct approver *approver;
    pid_t pid; /* 0: the slot is free */
    int64_t id;
};

struct approver {
    struct supervisor *supervisor;
    struct queue *queue;
    int64_t last_id; /* of the newest request that it was started for */
    struct timer start;
    struct approver_run runs[APPROVER_MAX_RUNS];
};

/* Starts it, from the loop, for the requests that it has not seen. */
void approver_wake(struct approver *approver);
/* The request is settled: ends its run, with all that the run started. */
void approver_cancel(struct approver *approver, int64_t id);
