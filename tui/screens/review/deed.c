#include "tui/screens/review/deed.h"

#include "diffview/splice.h"
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/review/merge.h"

struct deed *deed_new(struct review_view *view, enum deed_kind kind, char *what)
{
    struct deed *deed = xmalloc(sizeof *deed);
    *deed = (struct deed){
        .kind = kind, .snapshot = snapshot_hold(view->snapshot), .what = what, .how.unseen = true
    };
    return deed;
}

void deed_free(struct deed *deed)
{
    if (!deed)
        return;
    selection_clear(&deed->selection);
    outcome_clear(&deed->outcome);
    page_release(deed->page);
    snapshot_release(deed->snapshot);
    buf_clear(&deed->bytes);
    free(deed->ranges);
    free(deed->edited_path);
    free(deed->what);
    free(deed);
}

static bool on_progress(void *work, size_t done, size_t total)
{
    work_progress(work, done, total);
    return !work_cancelled(work);
}

static int decide_lines(struct deed *deed)
{
    const struct diff *diff = &deed->page->layout.diff;
    struct review *review = deed->snapshot->review;
    bool applies = deed->kind == DEED_APPLY;
    int rc = diff_splice(diff->old_text, diff->new_text, deed->ranges, deed->range_count,
                         applies ? SPLICE_APPLY : SPLICE_REVERT, &deed->bytes, &deed->err);
    const char *bytes = buf_str(&deed->bytes);
    if (rc < 0)
        return rc;
    if (applies)
        return review_apply_content(review, deed->change, bytes, deed->bytes.len, &deed->outcome,
                                    &deed->err);
    return review_replace(review, deed->change, bytes, deed->bytes.len, false, &deed->outcome,
                          &deed->err);
}

static int decide_whole(struct deed *deed)
{
    struct commit_set *commits = &deed->snapshot->commits;
    for (size_t i = 0; i < commits->move_count; i++)
        commits->moves[i].selected = deed->every_move || &commits->moves[i] == deed->move;
    if (deed->every_move || deed->move)
        deed->selection.commits = commits;
    if (deed->move)
        commits_mark_seen(commits);
    return (deed->kind == DEED_APPLY ? review_apply : review_discard)(
        deed->snapshot->review, &deed->selection, &deed->how, &deed->outcome, &deed->err);
}

static void deed_run(struct work *work, void *data)
{
    struct deed *deed = data;
    struct snapshot *snapshot = deed->snapshot;
    deed->how.progress = on_progress;
    deed->how.data = work;
    pthread_mutex_lock(&snapshot->lock);
    if (deed->kind == DEED_UNDO)
        deed->result = review_undo(snapshot->session, &deed->how, &deed->outcome, &deed->err);
    else if (deed->kind == DEED_MERGE)
        deed->result =
            review_merge(snapshot->review, deed->change, true, &deed->outcome, &deed->err);
    else if (deed->kind == DEED_REPLACE)
        deed->result = review_replace(snapshot->review, deed->change, buf_str(&deed->bytes),
                                      deed->bytes.len, false, &deed->outcome, &deed->err);
    else
        deed->result = deed->page ? decide_lines(deed) : decide_whole(deed);
    pthread_mutex_unlock(&snapshot->lock);
    if (deed->edited_path && deed->result >= 0 && deed->outcome.left_count == 0)
        edit_remove_copy(deed->edited_path);
}

static void describe_success(const struct review_view *view, const struct deed *deed,
                             struct buf *text)
{
    const struct outcome *outcome = &deed->outcome;
    char key[KEY_NAME_MAX];
    if (deed->kind == DEED_UNDO)
        buf_printf(text, "Took back the last %s.", outcome->undone ? outcome->undone : "decision");
    else if (deed->kind == DEED_MERGE && deed->result == MERGE_CONFLICTED)
        buf_printf(text, "Merged %s, with conflict markers left in it: %s edits it.", deed->what,
                   review_key(view, ACT_EDIT, key));
    else if (deed->kind == DEED_MERGE)
        buf_printf(text, "Merged %s. The result is staged: review it, then apply.", deed->what);
    else if (deed->kind == DEED_REPLACE)
        buf_printf(text, "Staged your edit of %s.", deed->what);
    else
        buf_printf(text, "%s %s.", deed->kind == DEED_APPLY ? "Applied" : "Discarded", deed->what);
}

static void report(const struct review_view *view, const struct deed *deed)
{
    const struct outcome *outcome = &deed->outcome;
    AUTO_BUF struct buf text = { 0 };
    enum role role = ROLE_WARNING;
    if (deed->result == -ECANCELED) {
        buf_add_str(&text, "Cancelled; nothing was changed.");
    } else if (deed->result == -ENOENT && deed->kind == DEED_UNDO) {
        buf_add_str(&text, "There is nothing to undo.");
    } else if (deed->result < 0) {
        buf_add_str(&text, deed->err.message);
        role = ROLE_ERROR;
    } else if (outcome->left_count > 0) {
        if (outcome->done > 0)
            buf_printf(&text, "%zu done. ", outcome->done);
        AUTO_FREE char *path = text_visible(outcome->left[0].path);
        buf_printf(&text, "Left %s as it is: %s.", path, outcome->left[0].why);
        if (outcome->left_count > 1)
            buf_printf(&text, " %zu more are left too.", outcome->left_count - 1);
    } else {
        describe_success(view, deed, &text);
        role = deed->kind == DEED_MERGE && deed->result == MERGE_CONFLICTED ? role : ROLE_SUCCESS;
    }
    if (deed->edited_path && role != ROLE_SUCCESS)
        buf_printf(&text, "\nYour edit is kept in %s", deed->edited_path);
    for (size_t i = 0; i < outcome->notes.count; i++)
        buf_printf(&text, "\n%s", outcome->notes.items[i]);
    host_message(view->base.host, role, "%s", buf_str(&text));
}

static void deed_done(struct view *base, void *data)
{
    struct review_view *view = as_review(base);
    struct deed *deed = data;
    view->deciding = false;
    view->undone = deed->kind == DEED_UNDO && deed->result >= 0;
    report(view, deed);
    /* What was typed ahead counted on success; and a version that slipped in is to be marked. */
    bool whole = deed->result >= 0 && deed->outcome.left_count == 0;
    if (!whole) {
        view->typed_count = 0;
        view->arrival = (struct place){ 0 };
    }
    load_list(view, whole || deed->outcome.done > 0);
    deed_free(deed);
}

void deed_start(struct review_view *view, struct deed *deed)
{
    static const char *const labels[] = { "Applying", "Discarding", "Merging", "Saving",
                                          "Undoing" };
    view->deciding = true;
    view->pane.marking = false;
    view->busy_since_ms = clock_monotonic_ms();
    if (deed->page) {
        bool applies = deed->kind == DEED_APPLY; /* the other side's lines keep their numbers */
        view->arrival =
            (struct place){ PLACE_NEXT_CHANGE, applies ? LAYOUT_NEW : LAYOUT_OLD,
                            applies ? deed->ranges[0].new_first : deed->ranges[0].old_first };
    }
    host_work(&view->base, labels[deed->kind], deed_run, deed_done, deed);
}
