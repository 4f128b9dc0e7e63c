#include "engine/base/git_glob.h"

#include <fnmatch.h>
#include <limits.h>

#include "engine/base/mem.h"

/* The component after this one, or NULL. */
static const char *after(const char *component)
{
    const char *slash = strchr(component, '/');
    return slash ? slash + 1 : NULL;
}

static bool is_any_depth(const char *pattern)
{
    size_t stars = strspn(pattern, "*");
    return stars >= 2 && (pattern[stars] == '/' || pattern[stars] == '\0');
}

static bool component_matches(const char *pattern, const char *path, int flags)
{
    char glob[PATH_MAX], name[NAME_MAX + 1];
    size_t glob_length = strcspn(pattern, "/"), name_length = strcspn(path, "/");
    if (glob_length >= sizeof glob || name_length >= sizeof name)
        return false;
    *(char *)mempcpy(glob, pattern, glob_length) = '\0';
    *(char *)mempcpy(name, path, name_length) = '\0';
    return fnmatch(glob, name, flags) == 0;
}

/* Only the last "**" is ever retried, so the time is at most the product of the two lengths. */
bool gitglob_match(const char *pattern, const char *path, bool fold_case)
{
    const char *retry_pattern = NULL, *retry_path = NULL;
    while (path) {
        if (pattern && is_any_depth(pattern)) {
            retry_pattern = pattern = after(pattern);
            retry_path = path;
            if (!pattern)
                return true;
        } else if (pattern && component_matches(pattern, path, fold_case ? FNM_CASEFOLD : 0)) {
            pattern = after(pattern);
            path = after(path);
        } else if (retry_path) {
            pattern = retry_pattern;
            path = retry_path = after(retry_path);
        } else {
            return false;
        }
    }
    return !pattern;
}
