/* What controls and escape sequences do: xterm's, as far as programs use them. The rest are
 * ignored. No reply repeats text that the program chose, so it cannot type for the user. */
#include "engine/base/mem.h"
#include "sessions/term/state.h"

/* Nothing is drawn in pixels, but some programs wait to be told a size. */
#define CELL_WIDTH_PIXELS 8
#define CELL_HEIGHT_PIXELS 16

#define SEQUENCE(prefix, intermediate, final) ((prefix) << 16 | (intermediate) << 8 | (final))

void control_execute(struct term *term, int byte)
{
    switch (byte) {
    case '\a':
        if (term->ops.attention)
            term->ops.attention(term->data, "");
        break;
    case '\b':
        term->cursor.x -= term->cursor.x > 0;
        break;
    case '\t':
        screen_tab(term, 1);
        break;
    case '\n':
    case '\v':
    case '\f':
        screen_line_feed(term);
        if (term->piped || (term->modes & TERM_NEWLINE))
            term->cursor.x = 0;
        break;
    case '\r':
        term->cursor.x = 0;
        break;
    case 0x0e: /* shift out */
    case 0x0f: /* shift in */
        term->cursor.charset = byte == 0x0e;
        break;
    default:
        break;
    }
}

static void set_tab(struct term *term, bool on)
{
    int x = MIN(term->cursor.x, term->cols - 1), bit = 1 << (x % 8);
    term->tabs[x / 8] = (uint8_t)((term->tabs[x / 8] & ~bit) | (on ? bit : 0));
}

void control_escape(struct term *term, int final)
{
    int intermediate = term->parser.intermediate;
    if (intermediate == '(' || intermediate == ')') {
        int bit = intermediate == '(' ? 1 : 2;
        term->cursor.graphics = (term->cursor.graphics & ~bit) | (final == '0' ? bit : 0);
    }
    switch (SEQUENCE(0, intermediate, final)) {
    case '7':
        screen_save_cursor(term);
        break;
    case '8':
        screen_restore_cursor(term);
        break;
    case 'D':
        screen_line_feed(term);
        break;
    case 'E':
        screen_line_feed(term);
        term->cursor.x = 0;
        break;
    case 'H':
        set_tab(term, true);
        break;
    case 'M':
        screen_reverse_feed(term);
        break;
    case 'c':
        term_reset_screens(term);
        break;
    default:
        break;
    }
}

/* Stops at the edge of the region, unless it starts beyond that edge. */
static void move_vertically(struct term *term, int x, int rows)
{
    int y = term->cursor.y;
    int top = y >= term->top ? term->top : 0;
    int bottom = y <= term->bottom ? term->bottom : term->rows - 1;
    term->cursor.y = clamp(y + rows, top, bottom);
    term->cursor.x = MIN(x, term->cols - 1);
}

/* Each of these three returns whether the sequence was one of its own. */
static bool move_cursor(struct term *term, int sequence)
{
    int count = term_param(term, 0, 1), x = term->cursor.x;
    switch (sequence) {
    case 'A':
    case 'F':
        move_vertically(term, sequence == 'A' ? x : 0, -count);
        return true;
    case 'B':
    case 'e':
    case 'E':
        move_vertically(term, sequence == 'E' ? 0 : x, count);
        return true;
    case 'C':
    case 'a':
        term->cursor.x = MIN(x + count, term->cols - 1);
        return true;
    case 'D':
        term->cursor.x = MAX(x - count, 0);
        return true;
    case 'G':
    case '`':
        term->cursor.x = MIN(count, term->cols) - 1;
        return true;
    case 'H':
    case 'f':
        screen_move(term, term_param(term, 1, 1) - 1, count - 1);
        return true;
    case 'd':
        screen_move(term, x, count - 1);
        return true;
    case 'I':
    case 'Z':
        screen_tab(term, sequence == 'I' ? count : -count);
        return true;
    case 's':
        screen_save_cursor(term);
        return true;
    case 'u':
        screen_restore_cursor(term);
        return true;
    default:
        return false;
    }
}

/* 0: from the cursor on; 1: up to it; 2: all. */
static void erase_in_line(struct term *term, int part)
{
    int x = term->cursor.x;
    if (part <= 2)
        row_erase(cursor_row(term), term->cols, part == 0 ? x : 0,
                  part == 1 ? MIN(x + 1, term->cols) : term->cols, term->cursor.pen.bg);
}

static void erase_in_display(struct term *term, int part)
{
    erase_in_line(term, part);
    if (part == 0 || part == 2)
        screen_erase_rows(term, term->cursor.y + 1, term->rows);
    if (part == 1 || part == 2)
        screen_erase_rows(term, 0, term->cursor.y);
    if (part == 3)
        history_restart(&term->history, term->history.end);
}

