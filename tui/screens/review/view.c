/* The review view's keys and life. Keys that arrive while a decision or a load is under way wait
 * their turn, so typing fast gives the same result as typing slowly. */
#include "diffview/patch.h"
#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "tui/screens/review.h"
#include "tui/screens/review/deed.h"

/* Work that lasts longer than this no longer holds up moving around. */
#define MOVE_PATIENCE_MS 100
/* After this, a key is no longer taken to be meant for the screen that will follow. */
#define TYPE_AHEAD_MS 2000
#define MAX_CONTEXT 1000

static const struct binding bindings[] = {
    { "a", ACT_APPLY, "apply", "Apply the file, folder, hunk or lines", "apply" },
    { "d", ACT_DISCARD, "discard", "Discard them", "discard" },
    { "u", ACT_UNDO, "undo", "Take the last decision back", "undo" },
    { "r", ACT_RELOAD, "reload", "Show the newest version", "reload" },
    { "m", ACT_RESOLVE, "resolve", "Settle a conflict: merge, or pick a side", "merge" },
    { "Enter", ACT_OPEN, "open", "Open the file, folder, commit or fold", "open" },
    { "v", ACT_MARK, "mark", "Mark lines", "mark" },
    { "A", ACT_APPLY_ALL, "apply-all", "Apply everything listed", "apply all" },
    { "D", ACT_DISCARD_ALL, "discard-all", "Discard everything listed", NULL },
    { "Esc", ACT_BACK, "back", "Drop the marks, search or filter; go back", "back" },
    { "q", ACT_QUIT, "quit", "Leave; the rest stays staged", "quit" },
    LIST_BINDINGS,
    { "Tab Shift-Tab", ACT_SWITCH, "switch", "Switch between the list and the diff", NULL },
    { "h Left", ACT_LEFT, "left", "Fold a folder; scroll left", NULL },
    { "l Right", ACT_RIGHT, "right", "Unfold a folder; scroll right", NULL },
    { "] Space", ACT_NEXT_HUNK, "next-hunk", "Go to the next hunk", "next hunk" },
    { "[", ACT_PREVIOUS_HUNK, "previous-hunk", "Go to the previous hunk", NULL },
    { "}", ACT_NEXT_FILE, "next-file", "Go to the next file", NULL },
    { "{", ACT_PREVIOUS_FILE, "previous-file", "Go to the previous file", NULL },
    { "J", ACT_SCROLL_DOWN, "scroll-down", "Scroll the diff down", NULL },
    { "K", ACT_SCROLL_UP, "scroll-up", "Scroll the diff up", NULL },
    { "o", ACT_FOLD_ALL, "fold-all", "Fold or unfold every folder", NULL },
    { "f", ACT_FILTER, "filter", "Filter the list by path", "filter" },
    { "/", ACT_SEARCH, "search", "Search the diffs", "search" },
    { "n", ACT_NEXT_MATCH, "next-match", "Go to the next match", NULL },
    { "N", ACT_PREVIOUS_MATCH, "previous-match", "Go to the previous match", NULL },
    { "e", ACT_EDIT, "edit", "Edit the staged version", "edit" },
    { "t", ACT_NOTE, "note", "Tell the agent about the hunk", "tell agent" },
    { "y", ACT_COPY, "copy", "Copy the path, hunk or lines", NULL },
    { "+ =", ACT_MORE_CONTEXT, "more-context", "Show more context", NULL },
    { "-", ACT_LESS_CONTEXT, "less-context", "Show less context", NULL },
    { "x", ACT_WHOLE_FILE, "whole-file", "Show the whole file, or just hunks", NULL },
    { "s", ACT_SPLIT, "split", "Side by side, or unified", "split" },
    { "w", ACT_WRAP, "wrap", "Wrap long lines, or cut them", NULL },
    { "z", ACT_ZOOM, "zoom", "Give the diff the full width", NULL },
    { "c", ACT_COMPARE, "compare", "In a conflict, compare other versions", "compare" },
};
const struct key_table review_keys = KEY_TABLE("review", "Review", bindings);

const char *review_key(const struct review_view *view, int action, char name[KEY_NAME_MAX])
{
    return keymap_label(host_keymap(view->base.host), &review_keys, action, name);
}

