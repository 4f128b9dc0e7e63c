#include "engine/base/ini.h"

#include <ctype.h>
#include <fcntl.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/text.h"

static char *trim(char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && strchr(" \t", text[length - 1]))
        text[--length] = '\0';
    return text;
}

static char *clean_name(char *text)
{
    char *name = trim(text);
    for (char *at = name; *at; at++)
        *at = (char)(*at == '-' || *at == ' ' ? '_' : tolower((unsigned char)*at));
    return name;
}

static bool ends_line(const char *rest)
{
    return strchr(";#", rest[strspn(rest, " \t")]) != NULL;
}

static char *clean_value(char *text)
{
    char *value = trim(text);
    char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    if (closing && ends_line(closing + 1)) {
        *closing = '\0';
        return value + 1;
    }
    for (char *at = value; (at = strpbrk(at, ";#")); at++) {
        if ((at == value || strchr(" \t", at[-1])) && strchr(" \t", at[1])) {
            *at = '\0';
            break;
        }
    }
    return trim(value);
}

static int read_line(char *line, struct ini_entry *entry, ini_entry_fn *handler, void *context,
                     struct error *err)
{
    if (ends_line(line))
        return 0;
    char *mark = strpbrk(line, *line == '[' ? "]" : "=:");
    if (!mark || mark == line || (*line == '[' && !ends_line(mark + 1)))
        return error_say(err, EINVAL, "expected 'key = value' or '[section]', found '%.80s'", line);
    *mark = '\0';
    if (*line == '[') {
        entry->section = clean_name(line + 1);
        return 0;
    }
    entry->key = clean_name(line);
    entry->value = clean_value(mark + 1);
    return handler(context, entry, err);
}

int ini_read_text(const char *file, const char *text, size_t size, ini_entry_fn *handler,
                  void *context, struct error *err)
{
    if (memchr(text, '\0', size))
        return error_say(err, EILSEQ, "%s is not UTF-8 text; if it is UTF-16, save it as UTF-8",
                         file);
    AUTO_FREE char *copy = xstrndup(text, size);
    struct ini_entry entry = { .section = "", .file = file };
    for (char *next = copy + (str_starts(copy, "\xef\xbb\xbf") ? 3 : 0); *next;) {
        char *line = next;
        size_t length = strcspn(line, "\r\n");
        next += length + (str_starts(line + length, "\r\n") ? 2 : line[length] != '\0');
        line[length] = '\0';
        entry.line++;
        struct error cause = { 0 };
        int result = read_line(trim(line), &entry, handler, context, &cause);
        if (result < 0)
            return error_say(err, -result, "%s:%d: %s", file, entry.line, cause.message);
    }
    return 0;
}

int ini_read_file(const char *path, ini_entry_fn *handler, void *context, struct error *err)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    AUTO_BUF struct buf text = { 0 };
    int result = fd < 0 ? -errno : io_read_all(fd, &text, INI_FILE_MAX_BYTES);
    if (result == -EFBIG)
        return error_say(err, EFBIG, "%s is larger than the limit of 1 MiB", path);
    if (result < 0)
        return error_set(err, -result, "cannot read '%s'", path);
    return ini_read_text(path, buf_str(&text), text.len, handler, context, err);
}

void ini_nearest_offer(struct ini_nearest *nearest, const char *candidate)
{
    size_t distance = text_distance(nearest->word, candidate);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
