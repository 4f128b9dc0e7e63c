#include "sessions/git/repo.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/node.h"

#define MEMOS GIT_STATE_DIR "/refs"

int repo_layer_of(const struct session *session, const char *path)
{
    int best = -1;
    for (size_t i = 0; i < session->layer_count; i++)
        if (path_within(session->layers[i].root, path) &&
            (best < 0 || path_within(session->layers[best].root, session->layers[i].root)))
            best = (int)i;
    return best;
}

static void open_upper(struct repo *repo, const struct session *session)
{
    repo->upper_fd = -1;
    if ((repo->layer = repo_layer_of(session, repo->layout.common_dir)) < 0)
        return;
    repo->inner = path_below(session->layers[repo->layer].root, repo->layout.common_dir);
    repo->upper_fd = session_open_upper(session, (size_t)repo->layer, NULL);
    AUTO_FREE char *path = xstrdup(repo->inner);
    for (char *rest = path, *name;
         *repo->inner && repo->upper_fd >= 0 && (name = strsep(&rest, "/"));) {
        AUTO_FD int above = repo->upper_fd;
        repo->upper_fd = node_open_dir((struct node){ above, name });
        repo->replaced |=
            repo->upper_fd < 0 ? repo->upper_fd != -ENOENT : dir_is_opaque(repo->upper_fd);
    }
}

/* Takes `path`. */
static void add_tree(struct repo *repo, char *path, const char *inside)
{
    struct work_tree *tree = ARRAY_PUSH(repo->trees, repo->tree_count);
    tree->path = path;
    tree->inside = xstrdup(inside);
    tree->head = path_join(inside, "HEAD");
    tree->host_head = refs_read_line(repo->host_fd, tree->head);
    tree->agent_head = refs_read_line(repo->upper_fd, tree->head);
}

static void find_trees(struct repo *repo)
{
    add_tree(repo, xstrdup(repo->layout.work_tree), "");
    AUTO_STRV struct strv names = { 0 };
    tree_list(repo->host_fd, "worktrees", &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *inside = path_join("worktrees", names.items[i]);
        AUTO_FREE char *pointer = path_join(inside, "gitdir");
        AUTO_FREE char *dir = path_join(repo->layout.common_dir, inside);
        AUTO_FREE char *named = refs_read_line(repo->host_fd, pointer);
        AUTO_FREE char *dot_git = named ? path_absolute(dir, named) : NULL;
        if (dot_git)
            add_tree(repo, path_parent(dot_git), inside);
    }
}

struct repo *repo_open(const struct session *session, const char *common_dir)
{
    struct repo *repo = xcalloc(1, sizeof *repo);
    git_layout_of(common_dir, &repo->layout);
    repo->host_fd = open(common_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    open_upper(repo, session);
    repo->host_objects = objects_open_host(&repo->layout);
    repo->agent_objects = objects_open_untrusted(
        node_open_dir((struct node){ repo->upper_fd, "objects" }), repo->layout.id_size);
    refs_read(&repo->host, repo->host_fd, -1);
    refs_read(&repo->agent, repo->replaced ? -1 : repo->host_fd, repo->upper_fd);
    find_trees(repo);
    const char *top = repo->layout.work_tree ? repo->layout.work_tree : common_dir;
    const char *below = path_below(session->project, top);
    bool is_ours = false;
    for (size_t i = 0; i < repo->tree_count; i++)
        is_ours |= repo->trees[i].path && path_within(repo->trees[i].path, session->project);
    repo->place = xstrdup(is_ours ? "." : below ? below : top);
    return repo;
}

void repo_free(struct repo *repo)
{
    if (!repo)
        return;
    for (struct work_tree *tree = repo->trees; tree < ARRAY_END(repo->trees, repo->tree_count);
         tree++) {
        free(tree->path);
        free(tree->inside);
        free(tree->head);
        free(tree->host_head);
        free(tree->agent_head);
    }
    free(repo->trees);
    refs_clear(&repo->host);
    refs_clear(&repo->agent);
    objects_free(repo->host_objects);
    objects_free(repo->agent_objects);
    drop_fd(&repo->host_fd);
    drop_fd(&repo->upper_fd);
    git_layout_clear(&repo->layout);
    free(repo->place);
    free(repo);
}

int repo_read(struct repo *repo, const struct git_id *id, struct buf *out, size_t limit)
{
    int type = objects_read(repo->host_objects, id, out, limit);
    return type == -ENOENT ? objects_read(repo->agent_objects, id, out, limit) : type;
}

struct git_id memo_digest(const char *head)
{
    return head ? blob_id(head, strlen(head), GIT_ID_SHA1) : (struct git_id){ 0 };
}

char *memo_key(const char *common_dir, const char *ref)
{
    return xasprintf("%s\n%s", common_dir, ref);
}

struct memo memos_get(const struct table *memos, const char *common_dir, const char *ref)
{
    AUTO_FREE char *key = memo_key(common_dir, ref);
    const struct memo *memo = table_find(memos, key);
    return memo ? *memo : (struct memo){ 0 };
}

void memos_put(struct table *memos, const char *common_dir, const char *ref, struct memo memo)
{
    AUTO_FREE char *key = memo_key(common_dir, ref);
    *(struct memo *)table_put(memos, key) = memo;
}

void memos_load(struct table *memos, const struct session *session)
{
    memos->header.value_size = sizeof(struct memo);
    table_load(memos, session->dir_fd, MEMOS);
}

int memos_save(const struct table *memos, const struct session *session, bool durable,
               struct error *err)
{
    mkdirat(session->dir_fd, GIT_STATE_DIR, 0700);
    return table_save(memos, session->dir_fd, MEMOS, durable, err);
}
