/* Decisions. Each is fixed, with its snapshot, when the key is pressed: neither a dialog nor a
 * newer list can change what it acts on. */
#include "diffview/splice.h"
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/review/merge.h"
#include "tui/screens/review/state.h"

enum deed_kind {
    DEED_APPLY,
    DEED_DISCARD,
    DEED_MERGE,
    DEED_REPLACE,
    DEED_UNDO
};

struct deed {
    enum deed_kind kind;
    struct snapshot *snapshot;
    char *what; /* "src/cart.c", "3 files"; made visible */
    struct selection selection;
    struct decision how;
    bool every_move;
    const struct ref_move *move;

    /* For part of a file, a merge or an edit. */
    const struct change *change;
    struct page *page;
    struct diff_range *ranges;
    size_t range_count;
    struct buf bytes;
    char *edited_path;

    int result;
    struct outcome outcome;
    struct error err;
};

static struct deed *deed_new(struct review_view *view, enum deed_kind kind, char *what)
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

/* ---- Carrying one out ---- */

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

static void start(struct review_view *view, struct deed *deed)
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

static void hold_for_answer(struct review_view *view, struct deed *deed)
{
    deed_free(view->asked);
    view->asked = deed;
    view->typed_count = 0;
}

static void confirmed(struct view *base, int tag)
{
    (void)tag;
    start(as_review(base), take_ptr(&as_review(base)->asked));
}

static void ask(struct review_view *view, struct deed *deed, const char *title, const char *text)
{
    hold_for_answer(view, deed);
    host_confirm(&view->base, title, text, confirmed, 0);
}

/* `flag` is why it needs its own yes, or NULL. */
static void start_or_ask(struct review_view *view, struct deed *deed, const char *flag)
{
    if (!flag || deed->kind != DEED_APPLY) {
        start(view, deed);
        return;
    }
    AUTO_FREE char *question =
        xasprintf("%s\n\nThis is flagged: %s.\n\nApply it?", deed->what, flag);
    deed->how.flagged = true;
    ask(view, deed, "Flagged", question);
}

/* ---- What a key means ---- */

static bool may_decide(struct review_view *view)
{
    AUTO_FREE char *stale = diff_pane_stale_note(view);
    if (!view->session_id || stale)
        host_message(view->base.host, ROLE_WARNING, "%s", stale ? stale : "This diff is read-only");
    return view->session_id && !stale;
}

const struct entry *decide_file(struct review_view *view)
{
    const struct entry *file = files_current(view).file;
    if (!may_decide(view))
        return NULL;
    if (!file)
        host_message(view->base.host, ROLE_TEXT, "Choose a file first");
    return file;
}

static struct deed *deed_for_file(struct review_view *view, enum deed_kind kind,
                                  const struct entry *file)
{
    struct deed *deed = deed_new(view, kind, text_visible(file->path));
    deed->change = file->change;
    selection_add(&deed->selection, (size_t)(file - view->snapshot->tree.entries), true);
    return deed;
}

void decide_replace(struct review_view *view, const struct entry *entry, struct buf *bytes,
                    const char *edited_path)
{
    struct deed *deed = deed_for_file(view, DEED_REPLACE, entry);
    deed->bytes = *bytes;
    *bytes = (struct buf){ 0 };
    deed->edited_path = xstrdup(edited_path);
    start(view, deed);
}

static const struct choice resolutions[] = {
    { 'm', "Merge the two, and review the result" },
    { 't', "Take the agent's version; undo brings yours back" },
    { 'y', "Keep yours, and discard the agent's" },
};

static void resolved(struct view *base, int index)
{
    struct review_view *view = as_review(base);
    struct deed *deed = take_ptr(&view->asked);
    index += review_merge_obstacle(deed->change) != NULL;
    deed->kind = (enum deed_kind[]){ DEED_MERGE, DEED_APPLY, DEED_DISCARD }[index];
    deed->how.take = deed->kind == DEED_APPLY ? TAKE_AGENT : TAKE_NONE;
    start_or_ask(view, deed, deed->change->flagged);
}

static void resolve(struct review_view *view, const struct entry *file)
{
    if (!file->conflict) {
        host_message(view->base.host, ROLE_TEXT, "This file is not in conflict");
        return;
    }
    const char *obstacle = review_merge_obstacle(file->change);
    AUTO_FREE char *path = text_visible(file->path);
    AUTO_FREE char *text =
        xasprintf("%s: %s.%s%s%s", path, file->change->conflict, obstacle ? "\nNo merge: " : "",
                  obstacle ? obstacle : "", obstacle ? "." : "");
    size_t skipped = obstacle != NULL;
    hold_for_answer(view, deed_for_file(view, DEED_MERGE, file));
    host_choose(&view->base, "Conflict", text, resolutions + skipped,
                ARRAY_LEN(resolutions) - skipped, resolved);
}

