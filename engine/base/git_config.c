#include "engine/base/git_config.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "engine/base/dirs.h"
#include "engine/base/git_glob.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"

enum {
    MAX_FILE_BYTES = 16 << 20,
    MAX_KEY_BYTES = 4096,
    MAX_INCLUDES = 100,
    END = -1
};

struct reader {
    const char *at, *end;
};

/* CRLF reads as LF. */
static int next(struct reader *in)
{
    if (in->at == in->end)
        return END;
    if (*in->at == '\r' && in->at + 1 < in->end && in->at[1] == '\n')
        in->at++;
    return (unsigned char)*in->at++;
}

static bool is_blank(int c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static bool ends_line(int c)
{
    return c == '\n' || c == END;
}

static bool is_key_char(int c)
{
    return c > 0 && c < 128 && (isalnum(c) || c == '-');
}

static void skip_line(struct reader *in)
{
    while (!ends_line(next(in))) {
    }
}

static bool read_section(struct reader *in, struct buf *key)
{
    int c;
    buf_truncate(key, 0);
    while (is_key_char(c = next(in)) || c == '.')
        buf_add_char(key, (char)tolower(c));
    if (is_blank(c)) {
        while (is_blank(c))
            c = next(in);
        if (c != '"')
            return false;
        buf_add_char(key, '.');
        while ((c = next(in)) != '"') {
            if (c == '\\')
                c = next(in);
            if (ends_line(c) || c == '\0')
                return false;
            buf_add_char(key, (char)c);
        }
        c = next(in);
    }
    buf_add_char(key, '.');
    return c == ']' && key->len > 1 && key->len < MAX_KEY_BYTES;
}

static bool read_value(struct reader *in, struct buf *value)
{
    static const char escapes[] = "ntb\\\"", meanings[] = "\n\t\b\\\"";
    bool quoted = false;
    size_t kept = 0; /* the length without trailing blanks */
    for (int c; !ends_line(c = next(in));) {
        if (!quoted && (c == '#' || c == ';')) {
            skip_line(in);
            break;
        }
        if (!quoted && is_blank(c)) {
            if (value->len)
                buf_add_char(value, ' ');
            continue;
        }
        if (c == '"') {
            quoted = !quoted;
        } else if (c != '\\') {
            buf_add_char(value, (char)c);
        } else if (!ends_line(c = next(in))) {
            const char *escape = c ? strchr(escapes, c) : NULL;
            if (!escape)
                return false;
            buf_add_char(value, meanings[escape - escapes]);
        }
        kept = value->len;
    }
    buf_truncate(value, kept);
    return !quoted;
}

int gitconfig_parse(const char *text, size_t size, gitconfig_visit *visit, void *data)
{
    struct reader in = { text, text + size };
    AUTO_BUF struct buf key = { 0 };
    AUTO_BUF struct buf value = { 0 };
    size_t section_length = 0;
    if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
        in.at += 3;
    for (int c; (c = next(&in)) != END;) {
        if (c == '#' || c == ';') {
            skip_line(&in);
        } else if (c == '[') {
            if (!read_section(&in, &key))
                return -EBADMSG;
            section_length = key.len;
        } else if (is_key_char(c) && isalpha(c)) {
            buf_truncate(&key, section_length);
            buf_truncate(&value, 0);
            for (; is_key_char(c); c = next(&in))
                buf_add_char(&key, (char)tolower(c));
            while (c == ' ' || c == '\t')
                c = next(&in);
            if (!ends_line(c) && (c != '=' || !read_value(&in, &value)))
                return -EBADMSG;
            visit(data, key.data, ends_line(c) ? "true" : buf_str(&value));
        } else if (c != '\n' && !is_blank(c)) {
            return -EBADMSG;
        }
    }
    return 0;
}

bool gitconfig_read_file(const char *path, struct buf *out)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat st;
    return fd >= 0 && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) &&
           io_read_all(fd, out, MAX_FILE_BYTES) == 0;
}

struct loading {
    struct gitconfig *config;
    const struct git_layout *layout;
    const char *home;
    const char *file; /* the one being read */
};

