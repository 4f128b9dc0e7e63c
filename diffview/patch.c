/* In the styles for people, every byte of a name or a line goes through text_add_visible. */
#include "diffview/patch.h"

#include <sys/stat.h>

#include "diffview/binary.h"
#include "diffview/sgr.h"
#include "diffview/words.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

#define FLUSH_BYTES (1U << 16)

struct writer {
    const char *old_path, *path;
    const struct diff_side *old_side, *new_side;
    const struct patch_options *options;
    struct patch_out *out;
    struct buf *text; /* out's */
    struct error *err;
};

int patch_flush(struct patch_out *out, struct error *err)
{
    if (!out->flush || out->text.len == 0)
        return 0;
    int rc = out->flush(out->data, out->text.data, out->text.len);
    buf_truncate(&out->text, 0);
    return rc < 0 ? error_set(err, -rc, "cannot write the patch") : 0;
}

int patch_flush_if_full(struct patch_out *out, struct error *err)
{
    return out->text.len < FLUSH_BYTES ? 0 : patch_flush(out, err);
}

static bool is_exact(const struct writer *w)
{
    return w->options->style == PATCH_EXACT;
}

static void paint(const struct writer *w, const char *sgr)
{
    if (w->options->style == PATCH_COLOUR)
        buf_add_str(w->text, sgr);
}

static void add_text(const struct writer *w, struct diff_text text)
{
    if (is_exact(w) && text.len > 0)
        buf_add(w->text, text.data, text.len);
    else if (text.len > 0)
        text_add_visible(w->text, text.data, text.len, "\t");
}

static bool needs_escape(char byte)
{
    return (unsigned char)byte < ' ' || (unsigned char)byte >= 0x7f || byte == '"' || byte == '\\';
}

/* Quoted as in C where git would do so. */
static void add_name(const struct writer *w, const char *prefix, const char *name)
{
    const char *odd = name;
    while (*odd && !needs_escape(*odd))
        odd++;
    if (!*odd || !is_exact(w)) {
        buf_add_str(w->text, prefix);
        text_add_visible(w->text, name, strlen(name), "");
        return;
    }
    buf_printf(w->text, "\"%s", prefix);
    for (const char *c = name; *c; c++) {
        static const char plain[] = "\t\n\r\"\\", letters[] = "tnr\"\\";
        const char *known = strchr(plain, *c);
        if (known)
            buf_printf(w->text, "\\%c", letters[known - plain]);
        else if (needs_escape(*c))
            buf_printf(w->text, "\\%03o", (unsigned char)*c);
        else
            buf_add_char(w->text, *c);
    }
    buf_add_char(w->text, '"');
}

static void begin_header(const struct writer *w, const char *words)
{
    paint(w, SGR_BOLD);
    buf_add_str(w->text, words);
}

static void end_line(const struct writer *w)
{
    paint(w, SGR_RESET);
    buf_add_char(w->text, '\n');
}

/* Git knows one permission bit. People are shown them all. */
static mode_t shown_mode(const struct writer *w, mode_t mode)
{
    if (S_ISLNK(mode) || (mode & S_IFMT) == DIFF_MODE_SUBMODULE)
        return mode & S_IFMT;
    if (!is_exact(w))
        return mode;
    return !S_ISREG(mode) ? 0 : mode & S_IXUSR ? 0100755 : 0100644;
}

static void add_mode_line(const struct writer *w, const char *words, mode_t mode)
{
    begin_header(w, words);
    buf_printf(w->text, "%06o", mode);
    end_line(w);
}

static void add_name_line(const struct writer *w, const char *words, const char *prefix,
                          const char *name)
{
    begin_header(w, words);
    add_name(w, name ? prefix : "", name ? name : "/dev/null");
    if (name && *prefix && strchr(name, ' '))
        buf_add_char(w->text, '\t'); /* marks the end of the name, for patch(1) */
    end_line(w);
}

