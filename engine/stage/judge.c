/* Whether one file is a change, and whether it conflicts. Times only ever prove that something is
 * the same; where they differ, the content decides. */
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/stage/baseline.h"
#include "engine/stage/scan.h"

#define SEAL_COMPARE_MAX_BYTES (16U << 20) /* larger files would hold up the session's exit */

static bool same_shape(const struct file_state *a, const struct file_state *b)
{
    return (a->mode & S_IFMT) == (b->mode & S_IFMT) && a->size == b->size;
}

static bool host_moved(struct stage_layer *layer, const struct sighting *seen,
                       struct record *record)
{
    if (record->flags & RECORD_UNKNOWN)
        return true;
    if (S_ISDIR(record->base.mode))
        return state_is_file(&seen->host);
    if (state_same(&record->base, &seen->host))
        return false;
    if (record->base.mode != seen->host.mode ||
        !baseline_matches(layer, record, seen->host_node, &seen->host))
        return true;
    record->base = seen->host; /* touched, or rewritten with the same bytes */
    layer->dirty = true;
    return false;
}

static void remember_verdict(struct stage_layer *layer, const struct sighting *seen,
                             struct record *record, bool same, int64_t began_ns)
{
    /* A write within the same tick of the clock would leave the stamp as it is. */
    if (seen->agent.ctime_ns >= began_ns)
        return;
    record->judged = state_stamp(&seen->agent);
    record->flags = same ? record->flags | RECORD_SAME : record->flags & ~(uint32_t)RECORD_SAME;
    layer->dirty = true;
}

/* Returns 1 if the agent's version has the base's content. */
static int kept_content(struct stage_layer *layer, const struct sighting *seen,
                        struct record *record, bool moved, enum scan_purpose purpose)
{
    if (!seen->agent.mode || !same_shape(&seen->agent, &record->base))
        return 0;
    if (record->judged == state_stamp(&seen->agent))
        return (record->flags & RECORD_SAME) != 0;
    if (purpose == SCAN_SEAL && seen->agent.size > SEAL_COMPARE_MAX_BYTES)
        return 0;
    int64_t began_ns = purpose == SCAN_SEAL ? INT64_MAX : clock_ns(CLOCK_REALTIME_COARSE);
    int same = 0;
    if (!moved) {
        struct file_state after;
        same = node_equal(seen->upper_node, seen->host_node, seen->agent.mode, seen->agent.size);
        if (means_absent(same))
            return 0; /* one side has just gone */
        moved = node_state(seen->host_node, &after) < 0 || !state_same(&after, &seen->host);
    }
    if (moved)
        same = baseline_matches(layer, record, seen->upper_node, &seen->agent);
    if (same > 0 || (same == 0 && !moved))
        remember_verdict(layer, seen, record, same, began_ns);
    return same;
}

/* Whether both sides made the same edit, or the agent only appended to the host's. It can do that
 * before the edit is mirrored, since a file that is written in place shows through at once. */
static bool holds_host_edit(const struct sighting *seen, const struct record *record)
{
    const struct file_state *agent = &seen->agent, *host = &seen->host;
    if (!state_is_file(host) || (agent->mode & S_IFMT) != (host->mode & S_IFMT) ||
        mode_bits(agent->mode) != mode_bits(host->mode))
        return false;
    bool appended = S_ISREG(agent->mode) && agent->size > host->size &&
                    host->size > record->base.size && agent->ctime_ns >= host->ctime_ns &&
                    node_was_copied_up(seen->upper_node, agent->mode);
    return (agent->size == host->size || appended) &&
           node_equal(seen->upper_node, seen->host_node, host->mode, host->size) > 0;
}

static const char *conflict_reason(const struct sighting *seen, const struct record *record)
{
    if (!seen->host.mode)
        return "deleted on the host";
    if (!record->base.mode)
        return "also created on the host";
    if ((record->base.mode & S_IFMT) != (seen->host.mode & S_IFMT))
        return "replaced on the host";
    return "edited on the host";
}

static enum change_kind kind_of(const struct change *change, bool same_content)
{
    if (!change->base.mode)
        return CHANGE_ADDED;
    if (!change->agent.mode)
        return CHANGE_DELETED;
    if ((change->base.mode & S_IFMT) != (change->agent.mode & S_IFMT))
        return CHANGE_TYPE;
    return same_content ? CHANGE_MODE : CHANGE_MODIFIED;
}

static struct file_state as_file(const struct file_state *state)
{
    return state_is_file(state) ? *state : (struct file_state){ 0 };
}

int judge_file(struct stage_layer *layer, const struct sighting *seen, struct record *record,
               enum scan_purpose purpose, struct change *change)
{
    bool has_agent = state_is_file(&seen->agent);
    if (!has_agent && !state_is_file(&record->base))
        return seen->agent.mode || S_ISDIR(seen->host.mode) ? VERDICT_NOTHING : VERDICT_STALE;

    bool moved = host_moved(layer, seen, record);
    int same = kept_content(layer, seen, record, moved, purpose);
    if (same < 0)
        return same;
    if (same && mode_bits(seen->agent.mode) == mode_bits(record->base.mode))
        return VERDICT_STALE;

    if (moved && (has_agent ? holds_host_edit(seen, record) : !state_is_file(&seen->host))) {
        struct file_state host = as_file(&seen->host);
        record = baseline_settle(layer, seen->path, seen->host_node, &host);
        if (!has_agent || seen->agent.size == host.size)
            return S_ISDIR(seen->agent.mode) ? VERDICT_NOTHING : VERDICT_STALE;
        moved = false;
        same = 0;
    }
    if (!moved && state_is_file(&record->base))
        baseline_describe(layer, seen, record, has_agent);

    *change = (struct change){
        .base = as_file(&record->base),
        .host = as_file(&seen->host),
        .agent = as_file(&seen->agent),
        .conflict = moved ? conflict_reason(seen, record) : NULL,
        .base_lost = moved && state_is_file(&record->base) && !record->kept &&
                     !(record->flags & RECORD_CLEAN),
    };
    change->kind = kind_of(change, same);
    return VERDICT_CHANGE;
}