static bool is_decision(int action)
{
    return action >= ACT_APPLY && action <= ACT_EDIT;
}

struct commit_job {
    struct snapshot *snapshot;
    const struct extra *extra;
    struct diff_set *set;
    struct error err;
};

static void commit_run(struct work *work, void *data)
{
    (void)work;
    struct commit_job *job = data;
    snapshot_commit_set(job->snapshot, job->extra, &job->set, &job->err);
}

static void commit_done(struct view *base, void *data)
{
    struct review_view *view = as_review(base);
    AUTO_FREE struct commit_job *job = data;
    view->seeking = false;
    if (job->set && !base->closed) {
        struct review_view *inner =
            as_review(review_view_of_set(base->host, job->extra->label, job->set));
        inner->split = view->split;
        inner->wrap = view->wrap;
        inner->context = view->context;
        view->inner = inner;
        view->inner_source = job->snapshot;
        view_resize(&inner->base, base->width, base->height);
    } else {
        if (!job->set)
            host_message(base->host, ROLE_ERROR, "%s", job->err.message);
        diff_set_free(job->set);
        snapshot_release(job->snapshot);
    }
    review_replay_keys(view);
}

static void open_commit(struct review_view *view, const struct extra *extra)
{
    struct commit_job *job = xmalloc(sizeof *job);
    *job = (struct commit_job){ snapshot_hold(view->snapshot), extra };
    view->seeking = true;
    view->busy_since_ms = clock_monotonic_ms();
    host_work(&view->base, NULL, commit_run, commit_done, job);
}

static void close_commit(struct review_view *view)
{
    view_free(take_ptr(&view->inner));
    snapshot_release(take_ptr(&view->inner_source));
}

static void focus_diff(struct review_view *view, bool in_diff)
{
    struct item item = files_current(view);
    view->in_diff = in_diff && (item.file || item.extra);
    view->pane.marking = false;
    diff_pane_arrange(view);
}

static void go_back(struct review_view *view)
{
    if (view->pane.marking)
        view->pane.marking = false;
    else if (view->search)
        free(take_ptr(&view->search));
    else if (view->in_diff)
        focus_diff(view, false);
    else if (view->filter)
        files_set_filter(view, NULL);
    else if (!view->session_id)
        view_close(&view->base);
}

static void compare_next(struct review_view *view)
{
    const struct entry *file = files_current(view).file;
    if (!file || !file->conflict || file->change->base_lost) {
        host_message(view->base.host, ROLE_TEXT, "%s",
                     file && file->conflict ? "The original is not at hand to compare with"
                                            : "Only a file in conflict has other versions");
        return;
    }
    view->comparison = (view->comparison + 1) % COMPARISONS;
    view->stale = FRESH;
    load_page(view);
}

static void set_option(struct review_view *view, int action)
{
    if (action == ACT_MORE_CONTEXT || action == ACT_LESS_CONTEXT) {
        size_t lines = view->context;
        view->context = action == ACT_MORE_CONTEXT
                            ? MIN(lines < 3 ? lines + 1 : 2 * lines, MAX_CONTEXT)
                        : lines > 3 ? MAX(lines / 2, 3)
                                    : lines - (lines > 0);
        view->whole_file = false;
        host_message(view->base.host, ROLE_TEXT, "%zu line%s of context", view->context,
                     view->context == 1 ? "" : "s");
    }
    view->whole_file ^= action == ACT_WHOLE_FILE;
    view->split ^= action == ACT_SPLIT;
    view->wrap ^= action == ACT_WRAP;
    view->zoom ^= action == ACT_ZOOM;
    view->pane.pan = 0;
    diff_pane_arrange(view);
    const struct layout *layout = diff_pane_layout(view);
    bool too_narrow = action == ACT_SPLIT && view->split && layout && !layout->split;
    if (too_narrow || (action == ACT_ZOOM && view->zoom))
        focus_diff(view, true);
    if (too_narrow && !layout->split)
        host_message(view->base.host, ROLE_TEXT,
                     "Side by side needs two versions and a wide enough terminal");
}

