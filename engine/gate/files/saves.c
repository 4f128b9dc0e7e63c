#include "engine/gate/files/saves.h"

#include <fnmatch.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/gate/files/caller.h"

#define SAVE_MS 2000
#define RANDOM6 "[[:alnum:]][[:alnum:]][[:alnum:]][[:alnum:]][[:alnum:]][[:alnum:]]"

/* What tools add to a file's name, with or without a leading dot. */
static const struct suffix {
    const char *pattern;
    bool may_be_new; /* the name is unmistakable, so the file need not exist yet */
    bool dotted;     /* only with the leading dot */
    bool in_git;     /* elsewhere, as with Gemfile.lock, it is a file in its own right */
} suffixes[] = {
    { ".tmp", .may_be_new = true },
    { ".tmp[-._0-9]*", .may_be_new = true },
    { ".tmp" RANDOM6 },
    { ".*.tmp" },
    { ".temp" },
    { "___jb_tmp___" },
    { "~" },
    { ".lock", .may_be_new = true, .in_git = true },
    { ".sw[a-px]", .dotted = true },
    { "." RANDOM6, .dotted = true },
};

/* Names that say nothing of the file: sed -i, perl -i, mkstemp, GLib, and Vim's probe. */
static const char *const anonymous[] = { "sed" RANDOM6, "XX" RANDOM6,       "tmp??????*",
                                         ".tmp*",       ".goutputstream-*", "4913" };

void saves_note_open(struct gateway *gateway, const struct node *node)
{
    gateway->recent_reads[gateway->next_recent++ % GATEWAY_RECENT] =
        (struct activity){ caller_pid(gateway), node->id };
}

static bool is_file(int dir_fd, const char *name)
{
    struct stat st;
    return fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(st.st_mode);
}

static char *subject_by_name(const char *dir, int dir_fd, const char *name)
{
    bool in_git =
        str_starts(dir, ".git/") || strstr(dir, "/.git/") || str_eq(path_name(dir), ".git");
    for (size_t cut = strlen(name); cut-- > 1;) {
        if (!strchr(".~_", name[cut]))
            continue;
        for (const struct suffix *row = suffixes; row < suffixes + ARRAY_LEN(suffixes); row++) {
            if ((row->in_git && !in_git) || (row->dotted && name[0] != '.') ||
                fnmatch(row->pattern, name + cut, 0) != 0)
                continue;
            AUTO_FREE char *stem = xstrndup(name, cut);
            if (is_file(dir_fd, stem))
                return path_join(dir, stem);
            if (stem[0] == '.' && is_file(dir_fd, stem + 1))
                return path_join(dir, stem + 1);
            if (row->may_be_new && faccessat(dir_fd, stem, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
                return path_join(dir, stem);
        }
    }
    return NULL;
}

static char *subject_by_process(struct gateway *gateway, const struct node *dir)
{
    for (size_t age = 1; age <= GATEWAY_RECENT; age++) {
        const struct activity *opened =
            &gateway->recent_reads[(gateway->next_recent - age) % GATEWAY_RECENT];
        const struct node *node = nodes_get(&gateway->nodes, opened->node_id);
        if (opened->pid == caller_pid(gateway) && node && node->named && node->parent == dir &&
            !node->stands_for)
            return node_path(node, NULL);
    }
    return NULL;
}

char *saves_subject(struct gateway *gateway, struct node *dir, int dir_fd, const char *name)
{
    AUTO_FREE char *dir_path = node_path(dir, NULL);
    char *subject = subject_by_name(dir_path, dir_fd, name);
    for (size_t i = 0; !subject && i < ARRAY_LEN(anonymous); i++)
        if (fnmatch(anonymous[i], name, 0) == 0)
            return subject_by_process(gateway, dir);
    return subject;
}

void saves_begin(struct gateway *gateway, const char *path)
{
    if (saves_cover(gateway, path))
        return; /* the moment is not extended */
    free(gateway->saving.path);
    gateway->saving.path = xstrdup(path);
    gateway->saving.pid = caller_pid(gateway);
    gateway->saving.until_ms = clock_monotonic_ms() + SAVE_MS;
}

bool saves_cover(const struct gateway *gateway, const char *path)
{
    return str_eq(gateway->saving.path, path) && gateway->saving.pid == caller_pid(gateway) &&
           clock_monotonic_ms() < gateway->saving.until_ms;
}

void saves_forget(struct gateway *gateway)
{
    free(take_ptr(&gateway->saving.path));
    for (size_t i = 0; i < gateway->nodes.slot_count; i++)
        if (gateway->nodes.slots[i].node)
            free(take_ptr(&gateway->nodes.slots[i].node->stands_for));
}
