#include "engine/base/dirs.h"

#include <dlfcn.h>
#include <link.h>
#include <pwd.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"

char *dirs_home(void)
{
    const char *home = getenv("HOME");
    if (home && home[0] == '/')
        return path_absolute("/", home);
    struct passwd entry, *found = NULL;
    char space[4096];
    getpwuid_r(getuid(), &entry, space, sizeof space, &found);
    return path_absolute("/", found ? found->pw_dir : "/nonexistent");
}

static char *xdg_dir(const char *variable, const char *below_home)
{
    const char *set = getenv(variable);
    if (set && set[0] == '/')
        return path_absolute(set, "holdfast");
    AUTO_FREE char *home = dirs_home();
    return path_absolute(home, below_home);
}

char *dirs_state(void)
{
    const char *set = getenv("HOLDFAST_STATE_DIR");
    if (!set || !*set)
        return xdg_dir("XDG_STATE_HOME", ".local/state/holdfast");
    AUTO_FREE char *cwd = set[0] == '/' ? NULL : getcwd(NULL, 0);
    return path_absolute(cwd ? cwd : "/", set);
}

char *dirs_config(void)
{
    return xdg_dir("XDG_CONFIG_HOME", ".config/holdfast");
}

/* Our code runs from PREFIX/bin, PREFIX/libexec/holdfast or PREFIX/lib[/ARCH]. */
static char *find_prefix(void)
{
    static const char here = 0;
    Dl_info info;
    struct link_map *object = NULL;
    dladdr1(&here, &info, (void **)&object, RTLD_DL_LINKMAP);
    AUTO_FREE char *self =
        realpath(object && *object->l_name ? object->l_name : "/proc/self/exe", NULL);
    AUTO_FREE char *near = path_absolute(self ? self : "/", "../..");
    AUTO_FREE char *marker = path_join(near, "libexec/holdfast");
    return access(marker, F_OK) == 0 ? take_ptr(&near) : path_parent(near);
}

char *dirs_program(const char *name)
{
    AUTO_FREE char *prefix = find_prefix();
    return name ? xasprintf("%s/libexec/holdfast/holdfast-%s", prefix, name)
                : xasprintf("%s/bin/holdfast", prefix);
}

char *dirs_data(const char *name)
{
    AUTO_FREE char *prefix = find_prefix();
    return xasprintf("%s/share/holdfast/%s", prefix, name);
}
