#include "tui/widgets/display.h"

#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS 1
#include <curses.h>
#include <term.h>

#include "engine/base/error.h"
#include "engine/base/mem.h"
#include "tui/widgets/terminfo.h"
#include "tui/widgets/tty.h"

#define ENTRY_NAME "holdfast-display"
#define FALLBACK_TERM "xterm-256color"
#define PAIR_LIMIT 32767
/* A colour number below 256 is an index, and any other is 0xRRGGBB. */
#define SET_COLOR(basic, bright)                                                                   \
    "\033[%?%p1%{8}%<%t" basic "%p1%d%e%p1%{16}%<%t" bright "%p1%{8}%-%d%e%p1%{256}%<%t" basic     \
    "8;5;%p1%d%e" basic "8;2;%p1%{65536}%/%d;%p1%{256}%/%{255}%&%d;%p1%{255}%&%d%;m"

struct display {
    char *entry; /* for $TERMINFO */
    enum color_depth detected, depth;
    SCREEN *screen;
    struct surface shown;
    cchar_t *row;
    bool stale; /* the terminal may not show `shown` */
    struct style last_style;
    int last_pair, highest_pair;
};

static const char *string_capability(const char *name)
{
    /* `sgr` would hide our use of `prot`, which stands in for the strike-through that curses
     * lacks. The others would have it redefine colours, or repeat multi-byte characters. */
    static const char *const replaced[][2] = {
        { "setaf", SET_COLOR("3", "9") },
        { "setab", SET_COLOR("4", "10") },
        { "op", "\033[39;49m" },
        { "prot", "\033[9m" },
        { "sgr", NULL },
        { "initc", NULL },
        { "oc", NULL },
        { "rep", NULL },
    };
    for (size_t i = 0; i < ARRAY_LEN(replaced); i++)
        if (str_eq(name, replaced[i][0]))
            return replaced[i][1];
    return tigetstr(name);
}

static char *describe_terminal(void)
{
    __attribute__((cleanup(terminfo_clear))) struct terminfo info = { 0 };
    for (size_t i = 0; boolnames[i]; i++)
        buf_add_char(&info.flags,
                     (char)(tigetflag(boolnames[i]) > 0 && !str_eq(boolnames[i], "ccc")));
    for (size_t i = 0; numnames[i]; i++) {
        int value = str_eq(numnames[i], "colors")  ? 1 << 24
                    : str_eq(numnames[i], "pairs") ? PAIR_LIMIT
                    : str_eq(numnames[i], "ncv")   ? -1
                                                   : tigetnum(numnames[i]);
        *ARRAY_PUSH(info.numbers, info.number_count) = MAX(value, -1);
    }
    for (size_t i = 0; strnames[i]; i++)
        *ARRAY_PUSH(info.strings, info.string_count) = string_capability(strnames[i]);
    return terminfo_encode(&info, ENTRY_NAME);
}

static enum color_depth detect_depth(void)
{
    const char *refused = getenv("NO_COLOR"), *claimed = getenv("COLORTERM");
    int count = tigetnum("colors");
    if ((refused && *refused) || count < 8)
        return DEPTH_NONE;
    if (count > 256 || str_eq(claimed, "truecolor") || str_eq(claimed, "24bit"))
        return DEPTH_RGB;
    return count == 256 ? DEPTH_256 : DEPTH_16;
}

int display_new(struct display **display, struct error *err)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_say(err, ENOTTY, "this screen needs a terminal for its input and output");
    /* Over ssh the name is often one that this machine has no description for. */
    int found;
    if (setupterm(NULL, STDOUT_FILENO, &found) != OK &&
        setupterm(FALLBACK_TERM, STDOUT_FILENO, &found) != OK)
        return error_say(err, ENOENT, "no description of this terminal; install ncurses-base");
    bool capable = tigetstr("cup") != NULL;
    if (capable) {
        *display = xcalloc(1, sizeof **display);
        (*display)->detected = detect_depth();
        (*display)->entry = describe_terminal();
    }
    del_curterm(set_curterm(NULL));
    if (!capable)
        return error_say(err, ENOTSUP,
                         "this terminal cannot move its cursor; if it can, set "
                         "TERM=" FALLBACK_TERM);
    return 0;
}

void display_free(struct display *display)
{
    if (!display)
        return;
    if (display->screen)
        delscreen(display->screen);
    surface_clear(&display->shown);
    free(display->row);
    free(display->entry);
    free(display);
}

enum color_depth display_depth(const struct display *display)
{
    return display->detected;
}

static int start_curses(struct display *display, struct error *err)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    AUTO_FREE char *own = xstrdup(getenv("TERMINFO"));
    setenv("TERMINFO", display->entry, 1);
    display->screen = newterm(ENTRY_NAME, stdout, stdin);
    if (own)
        setenv("TERMINFO", own, 1);
    else
        unsetenv("TERMINFO");
    if (!display->screen)
        return error_say(err, ENOTSUP,
                         "curses cannot drive this terminal; try TERM=" FALLBACK_TERM);
    if (display->depth != DEPTH_NONE) {
        start_color();
        use_default_colors();
    }
    nonl();
    typeahead(-1);
    idlok(stdscr, true);
    idcok(stdscr, false);
    return 0;
}

