#include "sessions/api/metrics.h"

#include "engine/base/channel.h"
#include "engine/base/clock.h"
#include "engine/base/disk_usage.h"
#include "engine/base/mem.h"
#include "engine/base/procs.h"
#include "engine/base/text.h"
#include "sessions/api/network.h"

#define AT(field) #field, offsetof(struct metrics, field)
static const struct {
    const char *name;
    size_t offset;
} counts[] = {
    { AT(elapsed_ms) },     { AT(cpu_ms) },       { AT(memory_bytes) },  { AT(peak_memory_bytes) },
    { AT(processes) },      { AT(read_bytes) },   { AT(written_bytes) }, { AT(sent_bytes) },
    { AT(received_bytes) }, { AT(staged_bytes) },
};

static uint64_t *count_in(const struct metrics *metrics, size_t index)
{
    return (uint64_t *)(void *)((char *)metrics + counts[index].offset);
}

void metrics_clear(struct metrics *metrics)
{
    for (size_t i = 0; i < metrics->tree_count; i++)
        free(metrics->tree[i].command);
    free(metrics->tree);
    *metrics = (struct metrics){ 0 };
}

static void take_figures(struct metrics *metrics, const cJSON *usage, const cJSON *network)
{
    for (size_t i = 0; i < ARRAY_LEN(counts); i++)
        *count_in(metrics, i) = (uint64_t)json_int(usage, counts[i].name, 0);
    metrics->sent_bytes = (uint64_t)json_int(network, "sent", 0);
    metrics->received_bytes = (uint64_t)json_int(network, "received", 0);
    const cJSON *row;
    cJSON_ArrayForEach (row, json_get(usage, "tree")) {
        pid_t pid = (pid_t)json_int(row, "pid", 0);
        AUTO_FREE char *command = procs_command(pid);
        *ARRAY_PUSH(metrics->tree, metrics->tree_count) = (struct metrics_process){
            .pid = pid,
            .depth = (int)json_int(row, "depth", 0),
            .state = *json_str(row, "state", "?"),
            .cpu_ms = (uint64_t)json_int(row, "cpu_ms", 0),
            .memory_bytes = (uint64_t)json_int(row, "memory_bytes", 0),
            .command = text_visible(command ? command : "(ended)"),
        };
    }
}

static int read_live(const struct session *session, unsigned parts, struct metrics *metrics,
                     struct error *err)
{
    cJSON *request = message_new("usage");
    json_set_bool(request, "tree", parts & METRICS_TREE);
    AUTO_MESSAGE struct message usage = { 0 };
    AUTO_JSON cJSON *network = NULL;
    int result = session_call(session, request, &usage, err);
    if (result < 0 || (result = network_status(session, &network, err)) < 0)
        return result;
    take_figures(metrics, usage.json, network);
    metrics->live = true;
    return 0;
}

static uint64_t staged_bytes(const struct session *session)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < session->layer_count; i++) {
        AUTO_FD int upper = session_open_upper(session, i, NULL);
        bytes += upper < 0 ? 0 : disk_usage(upper, "");
    }
    return bytes;
}

int metrics_read(struct session *session, unsigned parts, struct metrics *metrics,
                 struct error *err)
{
    struct metrics now = { .sampled_ms = clock_monotonic_ms() };
    int result = read_live(session, parts, &now, err);
    if (result == -ESRCH || result == -EPIPE) {
        /* The figures are saved by the time the supervisor lets go of the lock. */
        if (session_is_live(session) && session_lock(session, NULL) == 0)
            session_unlock(session);
        if ((result = session_reload(session, err)) == 0)
            take_figures(&now, json_get(session->extra, "usage"),
                         json_get(session->extra, "network"));
    }
    if (result < 0)
        return result;
    int64_t end_ms = now.live ? clock_wall_ms() : session->ended_ms;
    now.elapsed_ms = (uint64_t)MAX(end_ms - session->started_ms, 0);
    now.staged_bytes = parts & METRICS_STAGED ? staged_bytes(session) : metrics->staged_bytes;

    bool follows = now.live && metrics->live && now.sampled_ms > metrics->sampled_ms;
    uint64_t span_ms = follows ? (uint64_t)(now.sampled_ms - metrics->sampled_ms) : now.elapsed_ms;
    uint64_t spent_ms = now.cpu_ms - (follows ? MIN(metrics->cpu_ms, now.cpu_ms) : 0);
    uint64_t permille = spent_ms * 1000 / MAX(span_ms, 1);
    now.cpu_percent = (double)permille / 10;
    metrics_clear(metrics);
    *metrics = now;
    return 0;
}

cJSON *metrics_to_json(const struct metrics *metrics)
{
    cJSON *json = cJSON_CreateObject();
    json_set_bool(json, "live", metrics->live);
    cJSON_AddNumberToObject(json, "cpu_percent", metrics->cpu_percent);
    for (size_t i = 0; i < ARRAY_LEN(counts); i++)
        json_set_int(json, counts[i].name, (int64_t)*count_in(metrics, i));
    cJSON *tree = cJSON_AddArrayToObject(json, "tree");
    for (size_t i = 0; i < metrics->tree_count; i++) {
        const struct metrics_process *process = &metrics->tree[i];
        cJSON *row = cJSON_CreateObject();
        json_set_int(row, "pid", process->pid);
        json_set_int(row, "depth", process->depth);
        json_set_str(row, "state", (char[]){ process->state, '\0' });
        json_set_int(row, "cpu_ms", (int64_t)process->cpu_ms);
        json_set_int(row, "memory_bytes", (int64_t)process->memory_bytes);
        json_set_str(row, "command", process->command);
        cJSON_AddItemToArray(tree, row);
    }
    return json;
}
