/* Turns a value as it was written into entries: lists are split, and paths are made absolute and
 * checked against the host. */
#include <strings.h>
#include <sys/stat.h>

#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/policy/follow.h"
#include "engine/policy/settings.h"

static bool starts_at_home(const char *path)
{
    return str_eq(path, "~") || str_starts(path, "~/");
}

char *setting_path(const char *base, const char *path)
{
    if (!starts_at_home(path))
        return path_absolute(base, path);
    AUTO_FREE char *home = dirs_home();
    return path_absolute(home, path + 1 + strspn(path + 1, "/"));
}

/* Expands the `~` that follows `head` bytes of `value`, if there is one. */
static char *expand_home(const char *value, size_t head)
{
    if (!starts_at_home(value + head))
        return xstrdup(value);
    AUTO_FREE char *home = dirs_home();
    return xasprintf("%.*s%s%s", (int)head, value, home, value + head + 1);
}

/* Strangers can change a project's links without touching a file that names them. */
static int check_links(const struct policy *policy, const struct strv *links, const char *real,
                       struct error *err)
{
    if (!policy->project || path_within(policy->project, real))
        return 0;
    for (size_t i = 0; i < links->count; i++)
        if (path_within(policy->project, links->items[i]))
            return error_say(err, EPERM,
                             "the link '%s' leads out of the project; to grant '%s', name that",
                             links->items[i], real);
    return 0;
}

/* Returns 1 with the resolved path, or 0 if the entry is to be left out. */
static int find_path(const struct policy *policy, const struct setting *setting, const char *value,
                     const struct source *source, char **real, struct error *err)
{
    AUTO_STRV struct strv links = { 0 };
    AUTO_FREE char *spelled = setting_path(source->base, value);
    *real = follow_path(spelled, &links);
    bool is_grant = setting->kind == SETTING_GRANT;
    if (is_grant && setting->offset == GRANT_HIDE)
        return 1;
    struct stat st;
    if (stat(*real, &st) < 0) {
        if (errno == ENOENT && is_grant && source->shared && *value != '/' && *value != '~')
            return 0;
        return error_set(err, errno, "cannot use '%s'", spelled);
    }
    bool staged_file = is_grant && setting->offset == GRANT_COW &&
                       !(policy->project && path_within(policy->project, *real));
    if (!S_ISDIR(st.st_mode) && (setting->kind == SETTING_DIRECTORY || staged_file))
        return error_say(err, ENOTDIR, "'%s' is not a directory; name the one that holds it",
                         spelled);
    return source->is_file && check_links(policy, &links, *real, err) < 0 ? -EPERM : 1;
}

static int add_path(struct policy *policy, const struct setting *setting, const char *value,
                    const struct source *source, struct error *err)
{
    AUTO_FREE char *real = NULL;
    int found = find_path(policy, setting, value, source, &real, err);
    if (found <= 0)
        return found;
    AUTO_FREE char *spelled = setting_path(source->base, value);
    return setting_apply(policy, setting, spelled, real, source->origin, err);
}

static int add_bind(struct policy *policy, const struct setting *setting, const char *value,
                    const struct source *source, struct error *err)
{
    AUTO_FREE char *from = xstrdup(value);
    char *colon = strrchr(from, ':');
    bool read_only = colon && strcasecmp(colon, ":ro") == 0;
    if (read_only || (colon && strcasecmp(colon, ":rw") == 0)) {
        *colon = '\0';
        colon = strrchr(from, ':');
    }
    if (!colon || colon == from || (colon[1] != '/' && !starts_at_home(colon + 1)))
        return error_say(err, EINVAL, "'%s' is not SRC:DST or SRC:DST:ro, with an absolute DST",
                         value);
    *colon = '\0';
    AUTO_FREE char *target = setting_path("/", colon + 1);
    if (str_eq(target, "/"))
        return error_say(err, EINVAL, "nothing can be bound at /; use --rootfs");
    AUTO_FREE char *real = NULL;
    int found = find_path(policy, setting, from, source, &real, err);
    if (found <= 0)
        return found;
    AUTO_FREE char *whole = xasprintf("%s:%s:%s", real, target, read_only ? "ro" : "rw");
    return setting_apply(policy, setting, whole, real, source->origin, err);
}

