/* Which words differ between a removed line and the added line that replaces it. */
#pragma once

#include "diffview/diff.h"

#define WORDS_MAX_SPANS 32

struct word_span {
    size_t start, end; /* bytes into the line */
};

struct word_spans {
    struct word_span items[WORDS_MAX_SPANS];
    size_t count;
};

/*
 * Fills both lists in ascending order. Every differing byte lies in a span, line endings included.
 * Returns false, with empty lists, when the lines have too little in common for spans to help.
 */
bool words_compare(struct diff_text old_line, struct diff_text new_line,
                   struct word_spans *old_spans, struct word_spans *new_spans);

/* A letter, digit or underscore in ASCII, or any part of another character. */
static inline bool words_is_word_byte(char byte)
{
    unsigned char c = (unsigned char)byte;
    return c >= 0x80 || c == '_' || (c >= '0' && c <= '9') ||
           ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}
