/* A list of owned strings. Zeroed is empty; once anything was added, `items[count]` is NULL, so
 * it serves as argv or envp. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct strv {
    char **items;
    size_t count, cap;
};

void strv_add(struct strv *list, const char *text);
void strv_add_owned(struct strv *list, char *text);
void strv_add_all(struct strv *list, char *const *items); /* NULL-terminated, or NULL */
void strv_remove(struct strv *list, size_t index);
bool strv_has(const struct strv *list, const char *text);
void strv_sort(struct strv *list); /* bytewise */
void strv_clear(struct strv *list);

/* For a list of NAME=VALUE entries. A NULL value removes the name. */
void strv_set_env(struct strv *env, const char *name, const char *value);
const char *strv_get_env(const struct strv *env, const char *name);

#define AUTO_STRV __attribute__((cleanup(strv_clear)))
