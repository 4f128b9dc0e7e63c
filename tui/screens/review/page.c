#include "tui/screens/review/page.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

#define DUMP_LINE_BYTES 8
#define MAX_DUMP_LINES 256
#define COMPARE_STEP_BYTES ((uint64_t)64 << 20)
#define MAX_TEXT_BYTES 20000

static struct page *page_new(const char *key, const char *title, uint64_t stamp)
{
    struct page *page = xmalloc(sizeof *page);
    *page = (struct page){ .references = 1,
                           .key = xstrdup(key),
                           .title = xstrdup(title),
                           .stamp = stamp,
                           .sides = SIDES_INIT };
    return page;
}

struct page *page_hold(struct page *page)
{
    page->references++;
    return page;
}

void page_release(struct page *page)
{
    if (!page || --page->references > 0)
        return;
    layout_clear(&page->layout);
    drop_sides(&page->sides);
    buf_clear(&page->dumps[0]);
    buf_clear(&page->dumps[1]);
    for (size_t i = 0; i < page->note_count; i++)
        free(page->notes[i].text);
    free(page->notes);
    buf_clear(&page->text);
    free(page->title);
    free(page->key);
    free(page);
}

__attribute__((format(printf, 3, 4))) static void note(struct page *page, enum role role,
                                                       const char *fmt, ...)
{
    char text[2048];
    va_list args;
    va_start(args, fmt);
    vsnprintf(text, sizeof text, fmt, args);
    va_end(args);
    *ARRAY_PUSH(page->notes, page->note_count) = (struct note){ role, text_visible(text) };
}

static const char *type_name(mode_t mode)
{
    return S_ISREG(mode)                            ? "file"
           : S_ISLNK(mode)                          ? "link"
           : S_ISDIR(mode)                          ? "directory"
           : (mode & S_IFMT) == DIFF_MODE_SUBMODULE ? "submodule"
                                                    : "special file";
}

static void describe_change(struct page *page, const struct change *change)
{
    static const char *const comparing[] = { "Comparing yours (-) with the agent's (+)",
                                             "Comparing the original (-) with the agent's (+)",
                                             "Comparing the original (-) with yours (+)" };
    if (change->flagged)
        note(page, ROLE_FILE_FLAGGED, "Flagged: %s", change->flagged);
    if (change->conflict) {
        note(page, ROLE_FILE_CONFLICT, "Conflict: %s", change->conflict);
        note(page, ROLE_MUTED, "%s", comparing[page->comparison]);
    }
    if (change->refused)
        note(page, ROLE_ERROR, "Cannot be applied: %s", change->refused);
    if (change->remark)
        note(page, ROLE_WARNING, "On apply, %s", change->remark);
}

static void describe_sides(struct page *page, const struct entry *entry)
{
    mode_t old_mode = page->sides[0].mode, new_mode = page->sides[1].mode;
    mode_t mode = new_mode ? new_mode : old_mode;
    bool is_empty = page->sides[new_mode != 0].size == 0 && (S_ISREG(mode) || S_ISDIR(mode));
    if (entry->old_path)
        note(page, ROLE_FILE_RENAMED, "Renamed from %s", entry->old_path);
    if (!old_mode != !new_mode) {
        const char *sort = S_ISREG(mode) && (mode & S_IXUSR) ? "executable " : "";
        note(page, new_mode ? ROLE_FILE_ADDED : ROLE_FILE_DELETED, "%s %s%s%s",
             new_mode ? "New" : "Deleted", is_empty ? "empty " : "", sort, type_name(mode));
    } else if ((old_mode ^ new_mode) & S_IFMT) {
        note(page, ROLE_WARNING, "The %s became a %s", type_name(old_mode), type_name(new_mode));
    } else if (S_ISLNK(mode)) {
        note(page, ROLE_MUTED, "A link; this is where it points");
    } else if (old_mode != new_mode) {
        const char *effect = !S_ISREG(mode) || !((old_mode ^ new_mode) & S_IXUSR) ? ""
                             : new_mode & S_IXUSR ? ": now executable"
                                                  : ": no longer executable";
        note(page, ROLE_WARNING, "Mode %04o → %04o%s", old_mode & 07777, new_mode & 07777, effect);
    }
}