static void perform(struct review_view *view, int action)
{
    struct item item = files_current(view);
    bool opens = !view->in_diff && (action == ACT_OPEN || action == ACT_RIGHT) && !item.folder;
    if (action == ACT_QUIT) {
        view_close(&view->base);
    } else if (action == ACT_RELOAD) {
        load_list(view, true);
    } else if (!view->snapshot) {
        return;
    } else if (action == ACT_EDIT) {
        edit_file(view);
    } else if (is_decision(action)) {
        decide_act(view, action);
    } else if (action == ACT_NOTE) {
        edit_note(view);
    } else if (action == ACT_COPY) {
        edit_copy(view);
    } else if ((opens || action == ACT_OPEN) && item.extra && item.extra->commit) {
        open_commit(view, item.extra);
    } else if (opens || action == ACT_SWITCH) {
        focus_diff(view, !view->in_diff);
    } else if (action == ACT_BACK) {
        go_back(view);
    } else if (action == ACT_NEXT_FILE || action == ACT_PREVIOUS_FILE) {
        files_step(view, action == ACT_NEXT_FILE ? 1 : -1);
    } else if (action == ACT_FILTER) {
        focus_diff(view, false);
        files_ask_filter(view);
    } else if (action == ACT_SEARCH) {
        search_ask(view);
    } else if (action == ACT_NEXT_MATCH || action == ACT_PREVIOUS_MATCH) {
        search_step(view, action == ACT_NEXT_MATCH ? 1 : -1);
    } else if (action == ACT_COMPARE) {
        compare_next(view);
    } else if (action >= ACT_MORE_CONTEXT && action <= ACT_ZOOM) {
        set_option(view, action);
    } else if (action == ACT_FOLD_ALL ||
               (!view->in_diff && (action < LIST_ACTIONS || action == ACT_OPEN ||
                                   action == ACT_LEFT || action == ACT_RIGHT))) {
        files_act(view, action);
    } else {
        diff_pane_act(view, action);
    }
}

static bool must_wait(const struct review_view *view, int action)
{
    if (view->deciding || view->seeking)
        return true;
    if (action == ACT_QUIT)
        return false;
    bool reads_page = view->in_diff || action == ACT_EDIT || action == ACT_MARK ||
                      action == ACT_SPLIT || action == ACT_NEXT_MATCH ||
                      (action >= ACT_NEXT_HUNK && action <= ACT_PREVIOUS_HUNK);
    return view->own_change || (view->page_is_due && reads_page);
}

static void act(struct view *base, int action);

void review_replay_keys(struct review_view *view)
{
    while (view->typed_count > 0 && !view->base.closed &&
           (view->inner || !must_wait(view, view->typed_ahead[0]))) {
        int action = view->typed_ahead[0];
        memmove(view->typed_ahead, view->typed_ahead + 1, --view->typed_count * sizeof action);
        if (view->inner)
            act(&view->base, action);
        else
            perform(view, action);
    }
}

static void act(struct view *base, int action)
{
    struct review_view *view = as_review(base);
    if (view->inner) {
        act(&view->inner->base, action);
        if (view->inner->base.closed)
            close_commit(view);
        return;
    }
    int64_t waited_ms = clock_monotonic_ms() - view->busy_since_ms;
    bool only_looks = !is_decision(action) && action != ACT_QUIT && action != ACT_OPEN;
    if (view->typed_count == 0 && (!must_wait(view, action) ||
                                   (only_looks && view->snapshot && waited_ms > MOVE_PATIENCE_MS)))
        perform(view, action);
    else if (view->typed_count < TYPED_AHEAD_MAX &&
             (waited_ms < TYPE_AHEAD_MS || action == ACT_QUIT))
        view->typed_ahead[view->typed_count++] = action;
    else
        host_message(base->host, ROLE_WARNING, "Still busy: that key was ignored");
}

