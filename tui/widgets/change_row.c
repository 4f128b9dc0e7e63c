#include "tui/widgets/change_row.h"

#include <stdio.h>
#include <string.h>

enum role change_letter_role(char letter)
{
    return letter == 'A'   ? ROLE_FILE_ADDED
           : letter == 'D' ? ROLE_FILE_DELETED
           : letter == 'R' ? ROLE_FILE_RENAMED
                           : ROLE_FILE_MODIFIED;
}

void row_put_text(struct canvas *canvas, int *end, int y, enum role role, const char *text)
{
    *end -= canvas_measure(text, strlen(text));
    canvas_text(canvas, (*end)--, y, role, text);
}

void row_put_count(struct canvas *canvas, int *end, int y, enum role role, const char *sign,
                   size_t count)
{
    char text[32];
    double value = (double)count / (count < 999500 ? 1e3 : 1e6);
    if (count < 1000)
        snprintf(text, sizeof text, "%s%zu", sign, count);
    else
        snprintf(text, sizeof text, "%s%.*f%c", sign, value < 9.95, value,
                 count < 999500 ? 'k' : 'M');
    row_put_text(canvas, end, y, role, text);
}

void row_put_lines(struct canvas *canvas, int *end, int y, const struct diff_counts *lines)
{
    if (lines->binary)
        row_put_text(canvas, end, y, ROLE_MUTED, "bin");
    if (lines->removed)
        row_put_count(canvas, end, y, ROLE_DIFF_REMOVED_SIGN, "-", lines->removed);
    if (lines->added)
        row_put_count(canvas, end, y, ROLE_DIFF_ADDED_SIGN, "+", lines->added);
}
