/* Working, idle, waiting or done. Changes are announced a few times a second at most, and no timer
 * runs once the program is quiet. */
#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "sessions/supervisor/pane.h"

#define ECHO_MS 200
#define QUIET_MS 2000
#define CHECK_MS 200
#define ATTENTION_MS 1000

static bool is_busy(const struct pane *pane)
{
    return pane->activity.worked_ms && clock_monotonic_ms() - pane->activity.worked_ms < QUIET_MS;
}

static const char *state_name(const struct pane *pane)
{
    static const char *const names[] = {
        [TERM_WORKING] = "working",
        [TERM_IDLE] = "idle",
        [TERM_WAITING] = "waiting",
        [TERM_DONE] = "done",
    };
    enum term_activity state = pane->job->exited ? TERM_DONE : term_info(pane->term).activity;
    if (state == TERM_UNREPORTED)
        state = is_busy(pane) ? TERM_WORKING : TERM_IDLE;
    return names[state];
}

cJSON *activity_describe(const struct pane *pane, cJSON *json)
{
    json_set_int(json, "job", pane->job->id);
    json_set_str(json, "state", state_name(pane));
    json_set_str(json, "title", term_info(pane->term).title);
    return json;
}

void activity_announce(struct pane *pane)
{
    struct activity *activity = &pane->activity;
    const char *state = state_name(pane), *title = term_info(pane->term).title;
    if (state == activity->announced && str_eq(title, activity->announced_title))
        return;
    activity->announced = state;
    snprintf(activity->announced_title, sizeof activity->announced_title, "%s", title);
    supervisor_broadcast(pane->supervisor, activity_describe(pane, message_new("activity")));
}

static void check(void *data)
{
    struct pane *pane = data;
    bool busy = is_busy(pane); /* first, so that the turn to idle is never missed */
    activity_announce(pane);
    if (busy)
        timer_start(&pane->activity.check, pane->supervisor->loop, CHECK_MS, check, pane);
}

void activity_note_output(struct pane *pane)
{
    struct activity *activity = &pane->activity;
    int64_t now_ms = clock_monotonic_ms();
    if (now_ms - activity->stirred_ms > ECHO_MS)
        activity->worked_ms = now_ms;
    if (!timer_pending(&activity->check))
        timer_start(&activity->check, pane->supervisor->loop, CHECK_MS, check, pane);
}

void activity_attention(struct pane *pane, const char *text)
{
    int64_t now_ms = clock_monotonic_ms();
    if (now_ms - pane->activity.attention_ms < ATTENTION_MS)
        return;
    pane->activity.attention_ms = now_ms;
    cJSON *notice = message_new("attention");
    json_set_int(notice, "job", pane->job->id);
    if (*text)
        json_set_str(notice, "text", text);
    supervisor_broadcast(pane->supervisor, notice);
}