static bool offers(const struct view *base, int action)
{
    const struct review_view *view = as_review(base);
    if (view->inner)
        return offers(&view->inner->base, action);
    struct item item = files_current(view);
    bool decides = view->session_id && view->stale == FRESH;
    bool has_lines = view->in_diff && diff_pane_layout(view);
    switch (action) {
    case ACT_APPLY:
    case ACT_DISCARD:
        return decides && (item.file || item.folder || (item.extra && item.extra->move));
    case ACT_UNDO:
        return view->session_id != NULL;
    case ACT_APPLY_ALL:
        return decides && !view->in_diff && view->list.count > 0;
    case ACT_RELOAD:
        return view->stale != FRESH || view->failure;
    case ACT_RESOLVE:
    case ACT_COMPARE:
        return item.file && item.file->conflict;
    case ACT_OPEN:
        return !view->in_diff && view->list.count > 0;
    case ACT_MARK:
    case ACT_NOTE:
        return has_lines && view->session_id;
    case ACT_EDIT:
        return decides && item.file;
    case ACT_NEXT_HUNK:
        return has_lines;
    case ACT_BACK:
        return view->in_diff || view->filter || view->search || !view->session_id;
    case ACT_FILTER:
        return !view->in_diff && view->list.count > 0;
    default:
        return action == ACT_QUIT || view->list.count > 0;
    }
}

static void on_mouse(struct view *base, const struct mouse *mouse)
{
    struct review_view *view = as_review(base);
    if (view->inner) {
        on_mouse(&view->inner->base, mouse);
        return;
    }
    struct rect list = diff_pane_geometry(view).list;
    if (!view->snapshot || view->typed_count > 0)
        return;
    if (!rect_contains(list, mouse->x, mouse->y) || mouse->kind == MOUSE_DRAG) {
        diff_pane_mouse(view, mouse);
        return;
    }
    size_t before = view->list.cursor;
    bool clicked = list_mouse(&view->list, mouse, mouse->y - list.y - 1);
    if (clicked || view->list.cursor != before) {
        focus_diff(view, false);
        files_moved(view);
    }
    if (clicked && files_current(view).folder)
        files_act(view, ACT_OPEN);
}

static void resize(struct view *base)
{
    struct review_view *view = as_review(base);
    if (view->inner)
        view_resize(&view->inner->base, base->width, base->height);
    files_resize(view);
    diff_pane_arrange(view);
}

static void prepare(struct view *base)
{
    struct review_view *view = as_review(base);
    load_before_frame(view);
    if (view->inner)
        load_before_frame(view->inner);
}

static void tick(struct view *base)
{
    as_review(base)->page_is_slow = true;
}

static void refresh(struct view *base)
{
    load_list(as_review(base), false);
}

static void draw(const struct view *base, struct canvas *canvas)
{
    const struct review_view *view = as_review(base);
    review_draw(view->inner ? view->inner : view, canvas);
}

static void destroy(struct view *base)
{
    struct review_view *view = as_review(base);
    close_commit(view);
    load_finish(view);
    deed_free(view->asked);
    page_release(view->page);
    snapshot_release(view->snapshot);
    free(view->session_id);
    free(view->title);
    free(view->failure);
    free(view->filter);
    free(view->note_spot);
    free(view->wanted_path);
    free(view->search);
    free(view);
}

static const struct view_ops ops = {
    .keys = &review_keys,
    .act = act,
    .offers = offers,
    .mouse = on_mouse,
    .resize = resize,
    .tick = tick,
    .refresh = refresh,
    .prepare = prepare,
    .draw = draw,
    .destroy = destroy,
};

static struct review_view *view_new(struct host *host, const char *title)
{
    struct review_view *view = xmalloc(sizeof *view);
    *view = (struct review_view){ .title = xstrdup(title),
                                  .wrap = true,
                                  .context = PATCH_DEFAULT_CONTEXT };
    view_init(&view->base, &ops, host);
    return view;
}

struct view *review_view_new(struct host *host, const struct session *session)
{
    struct review_view *view = view_new(host, session->name ? session->name : "Changes");
    view->session_id = xstrdup(session->id);
    load_list(view, true);
    return &view->base;
}

struct view *review_view_of_set(struct host *host, const char *title, struct diff_set *set)
{
    struct review_view *view = view_new(host, title);
    files_adopt(view, snapshot_of_set(set), true);
    return &view->base;
}

void review_view_select(struct view *base, const char *path)
{
    struct review_view *view = as_review(base);
    const struct file_tree *tree = view->snapshot ? &view->snapshot->tree : NULL;
    uint32_t node = tree ? file_tree_find(tree, path) : 0;
    bool listed = tree && file_tree_is_at(tree, node, path);
    close_commit(view);
    free(view->wanted_path);
    view->wanted_path = listed ? NULL : xstrdup(path);
    if (listed)
        files_select(view, node);
}
