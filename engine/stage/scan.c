/* Directories wait on a list and are opened by their path, so depth costs neither stack nor
 * descriptors. The agent may be writing meanwhile: what vanishes is passed over. */
#include "engine/stage/scan.h"

#include "engine/base/git_paths.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/baseline.h"
#include "engine/stage/owner.h"
#include "engine/stage/recall.h"

#define PATH_MAX_BYTES 65536

struct visit {
    char *path;
    struct record record;
    struct file_state host, agent; /* zeroed unless a directory */
    bool agent_has_file;
    bool covered;        /* what the host has in it does not show through */
    bool whole;          /* all of it is wanted, whatever `only` says */
    bool git;            /* the host's git directory, or a way to its settings */
    const char *blocked; /* why nothing can simply be added in it */
};

struct scanner {
    struct stage_layer *layer;
    struct scan *scan;
    struct visit *stack;
    size_t depth;
    struct buf path;
};

/* One directory while it is being read. */
struct listing {
    const struct visit *visit;
    int upper_fd, host_fd;
    bool covered;
    size_t staged, on_host; /* entries */
};

static void add_change(struct scanner *scanner, struct change change, char *path)
{
    struct scan *scan = scanner->scan;
    change.path = path;
    change.layer = scanner->layer->index;
    change.stamp = state_stamp(&change.agent) * 31 + state_stamp(&change.host) + !!change.conflict;
    if (state_is_file(&change.agent))
        scan->newest_ns = MAX(scan->newest_ns, change.agent.ctime_ns);
    if (state_is_file(&change.host))
        scan->newest_ns = MAX(scan->newest_ns, change.host.ctime_ns);
    *ARRAY_PUSH(scan->changes, scan->count) = change;
}

static void witness(struct scan *scan, const char *path, const struct file_state *host, bool listed)
{
    if (!scan->witnesses)
        return;
    recall_witness(scan->witnesses, path, host, listed);
    if (listed || state_is_file(host))
        scan->newest_ns = MAX(scan->newest_ns, host->ctime_ns);
}

static bool is_wanted(const struct scan *scan, const char *path, bool *whole)
{
    if (*whole)
        return true;
    size_t at = paths_position(scan->only, path);
    if (at == scan->only->count)
        return false;
    *whole = str_eq(scan->only->items[at], path);
    return path_within(path, scan->only->items[at]);
}

static struct file_state as_dir(const struct file_state *state)
{
    return S_ISDIR(state->mode) ? *state : (struct file_state){ 0 };
}

static void queue_dir(struct scanner *scanner, const struct listing *listing,
                      const struct sighting *seen, const struct record *record, bool whole,
                      bool git)
{
    bool was_dir = S_ISDIR(record->base.mode), on_host = S_ISDIR(seen->host.mode);
    /* A sealed ledger says nothing of what is new. */
    if (scanner->scan->purpose == SCAN_SEAL && !was_dir && !on_host)
        return;
    struct visit *visit = ARRAY_PUSH(scanner->stack, scanner->depth);
    *visit = (struct visit){
        .path = xstrdup(seen->path),
        .record = was_dir ? *record : (struct record){ .flags = 0 },
        .host = as_dir(&seen->host),
        .agent = as_dir(&seen->agent),
        .agent_has_file = state_is_file(&seen->agent),
        .covered = listing->covered || !S_ISDIR(seen->agent.mode),
        .whole = whole,
        .git = git,
        .blocked = listing->visit->blocked,
    };
    if (was_dir && !on_host)
        visit->blocked = "its directory is gone from the host";
    else if (state_is_file(&seen->host) && !state_is_file(&record->base))
        visit->blocked = "the host has a file in place of its directory";
}

static int stat_both(struct sighting *seen, bool in_upper)
{
    int result = in_upper ? node_state(seen->upper_node, &seen->agent) : 0;
    if (result < 0)
        return result;
    if (in_upper && !seen->agent.mode)
        return -ENOENT;
    if ((seen->agent.mode & S_IFMT) == WHITEOUT_MODE)
        seen->agent = (struct file_state){ 0 };
    result = node_stat(seen->host_node, &seen->host_stat);
    seen->host = state_of(&seen->host_stat);
    return result;
}

