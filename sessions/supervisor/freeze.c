/* Who wants the sandbox stopped: the user, a throttle, or one holder at a time. */
#include <utlist.h>

#include "sessions/supervisor/core.h"

#define FREEZE_TRIES 15

static void ask_init(struct supervisor *supervisor)
{
    supervisor->core->frozen = true;
    supervisor->core->freezes_unanswered++;
    supervisor_tell_init(supervisor, message_new("freeze"));
}

static struct client *next_holder(const struct supervisor_core *core)
{
    struct client *client = NULL, *first = NULL;
    DL_FOREACH (core->clients, client)
        if (client->hold_turn && (!first || client->hold_turn < first->hold_turn))
            first = client;
    return first;
}

void freeze_update(struct supervisor *supervisor)
{
    struct supervisor_core *core = supervisor->core;
    if (core->over)
        return;
    if (!core->holder && (core->holder = next_holder(core))) {
        core->freeze_tries = 0;
        ask_init(supervisor);
    }
    bool wanted = core->holder || core->paused || core->throttled;
    if (wanted && !core->frozen)
        ask_init(supervisor);
    if (!wanted && core->frozen) {
        core->frozen = false;
        supervisor_tell_init(supervisor, message_new("thaw"));
        jobs_send_waiting(supervisor);
    }
}

void freeze_release(struct supervisor *supervisor, struct client *client)
{
    struct supervisor_core *core = supervisor->core;
    client->hold_turn = 0;
    if (core->holder != client)
        return;
    core->holder = NULL;
    core->hold_granted = false;
    freeze_update(supervisor);
}

/* Behind a request that awaits approval, a process can sleep in the kernel for minutes. */
static bool may_sleep_long(const struct plan *plan)
{
    for (size_t i = 0; i < plan->mount_count; i++)
        if (plan->mounts[i].kind == MOUNT_ASK)
            return true;
    return false;
}

void freeze_answered(struct supervisor *supervisor, int stuck)
{
    struct supervisor_core *core = supervisor->core;
    if (--core->freezes_unanswered)
        return;
    struct client *client = NULL;
    DL_FOREACH (core->clients, client) {
        if (client->awaits_freeze)
            client_ok(client, NULL, NULL);
        client->awaits_freeze = false;
    }
    if (!core->holder || core->hold_granted || core->busy)
        return;
    if (stuck == 0 || (stuck > 0 && may_sleep_long(&supervisor->plan))) {
        core->hold_granted = true;
        client_ok(core->holder, NULL, NULL);
    } else if (stuck > 0 && ++core->freeze_tries < FREEZE_TRIES) {
        ask_init(supervisor);
    } else {
        struct error err = { 0 };
        error_say(&err, EBUSY, "a process in the sandbox will not pause; try again, or stop it");
        client_fail(core->holder, &err);
        freeze_release(supervisor, core->holder);
    }
}

void freeze_set_busy(struct supervisor *supervisor, bool busy)
{
    struct supervisor_core *core = supervisor->core;
    core->busy = busy ? core->busy + 1 : core->busy - 1;
    if (!core->busy && core->holder && !core->hold_granted && !core->over)
        ask_init(supervisor);
}

void supervisor_throttle(struct supervisor *supervisor, bool stopped)
{
    supervisor->core->throttled = stopped;
    freeze_update(supervisor);
}
