/* What leaves the view: a file for the editor, a note for the agent, text for the clipboard. */
#include <fcntl.h>
#include <stdio.h>

#include "diffview/words.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/spawn.h"
#include "engine/base/text.h"
#include "engine/base/tree.h"
#include "tui/screens/review/state.h"

#define MAX_COPIED_BYTES (1U << 20)
#define MAX_NAME_BYTES 100

/* Those that take "+LINE". */
static const char *const line_editors[] = { "vi",    "vim", "nvim", "nano", "emacs", "emacsclient",
                                            "micro", "kak", "hx",   "joe",  "mg",    "vis" };

struct editing {
    const char *path;
    size_t line;
    struct error err;
};

static const char *editor_command(void)
{
    const char *visual = getenv("VISUAL"), *editor = getenv("EDITOR");
    return visual && *visual ? visual : editor && *editor ? editor : "vi";
}

static int run_editor(void *data)
{
    struct editing *editing = data;
    const char *command = editor_command();
    AUTO_FREE char *program = xstrndup(command, strcspn(command, " "));
    char line[32] = "";
    for (size_t i = 0; i < ARRAY_LEN(line_editors); i++)
        if (str_eq(path_name(program), line_editors[i]))
            snprintf(line, sizeof line, "+%zu", editing->line + 1);
    /* The setting is a shell command, as it is for git. The agent's name is only ever "$1". */
    AUTO_FREE char *script = xasprintf("%s %s \"$1\"", command, line);
    char *argv[] = { "sh", "-c", script, "sh", (char *)editing->path, NULL };
    pid_t pid = spawn_start(&(struct spawn){ .argv = argv }, &editing->err);
    return pid < 0 ? pid : spawn_wait(pid);
}

/* A private copy in a folder of its own. Its name keeps the ending, for the editor's colours, but
 * is never one that an editor would load settings from. Returns the path, or NULL. */
static char *write_copy(const struct session *session, const char *name, struct diff_text text,
                        struct error *err)
{
    AUTO_FREE char *folder = path_join(session->dir, "edit-XXXXXX");
    size_t len = strlen(name);
    AUTO_FREE char *plain = xasprintf("staged-%s", name + len - MIN(len, MAX_NAME_BYTES));
    for (char *c = plain; *c; c++)
        if (!words_is_word_byte(*c) && *c != '.' && *c != '-')
            *c = '_';
    AUTO_FD int folder_fd = mkdtemp(folder) ? open(folder, O_DIRECTORY | O_CLOEXEC) : -1;
    if (folder_fd < 0) {
        error_set(err, errno, "cannot make a copy to edit in '%s'", session->dir);
        return NULL;
    }
    if (tree_write_file(folder_fd, plain, text.len ? text.data : "", text.len, false, err) == 0)
        return path_join(folder, plain);
    rmdir(folder);
    return NULL;
}

