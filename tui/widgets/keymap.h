/* Binding tables. Dispatch, key hints, help and the user's own bindings all read the same rows. */
#pragma once

#include "tui/widgets/key.h"

struct buf;
struct error;

struct binding {
    const char *keys; /* the defaults, separated by spaces: "j Down" */
    int action;       /* the view's own number, zero or more */
    const char *name; /* in the user's file: "next-hunk" */
    const char *help; /* "Go to the next hunk" */
    const char *hint; /* a word or two for the bottom row, in table order; NULL for help only */
};

struct key_table {
    const char *section; /* in the user's file: "review" */
    const char *title;   /* in help: "Review" */
    const struct binding *bindings;
    size_t count;
};

#define KEY_TABLE(section, title, rows)                                                            \
    {                                                                                              \
        section, title, rows, sizeof(rows) / sizeof((rows)[0])                                     \
    }
#define KEYMAP_MAX_KEYS 8 /* for one action */

/* The user's changes to the tables. Zeroed, it has none. */
struct keymap {
    struct rebinding *items;
    size_t count;
};

/* Gives `binding` the keys in `names` ("none" for no key), which its table's other rows lose. */
int keymap_bind(struct keymap *keymap, const struct key_table *table, const struct binding *binding,
                const char *names, struct error *err);
void keymap_clear(struct keymap *keymap);

/* The row that `key` triggers, or NULL. */
const struct binding *keymap_find(const struct keymap *keymap, const struct key_table *table,
                                  uint32_t key);
/* The keys that trigger a row now. Returns how many. */
size_t keymap_keys(const struct keymap *keymap, const struct key_table *table,
                   const struct binding *binding, uint32_t keys[KEYMAP_MAX_KEYS]);
/* The name of the first key for `action`, for use in a message; "" if it has none. */
const char *keymap_label(const struct keymap *keymap, const struct key_table *table, int action,
                         char name[KEY_NAME_MAX]);
uint32_t keymap_key(const struct keymap *keymap, const struct key_table *table, int action);
/* Appends the names of a row's keys, separated by spaces. */
void keymap_describe(const struct keymap *keymap, const struct key_table *table,
                     const struct binding *binding, struct buf *out);