static int dump_line(const struct diff_side *side, uint64_t offset, struct buf *out,
                     struct error *err)
{
    unsigned char bytes[DUMP_LINE_BYTES];
    ssize_t got = diff_side_read(side, offset, bytes, sizeof bytes, err);
    if (got <= 0)
        return (int)got;
    buf_printf(out, "%08" PRIx64 " ", offset);
    for (ssize_t i = 0; i < got; i++)
        buf_printf(out, " %02x", bytes[i]);
    buf_printf(out, "%*s", 3 * (DUMP_LINE_BYTES - (int)got) + 2, "");
    for (ssize_t i = 0; i < got; i++)
        buf_add_char(out, bytes[i] >= ' ' && bytes[i] < 0x7f ? (char)bytes[i] : '.');
    buf_add_char(out, '\n');
    return 0;
}

/* Dumps the lines of bytes that differ, up to a limit. */
static int dump_differences(struct page *page, const struct work *work, struct error *err)
{
    const struct diff_side *sides = page->sides;
    uint64_t offset = 0, size = MAX(sides[0].size, sides[1].size);
    if (sides[0].mode && sides[1].mode)
        note(page, ROLE_TEXT,
             "Binary, %s → %s; the bytes that differ:", units_size(sides[0].size).text,
             units_size(sides[1].size).text);
    else
        note(page, ROLE_TEXT, "Binary, %s", units_size(size).text);
    for (size_t lines = 0; offset < size;) {
        if (work_cancelled(work))
            return error_say(err, ECANCELED, "cancelled");
        int rc = diff_side_compare(&sides[0], &sides[1], &offset, offset + COMPARE_STEP_BYTES, err);
        if (rc > 0 && lines++ == MAX_DUMP_LINES) {
            note(page, ROLE_WARNING, "Not shown: more differences, from byte 0x%" PRIx64 " on",
                 offset);
            return 0;
        }
        if (rc > 0) {
            offset -= offset % DUMP_LINE_BYTES;
            rc = dump_line(&sides[0], offset, &page->dumps[0], err);
            rc = rc < 0 ? rc : dump_line(&sides[1], offset, &page->dumps[1], err);
            offset += DUMP_LINE_BYTES;
        }
        if (rc < 0)
            return rc;
    }
    return 0;
}

static int lay_out(struct page *page, const struct work *work, struct error *err)
{
    struct diff_side *sides = page->sides;
    if (diff_side_is_binary(&sides[0]) || diff_side_is_binary(&sides[1])) {
        int rc = dump_differences(page, work, err);
        drop_sides(&page->sides);
        const struct buf *dumps = page->dumps;
        return rc < 0
                   ? rc
                   : layout_init(&page->layout, (struct diff_text){ dumps[0].data, dumps[0].len },
                                 (struct diff_text){ dumps[1].data, dumps[1].len }, "", err);
    }
    page->is_text = true;
    for (size_t i = 0; i < 2; i++) {
        if (S_ISLNK(sides[i].mode))
            buf_add_char(&sides[i].bytes, '\n');
        page->is_text = page->is_text && (!sides[i].mode || S_ISREG(sides[i].mode));
    }
    int rc = layout_init(&page->layout, diff_side_text(&sides[0]), diff_side_text(&sides[1]),
                         page->is_text ? page->key : "", err);
    if (page->layout.crlf)
        note(page, ROLE_MUTED, "Every line ends in CRLF");
    return rc;
}

struct page *page_of_entry(struct snapshot *snapshot, size_t index, enum comparison comparison,
                           const struct work *work)
{
    const struct entry *entry = &snapshot->tree.entries[index];
    struct page *page = page_new(entry->path, entry->path, entry->stamp);
    struct error err = { 0 };
    page->comparison = comparison;
    if (entry->change)
        describe_change(page, entry->change);
    int rc = snapshot_sides(snapshot, index, comparison, page->sides, &err);
    if (rc >= 0) {
        describe_sides(page, entry);
        rc = lay_out(page, work, &err);
    }
    if (rc < 0) {
        layout_clear(&page->layout);
        note(page, ROLE_ERROR, "Not shown: %s", err.message);
        page->is_text = false;
        page->failed = true;
    } else if (page->layout.diff.edit_count == 0 && page->sides[0].size > 0) {
        note(page, ROLE_MUTED, "The content is the same");
    }
    return page;
}

