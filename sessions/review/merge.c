#include "sessions/review/merge.h"

#include "sessions/review/patch.h"

const char *review_merge_obstacle(const struct change *change)
{
    if (!change->host.mode || !change->agent.mode)
        return "one side deleted it";
    if (!S_ISREG(change->host.mode) || !S_ISREG(change->agent.mode))
        return "only regular files can be merged";
    if (change->base_lost)
        return "the original is not at hand to merge from";
    if (!S_ISREG(change->base.mode))
        return "both sides created it";
    return NULL;
}

int review_merge(struct review *review, const struct change *change, bool keep_markers,
                 struct outcome *outcome, struct error *err)
{
    AUTO_SIDE struct diff_side base = DIFF_SIDE_INIT;
    AUTO_SIDE struct diff_side host = DIFF_SIDE_INIT;
    AUTO_SIDE struct diff_side agent = DIFF_SIDE_INIT;
    const char *obstacle = review_merge_obstacle(change);
    int rc = 0;
    if (!obstacle && ((rc = review_side(review, change, SIDE_BASE, &base, err)) < 0 ||
                      (rc = review_side(review, change, SIDE_HOST, &host, err)) < 0 ||
                      (rc = review_side(review, change, SIDE_AGENT, &agent, err)) < 0))
        return rc;
    if (diff_side_is_binary(&base) || diff_side_is_binary(&host) || diff_side_is_binary(&agent))
        obstacle = "a binary file cannot be merged";
    if (obstacle) {
        outcome_leave(outcome, change->path, LEFT_CONFLICT, obstacle);
        return MERGE_CONFLICTED;
    }
    AUTO_BUF struct buf merged = { 0 };
    int result = diff_merge(diff_side_text(&base), diff_side_text(&host), diff_side_text(&agent),
                            &merged, err);
    if (result < 0)
        return result;
    if (result == MERGE_CONFLICTED && !keep_markers) {
        outcome_leave(outcome, change->path, LEFT_CONFLICT, "both sides changed the same lines");
        return result;
    }
    rc = review_replace(review, change, buf_str(&merged), merged.len, true, outcome, err);
    return rc < 0 ? rc : result;
}
