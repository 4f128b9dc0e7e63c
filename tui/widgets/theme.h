/* Named colour roles, and the theme files that give each one a style. */
#pragma once

#include "tui/widgets/style.h"

struct error;
struct strv;

enum role {
    ROLE_TEXT,
    ROLE_MUTED,
    ROLE_ACCENT,
    ROLE_TITLE,
    ROLE_BORDER,
    ROLE_BORDER_FOCUSED,
    ROLE_SELECTED,      /* the cursor's row in the focused list: a background */
    ROLE_SELECTED_IDLE, /* the same in a list without the focus */
    ROLE_MARKED,        /* a range of chosen lines or text */
    ROLE_MATCH,         /* a search hit */
    ROLE_CONTROL,       /* a control character or stray byte made visible */
    ROLE_BAR,           /* the top and bottom rows */
    ROLE_TAB_ACTIVE,
    ROLE_KEY,
    ROLE_SUCCESS,
    ROLE_WARNING,
    ROLE_ERROR,
    ROLE_PROMPT, /* something waits for the user */

    ROLE_FILE_ADDED,
    ROLE_FILE_MODIFIED,
    ROLE_FILE_DELETED,
    ROLE_FILE_RENAMED,
    ROLE_FILE_CONFLICT,
    ROLE_FILE_FLAGGED,
    ROLE_FOLDER,

    ROLE_DIFF_HEADER,
    ROLE_DIFF_HUNK,
    ROLE_DIFF_LINE_NUMBER,
    /* Whole lines and changed words. Lay a syntax role over one only if it has a background
     * (style.bg != INK_UNSET); otherwise its foreground is what tells the two sides apart. */
    ROLE_DIFF_ADDED,
    ROLE_DIFF_REMOVED,
    ROLE_DIFF_ADDED_WORD,
    ROLE_DIFF_REMOVED_WORD,
    ROLE_DIFF_ADDED_SIGN, /* the + in the gutter, and counts of lines */
    ROLE_DIFF_REMOVED_SIGN,

    ROLE_SYNTAX_KEYWORD,
    ROLE_SYNTAX_TYPE,
    ROLE_SYNTAX_FUNCTION,
    ROLE_SYNTAX_STRING,
    ROLE_SYNTAX_NUMBER,
    ROLE_SYNTAX_COMMENT,
    ROLE_SYNTAX_PREPROCESSOR,

    ROLE_COUNT
};

struct theme {
    struct style roles[ROLE_COUNT];
};

/* The role's name in theme files. */
const char *role_name(enum role role);

/* The built-in theme for a terminal with sixteen colours or none. It needs no file. */
void theme_init(struct theme *theme, enum color_depth depth);

/* Adds the names of the user's themes and the shipped ones, sorted. */
void theme_list(struct strv *names);

/* Reads the theme `name` from the user's themes folder, else from the shipped ones, for a terminal
 * of this depth. An error names the file and the line, and leaves `theme` as it was. */
int theme_load(struct theme *theme, const char *name, enum color_depth depth, struct error *err);