static bool edit(struct term *term, int sequence)
{
    int count = term_param(term, 0, 1), x = term->cursor.x, y = term->cursor.y;
    bool in_region = y >= term->top && y <= term->bottom;
    uint32_t background = term->cursor.pen.bg;
    switch (sequence) {
    case 'J':
    case SEQUENCE('?', 0, 'J'):
        erase_in_display(term, term_param(term, 0, 0));
        return true;
    case 'K':
    case SEQUENCE('?', 0, 'K'):
        erase_in_line(term, term_param(term, 0, 0));
        return true;
    case 'X':
        row_erase(cursor_row(term), term->cols, x, MIN(x + count, term->cols), background);
        return true;
    case '@':
        if (x < term->cols)
            row_insert(cursor_row(term), term->cols, x, count, background);
        return true;
    case 'P':
        if (x < term->cols)
            row_delete(cursor_row(term), term->cols, x, count, background);
        return true;
    case 'L':
        if (in_region)
            screen_scroll_down(term, y, count);
        return true;
    case 'M':
        if (in_region)
            screen_scroll_up(term, y, count, false);
        return true;
    case 'S':
        screen_scroll_up(term, term->top, count, true);
        return true;
    case 'T':
        screen_scroll_down(term, term->top, count);
        return true;
    case 'b': /* to the end of the row at most, so that a few bytes cannot cost much */
        for (count = MIN(count, term->cols - x); count > 0; count--)
            screen_print(term, term->last_char);
        return true;
    default:
        return false;
    }
}

static void report_window(struct term *term, int what)
{
    if (what == 14)
        term_reply(term, "\033[4;%d;%dt", term->rows * CELL_HEIGHT_PIXELS,
                   term->cols * CELL_WIDTH_PIXELS);
    else if (what == 16)
        term_reply(term, "\033[6;%d;%dt", CELL_HEIGHT_PIXELS, CELL_WIDTH_PIXELS);
    else if (what == 18)
        term_reply(term, "\033[8;%d;%dt", term->rows, term->cols);
}

static bool answer(struct term *term, int sequence)
{
    int what = term_param(term, 0, 0);
    int row = term->cursor.y - (term->modes & TERM_ORIGIN ? term->top : 0);
    switch (sequence) {
    case 'c':
        if (what == 0)
            term_reply(term, "\033[?62;22c");
        return true;
    case SEQUENCE('>', 0, 'c'):
        if (what == 0)
            term_reply(term, "\033[>1;10;0c");
        return true;
    case SEQUENCE('>', 0, 'q'):
        term_reply(term, "\033P>|holdfast(%s)\033\\", HOLDFAST_VERSION);
        return true;
    case 'n':
    case SEQUENCE('?', 0, 'n'):
        if (what == 5)
            term_reply(term, "\033[0n");
        else if (what == 6)
            term_reply(term, "\033[%s%d;%dR", term->parser.prefix ? "?" : "", MAX(row, 0) + 1,
                       MIN(term->cursor.x + 1, term->cols));
        return true;
    case 't':
        report_window(term, what);
        return true;
    case SEQUENCE(0, '$', 'p'):
    case SEQUENCE('?', '$', 'p'):
        modes_report(term);
        return true;
    case SEQUENCE('?', 0, 'm'):
        if (what == 4)
            term_reply(term, "\033[>4;%dm", term->other_keys);
        return true;
    default:
        return false;
    }
}

static void set_region(struct term *term)
{
    int top = term_param(term, 0, 1), bottom = MIN(term_param(term, 1, term->rows), term->rows);
    if (top >= bottom)
        return;
    term->top = top - 1;
    term->bottom = bottom - 1;
    screen_move(term, 0, 0);
}

void control_sequence(struct term *term, int final)
{
    int sequence = SEQUENCE(term->parser.prefix, term->parser.intermediate, final);
    int first = term_param(term, 0, 0);
    switch (sequence) {
    case 'm':
        rendition_select(term);
        break;
    case 'h':
    case 'l':
    case SEQUENCE('?', 0, 'h'):
    case SEQUENCE('?', 0, 'l'):
        modes_set(term, final == 'h');
        break;
    case 'r':
        set_region(term);
        break;
    case 'g':
        if (first == 0)
            set_tab(term, false);
        else if (first == 3)
            memset(term->tabs, 0, sizeof term->tabs);
        break;
    case SEQUENCE(0, ' ', 'q'):
        term->cursor_shape = first <= 6 ? first : 0;
        break;
    case SEQUENCE(0, '!', 'p'):
        term_reset_modes(term);
        break;
    case SEQUENCE('>', 0, 'm'):
        if (first == 4 || first == 0)
            term->other_keys = MIN(term_param(term, 1, 0), 2);
        break;
    case SEQUENCE('<', 0, 'u'):
    case SEQUENCE('=', 0, 'u'):
    case SEQUENCE('>', 0, 'u'):
    case SEQUENCE('?', 0, 'u'):
        modes_keyboard(term);
        break;
    default:
        (void)(move_cursor(term, sequence) || edit(term, sequence) || answer(term, sequence));
        break;
    }
}
