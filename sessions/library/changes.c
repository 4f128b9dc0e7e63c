/* Staged changes, and the decisions about them. */
#include "engine/base/mem.h"
#include "sessions/library/internal.h"
#include "sessions/review/checkpoint.h"
#include "sessions/review/patch.h"

static int load(holdfast_session *handle, const char *const *paths, struct review **review,
                struct selection *selection, struct error *err)
{
    if (paths && !*paths)
        return error_say(err, EINVAL, "the list of paths is empty; NULL selects everything");
    int result = review_load(review, handle->session, 0, err);
    return result < 0 ? result : review_select(*review, (char *const *)paths, NULL, selection, err);
}

holdfast_status holdfast_list_changes(holdfast_session *session, holdfast_changes *changes)
{
    struct error err;
    HOLD(&session->lock);
    AUTO_REVIEW struct review *review = NULL;
    int result = review_load(&review, session->session, 0, &err);
    *changes = (holdfast_changes){ 0 };
    for (size_t i = 0; result == 0 && i < review->count; i++) {
        const struct change *change = &review->changes[i];
        *ARRAY_PUSH(changes->items, changes->count) =
            (holdfast_change){ xstrdup(change->path), xstrdup(change->old_path),
                               change_kind_name(change->kind), change->conflict, change->flagged };
    }
    return library_status(result, &err);
}

void holdfast_changes_clear(holdfast_changes *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        free((char *)changes->items[i].path);
        free((char *)changes->items[i].old_path);
    }
    free(changes->items);
    *changes = (holdfast_changes){ 0 };
}

holdfast_status holdfast_diff(holdfast_session *session, const char *const *paths,
                              holdfast_bytes *patch)
{
    struct error err;
    HOLD(&session->lock);
    AUTO_REVIEW struct review *review = NULL;
    AUTO_SELECTION struct selection selection = { 0 };
    struct patch_out out = { 0 };
    int result = load(session, paths, &review, &selection, &err);
    if (result == 0)
        result = review_patch(review, &selection,
                              &(struct patch_options){ PATCH_EXACT, PATCH_DEFAULT_CONTEXT }, &out,
                              NULL, &err);
    *patch = result < 0 ? (holdfast_bytes){ 0 } : library_bytes(&out.text);
    buf_clear(&out.text);
    return library_status(result, &err);
}

static holdfast_status report(int result, const struct outcome *outcome, struct error *err,
                              holdfast_outcome *out)
{
    if (out)
        *out = (holdfast_outcome){ outcome->done + outcome->moves, outcome->left_count };
    if (result < 0 || !outcome->left_count)
        return library_status(result, err);
    AUTO_FREE char *why = xasprintf("%s: %s", outcome->left->path, outcome->left->why);
    return library_fail(HOLDFAST_OK, why);
}

static holdfast_status decide(holdfast_session *handle, const char *const *paths,
                              const struct decision *how, holdfast_outcome *out)
{
    struct error err;
    HOLD(&handle->lock);
    AUTO_REVIEW struct review *review = NULL;
    AUTO_SELECTION struct selection selection = { 0 };
    AUTO_OUTCOME struct outcome outcome = { 0 };
    int result = load(handle, paths, &review, &selection, &err);
    if (result == 0)
        result = (how ? review_apply : review_discard)(review, &selection, how, &outcome, &err);
    return report(result, &outcome, &err, out);
}

holdfast_status holdfast_apply(holdfast_session *session, const char *const *paths,
                               unsigned options, holdfast_outcome *outcome)
{
    struct decision how = { .flagged = options & HOLDFAST_APPLY_FLAGGED,
                            .take = options & HOLDFAST_TAKE_HOST    ? TAKE_HOST
                                    : options & HOLDFAST_TAKE_AGENT ? TAKE_AGENT
                                                                    : TAKE_NONE };
    return decide(session, paths, &how, outcome);
}

holdfast_status holdfast_discard(holdfast_session *session, const char *const *paths,
                                 holdfast_outcome *outcome)
{
    return decide(session, paths, NULL, outcome);
}

holdfast_status holdfast_undo(holdfast_session *session, holdfast_outcome *outcome)
{
    struct error err;
    HOLD(&session->lock);
    AUTO_OUTCOME struct outcome undone = { 0 };
    return report(review_undo(session->session, NULL, &undone, &err), &undone, &err, outcome);
}

holdfast_status holdfast_checkpoint(holdfast_session *session, const char *label)
{
    struct error err;
    HOLD(&session->lock);
    return library_status(checkpoint_take(session->session, label, &err), &err);
}

holdfast_status holdfast_restore(holdfast_session *session, const char *label)
{
    struct error err;
    HOLD(&session->lock);
    return library_status(checkpoint_restore(session->session, label, &err), &err);
}
