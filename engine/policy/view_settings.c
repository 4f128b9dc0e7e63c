/* The user's settings in the private home: git's name, e-mail and ignore file, and the addresses of
 * package registries. Nothing else is taken from files that may also hold tokens and commands. */
#include "engine/base/git_config.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/policy/view_parts.h"

#define GIT_CONFIG ".gitconfig"
#define GIT_IGNORE ".gitignore_global"

/* A warm cache is filed under its registry's address, so it is cold without that address. */
static const struct {
    const char *path;
    const char *keys; /* each between spaces */
} registry_files[] = {
    { ".npmrc", " registry " },
    { ".config/pip/pip.conf", " index-url index_url extra-index-url trusted-host " },
    { ".pip/pip.conf", " index-url index_url extra-index-url trusted-host " },
    { ".config/uv/uv.toml", " index-url url name default " },
    { ".cargo/config.toml", " replace-with registry index " },
    { ".config/go/env", " GOPROXY GOSUMDB GOPRIVATE GONOSUMDB " },
};

static void add_escaped(struct buf *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (strchr(special, *text))
            buf_add_char(out, '\\');
        buf_add_char(out, *text == '\n' ? ' ' : *text);
    }
}

static void add_setting(struct buf *out, const char *section, const char *key, const char *value)
{
    if (!value)
        return;
    buf_printf(out, "[%s]\n\t%s = \"", section, key);
    add_escaped(out, value, "\"\\");
    buf_add_str(out, "\"\n");
}

/* On a resumed session the file is the agent's, and is left as it is. */
static int create(int home_fd, const char *name, const struct buf *text, struct error *err)
{
    if (!text->len || home_fd < 0)
        return 0;
    AUTO_FREE char *parent = path_parent(name);
    if (*parent)
        drop_fd(&(int){ tree_make_dirs(home_fd, parent, 0700) });
    AUTO_FD int fd = tree_open(home_fd, name, O_WRONLY | O_CREAT | O_EXCL, 0644);
    int result = fd < 0 ? fd : io_write_all(fd, text->data, text->len);
    if (result < 0 && result != -EEXIST && result != -ELOOP && result != -ENOTDIR)
        return error_set(err, -result, "cannot write %s in the private home", name);
    return 0;
}

static int add_git(struct view *view, struct error *err)
{
    AUTO_GITCONFIG struct gitconfig user = { 0 };
    AUTO_BUF struct buf ignored = { 0 };
    AUTO_BUF struct buf text = { 0 };
    if (!view->policy->bare)
        gitconfig_load(&user, view->git.git_dir ? &view->git : NULL, false);
    if (user.excludes_file)
        gitconfig_read_file(user.excludes_file, &ignored);
    /* Outside an overlay a masked file still has a name, which `git add -A` must pass over. */
    for (size_t i = 0; i < view->masked.count && view->policy->mode != GRANT_COW; i++) {
        const char *top = view->git.work_tree ? view->git.work_tree : view->policy->project;
        buf_add_str(&ignored, "\n/");
        add_escaped(&ignored, path_below(top, view->masked.items[i]), "\\*?[ !#");
        buf_add_char(&ignored, '\n');
    }
    add_setting(&text, "user", "name", user.name);
    add_setting(&text, "user", "email", user.email);
    add_setting(&text, "core", "excludesFile", ignored.len ? "~/" GIT_IGNORE : NULL);
    int result = create(view->home_fd, GIT_IGNORE, &ignored, err);
    return result < 0 ? result : create(view->home_fd, GIT_CONFIG, &text, err);
}

/* A heading, or one of the keys (also as npm's "@scope:registry") with a whole value that holds
 * no login and no query. */
static bool is_registry_line(const char *line, const char *keys)
{
    if (*line == '[')
        return !strpbrk(line, "@?=");
    const char *value = strchr(line, '=');
    const char *key = *line == '@' ? line + strcspn(line, ":=") + 1 : line;
    if (!value || key > value || !value[1 + strspn(value + 1, " \t")] || strpbrk(value, "@?$#[{"))
        return false;
    AUTO_FREE char *word = xasprintf(" %.*s ", (int)strcspn(key, " \t="), key);
    return strstr(keys, word);
}

static int add_registries(struct view *view, const char *name, const char *keys, struct error *err)
{
    if (faccessat(view->real_home_fd, name, R_OK, 0) < 0)
        return 0;
    AUTO_FREE char *path = path_join(view->home, name);
    AUTO_BUF struct buf whole = { 0 };
    AUTO_BUF struct buf kept = { 0 };
    if (!gitconfig_read_file(path, &whole) || !whole.len)
        return 0;
    const char *heading = NULL;
    char *rest = NULL, *start = whole.data + (str_starts(whole.data, "\xef\xbb\xbf") ? 3 : 0);
    for (char *line = strtok_r(start, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        line += strspn(line, " \t");
        if (*line == '[') {
            heading = is_registry_line(line, keys) ? line : "[unused]";
        } else if (is_registry_line(line, keys)) {
            buf_printf(&kept, "%s%s%s\n", heading ? heading : "", heading ? "\n" : "", line);
            heading = NULL;
        }
    }
    return create(view->home_fd, name, &kept, err);
}

int view_add_settings(struct view *view, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(registry_files) && !view->policy->bare; i++)
        if (add_registries(view, registry_files[i].path, registry_files[i].keys, err) < 0)
            return -EIO;
    return add_git(view, err);
}

bool view_wrote(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(registry_files); i++)
        if (str_eq(name, registry_files[i].path))
            return true;
    return str_eq(name, GIT_CONFIG) || str_eq(name, GIT_IGNORE);
}