static void write_header(const struct writer *w, mode_t old_mode, mode_t new_mode)
{
    begin_header(w, "diff --git ");
    add_name(w, "a/", w->old_path);
    buf_add_char(w->text, ' ');
    add_name(w, "b/", w->path);
    end_line(w);
    if (!old_mode) {
        add_mode_line(w, S_ISDIR(new_mode) ? "new directory mode " : "new file mode ", new_mode);
    } else if (!new_mode) {
        add_mode_line(w, S_ISDIR(old_mode) ? "deleted directory mode " : "deleted file mode ",
                      old_mode);
    } else if (old_mode != new_mode) {
        add_mode_line(w, "old mode ", old_mode);
        add_mode_line(w, "new mode ", new_mode);
    }
    if (!str_eq(w->old_path, w->path)) {
        add_name_line(w, "rename from ", "", w->old_path);
        add_name_line(w, "rename to ", "", w->path);
    }
}

static int write_line(const struct writer *w, char sign, struct diff_text line,
                      const struct word_spans *spans)
{
    bool has_newline = line.data[line.len - 1] == '\n';
    size_t at = 0, end = line.len - has_newline;
    if (sign != ' ')
        paint(w, sign == '+' ? SGR_GREEN : SGR_RED);
    buf_add_char(w->text, sign);
    for (size_t i = 0; i < spans->count && spans->items[i].start < end; i++) {
        add_text(w, diff_slice(line, at, spans->items[i].start));
        at = MIN(spans->items[i].end, end);
        paint(w, SGR_REVERSE);
        add_text(w, diff_slice(line, spans->items[i].start, at));
        paint(w, SGR_NO_REVERSE);
    }
    add_text(w, diff_slice(line, at, end));
    if (sign != ' ')
        paint(w, SGR_RESET);
    buf_add_str(w->text, has_newline ? "\n" : "\n\\ No newline at end of file\n");
    return patch_flush_if_full(w->out, w->err);
}

/* `others` are the lines that these replace, or that replace these. */
static int write_lines(const struct writer *w, char sign, struct diff_text lines,
                       struct diff_text others)
{
    struct word_spans spans, unused;
    int rc = 0;
    for (size_t at = 0, other_at = 0; at < lines.len && rc >= 0;) {
        struct diff_text line = diff_slice(lines, at, diff_line_end(lines, at));
        at += line.len;
        spans.count = 0;
        if (w->options->style == PATCH_COLOUR && other_at < others.len) {
            struct diff_text other = diff_slice(others, other_at, diff_line_end(others, other_at));
            other_at += other.len;
            if (sign == '-')
                words_compare(line, other, &spans, &unused);
            else
                words_compare(other, line, &unused, &spans);
        }
        rc = write_line(w, sign, line, &spans);
    }
    return rc;
}

static void add_range(struct buf *out, size_t first, size_t end)
{
    if (end - first == 1)
        buf_printf(out, "%zu", end);
    else
        buf_printf(out, "%zu,%zu", first + (end > first), end - first);
}

void patch_add_hunk_header(struct buf *out, struct diff_range lines)
{
    buf_add_str(out, "@@ -");
    add_range(out, lines.old_first, lines.old_end);
    buf_add_str(out, " +");
    add_range(out, lines.new_first, lines.new_end);
    buf_add_str(out, " @@");
}

static int write_hunk(const struct writer *w, const struct diff *diff, const struct diff_hunk *hunk,
                      struct diff_text heading)
{
    const struct diff_text none = { 0 };
    paint(w, SGR_CYAN);
    patch_add_hunk_header(w->text, hunk->lines);
    paint(w, SGR_RESET);
    if (heading.len > 0)
        buf_add_char(w->text, ' ');
    add_text(w, heading);
    buf_add_char(w->text, '\n');
    size_t at = hunk->bytes.old_first;
    for (size_t i = hunk->first_edit; i < hunk->end_edit; i++) {
        struct diff_range bytes = diff->edits[i].bytes;
        struct diff_text removed = diff_slice(diff->old_text, bytes.old_first, bytes.old_end);
        struct diff_text added = diff_slice(diff->new_text, bytes.new_first, bytes.new_end);
        int rc = write_lines(w, ' ', diff_slice(diff->old_text, at, bytes.old_first), none);
        if (rc < 0 || (rc = write_lines(w, '-', removed, added)) < 0 ||
            (rc = write_lines(w, '+', added, removed)) < 0)
            return rc;
        at = bytes.old_end;
    }
    return write_lines(w, ' ', diff_slice(diff->old_text, at, hunk->bytes.old_end), none);
}

