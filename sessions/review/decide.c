/* Apply, discard, edit and undo. Each looks at the staged state afresh once the agent is shut out,
 * and takes only what is still as the review has it. */
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/stage/recall.h"
#include "sessions/review/internal.h"

struct request {
    struct review *review;
    enum step_kind kind;
    struct decision how;
    const struct change **changes;
    size_t count;
    struct git_half git;

    bool has_content, merged;
    const void *content;
    size_t content_len;
};

static const struct decision defaults;

/* Whether the scan has a change at `path` with these sides; NULL accepts any host. */
static struct change *still_there(const struct scan *scan, const char *path,
                                  const struct file_state *agent, const struct file_state *host,
                                  bool conflict)
{
    struct change *found = scan_find(scan, path);
    return found && state_same(&found->agent, agent) &&
                   (!host || (state_same(&found->host, host) && !found->conflict == !conflict))
               ? found
               : NULL;
}

static bool has_reviewed_bytes(const struct request *request, const struct change *change,
                               struct cursor *upper)
{
    const struct review *review = request->review;
    struct git_id expected = digest_of(review, change->path), found;
    const struct git_id *shown = table_find(&review->state->shown_digests, change->path);
    if (shown && (!expected.size || !request->how.unseen))
        expected = *shown;
    return !expected.size || (node_blob_id(cursor_at(upper, change_inner(change)), &change->agent,
                                           GIT_ID_SHA256, &found) == 0 &&
                              git_id_equal(&expected, &found));
}

static bool choose(const struct request *request, const struct change *change,
                   const struct scan *scan, uint16_t *chosen, struct cursor *upper)
{
    static const struct file_state nothing;
    bool any_host = request->kind == STEP_DISCARD, renamed = change->old_path != NULL;
    const struct file_state *host = any_host ? NULL : &change->host;
    const struct change *found = still_there(scan, change_inner(change), &change->agent,
                                             host && renamed ? &nothing : host, change->conflict);
    const struct change *source =
        renamed ? still_there(scan, change_inner_source(change), &nothing, host, false) : NULL;
    if (!found || (renamed && !source) ||
        (request->kind == STEP_APPLY && !has_reviewed_bytes(request, change, upper)))
        return false;
    uint16_t flags = !change->unseen || request->how.unseen ? OP_CHOSEN | OP_SEEN : OP_CHOSEN;
    chosen[found - scan->changes] = flags | OP_COUNTS;
    if (source && !request->has_content)
        chosen[source - scan->changes] = flags;
    return true;
}

static int plan_layer(const struct request *request, struct step *step, struct stage_layer *layer,
                      struct outcome *outcome, struct error *err)
{
    AUTO_STRV struct strv paths = { 0 };
    bool most = request->count > request->review->count / 2 && request->count > 100;
    bool any = false;
    for (size_t i = 0; i < request->count; i++) {
        const struct change *change = request->changes[i];
        any |= change->layer == layer->index;
        if (change->layer != layer->index || most)
            continue;
        const char *inner = change_inner(change);
        strv_add_owned(&paths, xstrndup(inner, strlen(inner) - str_ends(inner, "/")));
        if (change->old_path)
            strv_add(&paths, change_inner_source(change));
    }
    paths_sort(&paths);
    AUTO_SCAN struct scan scan = { .only = most ? NULL : &paths };
    int result = !any || (most && recall_last(layer, &scan)) ? 0 : scan_layer(layer, &scan, err);
    if (result < 0)
        return result;
    AUTO_FREE uint16_t *chosen = xcalloc(scan.count + 1, sizeof *chosen);
    AUTO_CURSOR struct cursor upper = { .root = layer->upper_fd };
    for (size_t i = 0; i < request->count; i++) {
        const struct change *change = request->changes[i];
        if (change->layer == layer->index && !choose(request, change, &scan, chosen, &upper))
            outcome_leave(outcome, change->path, LEFT_CHANGED, "changed since it was looked at");
    }
    step_plan(step, layer, &scan, chosen);
    return 0;
}

