/* What the syntax scanner knows of each language. Private to diffview. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LANGUAGE_MAX_REGIONS 7

enum region_flag {
    REGION_COMMENT = 1 << 0,     /* else a string */
    REGION_MULTILINE = 1 << 1,   /* else it ends with the line at the latest */
    REGION_ESCAPES = 1 << 2,     /* a backslash hides the next byte */
    REGION_AFTER_SPACE = 1 << 3, /* opens only at the start of a word */
    REGION_MUST_CLOSE = 1 << 4,  /* opens only if it closes on this line, unlike an apostrophe */
    REGION_CHARACTER = 1 << 5,   /* opens only around one character, unlike a lifetime */
};

/* A comment or a string. With no `close` it runs to the end of the line. */
struct syntax_region {
    const char *open, *close;
    unsigned flags;
};

enum language_flag {
    LANGUAGE_CALLS = 1 << 0,         /* a word before "(" is a function */
    LANGUAGE_CAPITAL_TYPES = 1 << 1, /* a CamelCase word is a type */
    LANGUAGE_ANY_CASE = 1 << 2,      /* of reserved words */
    LANGUAGE_KEYS = 1 << 3,          /* a line's first word or string names a setting */
    LANGUAGE_TAGS = 1 << 4,          /* a word after "<" or "</" is a tag */
    LANGUAGE_HEADINGS = 1 << 5,      /* prose, in which "#" opens a heading */
    LANGUAGE_DASHED_WORDS = 1 << 6,
};

/* Every list is of words with a space before and after each. */
struct syntax_language {
    const char *names;        /* ".ext" endings and whole file names */
    const char *interpreters; /* as on a "#!" line, without a version */
    const char *keywords;
    const char *types;
    const char *sigils; /* bytes that make the next word a directive, as in #if or @override */
    unsigned flags;
    struct syntax_region regions[LANGUAGE_MAX_REGIONS]; /* longer openers first */
};

extern const struct syntax_language syntax_languages[];
extern const size_t syntax_language_count;