static char *expand(const struct loading *loading, const char *base, const char *path)
{
    return str_starts(path, "~/") ? path_absolute(loading->home, path + 2)
                                  : path_absolute(base, path);
}

/* Only conditions on the repository's place are understood; the rest are false. */
static bool condition_holds(const struct loading *loading, const char *condition, const char *dir)
{
    bool fold_case = str_starts(condition, "gitdir/i:");
    if (!loading->layout || !loading->layout->git_dir ||
        (!fold_case && !str_starts(condition, "gitdir:")))
        return false;
    const char *given = strchr(condition, ':') + 1;
    bool at_home = str_starts(given, "~/"), beside = str_starts(given, "./");
    AUTO_FREE char *base = at_home || beside ? realpath(at_home ? loading->home : dir, NULL)
                                             : xstrdup(given[0] == '/' ? "" : "**/");
    if (!base)
        return false;
    AUTO_FREE char *pattern =
        xasprintf("%s%s%s", base, given + (at_home || beside), str_ends(given, "/") ? "**" : "");
    return gitglob_match(pattern, loading->layout->git_dir, fold_case);
}

static void load_file(struct loading *loading, const char *path);

static void follow_include(struct loading *loading, const char *key, const char *value)
{
    if (loading->config->includes.count >= MAX_INCLUDES)
        return;
    AUTO_FREE char *dir = path_parent(loading->file);
    AUTO_FREE char *path = expand(loading, dir, value);
    AUTO_FREE char *condition = xstrndup(key, strlen(key) - strlen(".path"));
    strv_add(&loading->config->includes, path);
    if (str_eq(condition, "include") ||
        (strchr(condition, '.') && condition_holds(loading, strchr(condition, '.') + 1, dir)))
        load_file(loading, path);
}

static void replace(char **field, char *value)
{
    free(*field);
    *field = value;
}

static void note_setting(void *data, const char *key, const char *value)
{
    struct loading *loading = data;
    struct gitconfig *config = loading->config;
    const char *top = loading->layout ? loading->layout->work_tree : NULL;
    if (str_eq(key, "user.name"))
        replace(&config->name, xstrdup(value));
    else if (str_eq(key, "user.email"))
        replace(&config->email, xstrdup(value));
    else if (str_eq(key, "core.excludesfile"))
        replace(&config->excludes_file,
                *value ? expand(loading, top ? top : loading->home, value) : NULL);
    else if (str_eq(key, "core.hookspath"))
        replace(&config->hooks_dir, expand(loading, top ? top : loading->home, value));
    else if (str_eq(key, "include.path") ||
             (str_starts(key, "includeif.") && str_ends(key, ".path")))
        follow_include(loading, key, value);
}

static void load_file(struct loading *loading, const char *path)
{
    AUTO_BUF struct buf text = { 0 };
    struct loading inner = *loading;
    inner.file = path;
    if (gitconfig_read_file(path, &text))
        gitconfig_parse(buf_str(&text), text.len, note_setting, &inner);
}

static void load_in(struct loading *loading, const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    load_file(loading, path);
}

void gitconfig_load(struct gitconfig *config, const struct git_layout *layout, bool with_repository)
{
    AUTO_FREE char *home = dirs_home();
    const char *xdg = getenv("XDG_CONFIG_HOME"), *global = getenv("GIT_CONFIG_GLOBAL");
    AUTO_FREE char *dir =
        xdg && xdg[0] == '/' ? path_join(xdg, "git") : path_join(home, ".config/git");
    struct loading loading = { .config = config, .layout = layout, .home = home };
    *config = (struct gitconfig){ .excludes_file = path_join(dir, "ignore") };
    if (global) {
        load_file(&loading, global);
    } else {
        load_in(&loading, dir, "config");
        load_in(&loading, home, ".gitconfig");
    }
    if (with_repository && layout && layout->common_dir)
        load_in(&loading, layout->common_dir, "config");
}

void gitconfig_clear(struct gitconfig *config)
{
    free(config->name);
    free(config->email);
    free(config->excludes_file);
    free(config->hooks_dir);
    strv_clear(&config->includes);
    *config = (struct gitconfig){ 0 };
}