static bool any_selected(const struct commit_set *set)
{
    for (size_t i = 0; set && i < set->move_count; i++)
        if (set->moves[i].selected)
            return true;
    return false;
}

static int carry_out(struct request *request, struct outcome *outcome, struct error *err)
{
    struct session *session = request->review->session;
    if (!any_selected(request->git.set))
        request->git.set = NULL;
    if (!request->count && !request->git.set)
        return 0;
    AUTO_ACCESS struct access access = ACCESS_INIT;
    AUTO_STEP struct step step = STEP_INIT;
    int result = request->kind == STEP_APPLY ? review_check_own(session, err) : 0;
    if (result < 0 || (result = access_begin(&access, session, ACCESS_CHANGE, err)) < 0 ||
        (result = access_announce(&access, err)) < 0)
        return result;
    review_expire(session);
    step_init(&step, &access.stage, request->kind);
    for (size_t i = 0; result == 0 && i < access.stage.layer_count; i++)
        result = plan_layer(request, &step, access.stage.layers[i], outcome, err);
    if (result < 0 || (!step.count && !request->git.set))
        return result;
    if (request->has_content)
        step_use_content(&step, request->content, request->content_len, request->merged);
    step.progress = request->how.progress;
    step.data = request->how.data;
    return conclude_step(&access, &step, NULL, &request->git, outcome, err);
}

/* One line for each kind of remark on what was applied. */
static void note_remarks(const struct request *request, struct outcome *outcome)
{
    AUTO_TABLE struct table left = { 0 }, counts = { .header.value_size = sizeof(size_t) };
    AUTO_FREE const struct change **firsts = NULL;
    size_t kinds = 0;
    for (size_t i = 0; i < outcome->left_count; i++)
        table_put(&left, outcome->left[i].path);
    for (size_t i = 0; i < request->count; i++) {
        const struct change *change = request->changes[i];
        if (change->remark && !table_find(&left, change->path) &&
            (*(size_t *)table_put(&counts, change->remark))++ == 0)
            *ARRAY_PUSH(firsts, kinds) = change;
    }
    for (size_t i = 0; i < kinds; i++) {
        size_t more = *(size_t *)table_find(&counts, firsts[i]->remark) - 1;
        strv_add_owned(
            &outcome->notes,
            more ? xasprintf("%s and %zu more: %s", firsts[i]->path, more, firsts[i]->remark)
                 : xasprintf("%s: %s", firsts[i]->path, firsts[i]->remark));
    }
}

static bool may_apply(const struct change *change, bool named, const struct decision *how,
                      struct outcome *outcome)
{
    if (change->refused)
        outcome_leave(outcome, change->path, LEFT_REFUSED, change->refused);
    else if (change->conflict && how->take != TAKE_AGENT)
        outcome_leave(outcome, change->path, LEFT_CONFLICT, change->conflict);
    else if (change->flagged && !named && !how->flagged)
        outcome_leave(outcome, change->path, LEFT_FLAGGED, change->flagged);
    else if (change->unseen && !how->unseen)
        outcome_leave(outcome, change->path, LEFT_UNSEEN, "changed after it was last shown");
    else
        return true;
    return false;
}

static int with_commits(struct request *request, const struct selection *selection,
                        struct outcome *outcome, struct error *err)
{
    AUTO_COMMITS struct commit_set own = { 0 };
    request->git = (struct git_half){ selection->commits, request->how.flagged };
    if (!selection->commits && selection->all && request->review->git_dirs.count) {
        review_commits(request->review, &own);
        request->git.set = &own;
    }
    int result = carry_out(request, outcome, err);
    request->git.set = NULL;
    return result;
}

