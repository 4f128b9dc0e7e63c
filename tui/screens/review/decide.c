/* What a deciding key means where the cursor is, and the questions that it raises. */
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/review/merge.h"
#include "tui/screens/review/deed.h"

static void hold_for_answer(struct review_view *view, struct deed *deed)
{
    deed_free(view->asked);
    view->asked = deed;
    view->typed_count = 0;
}

static void confirmed(struct view *base, int tag)
{
    (void)tag;
    deed_start(as_review(base), take_ptr(&as_review(base)->asked));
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
        deed_start(view, deed);
        return;
    }
    AUTO_FREE char *question =
        xasprintf("%s\n\nThis is flagged: %s.\n\nApply it?", deed->what, flag);
    deed->how.flagged = true;
    ask(view, deed, "Flagged", question);
}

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
    deed_start(view, deed);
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
        deed_start(view, deed_new(view, DEED_UNDO, NULL));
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
