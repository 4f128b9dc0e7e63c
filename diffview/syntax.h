/*
 * Syntax classes for source text, a line at a time. It knows comments, strings, numbers and
 * reserved words, and nothing of grammar: a wrong guess costs a colour, never a byte.
 */
#pragma once

#include "diffview/diff.h"

#include <stdint.h>

enum syntax_class {
    SYNTAX_PLAIN,
    SYNTAX_KEYWORD,
    SYNTAX_TYPE,
    SYNTAX_STRING,
    SYNTAX_NUMBER,
    SYNTAX_COMMENT,
    SYNTAX_FUNCTION,
    SYNTAX_DIRECTIVE,
    SYNTAX_CLASS_COUNT,
};

struct syntax_language;

/* By the file's name, else by its "#!" line. NULL when the language is unknown. */
const struct syntax_language *syntax_detect(const char *path, struct diff_text text);

/*
 * Writes one enum syntax_class for each byte of `line` to `classes`, unless that is NULL. `state`
 * is zero for a file's first line; the result is the state for the next.
 */
uint8_t syntax_scan(const struct syntax_language *language, uint8_t state, struct diff_text line,
                    uint8_t *classes);
