/* Search through the hunks of every listed file, on a worker. */
#include <ctype.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "tui/screens/review/state.h"

/* Orders matches as the unified diff shows them: removed lines come before those added there. */
struct position {
    size_t new_byte;
    size_t old_byte; /* SIZE_MAX for a position in the new text */
};

struct search_job {
    struct snapshot *snapshot;
    struct page *page; /* the cursor's, or NULL */
    char *needle;
    int direction;
    size_t context;
    uint32_t *entries; /* in the order to search them */
    size_t entry_count;
    bool from_cursor; /* the first and the last of them are the page's */
    struct position from;

    size_t found_at; /* in `entries`, or SIZE_MAX */
    struct place found;
    bool cancelled;
};

/* One pass over one file: finds the first match from a position on, or the last one before it. */
struct scan {
    const struct diff *diff;
    const char *needle;
    bool forward;
    struct position from, best; /* forwards, a match at `from` counts */
    bool found;
};

size_t search_text(struct diff_text text, size_t from, const char *needle)
{
    size_t len = strlen(needle);
    bool any_case = true;
    for (size_t i = 0; i < len; i++)
        any_case = any_case && !isupper((unsigned char)needle[i]);
    if (from + len > text.len)
        return SIZE_MAX;
    if (!any_case) {
        const char *match = memmem(text.data + from, text.len - from, needle, len);
        return match ? (size_t)(match - text.data) : SIZE_MAX;
    }
    for (size_t at = from; at + len <= text.len; at++)
        if ((text.data[at] | 0x20) == (needle[0] | 0x20) &&
            strncasecmp(text.data + at, needle, len) == 0)
            return at;
    return SIZE_MAX;
}

static bool is_before(struct position a, struct position b)
{
    return a.new_byte != b.new_byte ? a.new_byte < b.new_byte : a.old_byte < b.old_byte;
}

static struct position position_in(const struct diff_edit *removed, size_t byte)
{
    return removed ? (struct position){ removed->bytes.new_first, byte }
                   : (struct position){ byte, SIZE_MAX };
}

/* Scans part of the new text, or of the lines that an edit removed. True ends the pass. */
static bool scan_stretch(struct scan *scan, const struct diff_edit *removed, size_t at, size_t end)
{
    struct diff_text text =
        diff_slice(removed ? scan->diff->old_text : scan->diff->new_text, 0, end);
    if (scan->forward && is_before(position_in(removed, end), scan->from))
        return false;
    for (; (at = search_text(text, at, scan->needle)) != SIZE_MAX; at++) {
        struct position match = position_in(removed, at);
        if (is_before(match, scan->from) == scan->forward) {
            if (scan->forward)
                continue;
            return true;
        }
        scan->best = match;
        scan->found = true;
        if (scan->forward)
            return true;
    }
    return false;
}

static void scan_hunks(struct scan *scan, size_t context)
{
    for (struct diff_hunk hunk = { 0 }; diff_next_hunk(scan->diff, context, &hunk);) {
        size_t at = hunk.bytes.new_first;
        for (size_t i = hunk.first_edit; i < hunk.end_edit; i++) {
            const struct diff_edit *edit = &scan->diff->edits[i];
            if (scan_stretch(scan, NULL, at, edit->bytes.new_first) ||
                scan_stretch(scan, edit, edit->bytes.old_first, edit->bytes.old_end))
                return;
            at = edit->bytes.new_first;
        }
        if (scan_stretch(scan, NULL, at, hunk.bytes.new_end))
            return;
    }
}

static bool search_diff(struct search_job *job, const struct diff *diff, bool from_cursor)
{
    struct scan scan = { diff, job->needle, job->direction > 0, job->from };
    if (!from_cursor)
        scan.from = scan.forward ? (struct position){ 0 } : (struct position){ SIZE_MAX, SIZE_MAX };
    scan_hunks(&scan, job->context);
    if (!scan.found)
        return false;
    bool is_old = scan.best.old_byte != SIZE_MAX;
    struct diff_text text = is_old ? diff->old_text : diff->new_text;
    size_t byte = is_old ? scan.best.old_byte : scan.best.new_byte;
    size_t start = diff_previous_line(text, byte + 1);
    job->found = (struct place){ PLACE_EXACT, is_old ? LAYOUT_OLD : LAYOUT_NEW,
                                 diff_count_lines(diff_slice(text, 0, start)), byte - start };
    return true;
}

static bool search_entry(struct search_job *job, size_t entry)
{
    AUTO_SIDES struct diff_side sides[2] = SIDES_INIT;
    AUTO_DIFF struct diff diff = { 0 };
    if (snapshot_sides(job->snapshot, entry, COMPARE_HOST_AGENT, sides, NULL) < 0 ||
        diff_side_is_binary(&sides[0]) || diff_side_is_binary(&sides[1]))
        return false;
    return diff_compute(&diff, diff_side_text(&sides[0]), diff_side_text(&sides[1]), NULL) == 0 &&
           search_diff(job, &diff, false);
}