/* Narrows the deed to the chosen rows. False, with a message, if that cannot be. */
static bool choose_lines(struct review_view *view, struct deed *deed)
{
    const struct layout *layout = diff_pane_layout(view);
    const struct change *change = deed->change;
    if (!view->in_diff || !layout || (!view->page->is_text && !view->pane.marking))
        return true;
    size_t lines = 0;
    deed->range_count = layout_choose(layout, diff_pane_chosen_rows(view), &deed->ranges);
    for (const struct diff_range *r = deed->ranges; r && r < deed->ranges + deed->range_count; r++)
        lines += r->old_end - r->old_first + r->new_end - r->new_first;
    bool other_mode = change->kind == CHANGE_MODIFIED && change->host.mode != change->agent.mode;
    bool everything = lines == layout->diff.added + layout->diff.removed;
    if (everything && view->page->comparison == COMPARE_HOST_AGENT &&
        !(other_mode && view->page->is_text && !change->conflict))
        return true;
    const char *obstacle = lines == 0             ? "No changed line is marked"
                           : change->conflict     ? "A file in conflict is decided as a whole"
                           : !view->page->is_text ? "Only text can be decided line by line"
                                                  : NULL;
    if (obstacle) {
        host_message(view->base.host, ROLE_WARNING, "%s", obstacle);
        return false;
    }
    deed->page = page_hold(view->page);
    AUTO_FREE char *path = deed->what;
    deed->what = view->pane.marking
                     ? xasprintf("%zu line%s of %s", lines, lines == 1 ? "" : "s", path)
                     : xasprintf("a hunk of %s", path);
    return true;
}

static void decide_one(struct review_view *view, enum deed_kind kind, const struct entry *file)
{
    if (kind == DEED_APPLY && entry_is_unseen(view, file)) {
        view->typed_count = 0;
        host_message(view->base.host, ROLE_WARNING, "This file has changed since it was shown");
    } else if (kind == DEED_APPLY && file->conflict) {
        resolve(view, file);
    } else {
        struct deed *deed = deed_for_file(view, kind, file);
        if (choose_lines(view, deed))
            start_or_ask(view, deed, file->change->flagged);
        else
            deed_free(deed);
    }
}

static void add_count(struct buf *text, const char *before, size_t count, const char *noun)
{
    if (count > 0)
        buf_printf(text, "%s%zu %s%s", text->len ? before : "", count, noun, count == 1 ? "" : "s");
}

/* A folder, or with NULL everything that is listed. */
static void decide_many(struct review_view *view, enum deed_kind kind, const struct node *folder)
{
    const struct snapshot *snapshot = view->snapshot;
    const struct file_tree *tree = &snapshot->tree;
    struct deed *deed = deed_new(view, kind, NULL);
    size_t flagged = 0, conflicts = 0, unseen = 0, moves = 0;
    for (size_t i = folder ? folder->first : 0; i < (folder ? folder->end : tree->entry_count);
         i++) {
        const struct entry *entry = &tree->entries[i];
        if (!file_tree_matches(tree, i, i + 1))
            continue;
        if (kind == DEED_APPLY && entry->conflict)
            conflicts++;
        else if (kind == DEED_APPLY && entry->flagged)
            flagged++;
        else if (kind == DEED_APPLY && entry_is_unseen(view, entry))
            unseen++;
        else
            selection_add(&deed->selection, i, false);
    }
    deed->every_move = !folder && !view->filter;
    deed->selection.all = deed->every_move && deed->selection.count == tree->entry_count;
    for (size_t i = 0; deed->every_move && i < snapshot->commits.move_count; i++) {
        bool waits = kind == DEED_APPLY && snapshot->commits.moves[i].flag;
        flagged += waits;
        moves += !waits;
    }

    AUTO_BUF struct buf what = { 0 };
    AUTO_BUF struct buf stays = { 0 };
    add_count(&what, "", deed->selection.count, "file");
    add_count(&what, " and ", moves, "ref move");
    add_count(&stays, "", conflicts, "conflict");
    add_count(&stays, ", ", flagged, "flagged change");
    add_count(&stays, ", ", unseen, "newer version");
    if (what.len == 0) {
        host_message(view->base.host, ROLE_WARNING, "%s%s",
                     stays.len ? "Each of these needs its own decision: " : "There are no changes",
                     buf_str(&stays));
        deed_free(deed);
        return;
    }
    AUTO_FREE char *path = folder ? file_tree_path(tree, (uint32_t)(folder - tree->nodes)) : NULL;
    if (path) {
        buf_add_str(&what, " in ");
        text_add_visible(&what, path, strlen(path), NULL);
    }
    const char *verb = kind == DEED_APPLY ? "Apply" : "Discard";
    AUTO_FREE char *question =
        xasprintf("%s %s%s?%s%s%s", verb, what.data, view->filter ? " that the filter shows" : "",
                  stays.len ? "\n\nLeft for a decision of their own: " : "", buf_str(&stays),
                  stays.len ? "." : "");
    deed->what = buf_take(&what);
    ask(view, deed, verb, question);
}

void decide_act(struct review_view *view, int action)
{
    struct item item = files_current(view);
    enum deed_kind kind =
        action == ACT_APPLY || action == ACT_APPLY_ALL ? DEED_APPLY : DEED_DISCARD;
    if (action == ACT_UNDO && view->session_id) {
        start(view, deed_new(view, DEED_UNDO, NULL));
    } else if (action == ACT_RESOLVE) {
        if (decide_file(view))
            resolve(view, item.file);
    } else if (!may_decide(view)) {
        return;
    } else if (action == ACT_APPLY_ALL || action == ACT_DISCARD_ALL || item.folder) {
        decide_many(view, kind, action == ACT_APPLY || action == ACT_DISCARD ? item.folder : NULL);
    } else if (item.file) {
        decide_one(view, kind, item.file);
    } else if (item.extra && item.extra->kind == EXTRA_MOVE) {
        struct deed *deed = deed_new(view, kind, xstrdup(item.extra->label));
        deed->move = item.extra->move;
        start_or_ask(view, deed, deed->move->flag);
    } else {
        host_message(view->base.host, ROLE_TEXT, "%s",
                     item.extra && item.extra->commit
                         ? "Commits are decided together, on their branch's row above"
                         : "There is nothing to decide here");
    }
}