static int write_text(const struct writer *w)
{
    AUTO_DIFF struct diff diff = { 0 };
    int rc = diff_compute(&diff, diff_side_text(w->old_side), diff_side_text(w->new_side), w->err);
    add_name_line(w, "--- ", "a/", w->old_side->mode ? w->old_path : NULL);
    add_name_line(w, "+++ ", "b/", w->new_side->mode ? w->path : NULL);
    struct diff_hunk hunk = { 0 };
    struct diff_text heading = { 0 };
    for (size_t searched = 0; rc >= 0 && diff_next_hunk(&diff, w->options->context, &hunk);
         searched = hunk.bytes.old_first) {
        struct diff_text nearer = diff_heading(diff.old_text, searched, hunk.bytes.old_first);
        heading = nearer.len > 0 ? nearer : heading;
        rc = write_hunk(w, &diff, &hunk, heading);
    }
    return rc;
}

static int write_binary(const struct writer *w)
{
    if (!is_exact(w)) {
        buf_printf(w->text, "Binary files differ (%s -> %s)\n", units_size(w->old_side->size).text,
                   units_size(w->new_side->size).text);
        return 0;
    }
    int rc = binary_write_index(w->old_side, w->new_side, w->out, w->err);
    if (rc < 0)
        return rc;
    buf_add_str(w->text, "\nGIT binary patch\n");
    rc = binary_write_literal(w->new_side, w->out, w->err);
    return rc < 0 ? rc : binary_write_literal(w->old_side, w->out, w->err); /* for `apply -R` */
}

static int sides_differ(const struct diff_side *a, const struct diff_side *b, struct error *err)
{
    uint64_t offset = 0;
    if (a->size != b->size)
        return 1;
    if (a->fd < 0 && b->fd < 0)
        return !diff_text_equal(diff_side_text(a), diff_side_text(b));
    return diff_side_compare(a, b, &offset, UINT64_MAX, err);
}

/* For sides of one type, or of which one is absent. */
static int write_file(const struct writer *w)
{
    mode_t old_mode = shown_mode(w, w->old_side->mode), new_mode = shown_mode(w, w->new_side->mode);
    if (!old_mode && !new_mode)
        return 0;
    int differ = sides_differ(w->old_side, w->new_side, w->err);
    if (differ < 0 || (!differ && old_mode == new_mode && str_eq(w->old_path, w->path)))
        return differ;
    write_header(w, old_mode, new_mode);
    if (!differ)
        return patch_flush_if_full(w->out, w->err);
    bool binary = diff_side_is_binary(w->old_side) || diff_side_is_binary(w->new_side);
    return binary ? write_binary(w) : write_text(w);
}

int patch_write(const char *path, const char *old_path, struct diff_side *old_side,
                struct diff_side *new_side, const struct patch_options *options,
                struct patch_out *out, struct error *err)
{
    int rc = diff_side_load(old_side, err);
    if (rc < 0 || (rc = diff_side_load(new_side, err)) < 0)
        return rc;
    old_path = old_path ? old_path : path;
    if ((old_side->mode & S_IFMT) == (new_side->mode & S_IFMT))
        return write_file(
            &(struct writer){ old_path, path, old_side, new_side, options, out, &out->text, err });
    const struct diff_side absent = DIFF_SIDE_INIT;
    rc = write_file(
        &(struct writer){ old_path, old_path, old_side, &absent, options, out, &out->text, err });
    if (rc < 0)
        return rc;
    return write_file(
        &(struct writer){ path, path, &absent, new_side, options, out, &out->text, err });
}

int patch_write_set(struct diff_set *set, const struct patch_options *options,
                    struct patch_out *out, struct error *err)
{
    for (size_t i = 0; i < set->count; i++) {
        AUTO_SIDE struct diff_side old_side = DIFF_SIDE_INIT;
        AUTO_SIDE struct diff_side new_side = DIFF_SIDE_INIT;
        const struct diff_file *file = &set->files[i];
        int rc = diff_set_load(set, i, &old_side, &new_side, err);
        if (rc >= 0)
            rc = patch_write(file->path, file->old_path, &old_side, &new_side, options, out, err);
        if (rc < 0)
            return rc;
    }
    return patch_flush(out, err);
}
