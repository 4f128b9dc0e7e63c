#include "engine/gate/net/report.h"

#include "engine/base/clock.h"
#include "engine/base/mem.h"

#define BURST 10000
#define MS_PER_EVENT 10
#define COUNTING_MS 5000
#define QUIET_HOSTS_MAX 64

cJSON *report_fields(const struct origin *origin)
{
    cJSON *fields = cJSON_CreateObject();
    if (origin->pid)
        json_set_int(fields, "pid", origin->pid);
    if (origin->command)
        json_set_str(fields, "command", origin->command);
    return fields;
}

void report_add_target(cJSON *fields, const struct target *target)
{
    json_set_str(fields, "host", target->host);
    json_set_int(fields, "port", target->port);
}

static void send_event(struct reporter *reporter, const char *type, cJSON *fields, bool say)
{
    cJSON *message = message_new("event");
    json_set_str(message, "type", type);
    json_set(message, "fields", fields);
    json_set_bool(message, "say", say);
    channel_send(reporter->control, message, NULL);
}

void report_flush(struct reporter *reporter)
{
    timer_stop(&reporter->timer);
    AUTO_JSON cJSON *counts = take_ptr(&reporter->quiet_counts);
    const cJSON *count;
    cJSON_ArrayForEach (count, counts) {
        cJSON *fields = cJSON_CreateObject();
        json_set_str(fields, "host", count->string);
        json_set_int(fields, "count", json_int(counts, count->string, 0));
        send_event(reporter, "net_quiet", fields, false);
    }
    if (reporter->unlogged) {
        cJSON *fields = cJSON_CreateObject();
        json_set_int(fields, "count", reporter->unlogged);
        send_event(reporter, "net_flood", fields, false);
    }
    reporter->unlogged = 0;
}

static void flush_due(void *data)
{
    report_flush(data);
}

static void flush_later(struct reporter *reporter)
{
    if (!timer_pending(&reporter->timer))
        timer_start(&reporter->timer, reporter->loop, COUNTING_MS, flush_due, reporter);
}

static void send_or_count(struct reporter *reporter, const char *type, cJSON *fields, bool say)
{
    int64_t now = clock_monotonic_ms();
    int64_t earned = reporter->refilled_ms ? (now - reporter->refilled_ms) / MS_PER_EVENT : BURST;
    if (earned) {
        reporter->allowance = MIN(reporter->allowance + earned, BURST);
        reporter->refilled_ms = now;
    }
    if (reporter->allowance) {
        reporter->allowance--;
        send_event(reporter, type, fields, say);
        return;
    }
    cJSON_Delete(fields);
    reporter->unlogged++;
    flush_later(reporter);
}

void report_event(struct reporter *reporter, const char *type, cJSON *fields)
{
    send_or_count(reporter, type, fields, false);
}

static void count_quietly(struct reporter *reporter, const char *host)
{
    if (!reporter->quiet_counts)
        reporter->quiet_counts = cJSON_CreateObject();
    cJSON *counts = reporter->quiet_counts;
    if (!json_get(counts, host) && cJSON_GetArraySize(counts) >= QUIET_HOSTS_MAX)
        host = "others";
    json_set_int(counts, host, json_int(counts, host, 0) + 1);
    flush_later(reporter);
}

void report_outcome(struct reporter *reporter, const char *type, cJSON *fields,
                    const struct refusal *refusal)
{
    if (refusal && refusal->quiet) {
        count_quietly(reporter, json_str(fields, "host", ""));
        cJSON_Delete(fields);
        return;
    }
    bool denied = refusal && refusal->status != REFUSAL_UNREACHABLE;
    json_set_str(fields, "decision", denied ? "deny" : "allow");
    if (refusal)
        json_set_str(fields, "error", refusal->reason);
    if (refusal && *refusal->fix)
        json_set_str(fields, "fix", refusal->fix);
    send_or_count(reporter, type, fields, denied && !refusal->asked);
}
