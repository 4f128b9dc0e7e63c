#include "sessions/git/history.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "sessions/git/parse.h"

#define CLOCK_SLACK_S (24 * 3600)
#define TAG_DEPTH_MAX 16
#define TREE_DEPTH_MAX 2048 /* as in git */
#define COMPARED_MAX_ENTRIES 20000000
#define COMPARED_MAX_FILES 2000000

/* Commits in the order that they were met, each once. */
struct trail {
    struct git_id *ids;
    size_t count, next;
    struct table met;
};

static void trail_add(struct trail *trail, struct git_id id)
{
    const char *hex = GIT_ID_HEX(&id);
    if (!id.size || table_find(&trail->met, hex))
        return;
    table_put(&trail->met, hex);
    *ARRAY_PUSH(trail->ids, trail->count) = id;
}

static void trail_add_parents(struct trail *trail, const struct commit_links *links)
{
    for (size_t i = 0; i < links->parent_count; i++)
        trail_add(trail, parse_parent(links, i));
}

static void trail_clear(struct trail *trail)
{
    free(trail->ids);
    table_clear(&trail->met);
}
#define AUTO_TRAIL __attribute__((cleanup(trail_clear)))

static bool read_commit(struct repo *repo, const struct git_id *id, struct buf *text,
                        struct commit_links *links)
{
    if (repo_read(repo, id, text, PARSE_MAX_BYTES) != OBJECT_COMMIT)
        return false;
    parse_commit(text, id->size, links);
    return links->tree.size != 0;
}

struct git_id history_peel(struct repo *repo, const struct git_id *id)
{
    struct git_id at = *id;
    for (int depth = 0; depth < TAG_DEPTH_MAX; depth++) {
        AUTO_BUF struct buf text = { 0 };
        int type = repo_read(repo, &at, &text, PARSE_MAX_BYTES);
        if (type == OBJECT_COMMIT)
            return at;
        if (type != OBJECT_TAG || parse_tag(&text, at.size, &at) < 0)
            break;
    }
    return (struct git_id){ 0 };
}

bool history_contains(struct repo *repo, const struct git_id *tip, const struct git_id *ancestor)
{
    AUTO_BUF struct buf goal_text = { 0 };
    AUTO_TRAIL struct trail trail = { 0 };
    struct commit_links goal, links;
    if (!read_commit(repo, ancestor, &goal_text, &goal))
        return false;
    trail_add(&trail, *tip);
    while (trail.next < MIN(trail.count, HISTORY_MAX_COMMITS)) {
        struct git_id id = trail.ids[trail.next++];
        AUTO_BUF struct buf text = { 0 };
        if (git_id_equal(&id, ancestor))
            return true;
        if (read_commit(repo, &id, &text, &links) &&
            (links.time_s + CLOCK_SLACK_S >= goal.time_s || objects_has(repo->agent_objects, &id)))
            trail_add_parents(&trail, &links);
    }
    return false;
}

/* The host may have it from an apply that was undone, and the agent from repacking the host's. */
static bool is_agents(struct repo *repo, const struct git_id *id, const struct git_id *known,
                      size_t known_count)
{
    if (!objects_has(repo->host_objects, id))
        return true;
    if (!objects_has(repo->agent_objects, id))
        return false;
    for (size_t i = 0; i < known_count; i++)
        if (history_contains(repo, &known[i], id))
            return false;
    return true;
}

static struct commit describe(const struct git_id *id, const struct commit_links *links)
{
    size_t author_len = strcspn(links->author, ">\n");
    return (struct commit){
        .id = *id,
        .tree = links->tree,
        .parent = parse_parent(links, 0),
        .parent_count = links->parent_count,
        .author =
            xstrndup(links->author, MIN(author_len + (links->author[author_len] == '>'), 256)),
        .subject = xstrndup(links->body, MIN(strcspn(links->body, "\n"), 512)),
        .message = xstrndup(links->body, 65536),
        .time_ms = links->time_s * 1000,
    };
}

void history_list(struct ref_move *move, const struct git_id *known, size_t known_count)
{
    struct repo *repo = move->repo;
    AUTO_TRAIL struct trail trail = { 0 };
    trail_add(&trail, history_peel(repo, &move->new_id));
    if (!trail.count && (!str_starts(move->ref, "refs/tags/") ||
                         !(objects_has(repo->host_objects, &move->new_id) ||
                           objects_has(repo->agent_objects, &move->new_id))))
        move->problem = xstrdup("it does not lead to a commit that can be read");
    while (trail.next < trail.count && !move->problem) {
        struct git_id id = trail.ids[trail.next++];
        AUTO_BUF struct buf text = { 0 };
        struct commit_links links;
        if (!is_agents(repo, &id, known, known_count))
            continue;
        if (move->commit_count == HISTORY_MAX_COMMITS) {
            move->problem = xasprintf("it has more than %d new commits", HISTORY_MAX_COMMITS);
        } else if (!read_commit(repo, &id, &text, &links)) {
            move->problem = xasprintf("commit %.12s is missing or damaged", GIT_ID_HEX(&id));
        } else {
            *ARRAY_PUSH(move->commits, move->commit_count) = describe(&id, &links);
            trail_add_parents(&trail, &links);
        }
    }
}

