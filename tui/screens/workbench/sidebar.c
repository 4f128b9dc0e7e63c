/* The list of sessions, and below it the selected one's changes. */
#include <stdio.h>

#include "engine/base/mem.h"
#include "tui/screens/workbench/state.h"
#include "tui/widgets/change_row.h"

#define MIN_SESSION_ROWS 3

struct standing_look standing_look(const struct entry *entry)
{
    static const struct standing_look looks[] = {
        [STANDING_WORKING] = { "●", "working", ROLE_ACCENT },
        [STANDING_IDLE] = { "○", "idle", ROLE_MUTED },
        [STANDING_WAITING] = { "!", "waiting", ROLE_PROMPT },
        [STANDING_PAUSED] = { "‖", "paused", ROLE_WARNING },
        [STANDING_DONE] = { "✓", "done", ROLE_SUCCESS },
        [STANDING_FAILED] = { "✗", "", ROLE_FILE_DELETED },
        [STANDING_INTERRUPTED] = { "✗", "interrupted", ROLE_FILE_DELETED },
    };
    struct standing_look look = looks[entry_standing(entry)];
    if (!look.word[0])
        snprintf(look.word, sizeof look.word, "exit %d", entry->session->exit_code);
    return look;
}

struct rect sidebar_sessions_box(const struct workbench *bench)
{
    struct rect box = bench->layout.sidebar;
    int wanted = MAX((int)bench->list.count, MIN_SESSION_ROWS) + 2;
    if (bench->selected && bench->tab != TAB_CHANGES && box.height >= 12)
        box.height = MIN(wanted, box.height * 3 / 5);
    return box;
}

static struct rect changes_box(const struct workbench *bench)
{
    struct rect box = bench->layout.sidebar;
    int above = sidebar_sessions_box(bench).height;
    return (struct rect){ box.x, box.y + above, box.width, box.height - above };
}

static void draw_session(const struct entry *entry, struct canvas *rows, int y)
{
    struct standing_look look = standing_look(entry);
    int right = rows->width - 1;
    row_put_text(rows, &right, y, look.role, look.word);
    if (entry->change_count) {
        right = MIN(right, rows->width - 9);
        row_put_count(rows, &right, y, ROLE_FILE_MODIFIED, "+", entry->change_count);
    }
    canvas_text(rows, 1, y, look.role, look.symbol);
    canvas_fit(rows, 3, y, right - 3, entry->unread ? ROLE_PROMPT : ROLE_TEXT,
               entry_label(entry).text);
}

static void draw_sessions(const struct workbench *bench, struct canvas *canvas)
{
    const struct list *list = &bench->list;
    struct rect box = sidebar_sessions_box(bench);
    AUTO_BUF struct buf title = { 0 };
    buf_add_str(&title, "Sessions");
    if (bench->filter)
        buf_printf(&title, " with '%s'", bench->filter);
    else if (list->count > (size_t)list->height)
        buf_printf(&title, " %zu of %zu", list->cursor + 1, list->count);
    struct canvas rows = canvas_box(canvas, box, title.data, bench->on_sessions && !bench->form);
    for (size_t i = list->top; i < list_end(list); i++)
        draw_session(bench->rows[i], &rows, (int)(i - list->top));
    if (!list->count)
        canvas_text(&rows, 1, 0, ROLE_MUTED, bench->filter ? "None matches." : "None yet.");
    list_draw_cursor(list, &rows, bench->on_sessions);
    list_draw_scrollbar(list, canvas, box);
}

static enum role role_of(const struct tally_row *row)
{
    if (row->conflict || row->flagged)
        return row->conflict ? ROLE_FILE_CONFLICT : ROLE_FILE_FLAGGED;
    return row->letter ? change_letter_role(row->letter) : ROLE_FOLDER;
}

static void draw_change(const struct tally_row *row, struct canvas *rows, int y)
{
    int right = rows->width - 1;
    if (row->folded)
        row_put_count(rows, &right, y, ROLE_MUTED, "", row->folded);
    row_put_lines(rows, &right, y, &row->lines);
    canvas_text(rows, 1, y, role_of(row), row->letter ? (char[]){ row->letter, 0 } : "▸");
    canvas_fit_tail(rows, 3, y, right - 3, row->conflict || row->flagged ? role_of(row) : ROLE_TEXT,
                    row->path);
}

/* The last line is kept for the count of what does not fit. */
static size_t changes_shown(const struct workbench *bench)
{
    size_t room = (size_t)MAX(changes_box(bench).height - 2, 1);
    const struct tally *tally = &bench->tally;
    return tally->row_count + (tally->unlisted > 0) <= room ? tally->row_count : room - 1;
}

static void draw_changes(const struct workbench *bench, struct canvas *canvas)
{
    const struct tally *tally = &bench->tally;
    struct canvas rows = canvas_box(canvas, changes_box(bench), "Changes", false);
    size_t shown = changes_shown(bench), rest = tally->changes;
    for (size_t i = 0; i < shown; i++) {
        draw_change(&tally->rows[i], &rows, (int)i);
        rest -= tally->rows[i].letter == TALLY_MOVE ? 0 : MAX(tally->rows[i].folded, 1);
    }
    if (rest)
        canvas_printf(&rows, 3, (int)shown, ROLE_MUTED, "and %zu more", rest);
    else if (!shown && bench->tallied)
        canvas_text(&rows, 1, 0, ROLE_MUTED, "Nothing staged.");
}

const char *sidebar_path_at(const struct workbench *bench, int y)
{
    int row = y - changes_box(bench).y - 1;
    return row >= 0 && (size_t)row < changes_shown(bench) ? bench->tally.rows[row].path : NULL;
}

void sidebar_draw(const struct workbench *bench, struct canvas *canvas)
{
    draw_sessions(bench, canvas);
    draw_changes(bench, canvas);
}