int review_apply(struct review *review, const struct selection *selection,
                 const struct decision *how, struct outcome *outcome, struct error *err)
{
    AUTO_FREE const struct change **taken = xcalloc(selection->count + 1, sizeof *taken);
    AUTO_FREE const struct change **given_up = xcalloc(selection->count + 1, sizeof *given_up);
    how = how ? how : &defaults;
    struct request apply = { review, STEP_APPLY, *how, taken };
    struct request discard = { review, STEP_DISCARD, *how, given_up };
    for (size_t i = 0; i < selection->count; i++) {
        const struct change *change = &review->changes[selection->picks[i].index];
        if (change->conflict && how->take == TAKE_HOST)
            given_up[discard.count++] = change;
        else if (may_apply(change, selection->picks[i].named, how, outcome))
            taken[apply.count++] = change;
    }
    int result = carry_out(&discard, outcome, err);
    if (result == 0 && (result = with_commits(&apply, selection, outcome, err)) == 0)
        note_remarks(&apply, outcome);
    return result;
}

int review_discard(struct review *review, const struct selection *selection,
                   const struct decision *how, struct outcome *outcome, struct error *err)
{
    AUTO_FREE const struct change **changes = xcalloc(selection->count + 1, sizeof *changes);
    struct request request = { review, STEP_DISCARD, how ? *how : defaults, changes };
    for (size_t i = 0; i < selection->count; i++) {
        const struct change *change = &review->changes[selection->picks[i].index];
        if (change->refused && S_ISDIR(change->agent.mode))
            outcome_leave(outcome, change->path, LEFT_REFUSED, change->refused);
        else
            changes[request.count++] = change;
    }
    return with_commits(&request, selection, outcome, err);
}

static int with_content(struct request *request, const void *data, size_t len,
                        struct outcome *outcome, struct error *err)
{
    const struct change *change = request->changes[0];
    if ((change->agent.mode && !S_ISREG(change->agent.mode)) ||
        (!change->agent.mode && !S_ISREG(change->base.mode)))
        return error_say(err, EINVAL, "'%.700s' is not a regular file", change->path);
    request->count = 1;
    request->how.unseen = true;
    request->has_content = true;
    request->content = data;
    request->content_len = len;
    return carry_out(request, outcome, err);
}

int review_apply_content(struct review *review, const struct change *change, const void *data,
                         size_t len, struct outcome *outcome, struct error *err)
{
    if (!may_apply(change, true, &(struct decision){ .unseen = true }, outcome))
        return 0;
    return with_content(&(struct request){ review, STEP_APPLY, .changes = &change }, data, len,
                        outcome, err);
}

int review_replace(struct review *review, const struct change *change, const void *data, size_t len,
                   bool merged, struct outcome *outcome, struct error *err)
{
    return with_content(
        &(struct request){ review, STEP_EDIT, .changes = &change, .merged = merged }, data, len,
        outcome, err);
}

int review_undo(struct session *session, const struct decision *how, struct outcome *outcome,
                struct error *err)
{
    AUTO_ACCESS struct access access = ACCESS_INIT;
    AUTO_STEP struct step target = STEP_INIT, step = STEP_INIT;
    int result = access_begin(&access, session, ACCESS_CHANGE, err);
    if (result < 0)
        return result;
    review_expire(session);
    uint64_t number = history_before(session->dir_fd, UINT64_MAX);
    if (!number)
        return error_say(err, ENOENT, "there is nothing to undo in %s", session_label(session));
    if ((result = journal_load(&target, &access.stage, number)) < 0)
        return error_set(err, -result, "cannot read the journal in '%s/" UNDO_DIR "'",
                         session->dir);
    outcome->undone = step_kind_name(target.kind);
    if (target.kind == STEP_RESTORE)
        return restore_undo(&access, &target, err);
    if ((result = access_announce(&access, err)) < 0 ||
        (result = step_plan_undo(&step, &target, err)) < 0)
        return result;
    step.progress = how ? how->progress : NULL;
    step.data = how ? how->data : NULL;
    return conclude_step(&access, &step, &target, &(struct git_half){ 0 }, outcome, err);
}