void history_free_commits(struct ref_move *move)
{
    for (size_t i = 0; i < move->commit_count; i++) {
        free(move->commits[i].author);
        free(move->commits[i].subject);
        free(move->commits[i].message);
    }
    free(take_ptr(&move->commits));
    move->commit_count = 0;
}

struct comparison {
    struct repo *repo;
    struct commit_files *files;
    size_t entries; /* a few small trees can spell billions of paths */
};

static int read_tree(struct repo *repo, const struct git_id *id, struct buf *out)
{
    int type = id->size ? repo_read(repo, id, out, PARSE_MAX_BYTES) : OBJECT_TREE;
    return type < 0 ? type : type == OBJECT_TREE ? 0 : -EBADMSG;
}

static int compare_trees(struct comparison *job, const char *dir, const struct git_id *from,
                         const struct git_id *to, int depth)
{
    static const struct tree_entry none;
    AUTO_BUF struct buf old_tree = { 0 }, new_tree = { 0 };
    int result = depth > TREE_DEPTH_MAX ? -E2BIG : read_tree(job->repo, from, &old_tree);
    if (result == 0)
        result = read_tree(job->repo, to, &new_tree);
    size_t id_size = job->repo->layout.id_size, old_at = 0, new_at = 0;
    struct tree_entry old = none, new = none;
    for (int order = 0; result == 0;) {
        if ((order <= 0 && !parse_tree_entry(&old_tree, id_size, &old_at, &old)) ||
            (order >= 0 && !parse_tree_entry(&new_tree, id_size, &new_at, &new)))
            return -EBADMSG;
        if (!old.name && !new.name)
            break;
        if (++job->entries > COMPARED_MAX_ENTRIES || job->files->count > COMPARED_MAX_FILES)
            return -E2BIG;
        order = !old.name ? 1 : !new.name ? -1 : parse_entry_order(&old, &new);
        const struct tree_entry *a = order <= 0 ? &old : &none, *b = order >= 0 ? &new : &none;
        if (a->mode == b->mode && git_id_equal(&a->id, &b->id))
            continue;
        AUTO_FREE char *path = path_join(dir, order <= 0 ? old.name : new.name);
        if (a->mode == MODE_TREE || b->mode == MODE_TREE)
            result = compare_trees(job, path, &a->id, &b->id, depth + 1);
        else
            *ARRAY_PUSH(job->files->items, job->files->count) =
                (struct commit_file){ take_ptr(&path), a->mode, b->mode, a->id, b->id };
    }
    return result;
}

int history_compare(struct repo *repo, const struct git_id *from, const struct git_id *to,
                    struct commit_files *files, struct error *err)
{
    AUTO_BUF struct buf old_text = { 0 }, new_text = { 0 };
    struct commit_links old = { 0 }, new = { 0 };
    int result =
        (from->size && !read_commit(repo, from, &old_text, &old)) ||
                (to->size && !read_commit(repo, to, &new_text, &new))
            ? -ENOENT
            : compare_trees(&(struct comparison){ repo, files }, "", &old.tree, &new.tree, 0);
    if (result < 0)
        return error_say(err, -result, "commit %.12s %s", GIT_ID_HEX(to),
                         result == -E2BIG ? "changes too many files"
                                          : "has missing or damaged objects");
    return 0;
}

int commit_files_load(struct commit_files *files, const struct ref_move *move,
                      const struct commit *commit, struct error *err)
{
    *files = (struct commit_files){ 0 };
    return history_compare(move->repo, &commit->parent, &commit->id, files, err);
}

void commit_files_clear(struct commit_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    free(files->items);
    *files = (struct commit_files){ 0 };
}

int commit_file_read(const struct ref_move *move, const struct commit_file *file, bool new_side,
                     struct buf *out, size_t limit, struct error *err)
{
    const struct git_id *id = new_side ? &file->new_id : &file->old_id;
    if ((new_side ? file->new_mode : file->old_mode) == MODE_SUBMODULE) {
        buf_add_str(out, GIT_ID_HEX(id));
        return 0;
    }
    int type = id->size ? repo_read(move->repo, id, out, limit) : 0;
    return type < 0 ? error_set(err, -type, "cannot read '%s' from the commit", file->path) : 0;
}