static int scan_entry(struct scanner *scanner, struct listing *listing, const char *name,
                      bool in_upper)
{
    struct stage_layer *layer = scanner->layer;
    const struct visit *dir = listing->visit;
    size_t dir_len = strlen(dir->path);
    buf_truncate(&scanner->path, dir_len ? dir_len + 1 : 0);
    buf_add_str(&scanner->path, name);
    const char *path = scanner->path.data;
    struct sighting seen = {
        .path = path,
        .host_node = { listing->host_fd, name },
        .upper_node = { listing->upper_fd, name },
        .parent = &dir->record,
        .parent_stirred = !dir->host.mode || dir->host.ctime_ns >= layer->since_ns,
    };
    bool whole = dir->whole;
    if (!is_wanted(scanner->scan, path, &whole) || layer_hides(layer, path)) {
        listing->staged += in_upper;
        return 0;
    }
    enum git_role role = git_path_role(layer->host_fd, layer->is_git_dir, path);
    int result = role == GIT_ROLE_STATE ? -ENOENT : stat_both(&seen, in_upper);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    listing->staged += seen.agent.mode != 0;
    if (listing->host_fd >= 0)
        witness(scanner->scan, path, &seen.host, false);

    struct record blank, *record = baseline_find(layer, &seen, &blank);
    record->flags |= RECORD_MET;
    if (role == GIT_ROLE_PASSAGE) {
        if (git_is_directory(layer->host_fd, path))
            strv_add(&scanner->scan->git_dirs, path);
        if (S_ISDIR(seen.agent.mode))
            queue_dir(scanner, listing, &seen, record, whole, true);
        return 0;
    }
    if (S_ISDIR(seen.agent.mode) || S_ISDIR(seen.host.mode))
        queue_dir(scanner, listing, &seen, record, whole, false);

    struct change change;
    result = judge_file(layer, &seen, record, scanner->scan->purpose, &change);
    if (result == VERDICT_STALE)
        strv_add(&scanner->scan->stale, path);
    if (result == VERDICT_CHANGE) {
        if (!change.conflict && change.kind == CHANGE_ADDED)
            change.conflict = dir->blocked;
        change.covered = listing->covered || listing->host_fd < 0;
        add_change(scanner, change, xstrdup(path));
    }
    return MIN(result, 0);
}

/* Says what became of the directory itself, once its entries are known. */
static void judge_dir(struct scanner *scanner, const struct listing *listing)
{
    const struct visit *visit = listing->visit;
    struct scan_dir dir = { xstrdup(visit->path), visit->record.base.mode, visit->host.mode,
                            visit->agent.mode };
    *ARRAY_PUSH(scanner->scan->dirs, scanner->scan->dir_count) = dir;
    bool as_host = !dir.agent == !dir.host && mode_bits(dir.agent) == mode_bits(dir.host);
    struct change change = { .base = visit->record.base,
                             .host = visit->host,
                             .agent = visit->agent };
    if (as_host) {
        if (scan_dir_changed(&dir)) {
            struct record *record = table_put(&scanner->layer->ledger, visit->path);
            record->flags |= dir.base ? RECORD_MET : RECORD_MET | RECORD_FRESH;
            if (!state_is_file(&record->base)) {
                record->base = visit->host;
                scanner->layer->dirty = true;
            }
        }
        return;
    }
    if (!scan_dir_changed(&dir)) {
        if (!visit->agent_has_file) /* which is judged as a file */
            strv_add(&scanner->scan->stale, visit->path);
        return;
    }
    if (dir.agent && dir.host) {
        change.kind = CHANGE_MODE;
        if (!dir.base || mode_bits(dir.base) != mode_bits(dir.host))
            change.conflict =
                dir.base ? "its mode changed on the host" : "also created on the host";
    } else if (dir.agent && !dir.base && !listing->staged) {
        change.kind = CHANGE_ADDED;
        change.conflict = visit->blocked;
    } else if (dir.host && !listing->on_host) {
        change.kind = CHANGE_DELETED;
    } else {
        if (dir.agent && dir.base) /* only its mode was changed, and the host has it no more */
            strv_add(&scanner->scan->stale, visit->path);
        return;
    }
    add_change(scanner, change, xasprintf("%s/", visit->path));
}

static int open_side(int root_fd, const char *path, const struct file_state *state, int flags)
{
    return state->mode && root_fd >= 0 ? owner_open(root_fd, path, flags | O_DIRECTORY, 0)
                                       : -ENOENT;
}

/* What the host has and the upper directory lacks was deleted, if the host's side is covered. */
static int scan_covered(struct scanner *scanner, struct listing *listing, struct strv *staged)
{
    AUTO_FD int fd = node_open_dir((struct node){ listing->host_fd, "." });
    AUTO_STRV struct strv names = { 0 };
    int result = fd < 0 ? fd : node_list(fd, &names);
    listing->on_host = names.count;
    witness(scanner->scan, listing->visit->path, &listing->visit->host, true);
    paths_sort(staged);
    for (size_t i = 0; result >= 0 && i < names.count; i++) {
        size_t at = paths_position(staged, names.items[i]);
        if (at == staged->count || !str_eq(staged->items[at], names.items[i]))
            result = scan_entry(scanner, listing, names.items[i], false);
    }
    return result;
}

