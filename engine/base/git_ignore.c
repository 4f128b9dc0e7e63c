#include "engine/base/git_ignore.h"

#include <fnmatch.h>

#include "engine/base/git_config.h"
#include "engine/base/git_glob.h"
#include "engine/base/git_index.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"

enum {
    MAX_RULE_BYTES = 4 << 20
};

static const char *const always_folded[] = { ".git", "node_modules", "__pycache__", ".venv" };

struct rule {
    char *pattern;
    size_t base;      /* the length of its directory, with the slash */
    char first, last; /* what a match must start and end with, or 0 */
    bool negated, dirs_only, anchored;
};

/* One directory on the way to the last path asked about. */
struct level {
    size_t length;     /* of its path, with the slash */
    size_t first_rule; /* where its own rules start */
    bool loaded, ignored;
    size_t fold;
};

struct gitignore {
    char *root;
    bool started;
    struct git_layout layout;
    int top_fd;         /* the work tree, else the root; paths here are relative to it */
    size_t root_length; /* of the root below the top, with the slash */
    struct gitindex index;
    bool index_read;
    struct buf path;
    struct rule *rules; /* weakest first */
    struct level *levels;
    size_t rule_count, level_count;
};

static char literal(char in_pattern)
{
    return strchr("*?[]\\/", in_pattern) ? '\0' : in_pattern;
}

static void add_rule(struct gitignore *ignore, const char *line, size_t length, size_t base)
{
    if (length && line[length - 1] == '\r')
        length--;
    while (length && line[length - 1] == ' ' && (length < 2 || line[length - 2] != '\\'))
        length--;
    if (!length || line[0] == '#')
        return;
    struct rule rule = { .base = base, .negated = line[0] == '!' };
    line += rule.negated;
    length -= rule.negated;
    rule.dirs_only = length && line[length - 1] == '/';
    length -= rule.dirs_only;
    rule.anchored = memchr(line, '/', length) != NULL;
    size_t skip = length && line[0] == '/';
    rule.pattern = xstrndup(line + skip, length - skip);
    rule.first = literal(rule.pattern[0]);
    rule.last = length > skip ? literal(line[length - 1]) : '\0';
    *ARRAY_PUSH(ignore->rules, ignore->rule_count) = rule;
}

static void add_rules(struct gitignore *ignore, const struct buf *text, size_t base)
{
    const char *line = buf_str(text), *end = line + text->len;
    if (str_starts(line, "\xef\xbb\xbf"))
        line += 3;
    while (line < end) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        add_rule(ignore, line, (size_t)((newline ? newline : end) - line), base);
        line = newline ? newline + 1 : end;
    }
}

static void add_file(struct gitignore *ignore, const char *path)
{
    AUTO_BUF struct buf text = { 0 };
    if (path && gitconfig_read_file(path, &text))
        add_rules(ignore, &text, 0);
}

static void start(struct gitignore *ignore)
{
    ignore->started = true;
    git_layout_find(ignore->root, &ignore->layout, NULL);
    const char *top = ignore->layout.work_tree;
    if (!top || !path_within(top, ignore->root))
        top = ignore->root;
    ignore->top_fd = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
    buf_add_str(&ignore->path, path_below(top, ignore->root));
    if (ignore->path.len)
        buf_add_char(&ignore->path, '/');
    ignore->root_length = ignore->path.len;

    AUTO_GITCONFIG struct gitconfig config = { 0 };
    gitconfig_load(&config, &ignore->layout, true);
    add_file(ignore, config.excludes_file);
    if (ignore->layout.common_dir) {
        AUTO_FREE char *exclude = path_join(ignore->layout.common_dir, "info/exclude");
        add_file(ignore, exclude);
    }
    ARRAY_PUSH(ignore->levels, ignore->level_count)->first_rule = ignore->rule_count;
}

