/* Kept settings can run commands in every later session, on any project. Each is compared with its
 * text when the user was last told, which lies beside the kept home, out of the agent's reach. */
#include <inttypes.h>

#include "engine/base/clock.h"
#include "engine/base/json.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "engine/base/tree.h"
#include "engine/policy/agent.h"

#define SEEN_FILE "seen.json"

enum {
    MAX_TEXT_BYTES = 64 << 10,
    MAX_JSON_BYTES = 32 << 20,
    MAX_LISTED_BYTES = 1 << 20,
    MAX_DEPTH = 16,
    MAX_SHOWN_LINES = 12,
    MAX_SHOWN_BYTES = 300,
};

/* What cannot be compared is reported at every launch. */
static void add_unknown(struct buf *out, const char *path, const char *why)
{
    buf_printf(out, "%s %s (checked at %" PRId64 ")\n", path_name(path), why,
               clock_ns(CLOCK_REALTIME));
}

static void add_stamp(struct buf *out, const char *path, const struct stat *st)
{
    buf_printf(out, "%s (%jd bytes, changed at %jd.%09ld)\n", path, (intmax_t)st->st_size,
               (intmax_t)st->st_ctim.tv_sec, st->st_ctim.tv_nsec);
}

static void add_listing(struct buf *out, int home_fd, const char *path, int depth)
{
    AUTO_STRV struct strv names = { 0 };
    AUTO_FD int dir_fd = tree_open(home_fd, path, O_PATH | O_DIRECTORY, 0);
    if (depth > MAX_DEPTH || tree_list(dir_fd, "", &names) < 0) {
        add_unknown(out, path, "cannot be listed");
        return;
    }
    strv_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *child = path_join(path, names.items[i]);
        struct stat st;
        if (out->len > MAX_LISTED_BYTES) {
            add_unknown(out, path, "holds too many files");
            return;
        }
        if (fstatat(dir_fd, names.items[i], &st, AT_SYMLINK_NOFOLLOW) < 0 || S_ISLNK(st.st_mode))
            add_unknown(out, child, "is a link");
        else if (S_ISDIR(st.st_mode))
            add_listing(out, home_fd, child, depth + 1);
        else
            add_stamp(out, child, &st);
    }
}

/* Each member of every object called `key`, at any depth. */
static void add_members(struct buf *out, const cJSON *json, const char *key)
{
    for (const cJSON *child = json->child; child; child = child->next) {
        if (!str_eq(json->string, key)) {
            add_members(out, child, key);
            continue;
        }
        buf_printf(out, "%s: ", child->string ? child->string : "");
        json_print(out, child);
        buf_add_char(out, '\n');
    }
}

static void describe(struct buf *out, int home_fd, const char *path, const char *key)
{
    AUTO_FD int fd = tree_open(home_fd, path, O_PATH, 0);
    AUTO_BUF struct buf text = { 0 };
    struct stat st;
    if (fd == -ENOENT)
        return;
    if (fd < 0 || fstat(fd, &st) < 0) {
        add_unknown(out, path, "is a link, or cannot be opened");
    } else if (S_ISDIR(st.st_mode)) {
        add_listing(out, home_fd, path, 0);
    } else if (tree_read_file(home_fd, path, &text, key ? MAX_JSON_BYTES : MAX_TEXT_BYTES, NULL) <
                   0 ||
               strlen(buf_str(&text)) != text.len) {
        add_stamp(out, path, &st);
    } else if (!key) {
        buf_add_str(out, buf_str(&text));
    } else {
        AUTO_JSON cJSON *json = cJSON_Parse(buf_str(&text));
        if (json)
            add_members(out, json, key);
        else
            add_stamp(out, path, &st);
    }
}

/* {watched name: its text}. `dir_fd` is the profile's directory. */
static cJSON *survey(const struct policy *policy, int dir_fd)
{
    cJSON *found = cJSON_CreateObject();
    AUTO_FD int home_fd = tree_open(dir_fd, "home", O_PATH | O_DIRECTORY, 0);
    for (size_t i = 0; i < policy->watch.count && home_fd >= 0; i++) {
        const char *name = policy->watch.items[i], *colon = strchr(name, ':');
        AUTO_FREE char *path = xstrndup(name, strcspn(name, ":"));
        AUTO_FREE char *kept = agent_kept_path(policy, path);
        AUTO_BUF struct buf text = { 0 };
        if (kept)
            describe(&text, home_fd, kept, colon ? colon + 1 : NULL);
        json_set_str(found, name, buf_str(&text));
    }
    return found;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void split_lines(struct strv *lines, const char *text)
{
    for (size_t length; *(text += strspn(text, " \t\r\n")); text += length)
        strv_add_owned(lines, xstrndup(text, length = strcspn(text, "\r\n")));
}

/* Adds the lines of `text` that `other` lacks. */
static void add_missing_lines(struct buf *out, char mark, const char *text, const char *other)
{
    AUTO_STRV struct strv lines = { 0 };
    AUTO_STRV struct strv known = { 0 };
    split_lines(&lines, text);
    split_lines(&known, other);
    strv_sort(&known);
    size_t count = 0;
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        if (known.count && bsearch(&line, known.items, known.count, sizeof line, compare_lines))
            continue;
        if (count++ >= MAX_SHOWN_LINES)
            continue;
        buf_printf(out, "\n  %c ", mark);
        text_add_visible(out, line, MIN(strlen(line), MAX_SHOWN_BYTES), "");
        if (strlen(line) > MAX_SHOWN_BYTES)
            buf_printf(out, "... and %zu more bytes", strlen(line) - MAX_SHOWN_BYTES);
    }
    if (count > MAX_SHOWN_LINES)
        buf_printf(out, "\n  %c ... and %zu more lines", mark, count - MAX_SHOWN_LINES);
}

static int open_watched(const struct policy *policy)
{
    AUTO_FREE char *dir = policy->watch.count ? agent_dir(policy) : NULL;
    return dir ? open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

size_t agent_note_changes(const struct policy *policy, struct strv *notices)
{
    AUTO_FD int dir_fd = open_watched(policy);
    if (dir_fd < 0)
        return 0;
    AUTO_JSON cJSON *seen = NULL;
    AUTO_JSON cJSON *now = survey(policy, dir_fd);
    json_load(dir_fd, SEEN_FILE, &seen, NULL);
    size_t count = 0;
    for (const cJSON *item = now->child; item; item = item->next) {
        const char *before = json_str(seen, item->string, "");
        if (str_eq(before, item->valuestring))
            continue;
        AUTO_FREE char *dir = agent_dir(policy);
        AUTO_FREE char *path = xstrndup(item->string, strcspn(item->string, ":"));
        AUTO_FREE char *kept = agent_kept_path(policy, path);
        struct buf notice = { 0 };
        buf_printf(&notice,
                   "an earlier session changed the agent's ~/%s, which can make it run "
                   "commands:",
                   item->string);
        add_missing_lines(&notice, '-', before, item->valuestring);
        add_missing_lines(&notice, '+', item->valuestring, before);
        buf_printf(&notice, "\n  To undo that, edit or delete %s/home/%s", dir, kept ? kept : path);
        strv_add_owned(notices, buf_take(&notice));
        count++;
    }
    return count;
}

int agent_mark_seen(const struct policy *policy, struct error *err)
{
    AUTO_FD int dir_fd = open_watched(policy);
    if (dir_fd < 0)
        return 0;
    AUTO_JSON cJSON *now = survey(policy, dir_fd);
    return json_save(dir_fd, SEEN_FILE, now, false, err);
}