void edit_remove_copy(const char *path)
{
    AUTO_FREE char *folder = path_parent(path);
    AUTO_FREE char *session_dir = path_parent(folder);
    AUTO_FD int fd = open(session_dir, O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        tree_remove(fd, path_name(folder));
}

/* The line of the staged version that is nearest the row. */
static size_t new_line_at(const struct layout *layout, size_t index)
{
    struct row row = layout_row(layout, index);
    return row.line[LAYOUT_NEW] != LAYOUT_NO_LINE ? row.line[LAYOUT_NEW]
                                                  : layout->diff.edits[row.edit].lines.new_first;
}

void edit_file(struct review_view *view)
{
    struct host *host = view->base.host;
    const struct entry *file = decide_file(view);
    const struct page *page = view->page;
    if (!file)
        return;
    if (!page || !page->is_text || !S_ISREG(file->change->agent.mode) ||
        page->comparison == COMPARE_BASE_HOST) {
        host_message(host, ROLE_WARNING, "Only a staged text file that is on show can be edited");
        return;
    }
    struct diff_text staged = diff_side_text(&page->sides[LAYOUT_NEW]);
    struct editing editing = { 0 };
    AUTO_FREE char *path =
        write_copy(view->snapshot->session, path_name(file->path), staged, &editing.err);
    editing.path = path;
    editing.line =
        diff_pane_layout(view) ? new_line_at(diff_pane_layout(view), view->pane.cursor) : 0;
    view->typed_count = 0;
    int status = path ? host_suspend(host, run_editor, &editing) : -1;

    AUTO_BUF struct buf edited = { 0 };
    AUTO_FD int fd = status >= 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    int rc = fd < 0 ? -errno : io_read_all(fd, &edited, DIFF_MAX_TEXT_BYTES);
    bool same = diff_text_equal(staged, (struct diff_text){ edited.data, edited.len });
    if (status < 0)
        host_message(host, ROLE_ERROR, "%s", editing.err.message);
    else if (rc < 0)
        host_message(host, ROLE_ERROR, "Cannot read your edit in %s: %s", path, strerror(-rc));
    else if (status > 0)
        host_message(host, ROLE_WARNING, "'%s' ended with status %d, so nothing was staged. %s%s",
                     editor_command(), status, same ? "Set EDITOR to choose another." : "See ",
                     same ? "" : path);
    else if (same)
        host_message(host, ROLE_TEXT, "The file was not changed");
    else
        decide_replace(view, file, &edited, path);
    if (path && (status < 0 || (rc >= 0 && same)))
        edit_remove_copy(path);
}

/* "src/cart.c:12-15", on one line and with nothing in it that a prompt could act on. */
static char *describe_spot(const struct review_view *view)
{
    const struct layout *layout = diff_pane_layout(view);
    AUTO_FREE char *key = files_key(view);
    const struct extra *extra = files_current(view).extra;
    const char *name = view->page && !view->page_is_due ? view->page->title
                       : extra                          ? extra->label
                                                        : key;
    struct buf spot = { 0 };
    text_add_visible(&spot, name ? name : "", name ? strlen(name) : 0, NULL);
    if (view->in_diff && layout && view->page->is_text && layout->diff.new_text.len > 0) {
        struct row_span rows = diff_pane_chosen_rows(view);
        size_t first = new_line_at(layout, rows.first), last = new_line_at(layout, rows.end - 1);
        buf_printf(&spot, ":%zu", MIN(first, last) + 1);
        if (last != first)
            buf_printf(&spot, "-%zu", MAX(first, last) + 1);
    }
    return buf_take(&spot);
}

static void note_written(struct view *base, enum line_event event, const char *text)
{
    struct review_view *view = as_review(base);
    if (event != LINE_ACCEPTED || !*text)
        return;
    AUTO_FREE char *note = xasprintf("%s: %s", view->note_spot, text);
    view->pane.marking = false;
    if (host_send_to_agent(base->host, note)) {
        host_message(base->host, ROLE_SUCCESS, "The note is at the agent's prompt, not yet sent");
    } else {
        host_copy(base->host, note, strlen(note));
        host_message(base->host, ROLE_TEXT, "No agent is attached, so the note was copied");
    }
}

void edit_note(struct review_view *view)
{
    free(view->note_spot);
    view->note_spot = describe_spot(view);
    view->typed_count = 0;
    AUTO_FREE char *label = xasprintf("Note on %s:", path_name(view->note_spot));
    if (*view->note_spot)
        host_read_line(&view->base, label, NULL, note_written);
}

/* The staged lines among the chosen rows; the removed ones if there are no others. */
static void copy_lines(const struct review_view *view, enum layout_side side, struct buf *out)
{
    const struct layout *layout = diff_pane_layout(view);
    struct row_span rows = diff_pane_chosen_rows(view);
    for (size_t i = rows.first; i < rows.end && out->len <= MAX_COPIED_BYTES; i++) {
        struct row row = layout_row(layout, i);
        struct diff_text line = row.shows[side] ? layout_line(layout, side, row.line[side])
                                                : (struct diff_text){ "", 0 };
        text_add_visible(out, line.data, MIN(line.len, MAX_COPIED_BYTES + 1), "\t\r\n");
    }
}

void edit_copy(struct review_view *view)
{
    AUTO_BUF struct buf text = { 0 };
    bool lines = view->in_diff && diff_pane_layout(view);
    if (lines) {
        copy_lines(view, LAYOUT_NEW, &text);
        if (text.len == 0)
            copy_lines(view, LAYOUT_OLD, &text);
    } else {
        AUTO_FREE char *spot = describe_spot(view);
        buf_add_str(&text, spot);
    }
    view->pane.marking = false;
    if (text.len > MAX_COPIED_BYTES) {
        host_message(view->base.host, ROLE_WARNING, "Nothing was copied: the limit is 1 MiB");
    } else if (text.len > 0) {
        host_copy(view->base.host, text.data, text.len);
        host_message(view->base.host, ROLE_TEXT, "Copied %s", lines ? "the lines" : text.data);
    }
}
