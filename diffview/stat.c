/* The summary of a set of changes: a line of counts and a bar for each file. */
#include "diffview/patch.h"
#include "diffview/sgr.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

#define MIN_BAR_COLUMNS 10
#define COUNT_COLUMNS 11 /* what stands between a name and its bar */

struct stat_row {
    char *name; /* visible */
    size_t columns;
    bool binary;
    uint64_t added, removed; /* lines; for a binary file the new and the old size */
};

struct stat_table {
    struct stat_row *rows;
    size_t count;
};

static void table_clear(struct stat_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->rows[i].name);
    free(table->rows);
}

static int count_file(struct diff_set *set, size_t index, struct stat_row *row, struct error *err)
{
    const struct diff_file *file = &set->files[index];
    AUTO_FREE char *both =
        file->old_path ? xasprintf("%s => %s", file->old_path, file->path) : NULL;
    row->name = text_visible(both ? both : file->path);
    for (const char *c = row->name; *c; c++)
        row->columns += (*c & 0xc0) != 0x80;

    AUTO_SIDE struct diff_side old_side = DIFF_SIDE_INIT;
    AUTO_SIDE struct diff_side new_side = DIFF_SIDE_INIT;
    struct diff_counts counts = { 0 };
    int rc = diff_set_load(set, index, &old_side, &new_side, err);
    if (rc >= 0)
        rc = diff_sides_count(&old_side, &new_side, &counts, err);
    row->binary = counts.binary;
    row->added = counts.binary ? new_side.size : counts.added;
    row->removed = counts.binary ? old_side.size : counts.removed;
    return rc;
}

static void add_bar(struct buf *out, char sign, uint64_t lines, uint64_t most, size_t columns,
                    bool colour)
{
    if (lines == 0)
        return;
    size_t len = most <= columns ? lines : MAX(lines * (columns - 1) / most, 1);
    buf_add_str(out, !colour ? "" : sign == '+' ? SGR_GREEN : SGR_RED);
    memset(buf_reserve(out, len), sign, len);
    buf_commit(out, len);
    buf_add_str(out, colour ? SGR_RESET : "");
}

int patch_write_stat(struct diff_set *set, enum patch_style style, size_t width,
                     struct patch_out *out, struct error *err)
{
    __attribute__((cleanup(table_clear))) struct stat_table table = { 0 };
    size_t name_columns = 0, added = 0, removed = 0, most = 0;
    for (size_t i = 0; i < set->count; i++) {
        struct stat_row *row = ARRAY_PUSH(table.rows, table.count);
        int rc = count_file(set, i, row, err);
        if (rc < 0)
            return rc;
        name_columns = MAX(name_columns, row->columns);
        if (!row->binary) {
            added += row->added;
            removed += row->removed;
            most = MAX(most, row->added + row->removed);
        }
    }
    size_t room = MAX(width, 2 * (COUNT_COLUMNS + MIN_BAR_COLUMNS)) - COUNT_COLUMNS;
    name_columns = MIN(name_columns, room - MIN_BAR_COLUMNS);
    for (size_t i = 0; i < table.count; i++) {
        const struct stat_row *row = &table.rows[i];
        int padding = (int)(name_columns - MIN(name_columns, row->columns));
        buf_printf(&out->text, " %s%*s | ", row->name, padding, "");
        if (row->binary) {
            buf_printf(&out->text, "%6s %s -> %s", "Bin", units_size(row->removed).text,
                       units_size(row->added).text);
        } else {
            size_t lines = row->added + row->removed;
            buf_printf(&out->text, "%6zu%s", lines, lines ? " " : "");
            add_bar(&out->text, '+', row->added, most, room - name_columns, style == PATCH_COLOUR);
            add_bar(&out->text, '-', row->removed, most, room - name_columns,
                    style == PATCH_COLOUR);
        }
        buf_add_char(&out->text, '\n');
    }
    if (table.count > 0)
        buf_printf(&out->text, " %zu file%s changed, %zu insertion%s(+), %zu deletion%s(-)\n",
                   table.count, table.count == 1 ? "" : "s", added, added == 1 ? "" : "s", removed,
                   removed == 1 ? "" : "s");
    return patch_flush(out, err);
}
