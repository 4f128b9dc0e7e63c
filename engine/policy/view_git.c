/* The private home's git settings: the user's name, e-mail and ignore file, and nothing else of a
 * configuration that may hold tokens and commands. */
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/policy/git_absent.h"
#include "engine/policy/view_parts.h"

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
    AUTO_FD int fd = tree_open(home_fd, name, O_WRONLY | O_CREAT | O_EXCL, 0644);
    int result = fd < 0 ? fd : io_write_all(fd, text->data, text->len);
    if (result < 0 && result != -EEXIST && result != -ELOOP)
        return error_set(err, -result, "cannot write %s in the private home", name);
    return 0;
}

int view_add_git(struct view *view, struct error *err)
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
        buf_add_char(&ignored, '\n');
        add_escaped(&ignored, path_name(view->masked.items[i]), "\\*?[ !#");
        buf_add_char(&ignored, '\n');
    }
    add_setting(&text, "user", "name", user.name);
    add_setting(&text, "user", "email", user.email);
    add_setting(&text, "core", "excludesFile", ignored.len ? "~/" VIEW_GIT_IGNORE : NULL);
    int result = create(view->home_fd, VIEW_GIT_IGNORE, &ignored, err);
    return result < 0 ? result : create(view->home_fd, VIEW_GIT_CONFIG, &text, err);
}
