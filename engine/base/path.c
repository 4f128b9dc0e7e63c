#include "engine/base/path.h"

#include "engine/base/buf.h"
#include "engine/base/mem.h"

char *path_join(const char *dir, const char *name)
{
    size_t head = strlen(dir), tail = strlen(name);
    char *path = xmalloc(head + tail + 2);
    char *end = mempcpy(path, dir, head);
    if (head && tail && dir[head - 1] != '/')
        *end++ = '/';
    memcpy(end, name, tail + 1);
    return path;
}

char *path_absolute(const char *base, const char *path)
{
    AUTO_FREE char *whole = path[0] == '/' ? xstrdup(path) : path_join(base, path);
    struct buf out = { 0 };
    char *rest = NULL;
    for (char *name = strtok_r(whole, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        if (str_eq(name, "..")) {
            if (out.len)
                buf_truncate(&out, (size_t)(strrchr(out.data, '/') - out.data));
        } else if (!str_eq(name, ".")) {
            buf_add_char(&out, '/');
            buf_add_str(&out, name);
        }
    }
    if (!out.len)
        buf_add_char(&out, '/');
    return buf_take(&out);
}

const char *path_below(const char *dir, const char *path)
{
    size_t length = strlen(dir);
    if (strncmp(dir, path, length) != 0)
        return NULL;
    if (length == 0 || dir[length - 1] == '/' || path[length] == '\0')
        return path + length;
    return path[length] == '/' ? path + length + 1 : NULL;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    return xstrndup(path, !slash ? 0 : slash == path ? 1 : (size_t)(slash - path));
}

static int rank(char byte)
{
    return byte == '\0' ? 0 : byte == '/' ? 1 : (unsigned char)byte + 1;
}

int path_compare(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return rank(*a) - rank(*b);
}

bool path_is_plain(const char *path)
{
    for (;; path++) {
        size_t len = strcspn(path, "/");
        if (len <= 2 && strspn(path, ".") >= len)
            return false;
        if (!*(path += len))
            return true;
    }
}
