#include "tui/screens/screen.h"

#include <strings.h>

#include "engine/base/buf.h"
#include "engine/base/dirs.h"
#include "engine/base/ini.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "tui/screens/review.h"
#include "tui/screens/timeline.h"
#include "tui/screens/workbench/activity.h"
#include "tui/screens/workbench/form.h"
#include "tui/screens/workbench/pane.h"
#include "tui/screens/workbench/prompt.h"
#include "tui/screens/workbench/workbench.h"

#define KEYS_PREFIX "keys."

const struct key_table *const screen_key_tables[] = {
    &prefix_keys,   &tab_keys,          &workbench_keys,  &prompt_keys,
    &general_keys,  &session_list_keys, &scrollback_keys, &review_keys,
    &activity_keys, &timeline_keys,     &form_keys,       NULL,
};

/* Returns the index of the value among the words, which are separated by ", ". */
static int choose(const struct ini_entry *entry, const char *words, struct error *err)
{
    int index = 0;
    for (const char *word = words; *word; index++) {
        size_t length = strcspn(word, ",");
        if (strlen(entry->value) == length && strncasecmp(word, entry->value, length) == 0)
            return index;
        word += length + strspn(word + length, ", ");
    }
    return error_say(err, EINVAL, "%s cannot be '%s'; choose from %s", entry->key, entry->value,
                     words);
}

static int set_theme(struct host_settings *settings, const struct ini_entry *entry,
                     struct error *err)
{
    struct theme checked;
    free(take_ptr(&settings->theme));
    if (strcasecmp(entry->value, "auto") == 0)
        return 0;
    settings->theme = xstrdup(entry->value);
    return theme_load(&checked, entry->value, DEPTH_RGB, err);
}

static int set_colors(struct host_settings *settings, const struct ini_entry *entry,
                      struct error *err)
{
    int index = choose(entry, "auto, none, 16, 256, 24bit", err);
    settings->depth_given = index > 0;
    settings->depth = (enum color_depth)MAX(index - 1, 0);
    return MIN(index, 0);
}

static int set_mouse(struct host_settings *settings, const struct ini_entry *entry,
                     struct error *err)
{
    int index = choose(entry, "yes, no, true, false, on, off, 1, 0", err);
    settings->mouse = index % 2 == 0;
    return MIN(index, 0);
}

static int set_notify(struct host_settings *settings, const struct ini_entry *entry,
                      struct error *err)
{
    int index = choose(entry, "bell, desktop, none", err);
    settings->notify = (enum notify_method)MAX(index, 0);
    return MIN(index, 0);
}

static const struct setting {
    const char *name;
    int (*set)(struct host_settings *settings, const struct ini_entry *entry, struct error *err);
} settings_table[] = {
    { "theme", set_theme }, { "colors", set_colors }, { "colours", set_colors },
    { "mouse", set_mouse }, { "notify", set_notify },
};

/* The INI reader has turned the dashes of `key` into underscores. */
static bool same_name(const char *key, const char *name)
{
    while (*name && (*key == *name || (*key == '_' && *name == '-'))) {
        key++;
        name++;
    }
    return !*key && !*name;
}

static int bind_keys(struct keymap *keymap, const struct ini_entry *entry, struct error *err)
{
    struct ini_nearest section = { .word = entry->section + strlen(KEYS_PREFIX) };
    for (const struct key_table *const *table = screen_key_tables; *table; table++) {
        ini_nearest_offer(&section, (*table)->section);
        if (!same_name(section.word, (*table)->section))
            continue;
        struct ini_nearest action = { .word = entry->key };
        for (size_t i = 0; i < (*table)->count; i++) {
            const struct binding *binding = &(*table)->bindings[i];
            if (same_name(entry->key, binding->name)) {
                int result = keymap_bind(keymap, *table, binding, entry->value, err);
                return result < 0 ? result : workbench_check_binding(keymap, *table, binding, err);
            }
            ini_nearest_offer(&action, binding->name);
        }
        return error_say(err, EINVAL, "unknown action '%s'; did you mean '%s'?", entry->key,
                         action.best);
    }
    return error_say(err, EINVAL, "unknown section [%s]; did you mean [" KEYS_PREFIX "%s]?",
                     entry->section, section.best);
}

static int on_entry(void *context, const struct ini_entry *entry, struct error *err)
{
    struct host_settings *settings = context;
    if (str_starts(entry->section, KEYS_PREFIX))
        return bind_keys(&settings->keymap, entry, err);
    if (*entry->section && !str_eq(entry->section, "workbench"))
        return error_say(err, EINVAL,
                         "unknown section [%s]; this file has [workbench], and the "
                         "sections that 'holdfast keys' prints",
                         entry->section);
    struct ini_nearest nearest = { .word = entry->key };
    for (size_t i = 0; i < ARRAY_LEN(settings_table); i++) {
        if (str_eq(entry->key, settings_table[i].name))
            return settings_table[i].set(settings, entry, err);
        ini_nearest_offer(&nearest, settings_table[i].name);
    }
    return error_say(err, EINVAL, "unknown setting '%s'; did you mean '%s'?", entry->key,
                     nearest.best);
}

char *screen_settings_path(void)
{
    AUTO_FREE char *config = dirs_config();
    return path_join(config, "workbench.ini");
}

int screen_read_settings(struct host_settings *settings, struct error *err)
{
    *settings = (struct host_settings){ .mouse = true };
    AUTO_FREE char *path = screen_settings_path();
    int result = access(path, F_OK) == 0 ? ini_read_file(path, on_entry, settings, err) : 0;
    const char *theme = getenv("HOLDFAST_THEME");
    if (result >= 0 && theme && *theme)
        result = set_theme(settings, &(struct ini_entry){ .value = theme }, err);
    if (result < 0)
        host_settings_clear(settings);
    return result;
}

int screen_open(struct host **host, struct error *err)
{
    struct host_settings settings;
    int result = screen_read_settings(&settings, err);
    return result < 0 ? result : host_new(host, &settings, err);
}

int screen_show(struct host *host, struct view *view, struct error *err)
{
    int result = view ? host_run(host, view, err) : -err->code;
    view_free(view);
    host_free(host);
    return result;
}
