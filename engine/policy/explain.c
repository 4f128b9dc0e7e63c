#include "engine/policy/explain.h"

#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "engine/base/tree.h"
#include "engine/policy/follow.h"
#include "engine/policy/view_parts.h"

enum {
    MAX_LINE_BYTES = 1024,
    MAX_PATHS = 256,
    MAX_ADVICE = 5,
    MAX_HOME_DEPTH = 32,
    MAX_HOME_FILES = 10000,
};

enum sight {
    SIGHT_ABSENT,
    SIGHT_HIDDEN,
    SIGHT_READ_ONLY,
    SIGHT_WRITABLE
};

static enum sight sight_of(const struct plan *plan, const char *path)
{
    const struct mount_step *step = plan_find(plan, path);
    if (step && step->kind == MOUNT_HIDE)
        return SIGHT_HIDDEN;
    if (!view_shows_host(step) || !str_eq(step->source, step->target))
        return SIGHT_ABSENT;
    for (size_t i = 0; i < step->hidden.count; i++)
        if (path_within(step->hidden.items[i], path_below(step->target, path)))
            return SIGHT_HIDDEN;
    return step->kind == MOUNT_RO ? SIGHT_READ_ONLY : SIGHT_WRITABLE;
}

static bool is_ours(const char *path)
{
    AUTO_FREE char *state = dirs_state();
    AUTO_FREE char *config = dirs_config();
    AUTO_FREE char *real_state = follow_path(state, NULL);
    AUTO_FREE char *real_config = follow_path(config, NULL);
    return path_within(real_state, path) || path_within(real_config, path);
}

static void add_flag(struct buf *out, const char *flag, const char *path)
{
    AUTO_STRV struct strv words = { 0 };
    strv_add(&words, flag);
    strv_add(&words, path);
    text_add_command(out, words.items);
}

/* The nearest directory that exists, at or above `path`. */
static char *nearest_directory(const char *path)
{
    char *dir = xstrdup(path);
    for (struct stat st; !str_eq(dir, "/") && (stat(dir, &st) < 0 || !S_ISDIR(st.st_mode));) {
        AUTO_FREE char *below = dir;
        dir = path_parent(below);
    }
    return dir;
}

void explain_path(const struct plan *plan, const char *path, struct buf *out)
{
    static const char *const writable[] = {
        [MOUNT_RW] = "is writable: changes reach the host at once",
        [MOUNT_COW] = "is staged: changes wait for your review",
        [MOUNT_CACHE] = "is a cache: changes to it are dropped",
        [MOUNT_ASK] = "is behind approval: changes reach the host when you allow them",
    };
    AUTO_FREE char *real = follow_path(path, NULL);
    AUTO_FREE char *dir = nearest_directory(real);
    enum sight sight = sight_of(plan, real);
    text_add_visible(out, path, strlen(path), "");
    if (is_ours(real)) {
        buf_add_str(out, " is Holdfast's own, and is never shown");
    } else if (sight == SIGHT_WRITABLE) {
        buf_printf(out, " %s", writable[plan_find(plan, real)->kind]);
    } else if (sight == SIGHT_READ_ONLY) {
        buf_add_str(out, " is read-only in the sandbox; ");
        add_flag(out, "--cow", dir);
        buf_add_str(out, " would stage changes to it");
    } else if (view_is_secret(real)) {
        buf_add_str(out, " is kept out of the sandbox as a secret; ");
        add_flag(out, "--ask-read", real);
        buf_add_str(out, " would ask you before it is read");
    } else if (sight == SIGHT_HIDDEN) {
        buf_add_str(out, " is hidden by the policy");
    } else {
        buf_add_str(out, " is not in the sandbox; ");
        add_flag(out, "--ro", real);
        buf_add_str(out, " would show it");
    }
}

static void consider(struct explainer *explainer, const struct plan *plan, const char *path,
                     bool writing)
{
    if (explainer->paths.count >= MAX_PATHS || explainer->advice.count >= MAX_ADVICE ||
        strv_has(&explainer->paths, path))
        return;
    strv_add(&explainer->paths, path);
    const struct mount_step *step = plan_find(plan, path);
    if (step && (step->kind == MOUNT_PROC || step->kind == MOUNT_DEV))
        return;
    AUTO_FREE char *real = follow_path(path, NULL);
    enum sight sight = sight_of(plan, real);
    struct stat st;
    bool lacking = sight == SIGHT_READ_ONLY;
    /* Sockets are never granted, and a mount point of ours is there already. */
    if (!writing)
        lacking = sight <= SIGHT_HIDDEN &&
                  !(step && step->kind != MOUNT_HIDE && str_eq(step->target, path)) &&
                  stat(real, &st) == 0 && (S_ISREG(st.st_mode) || S_ISDIR(st.st_mode));
    if (!lacking || is_ours(real))
        return;
    struct buf sentence = { 0 };
    explain_path(plan, path, &sentence);
    strv_add_owned(&explainer->advice, buf_take(&sentence));
}

