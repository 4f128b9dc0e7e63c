/* --timeout: wall-clock time from the start of the session's command. */
#include <stdio.h>

#include "engine/base/units.h"
#include "engine/policy/policy.h"
#include "sessions/store/events.h"
#include "sessions/supervisor/service.h"

#define TIMEOUT_STATUS 124

struct timeout {
    struct supervisor *supervisor;
    struct timer timer;
};

static int plan(void *state, struct supervisor *supervisor, struct error *err)
{
    (void)err;
    ((struct timeout *)state)->supervisor = supervisor;
    return 0;
}

static void expire(void *data)
{
    struct supervisor *supervisor = ((struct timeout *)data)->supervisor;
    char reason[96];
    snprintf(reason, sizeof reason, "killed: the time limit of %s ran out (--timeout)",
             units_duration(supervisor->policy->limits.timeout_ms).text);
    cJSON *fields = cJSON_CreateObject();
    json_set_str(fields, "limit", "timeout");
    json_set_str(fields, "text", reason);
    events_append(supervisor->session->dir_fd, "limit", fields);
    supervisor_kill(supervisor, TIMEOUT_STATUS, reason);
}

static void job_started(void *state, struct job *job)
{
    struct timeout *timeout = state;
    uint64_t limit_ms = timeout->supervisor->policy->limits.timeout_ms;
    if (job->id == 0 && limit_ms)
        timer_start(&timeout->timer, timeout->supervisor->loop, (int64_t)limit_ms, expire, timeout);
}

const struct service service_timeout = {
    .state_size = sizeof(struct timeout),
    .plan = plan,
    .job_started = job_started,
};
