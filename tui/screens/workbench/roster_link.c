/* What a live session's supervisor tells the roster. */
#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "tui/screens/workbench/roster.h"

/* Falling silent after less work than this is no news. */
#define LONG_WORK_MS 5000

static void call(struct entry *entry, const char *text, bool urgent)
{
    entry->roster->ops->called(entry->roster->data, entry, text, urgent);
}

static void clear_jobs(struct entry *entry)
{
    for (size_t i = 0; i < entry->job_count; i++)
        free(entry->jobs[i].command);
    free(take_ptr(&entry->jobs));
    entry->job_count = 0;
}

static void take_jobs(struct entry *entry, const cJSON *jobs)
{
    const cJSON *job = NULL;
    clear_jobs(entry);
    cJSON_ArrayForEach (job, jobs) {
        if (!json_bool(job, "terminal") || json_bool(job, "exited"))
            continue;
        AUTO_STRV struct strv words = { 0 };
        struct buf command = { 0 };
        json_strv(job, "command", &words);
        if (words.count)
            text_add_command(&command, words.items);
        *ARRAY_PUSH(entry->jobs, entry->job_count) =
            (struct terminal_job){ (int)json_int(job, "job", 0), buf_take(&command) };
    }
}

static void take_offers(struct entry *entry, const cJSON *list)
{
    AUTO_FREE struct offer *old = take_ptr(&entry->offers);
    size_t old_count = entry->offer_count;
    const cJSON *item = NULL;
    bool is_news = false;
    entry->offer_count = 0;
    cJSON_ArrayForEach (item, list) {
        struct offer offer = { (uint16_t)json_int(item, "port", 0),
                               xstrdup(json_str(item, "command", "A program")) };
        size_t i = 0;
        while (i < old_count && old[i].port != offer.port)
            i++;
        offer.dismissed = i < old_count && old[i].dismissed;
        is_news |= i == old_count;
        *ARRAY_PUSH(entry->offers, entry->offer_count) = offer;
    }
    for (size_t i = 0; i < old_count; i++)
        free(old[i].command);
    if (is_news)
        call(entry, "listens on a new port", false);
}

static void take_activity(struct entry *entry, const char *state, bool is_notice)
{
    enum standing before = entry->activity;
    int64_t now = clock_monotonic_ms();
    entry->activity = str_eq(state, "working")   ? STANDING_WORKING
                      : str_eq(state, "waiting") ? STANDING_WAITING
                      : str_eq(state, "done")    ? STANDING_DONE
                                                 : STANDING_IDLE;
    if (entry->activity == before)
        return;
    if (entry->activity == STANDING_WORKING)
        entry->working_since_ms = now;
    else if (entry->activity == STANDING_WAITING)
        call(entry, "is waiting for you", false);
    else if (is_notice && before == STANDING_WORKING &&
             now - entry->working_since_ms > LONG_WORK_MS)
        call(entry, "has stopped working", false);
}

/* Replies are told apart by their fields, which they share with the notices. */
static void on_message(void *data, struct message *message)
{
    struct entry *entry = data;
    struct roster *roster = entry->roster;
    const cJSON *json = message->json;
    const char *op = message->op, *text = json_str(json, "text", "");
    bool is_reply = str_eq(op, "ok");
    entry->attempts = 0;
    if (is_reply && json_get(json, "jobs")) {
        take_jobs(entry, json_get(json, "jobs"));
    } else if (json_get(json, "offers")) {
        take_offers(entry, json_get(json, "offers"));
    } else if ((is_reply || str_eq(op, "activity")) && json_get(json, "state")) {
        if (json_int(json, "job", 0) == 0)
            take_activity(entry, json_str(json, "state", ""), !is_reply);
    } else if (str_eq(op, "changes")) {
        entry->changes_stale = true;
    } else if (str_eq(op, "job_started") || str_eq(op, "job_exited")) {
        channel_send(entry->link, message_new("status"), NULL);
    } else if (str_eq(op, "attention")) {
        call(entry, *text ? text : "rang the bell", false);
        roster->ops->said(roster->data, entry, "");
    } else if (str_eq(op, "say") && *text) {
        roster->ops->said(roster->data, entry, text);
    } else {
        return;
    }
    roster_announce(roster);
}

static void on_closed(void *data)
{
    struct entry *entry = data;
    entry_disconnect(entry);
    roster_reload(entry->roster, entry->id);
}

static void on_approvals(void *data, uint32_t events)
{
    struct entry *entry = data;
    (void)events;
    if (approval_feed_read(&entry->approvals) < 0) {
        on_closed(entry);
        return;
    }
    const struct approval_list *pending = &entry->approvals.pending;
    const struct approval *newest = pending->count ? &pending->items[pending->count - 1] : NULL;
    if (newest && newest->id > entry->newest_request) {
        AUTO_FREE char *wish = approval_describe(newest);
        AUTO_FREE char *text = xasprintf("wants to %s", wish);
        entry->newest_request = newest->id;
        call(entry, text, true);
    }
    roster_announce(entry->roster);
}

void entry_connect(struct entry *entry)
{
    static const struct channel_ops ops = { on_message, on_closed };
    static const char *const greetings[] = { "subscribe", "activity", "status", "net_status" };
    struct roster *roster = entry->roster;
    AUTO_SESSION struct session *session = NULL;
    if (session_open_id(&session, &roster->store, entry->id, NULL) < 0)
        return;
    AUTO_FD int fd = session_connect(session, NULL);
    if (fd < 0 || approval_feed_open(&entry->approvals, session, NULL) < 0)
        return;
    watch_start(&entry->approvals_watch, roster->loop, entry->approvals.fd, EPOLLIN, on_approvals,
                entry);
    entry->link = channel_new(roster->loop, take_fd(&fd), &ops, entry);
    for (size_t i = 0; i < ARRAY_LEN(greetings); i++)
        channel_send(entry->link, message_new(greetings[i]), NULL);
    entry->changes_stale = true;
}

void entry_disconnect(struct entry *entry)
{
    if (!entry->link)
        return;
    channel_free(take_ptr(&entry->link));
    watch_stop(&entry->approvals_watch);
    approval_feed_clear(&entry->approvals);
    clear_jobs(entry);
    take_offers(entry, NULL);
    entry->activity = STANDING_IDLE;
    entry->newest_request = 0;
}

void entry_watch_changes(struct entry *entry)
{
    entry->changes_stale = false;
    if (entry->link)
        channel_send(entry->link, message_new("watch_changes"), NULL);
}
