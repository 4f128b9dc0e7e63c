/* Says which grant a tool lacked, when its output names a host file that the sandbox leaves out.
 * A plain foreground run hears of it only if the command fails. */
#include "engine/policy/explain.h"
#include "sessions/supervisor/service.h"

struct advice {
    struct supervisor *supervisor;
    struct explainer explainer;
    size_t said;
};

static int advice_plan(void *state, struct supervisor *supervisor, struct error *err)
{
    (void)err;
    ((struct advice *)state)->supervisor = supervisor;
    return 0;
}

static void say_new(struct advice *advice)
{
    const struct strv *sentences = &advice->explainer.advice;
    for (; advice->said < sentences->count; advice->said++)
        supervisor_say(advice->supervisor, "%s", sentences->items[advice->said]);
}

static void advice_output(void *state, struct job *job, enum job_stream stream, const char *data,
                          size_t len)
{
    struct advice *advice = state;
    (void)job;
    (void)stream;
    explainer_feed(&advice->explainer, &advice->supervisor->plan, data, len);
    if (!advice->supervisor->foreground)
        say_new(advice);
}

static void advice_job_exited(void *state, struct job *job)
{
    struct advice *advice = state;
    if (job->status == 0)
        return;
    explainer_feed(&advice->explainer, &advice->supervisor->plan, "\n", 1);
    say_new(advice);
}

static void advice_stop(void *state)
{
    explainer_clear(&((struct advice *)state)->explainer);
}

const struct service service_advice = {
    .state_size = sizeof(struct advice),
    .plan = advice_plan,
    .output = advice_output,
    .job_exited = advice_job_exited,
    .stop = advice_stop,
};