/* Kept relative to the home directory, with its final slash. */
static int add_home_path(struct policy *policy, const struct setting *setting, const char *value,
                         const struct source *source, struct error *err)
{
    AUTO_FREE char *home = dirs_home();
    AUTO_FREE char *path = setting_path(home, value);
    const char *below = path_below(home, path);
    if (!below || !*below)
        return error_say(err, EINVAL, "'%s' is not beneath the home directory", value);
    bool slash = str_ends(value, "/") && str_eq(setting->key, "persist");
    AUTO_FREE char *relative = xasprintf("%s%s", below, slash ? "/" : "");
    return setting_apply(policy, setting, relative, NULL, source->origin, err);
}

static int add_one(struct policy *policy, const struct setting *setting, const char *value,
                   const struct source *source, struct error *err)
{
    AUTO_FREE char *clean = NULL;
    switch (*value ? setting->kind : SETTING_TEXT) {
    case SETTING_GRANT:
    case SETTING_DIRECTORY:
        return add_path(policy, setting, value, source, err);
    case SETTING_BIND:
        return add_bind(policy, setting, value, source, err);
    case SETTING_HOME_PATH:
        return add_home_path(policy, setting, value, source, err);
    case SETTING_TOOL_PATH:
    case SETTING_INCLUDE:
        clean = setting_path(source->base, value);
        break;
    case SETTING_INNER_PATH:
        clean = setting_path(policy->project ? policy->project : source->base, value);
        break;
    case SETTING_RULE: {
        const char *colon = strstr(value, ":~");
        clean = expand_home(value, colon ? (size_t)(colon + 1 - value) : 0);
        break;
    }
    case SETTING_ENV:
        if (source->is_file && strchr(value, '='))
            clean = expand_home(value, strcspn(value, "=") + 1);
        break;
    default:
        break;
    }
    return setting_apply(policy, setting, clean ? clean : value, NULL, source->origin, err);
}

static int add_all(struct policy *policy, const struct setting *setting, const char *value,
                   const struct source *source, struct error *err)
{
    if (!*value && !source->is_file)
        return error_say(err, EINVAL, "the value is empty");
    if (!*value && setting->repeats)
        return 0;
    bool is_list = setting->kind >= SETTING_BIND;
    if (setting->kind == SETTING_BIND)
        is_list = source->is_file;
    if (setting->kind == SETTING_ENV)
        is_list = value[strcspn(value, "=,")] != '=';
    if (!is_list)
        return add_one(policy, setting, value, source, err);

    const char *separators = setting->kind == SETTING_BIND ? "," : ", \t";
    for (const char *at = value; *(at += strspn(at, ", \t")); at += strcspn(at, separators)) {
        size_t length = strcspn(at, separators);
        while (strchr(" \t", at[length - 1]))
            length--;
        AUTO_FREE char *item = xstrndup(at, length);
        if (setting->kind == SETTING_ENV && strchr(item, '='))
            return error_say(err, EINVAL, "write NAME=VALUE alone, with no space before the '='");
        int result = add_one(policy, setting, item, source, err);
        if (result < 0)
            return result;
    }
    return 0;
}

int setting_add(struct policy *policy, const struct setting *setting, const char *value,
                const struct source *source, struct error *err)
{
    struct error cause = { 0 };
    if (add_all(policy, setting,
                value               ? value
                : setting->argument ? ""
                                    : "true",
                source, &cause) < 0)
        return error_say(err, EINVAL, "%s: %s", source->origin, cause.message);
    return 0;
}
