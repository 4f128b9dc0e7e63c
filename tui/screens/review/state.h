/* What the files of the review view share.
 *
 *   view.c    keys, and those typed ahead    load.c    snapshots and pages, on workers
 *   files.c   moving in the list             counts.c  changed lines, on a worker
 *   pane.c    moving in the diff             decide.c  what a deciding key means
 *   search.c  search across files            deed.c    carrying a decision out
 *   edit.c    editor, notes and clipboard    draw.c, draw_diff.c, line.c
 *
 * A decision acts on the version in the view's snapshot, and never while the pane shows another. */
#pragma once

#include <uthash.h>

#include "engine/base/loop.h"
#include "tui/screens/review/page.h"
#include "tui/widgets/list.h"

#define TYPED_AHEAD_MAX 32
#define LINE_MAX_BYTES 4096 /* of one line on the screen at a time */

enum action {
    ACT_APPLY = LIST_ACTIONS,
    ACT_DISCARD,
    ACT_APPLY_ALL,
    ACT_DISCARD_ALL,
    ACT_UNDO,
    ACT_RESOLVE,
    ACT_EDIT,
    ACT_NOTE,
    ACT_COPY,
    ACT_MARK,
    ACT_OPEN,
    ACT_SWITCH,
    ACT_BACK,
    ACT_LEFT,
    ACT_RIGHT,
    ACT_NEXT_HUNK,
    ACT_PREVIOUS_HUNK,
    ACT_NEXT_FILE,
    ACT_PREVIOUS_FILE,
    ACT_SCROLL_DOWN,
    ACT_SCROLL_UP,
    ACT_FOLD_ALL,
    ACT_FILTER,
    ACT_SEARCH,
    ACT_NEXT_MATCH,
    ACT_PREVIOUS_MATCH,
    ACT_MORE_CONTEXT,
    ACT_LESS_CONTEXT,
    ACT_WHOLE_FILE,
    ACT_SPLIT,
    ACT_WRAP,
    ACT_ZOOM,
    ACT_COMPARE,
    ACT_RELOAD,
    ACT_QUIT,
};

/* The changed lines of one version. */
struct count {
    bool known;
    uint64_t stamp;
    struct diff_counts lines;
};

/* What is remembered of a path from one snapshot to the next. */
struct memo {
    bool seen;
    uint64_t seen_stamp;
    struct count count;
    bool has_fold, folded;
    UT_hash_handle hh;
    char key[];
};

/* The row under the list's cursor. At most one of the three is set; none if the list is empty. */
struct item {
    const struct entry *file;
    const struct node *folder;
    const struct extra *extra;
    uint32_t node;
};

/* A spot in a file's diff that outlasts a new arrangement of its rows. */
struct place {
    enum {
        PLACE_NONE,
        PLACE_EXACT,
        PLACE_NEXT_CHANGE, /* the first changed line from here on */
        PLACE_LAST_HUNK
    } kind;
    enum layout_side side;
    size_t line, offset; /* `offset` counts bytes into the line */
};

struct diff_pane {
    size_t cursor, top; /* rows */
    size_t anchor;      /* the other end of the marked rows */
    bool marking;
    int pan;           /* columns, when lines are not wrapped */
    struct place peek; /* where one line that is too long to show whole is shown from */
    struct place hit;  /* the search's last */
};

enum staleness {
    FRESH,
    STALE_CHANGED, /* the pane shows an older version than the list */
    STALE_GONE,    /* the row left the list, and another is under the cursor */
};

/* A version that was shown, still to be recorded. */
struct sighting {
    struct snapshot *snapshot;
    size_t entry; /* SIZE_MAX: the ref moves */
};

struct review_view {
    struct view base;
    char *session_id; /* NULL in a read-only view */
    char *title;
    struct snapshot *snapshot; /* NULL until the first is loaded */
    char *failure;             /* of the last load */
    struct memo *memos;

    struct list list; /* the tree's rows, then the extras */
    char *filter;
    bool all_folded;
    char *wanted_path; /* to select once it is listed */

    struct page *page;
    struct diff_pane pane;
    struct place arrival; /* in the page that is being loaded */
    enum staleness stale;
    enum comparison comparison;
    bool in_diff, split, wrap, zoom, whole_file;
    size_t context;
    char *search;
    char *note_spot; /* what the note being typed is about */

    struct review_view *inner; /* a commit that is open, in place of this view */
    struct snapshot *inner_source;

    /* Work in flight. */
    bool listing, noticed, relist, counting, deciding;
    bool seeking;      /* a match, or a commit's files */
    bool own_change;   /* the next snapshot follows the user's own action */
    bool undone;       /* and that was an undo */
    bool page_is_slow; /* so the one before it is no longer shown */
    bool page_is_due;  /* the pane does not show the cursor's row yet */
    size_t page_jobs;
    uint64_t page_request, page_started; /* serial numbers */
    int64_t busy_since_ms;
    struct sighting undrawn; /* the page, until a frame has shown it */
    struct sighting *sightings;
    size_t sighting_count;
    struct watch notices; /* from the supervisor; owns its descriptor */
    struct deed *asked;   /* waits for the answer to a dialog */
    int typed_ahead[TYPED_AHEAD_MAX];
    size_t typed_count;
};