static const char *id_or_none(const struct git_id *id, char hex[GIT_ID_HEX_SIZE])
{
    return id->size ? git_id_format(id, hex) : "nothing";
}

static void describe_move(struct page *page, const struct ref_move *move, const char *session)
{
    char old_hex[GIT_ID_HEX_SIZE], new_hex[GIT_ID_HEX_SIZE];
    if (move->flag)
        note(page, ROLE_FILE_FLAGGED, "Flagged: %s", move->flag);
    if (move->problem)
        note(page, ROLE_ERROR, "Cannot be applied: %s", move->problem);
    if (move->host_moved)
        note(page, ROLE_WARNING, "Your branch has moved, so the commits will land on holdfast/%s",
             session);
    buf_printf(&page->text, "%s %s: %.12s → %.12s\n", move->ref, move_kind_name(move->kind),
               id_or_none(&move->old_id, old_hex), id_or_none(&move->new_id, new_hex));
    if (!str_eq(move->place, "."))
        buf_printf(&page->text, "In the repository %s\n", move->place);
    buf_add_char(&page->text, '\n');
    for (size_t i = 0; i < move->commit_count && page->text.len < MAX_TEXT_BYTES; i++)
        buf_printf(&page->text, "%.7s %s\n", GIT_ID_HEX(&move->commits[i].id),
                   move->commits[i].subject);
}

static void describe_commit(struct page *page, struct snapshot *snapshot, const struct extra *extra)
{
    const struct commit *commit = extra->commit;
    char date[64] = "";
    struct tm local;
    if (localtime_r(&(time_t){ commit->time_ms / 1000 }, &local))
        strftime(date, sizeof date, "%Y-%m-%d %H:%M", &local);
    note(page, ROLE_DIFF_HUNK, "%s", GIT_ID_HEX(&commit->id));
    note(page, ROLE_MUTED, "%s, %s%s", commit->author, date,
         commit->parent_count > 1 ? "; a merge, shown against its first parent" : "");
    buf_printf(&page->text, "\n%.*s", MAX_TEXT_BYTES / 2, commit->message);
    buf_add_str(&page->text, str_ends(page->text.data, "\n") ? "\n" : "\n\n");

    AUTO_DIFF_SET struct diff_set *set = NULL;
    struct error err = { 0 };
    if (snapshot_commit_set(snapshot, extra, &set, &err) < 0)
        note(page, ROLE_ERROR, "Not shown: %s", err.message);
    for (size_t i = 0; set && i < set->count && page->text.len < MAX_TEXT_BYTES; i++) {
        const struct diff_file *file = &set->files[i];
        AUTO_FREE char *path = text_visible(file->path);
        buf_printf(&page->text, "%c %s\n", snapshot_letter(file), path);
    }
}

struct page *page_of_extra(struct snapshot *snapshot, const struct extra *extra)
{
    struct page *page =
        page_new(extra->key, extra->kind == EXTRA_WARNING ? "Warning" : extra->label, extra->stamp);
    if (extra->kind == EXTRA_MOVE) {
        describe_move(page, extra->move, session_label(snapshot->session));
    } else if (extra->kind == EXTRA_COMMIT) {
        describe_commit(page, snapshot, extra);
    } else if (extra->kind == EXTRA_WARNING) {
        buf_add_str(&page->text, extra->label);
    } else {
        note(page, ROLE_MUTED, "The agent's home is kept with the session, and is never applied");
        for (size_t i = 0; i < snapshot->home_files.count && page->text.len < MAX_TEXT_BYTES; i++) {
            AUTO_FREE char *path = text_visible(snapshot->home_files.items[i]);
            buf_printf(&page->text, "%s\n", path);
        }
    }
    if (page->text.len >= MAX_TEXT_BYTES)
        buf_add_str(&page->text, "… and more\n");
    return page;
}
