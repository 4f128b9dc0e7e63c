/* Modes that a program sets, resets and asks about. */
#include "engine/base/mem.h"
#include "sessions/term/state.h"

static const struct mode {
    int prefix, number;
    uint32_t bit;
} modes[] = {
    { '?', 25, TERM_CURSOR_VISIBLE },
    { '?', 2026, TERM_SYNCHRONIZED },
    { '?', 1, TERM_APP_CURSOR },
    { '?', 6, TERM_ORIGIN },
    { '?', 7, TERM_AUTOWRAP },
    { '?', 47, TERM_ALTERNATE },
    { '?', 1047, TERM_ALTERNATE },
    { '?', 1049, TERM_ALTERNATE },
    { '?', 1000, TERM_MOUSE_CLICKS },
    { '?', 1002, TERM_MOUSE_DRAGS },
    { '?', 1003, TERM_MOUSE_MOVES },
    { '?', 1004, TERM_FOCUS },
    { '?', 1006, TERM_MOUSE_SGR },
    { '?', 2004, TERM_BRACKETED_PASTE },
    { 0, 4, TERM_INSERT },
    { 0, 20, TERM_NEWLINE },
};

static uint32_t mode_bit(const struct term *term, int number)
{
    for (size_t i = 0; i < ARRAY_LEN(modes); i++)
        if (modes[i].number == number && modes[i].prefix == term->parser.prefix)
            return modes[i].bit;
    return 0;
}

static void switch_screen(struct term *term, bool alternate, bool with_cursor)
{
    if (alternate && with_cursor)
        screen_save_cursor(term);
    term->modes ^= TERM_ALTERNATE;
    if (!alternate && with_cursor)
        screen_restore_cursor(term);
    for (int y = 0; y < term->rows; y++)
        row_reset(&term->alternate.rows[y], TERM_DEFAULT);
}

static void set_mode(struct term *term, int number, bool on)
{
    uint32_t bit = mode_bit(term, number);
    bool was_on = term->modes & bit;
    if (bit == TERM_ALTERNATE && on != was_on)
        switch_screen(term, on, number == 1049);
    term->modes &= ~(bit & TERM_MOUSE ? TERM_MOUSE : bit);
    term->modes |= on ? bit : 0;

    if (bit == TERM_ORIGIN)
        screen_move(term, 0, 0);
    else if (bit == TERM_SYNCHRONIZED && was_on && !on && term->ops.frame)
        term->ops.frame(term->data);
    else if (number == 1048 && term->parser.prefix)
        (on ? screen_save_cursor : screen_restore_cursor)(term);
}

void modes_set(struct term *term, bool on)
{
    for (int i = 0; i <= term->parser.last_param; i++)
        set_mode(term, term->parser.params[i], on);
}

void modes_report(struct term *term)
{
    int number = term_param(term, 0, 0);
    uint32_t bit = mode_bit(term, number);
    int state = !bit ? 0 : term->modes & bit ? 1 : 2;
    term_reply(term, "\033[%s%d;%d$y", term->parser.prefix ? "?" : "", number, state);
}

/* Of the kitty keyboard protocol only the first enhancement exists here: unambiguous keys. */
void modes_keyboard(struct term *term)
{
    uint32_t *stack = &term_screen(term)->key_flags;
    uint32_t wanted = (uint32_t)term_param(term, 0, 0) & 1;
    int how = term_param(term, 1, 1);
    if (term->parser.prefix == '?')
        term_reply(term, "\033[?%uu", *stack & 1);
    else if (term->parser.prefix == '>')
        *stack = (*stack << 1 | wanted) & ((1U << KEY_STACK_DEPTH) - 1);
    else if (term->parser.prefix == '<')
        *stack >>= MIN(term_param(term, 0, 1), KEY_STACK_DEPTH);
    else if (how == 3)
        *stack &= ~wanted;
    else
        *stack = (how == 1 ? *stack & ~1U : *stack) | wanted;
}