static void search_run(struct work *work, void *data)
{
    struct search_job *job = data;
    for (size_t i = 0; i < job->entry_count && !(job->cancelled = work_cancelled(work)); i++) {
        bool is_page = job->page && (i == 0 || i + 1 == job->entry_count);
        work_progress(work, i, job->entry_count);
        if (is_page ? search_diff(job, &job->page->layout.diff, i == 0 && job->from_cursor)
                    : search_entry(job, job->entries[i])) {
            job->found_at = i;
            return;
        }
    }
}

static void go_to_match(struct review_view *view, const struct search_job *job)
{
    const struct file_tree *tree = &view->snapshot->tree;
    size_t entry = job->entries[job->found_at];
    const char *path = job->snapshot->tree.entries[entry].path;
    uint32_t node =
        job->snapshot == view->snapshot ? tree->entries[entry].node : file_tree_find(tree, path);
    if (!file_tree_is_at(tree, node, path))
        return;
    if (!view->page || !str_eq(view->page->key, path) || view->page_is_due)
        files_select(view, node);
    view->in_diff = true;
    diff_pane_arrange(view);
    diff_pane_go(view, job->found);
    if (job->found_at > 0 &&
        (job->direction > 0 ? entry <= job->entries[0] : entry >= job->entries[0]))
        host_message(view->base.host, ROLE_TEXT, "The search went on from the %s",
                     job->direction > 0 ? "top" : "end");
}

static void search_done(struct view *base, void *data)
{
    struct review_view *view = as_review(base);
    AUTO_FREE struct search_job *job = data;
    view->seeking = false;
    if (job->found_at != SIZE_MAX && !base->closed)
        go_to_match(view, job);
    else if (!job->cancelled)
        host_message(base->host, ROLE_WARNING, "No hunk holds '%s'", job->needle);
    page_release(job->page);
    snapshot_release(job->snapshot);
    free(job->entries);
    free(job->needle);
    review_replay_keys(view);
}

/* Past the last match if the cursor is still on it, else the start of the cursor's line. */
static struct position cursor_position(const struct review_view *view, int direction)
{
    const struct layout *layout = diff_pane_layout(view);
    struct row row = layout_row(layout, view->pane.cursor);
    struct place place = view->pane.hit;
    bool on_match = place.kind != PLACE_NONE &&
                    layout_find_line(layout, place.side, place.line) == view->pane.cursor;
    if (!on_match)
        place = diff_pane_place(view, view->pane.cursor);
    place.offset += on_match && direction > 0;
    return position_in(place.side == LAYOUT_OLD ? &layout->diff.edits[row.edit] : NULL,
                       layout->sides[place.side].starts[place.line] + place.offset);
}

/* Every listed file from the cursor's round to it again; ignored trees only while unfolded. */
static void list_entries(const struct review_view *view, struct search_job *job)
{
    const struct file_tree *tree = &view->snapshot->tree;
    struct item item = files_current(view);
    size_t count = tree->entry_count, at = item.extra ? 0 : tree->nodes[item.node].first;
    for (size_t i = 0; i <= count; i++, at = (at + count + (size_t)job->direction) % count) {
        const struct node *node = &tree->nodes[tree->entries[at].node];
        bool hidden =
            node->ignored && node->parent != NO_NODE && *file_tree_folded(tree, node->parent);
        if (!hidden && file_tree_matches(tree, at, at + 1))
            *ARRAY_PUSH(job->entries, job->entry_count) = (uint32_t)at;
    }
}

void search_step(struct review_view *view, int direction)
{
    if (!view->search) {
        search_ask(view);
        return;
    }
    if (view->seeking)
        return;
    struct search_job *job = xmalloc(sizeof *job);
    *job = (struct search_job){ .snapshot = snapshot_hold(view->snapshot),
                                .needle = xstrdup(view->search),
                                .direction = direction,
                                .context = view->whole_file ? LAYOUT_WHOLE_FILE : view->context,
                                .found_at = SIZE_MAX };
    if (view->snapshot->tree.row_count > 0)
        list_entries(view, job);
    if (diff_pane_layout(view) && view->stale != STALE_GONE) {
        job->page = page_hold(view->page);
        job->from_cursor = view->in_diff;
        job->from = cursor_position(view, direction);
    }
    view->seeking = true;
    view->busy_since_ms = clock_monotonic_ms();
    host_work(&view->base, "Searching", search_run, search_done, job);
}

static void search_edited(struct view *base, enum line_event event, const char *text)
{
    struct review_view *view = as_review(base);
    free(view->search);
    view->search = event != LINE_CANCELLED && *text ? xstrdup(text) : NULL;
    view->pane.hit = (struct place){ 0 };
    if (event == LINE_ACCEPTED && view->search)
        search_step(view, 1);
}

void search_ask(struct review_view *view)
{
    view->typed_count = 0;
    host_read_line(&view->base, "/", NULL, search_edited);
}