static void read_line(struct explainer *explainer, const struct plan *plan, const char *text,
                      size_t len)
{
    AUTO_FREE char *line = xstrndup(text, MIN(len, MAX_LINE_BYTES));
    bool writing = strstr(line, "ead-only file");
    /* A path ends at its closing quote if it has one, else where a message would go on. */
    for (const char *at = line; (at = strchr(at, '/'));) {
        char before = at == line ? ' ' : at[-1];
        bool quoted = strchr("'\"`", before);
        size_t length = strcspn(at, quoted ? "'\"`" : " \t\r\033:;,()'\"\xe2");
        if (length > 1 && (quoted || strchr(" \t(=m\x98", before))) {
            AUTO_FREE char *spelled = xstrndup(at, length);
            AUTO_FREE char *path = path_absolute("/", spelled);
            consider(explainer, plan, path, writing);
        }
        at += length;
    }
}

static void read_lines(struct explainer *explainer, const struct plan *plan, const char *data,
                       size_t len)
{
    /* Without their first letter, whose case varies. */
    static const char *const phrases[] = { "o such file", "ead-only file", ": not found" };
    for (size_t i = 0; i < ARRAY_LEN(phrases); i++) {
        const char *end = data + len;
        for (const char *at = data, *hit;
             at < end && (hit = memmem(at, (size_t)(end - at), phrases[i], strlen(phrases[i])));) {
            const char *start = memrchr(at, '\n', (size_t)(hit - at));
            start = start ? start + 1 : at;
            start = hit - start > MAX_LINE_BYTES / 2 ? hit - MAX_LINE_BYTES / 2 : start;
            at = memchr(hit, '\n', (size_t)(end - hit));
            at = at ? at : end;
            read_line(explainer, plan, start, (size_t)(at - start));
        }
    }
}

void explainer_feed(struct explainer *explainer, const struct plan *plan, const char *data,
                    size_t len)
{
    if (explainer->paths.count >= MAX_PATHS || explainer->advice.count >= MAX_ADVICE)
        return;
    struct buf *line = &explainer->line;
    const char *first = memchr(data, '\n', len), *last = memrchr(data, '\n', len);
    size_t head = first ? (size_t)(first - data) : len;
    buf_add(line, data, MIN(head, MAX_LINE_BYTES - line->len));
    if (!first)
        return;
    read_lines(explainer, plan, line->data, line->len);
    read_lines(explainer, plan, first, (size_t)(last - first));
    buf_truncate(line, 0);
    buf_add(line, last + 1, MIN((size_t)(data + len - last - 1), MAX_LINE_BYTES));
}

void explainer_clear(struct explainer *explainer)
{
    buf_clear(&explainer->line);
    strv_clear(&explainer->paths);
    strv_clear(&explainer->advice);
}

static size_t list_home(int dir_fd, const char *shown, int depth, struct strv *names, size_t limit)
{
    static const char *const unremarkable[] = {
        "~/.cache",       "~/.npm",     "~/.cargo",        "~/.config/go",
        "~/.local/state", "~/.inputrc", "~/.bash_history", "~/go/pkg",
    };
    AUTO_STRV struct strv entries = { 0 };
    tree_list(dir_fd, "", &entries);
    strv_sort(&entries);
    size_t count = 0;
    for (size_t i = 0; i < entries.count && count < MAX_HOME_FILES; i++) {
        AUTO_FREE char *path = path_join(shown, entries.items[i]);
        struct stat st;
        bool skipped =
            view_wrote(path + 2) || fstatat(dir_fd, entries.items[i], &st, AT_SYMLINK_NOFOLLOW) < 0;
        for (size_t k = 0; k < ARRAY_LEN(unremarkable); k++)
            skipped |= str_eq(path, unremarkable[k]);
        if (!skipped && S_ISDIR(st.st_mode) && depth < MAX_HOME_DEPTH) {
            AUTO_FD int inner = tree_open(dir_fd, entries.items[i], O_PATH | O_DIRECTORY, 0);
            count += list_home(inner, path, depth + 1, names, limit);
        } else if (!skipped && S_ISREG(st.st_mode) && st.st_size) { /* not a mount point */
            count++;
            if (names->count < limit)
                strv_add(names, path);
        }
    }
    return count;
}

size_t explain_home_files(int session_dir_fd, struct strv *names, size_t limit)
{
    AUTO_FD int home_fd = tree_open(session_dir_fd, "home", O_PATH | O_DIRECTORY, 0);
    return home_fd < 0 ? 0 : list_home(home_fd, "~", 0, names, limit);
}