static int scan_dir(struct scanner *scanner, const struct visit *visit)
{
    struct stage_layer *layer = scanner->layer;
    buf_truncate(&scanner->path, 0);
    buf_printf(&scanner->path, "%s/", visit->path);
    if (scanner->path.len > PATH_MAX_BYTES) {
        struct change change = { .agent = visit->agent, .refused = "nested too deeply" };
        add_change(scanner, change, xstrdup(scanner->path.data));
        return 0;
    }
    AUTO_FD int upper_fd = open_side(layer->upper_fd, visit->path, &visit->agent, O_RDONLY);
    AUTO_FD int host_fd = open_side(layer->host_fd, visit->path, &visit->host, O_PATH);
    if (upper_fd < 0 && visit->agent.mode)
        return means_absent(upper_fd) ? 0 : upper_fd;
    if (host_fd < 0 && !means_absent(host_fd))
        return host_fd;
    struct listing listing = { visit, upper_fd, host_fd, visit->covered };
    if (!listing.covered && host_fd >= 0 && *visit->path)
        listing.covered = dir_is_opaque(upper_fd);

    AUTO_STRV struct strv names = { 0 };
    int result = upper_fd >= 0 ? node_list(upper_fd, &names) : 0;
    for (size_t i = 0; result >= 0 && i < names.count; i++)
        result = scan_entry(scanner, &listing, names.items[i], true);
    /* Deleting git's directory deletes none of the host's settings. */
    if (result >= 0 && listing.covered && host_fd >= 0 && !visit->git)
        result = scan_covered(scanner, &listing, &names);
    if (result >= 0 && *visit->path && !visit->git)
        judge_dir(scanner, &listing);
    return means_absent(result) ? 0 : result;
}

/* Both kinds of row start with their path. */
static int by_path(const void *a, const void *b)
{
    return path_compare(*(char *const *)a, *(char *const *)b);
}

int scan_layer(struct stage_layer *layer, struct scan *scan, struct error *err)
{
    for (struct table_row *row = layer->ledger.rows; row; row = row->hh.next)
        ((struct record *)row->value)->flags &= ~(uint32_t)RECORD_MET;
    struct scanner scanner = { layer, scan };
    struct visit *root = ARRAY_PUSH(scanner.stack, scanner.depth);
    *root = (struct visit){
        .path = xstrdup(""),
        .record.base.mode = S_IFDIR,
        .agent.mode = S_IFDIR,
        .whole = !scan->only || (scan->only->count && !*scan->only->items[0]),
        .git = layer->is_git_dir,
        .blocked = layer->host_fd < 0 ? "its directory is gone from the host" : NULL,
    };
    int result = node_state((struct node){ layer->host_fd, "." }, &root->host);
    if (result < 0)
        error_set(err, -result, "cannot read '%s'", layer->root);
    witness(scan, "", &root->host, false);
    if (layer->is_git_dir)
        strv_add(&scan->git_dirs, "");
    while (scanner.depth) {
        struct visit visit = scanner.stack[--scanner.depth];
        if (result == 0 && !(scan->purpose == SCAN_FIRST && scan->count) &&
            (result = scan_dir(&scanner, &visit)) < 0)
            error_set(err, -result, "cannot compare '%s' in '%s'", scanner.path.data, layer->root);
        free(visit.path);
    }
    free(scanner.stack);
    buf_clear(&scanner.path);
    if (scan->count)
        qsort(scan->changes, scan->count, sizeof *scan->changes, by_path);
    if (scan->dir_count)
        qsort(scan->dirs, scan->dir_count, sizeof *scan->dirs, by_path);
    paths_sort(&scan->stale);
    return result;
}

void scan_clear(struct scan *scan)
{
    for (size_t i = 0; i < scan->count; i++)
        free(scan->changes[i].path);
    for (size_t i = 0; i < scan->dir_count; i++)
        free(scan->dirs[i].path);
    free(scan->changes);
    free(scan->dirs);
    strv_clear(&scan->stale);
    strv_clear(&scan->git_dirs);
    *scan = (struct scan){ 0 };
}

struct change *scan_find(const struct scan *scan, const char *path)
{
    return scan->count ? bsearch(&path, scan->changes, scan->count, sizeof *scan->changes, by_path)
                       : NULL;
}

const struct scan_dir *scan_find_dir(const struct scan *scan, const char *path)
{
    return scan->dir_count
               ? bsearch(&path, scan->dirs, scan->dir_count, sizeof *scan->dirs, by_path)
               : NULL;
}
