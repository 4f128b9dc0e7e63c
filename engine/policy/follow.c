#include "engine/policy/follow.h"

#include <limits.h>

#include "engine/base/buf.h"
#include "engine/base/dirs.h"
#include "engine/base/mem.h"

enum {
    MAX_LINKS = 40
};

char *follow_path_in(const char *root, const char *path, struct strv *links)
{
    AUTO_BUF struct buf done = { 0 };
    AUTO_FREE char *todo = xstrdup(path);
    buf_add_str(&done, str_eq(root, "/") ? "" : root);
    size_t top = done.len, followed = 0;
    for (const char *rest = todo; *(rest += strspn(rest, "/"));) {
        const char *name = rest;
        size_t length = strcspn(name, "/"), parent = done.len;
        rest += length;
        if (length <= 2 && strspn(name, ".") == length) {
            if (length == 2 && done.len > top)
                buf_truncate(&done, (size_t)(strrchr(done.data, '/') - done.data));
            continue;
        }
        buf_add_char(&done, '/');
        buf_add(&done, name, length);
        char target[PATH_MAX];
        ssize_t size = followed < MAX_LINKS ? readlink(done.data, target, sizeof target) : -1;
        if (size <= 0)
            continue;
        followed++;
        if (links)
            strv_add(links, done.data + top);
        buf_truncate(&done, *target == '/' ? top : parent);
        char *longer = xasprintf("%.*s%s", (int)size, target, rest);
        free(todo);
        rest = todo = longer;
    }
    return xstrdup(done.len > top ? done.data + top : "/");
}

char *follow_path(const char *path, struct strv *links)
{
    return follow_path_in("/", path, links);
}

char *follow_home(void)
{
    AUTO_FREE char *home = dirs_home();
    return follow_path(home, NULL);
}
