#include "engine/base/strv.h"

#include "engine/base/mem.h"

void strv_add_owned(struct strv *list, char *text)
{
    if (list->count + 2 > list->cap) {
        list->cap = MAX(list->cap * 2, 8);
        list->items = xreallocarray(list->items, list->cap, sizeof *list->items);
    }
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strv_add(struct strv *list, const char *text)
{
    strv_add_owned(list, xstrdup(text));
}

void strv_add_all(struct strv *list, char *const *items)
{
    for (; items && *items; items++)
        strv_add(list, *items);
}

void strv_remove(struct strv *list, size_t index)
{
    free(list->items[index]);
    memmove(list->items + index, list->items + index + 1,
            (list->count - index) * sizeof *list->items);
    list->count--;
}

bool strv_has(const struct strv *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (str_eq(list->items[i], text))
            return true;
    return false;
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare);
}

void strv_clear(struct strv *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strv){ 0 };
}

static size_t find_env(const struct strv *env, const char *name)
{
    size_t i = 0;
    while (i < env->count &&
           !(str_starts(env->items[i], name) && env->items[i][strlen(name)] == '='))
        i++;
    return i;
}

void strv_set_env(struct strv *env, const char *name, const char *value)
{
    size_t old = find_env(env, name);
    bool present = old < env->count;
    if (value)
        strv_add_owned(env, xasprintf("%s=%s", name, value));
    if (present)
        strv_remove(env, old);
}

const char *strv_get_env(const struct strv *env, const char *name)
{
    size_t i = find_env(env, name);
    return i < env->count ? env->items[i] + strlen(name) + 1 : NULL;
}