/* `path` is an entry of the innermost level. */
static bool rules_match(struct gitignore *ignore, const char *path, bool is_dir)
{
    struct level *level = &ignore->levels[ignore->level_count - 1];
    if (level->ignored)
        return true;
    if (!level->loaded) {
        AUTO_FREE char *file = xasprintf("%.*s.gitignore", (int)level->length, path);
        AUTO_BUF struct buf text = { 0 };
        if (tree_read_file(ignore->top_fd, file, &text, MAX_RULE_BYTES, NULL) == 0)
            add_rules(ignore, &text, level->length);
        level->loaded = true;
    }
    char last = *path ? path[strlen(path) - 1] : '\0';
    for (size_t i = ignore->rule_count; i-- > 0;) {
        const struct rule *rule = &ignore->rules[i];
        const char *rest = path + (rule->anchored ? rule->base : level->length);
        if ((rule->dirs_only && !is_dir) || (rule->first && rule->first != *rest) ||
            (rule->last && rule->last != last))
            continue;
        if (rule->anchored ? gitglob_match(rule->pattern, rest, false)
                           : fnmatch(rule->pattern, rest, 0) == 0)
            return !rule->negated;
    }
    return false;
}

static bool folds(struct gitignore *ignore, const char *dir, bool ignored)
{
    for (size_t i = 0; i < ARRAY_LEN(always_folded); i++)
        ignored |= str_eq(path_name(dir), always_folded[i]);
    if (ignored && !ignore->index_read) {
        ignore->index_read = true;
        if (gitindex_open(&ignore->index, &ignore->layout, NULL) == 0)
            gitindex_load(&ignore->index, NULL);
    }
    return ignored && !gitindex_has_below(&ignore->index, dir);
}

static void drop_rules(struct gitignore *ignore, size_t kept)
{
    while (ignore->rule_count > kept)
        free(ignore->rules[--ignore->rule_count].pattern);
}

/* Makes the levels those of `path`'s directory, and returns the innermost. */
static const struct level *descend(struct gitignore *ignore, const char *path)
{
    if (!ignore->started)
        start(ignore);
    const char *last = buf_str(&ignore->path) + ignore->root_length;
    size_t shared = 0;
    while (path[shared] && path[shared] == last[shared])
        shared++;
    while (ignore->levels[ignore->level_count - 1].length > ignore->root_length + shared)
        drop_rules(ignore, ignore->levels[--ignore->level_count].first_rule);
    buf_truncate(&ignore->path, ignore->root_length);
    buf_add_str(&ignore->path, path);

    char *whole = ignore->path.data;
    for (;;) {
        const struct level *outer = &ignore->levels[ignore->level_count - 1];
        char *slash = whole ? strchr(whole + outer->length, '/') : NULL;
        if (!slash)
            return outer;
        struct level level = { .length = (size_t)(slash - whole) + 1, .fold = outer->fold };
        /* A root that is itself ignored was asked for by name, so it does not fold. */
        bool inside = level.length > ignore->root_length;
        *slash = '\0';
        level.ignored = rules_match(ignore, whole, true) && inside;
        if (inside && !level.fold && folds(ignore, whole, level.ignored))
            level.fold = level.length - 1 - ignore->root_length;
        *slash = '/';
        level.first_rule = ignore->rule_count;
        *ARRAY_PUSH(ignore->levels, ignore->level_count) = level;
    }
}

size_t gitignore_fold(struct gitignore *ignore, const char *path)
{
    return descend(ignore, path)->fold;
}

bool gitignore_matches(struct gitignore *ignore, const char *path, bool is_dir)
{
    descend(ignore, path);
    return rules_match(ignore, buf_str(&ignore->path), is_dir);
}

struct gitignore *gitignore_new(const char *root)
{
    struct gitignore *ignore = xcalloc(1, sizeof *ignore);
    ignore->root = xstrdup(root);
    ignore->top_fd = -1;
    return ignore;
}

void gitignore_free(struct gitignore *ignore)
{
    if (!ignore)
        return;
    drop_rules(ignore, 0);
    free(ignore->rules);
    free(ignore->levels);
    free(ignore->root);
    buf_clear(&ignore->path);
    gitindex_clear(&ignore->index);
    git_layout_clear(&ignore->layout);
    drop_fd(&ignore->top_fd);
    free(ignore);
}