int display_enter(struct display *display, enum color_depth depth, struct error *err)
{
    display->depth = depth;
    int result = display->screen ? 0 : start_curses(display, err);
    if (result < 0)
        return result;
    werase(stdscr);
    wrefresh(stdscr);
    display->stale = true;
    return 0;
}

void display_leave(struct display *display)
{
    if (display->screen)
        endwin();
    display->shown.cursor_shape = 0;
}

void display_invalidate(struct display *display)
{
    display->stale = true;
}

static int color_number(uint32_t ink, enum color_depth depth)
{
    ink = ink_reduce(ink, depth);
    int value = (int)INK_VALUE(ink);
    if (ink == INK_DEFAULT)
        return -1;
    /* Pure blues would be read as indices; one step of green cannot be seen. */
    return INK_KIND(ink) == INK_KIND_RGB && value < 256 ? value | 0x100 : value;
}

static int pair_for(struct display *display, struct style style)
{
    if (style.fg == display->last_style.fg && style.bg == display->last_style.bg)
        return display->last_pair;
    int fg = color_number(style.fg, display->depth), bg = color_number(style.bg, display->depth);
    int pair = fg < 0 && bg < 0 ? 0 : alloc_pair(fg, bg);
    display->last_style = style;
    display->last_pair = MAX(pair, 0);
    display->highest_pair = MAX(display->highest_pair, pair);
    return display->last_pair;
}

static void convert(struct display *display, const struct cell *cell, cchar_t *out)
{
    /* In the order of enum style_attr's bits. */
    static const attr_t attributes[] = { A_BOLD,  A_DIM,     A_ITALIC, A_UNDERLINE,
                                         A_BLINK, A_REVERSE, A_INVIS,  A_PROTECT };
    attr_t attrs = A_NORMAL;
    for (size_t bit = 0; cell->style.attrs >> bit && bit < ARRAY_LEN(attributes); bit++)
        if (cell->style.attrs >> bit & 1)
            attrs |= attributes[bit];
    wchar_t text[CELL_CHARS + 1] = { 0 };
    for (size_t i = 0; i < CELL_CHARS; i++)
        text[i] = (wchar_t)cell->chars[i];
    /* Curses places characters by the C library's widths, so it gets none that it disputes. */
    if (text[0] >= 0x80 && wcwidth(text[0]) != (int)cell->width) {
        text[0] = cell->width == 2 ? L'？' : L'\uFFFD';
        text[1] = 0;
    }
    int pair = pair_for(display, cell->style);
    setcchar(out, text, attrs, 0, &pair);
}

/* Returns the number of cells that changed. */
static int copy_row(struct display *display, const struct surface *surface, int y)
{
    const struct cell *cells = &surface->cells[y * surface->width];
    struct cell *shown = &display->shown.cells[y * surface->width];
    int start = 0, end = surface->width;
    if (memcmp(cells, shown, (size_t)end * sizeof *cells) == 0)
        return 0;
    while (memcmp(&cells[start], &shown[start], sizeof *cells) == 0)
        start++;
    while (memcmp(&cells[end - 1], &shown[end - 1], sizeof *cells) == 0)
        end--;
    start -= cells[start].width == 0;
    end += cells[end - 1].width == 2;
    int count = 0;
    for (int x = start; x < end; x++)
        if (cells[x].width)
            convert(display, &cells[x], &display->row[count++]);
    mvwadd_wchnstr(stdscr, y, start, display->row, count);
    memcpy(&shown[start], &cells[start], (size_t)(end - start) * sizeof *cells);
    return end - start;
}

static void start_afresh(struct display *display, const struct surface *surface)
{
    int shape = display->shown.cursor_shape;
    surface_resize(&display->shown, surface->width, surface->height);
    display->shown.cursor_shape = shape;
    display->row = xreallocarray(display->row, (size_t)surface->width, sizeof *display->row);
    resize_term(surface->height, surface->width);
    if (display->highest_pair > 0)
        reset_color_pairs();
    display->highest_pair = display->last_pair = 0;
    display->last_style = (struct style){ 0 };
    wclear(stdscr);
    display->stale = false;
}

void display_paint(struct display *display, const struct surface *surface, int first, int end)
{
    struct surface *shown = &display->shown;
    /* Curses would reuse a pair that is still on screen, and so recolour its cells. */
    if (display->stale || shown->width != surface->width || shown->height != surface->height ||
        display->highest_pair > PAIR_LIMIT / 2) {
        start_afresh(display, surface);
        first = 0;
        end = surface->height;
    }
    int rows = 0;
    for (int y = MAX(first, 0); y < MIN(end, surface->height); y++)
        rows += copy_row(display, surface, y) > 0;

    /* An echoed key is one write. Anything larger is bracketed, so that it appears at once. */
    bool visible = surface->cursor_x >= 0, bracketed = rows > 1;
    if (bracketed)
        tty_write("\033[?2026h");
    if (!visible)
        curs_set(0);
    leaveok(stdscr, !visible);
    if (visible)
        wmove(stdscr, surface->cursor_y, surface->cursor_x);
    wrefresh(stdscr);
    if (visible)
        curs_set(1);
    if (surface->cursor_shape != shown->cursor_shape) {
        char shape[24];
        snprintf(shape, sizeof shape, "\033[%d q", surface->cursor_shape);
        tty_write(shape);
        shown->cursor_shape = surface->cursor_shape;
    }
    if (bracketed)
        tty_write("\033[?2026l");
}