static inline struct review_view *as_review(const struct view *view)
{
    return (struct review_view *)view;
}

/* view.c */
void review_replay_keys(struct review_view *view);
const char *review_key(const struct review_view *view, int action, char name[KEY_NAME_MAX]);

/* load.c */
struct memo *memo_find(const struct review_view *view, const char *key);
struct memo *memo_get(struct review_view *view, const char *key);
/* The agent changed it after it was shown, and the new version has not been. */
bool entry_is_unseen(const struct review_view *view, const struct entry *entry);
void load_list(struct review_view *view, bool own_change);
/* After the cursor moved: starts loading its page, if the pane does not show it. */
void load_page(struct review_view *view);
/* Records what the frame will show as seen, and starts the work that only a visible view needs. */
void load_before_frame(struct review_view *view);
void load_finish(struct review_view *view); /* on the way out */

/* counts.c */
const struct count *entry_count(const struct review_view *view, const struct entry *entry);
bool entry_is_counted(const struct entry *entry); /* without being opened */
void counts_load(struct review_view *view);

/* files.c */
struct item files_item(const struct review_view *view, size_t row);
struct item files_current(const struct review_view *view);
char *files_key(const struct review_view *view); /* the cursor's, or NULL; the caller frees it */
void files_resize(struct review_view *view);
void files_adopt(struct review_view *view, struct snapshot *snapshot, bool own_change);
void files_moved(struct review_view *view); /* by the user */
void files_select(struct review_view *view, uint32_t node);
bool files_step(struct review_view *view, int direction); /* to the next or previous file */
void files_act(struct review_view *view, int action);
void files_set_filter(struct review_view *view, const char *filter);
void files_ask_filter(struct review_view *view);

/* pane.c */
struct geometry {
    struct rect list, pane; /* with their borders; the list's is empty when it is hidden */
    struct rect body;       /* the pane's rows, below the notes */
    int digits;             /* of a line number; 0 if there are none */
    bool both_numbers;
    int gutter;     /* columns before a line's text */
    int text_width; /* of one side, when split */
};
struct geometry diff_pane_geometry(const struct review_view *view);
char *diff_pane_stale_note(const struct review_view *view); /* NULL if fresh; the caller frees it */
/* The diff that the pane shows of the cursor's file, or NULL. */
struct layout *diff_pane_layout(const struct review_view *view);
void diff_pane_show(struct review_view *view, struct page *page); /* takes it */
void diff_pane_arrange(struct review_view *view); /* after a change of size or of an option */
struct place diff_pane_place(const struct review_view *view, size_t index);
void diff_pane_go(struct review_view *view, struct place place);
struct row_span
diff_pane_chosen_rows(const struct review_view *view); /* those marked, or the hunk */
void diff_pane_scroll(struct review_view *view, long rows);
void diff_pane_act(struct review_view *view, int action);
void diff_pane_mouse(struct review_view *view, const struct mouse *mouse);

/* line.c */
struct excerpt {
    size_t start; /* the first byte that is shown */
    int max_rows;
    bool is_long; /* by its length alone it may not fit, so it is shown from `start` */
};
struct excerpt line_excerpt(const struct review_view *view, const struct geometry *geometry,
                            const struct row *row, enum layout_side side);
/* Draws one side of a row from the canvas's top, or with NULL only measures. Returns its height. */
int line_draw(const struct review_view *view, const struct geometry *geometry,
              const struct row *row, enum layout_side side, struct canvas *canvas);
int line_row_height(const struct review_view *view, const struct geometry *geometry, size_t index);

/* search.c */
/* The offset of the first match from `from` on, or SIZE_MAX. Capitals make it mind the case. */
size_t search_text(struct diff_text text, size_t from, const char *needle);
void search_ask(struct review_view *view);
void search_step(struct review_view *view, int direction);

/* decide.c */
void decide_act(struct review_view *view, int action);
/* The cursor's file, if it may be acted on; otherwise says why not. */
const struct entry *decide_file(struct review_view *view);
/* Takes `bytes`, read from the editor's file, which is removed once they are staged. */
void decide_replace(struct review_view *view, const struct entry *entry, struct buf *bytes,
                    const char *edited_path);

/* edit.c */
void edit_file(struct review_view *view);
void edit_remove_copy(const char *path);
void edit_note(struct review_view *view);
void edit_copy(struct review_view *view);

/* draw.c, draw_diff.c */
void review_draw(const struct review_view *view, struct canvas *canvas);
void review_draw_diff(const struct review_view *view, const struct geometry *geometry,
                      struct canvas *canvas);
