/*
 * Writes a compiled terminal description, as term(5) lays it out.
 *
 * Curses shows 24-bit colour only if the description has the RGB flag, and few installed ones do.
 * So the display hands it a copy of the user's own, with that flag, through $TERMINFO.
 */
#pragma once

#include "engine/base/buf.h"

/* The capabilities are in curses' own order; -1 and NULL stand for absent ones. */
struct terminfo {
    struct buf flags; /* one byte each */
    int *numbers;
    size_t number_count;
    const char **strings;
    size_t string_count;
};

/* The value for $TERMINFO that describes the terminal `name`. The caller frees it. */
char *terminfo_encode(const struct terminfo *info, const char *name);
void terminfo_clear(struct terminfo *info);
