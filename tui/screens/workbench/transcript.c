#include "tui/screens/workbench/transcript.h"

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/api/attach.h"

static void add_color(struct buf *out, int base, uint32_t color)
{
    uint32_t value = color & 0xffffff;
    if (color - value == TERM_KIND_RGB)
        buf_printf(out, ";%d;2;%u;%u;%u", base + 8, value >> 16, value >> 8 & 0xff, value & 0xff);
    else if (color && value >= 16)
        buf_printf(out, ";%d;5;%u", base + 8, value);
    else if (color)
        buf_printf(out, ";%u", (uint32_t)base + (value < 8 ? value : value + 52));
}

static void set_pen(struct buf *out, struct term_cell *pen, const struct term_cell *cell)
{
    /* In the order of enum term_attr's bits. */
    static const char codes[] = "12345789";
    if (pen->fg == cell->fg && pen->bg == cell->bg && pen->attrs == cell->attrs)
        return;
    *pen = *cell;
    buf_add_str(out, "\033[0");
    for (int bit = 0; codes[bit]; bit++)
        if (cell->attrs >> bit & 1)
            buf_printf(out, ";%c", codes[bit]);
    add_color(out, 30, cell->fg);
    add_color(out, 40, cell->bg);
    buf_add_char(out, 'm');
}

void transcript_add(struct buf *out, const struct term *term, bool colored)
{
    struct term_info info = term_info(term);
    struct term_cell cells[TERM_MAX_COLS], pen = { 0 };
    size_t blank_rows = 0;
    for (int64_t row = info.first_row; row < info.top_row + info.rows; row++) {
        bool runs_on = term_row(term, row, cells);
        int end = info.cols;
        while (!runs_on && end && cells[end - 1].chars[0] <= ' ' && !(colored && cells[end - 1].bg))
            end--;
        for (; end && blank_rows; blank_rows--)
            buf_add_char(out, '\n');
        for (int x = 0; x < end; x++) {
            if (colored && cells[x].width)
                set_pen(out, &pen, &cells[x]);
            if (cells[x].width && !cells[x].chars[0])
                buf_add_char(out, ' ');
            for (size_t i = 0; cells[x].width && i < TERM_CELL_CHARS && cells[x].chars[i]; i++)
                if (!text_is_control(cells[x].chars[i]))
                    buf_commit(out, utf8_encode(cells[x].chars[i], buf_reserve(out, 4)));
        }
        set_pen(out, &pen, &(struct term_cell){ 0 });
        if (!end)
            blank_rows++;
        else if (!runs_on)
            buf_add_char(out, '\n');
    }
}

int transcript_of_session(struct buf *out, const struct session *session, bool colored,
                          struct error *err)
{
    static const struct attach_ops ops = { 0 };
    struct attachment *attachment = NULL;
    struct loop *loop = loop_new();
    if (!loop)
        return error_set(err, errno, "cannot read the recording");
    int result = attach_open(&attachment, loop, session, 0, &ops, NULL, err);
    if (result == 0) {
        transcript_add(out, attach_term(attachment), colored);
        attach_close(attachment);
    }
    loop_free(loop);
    return result;
}
