/* Compares the agent's view of each repository's refs with where they were, and where they are. */
#include "sessions/git/commits.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "engine/base/tree.h"
#include "sessions/git/history.h"
#include "sessions/git/parse.h"

#define SEEN_FILE GIT_STATE_DIR "/seen"
#define STASH_LOG "logs/refs/stash"
#define STASH_LOG_MAX_BYTES (4U << 20)

struct finder {
    struct commit_set *set;
    struct repo *repo;
    struct table memos;
    struct table listed; /* commits that an earlier move brings */
};

const char *move_kind_name(enum move_kind kind)
{
    static const char *const names[] = { "created", "advanced", "rewritten",
                                         "deleted", "switched", "kept" };
    return names[kind];
}

const char *move_short_name(const char *ref)
{
    return str_starts(ref, REFS_HEADS) ? ref + strlen(REFS_HEADS)
           : str_starts(ref, "refs/")  ? ref + strlen("refs/")
                                       : ref;
}

static char *summarise(const struct ref_move *move)
{
    AUTO_BUF struct buf text = { 0 };
    const char *name = move_short_name(move->ref);
    if (move->commit_count && !str_starts(move->ref, "stash@"))
        buf_printf(
            &text, "%zu commit%s on %s%s", move->commit_count, move->commit_count == 1 ? "" : "s",
            move->kind == MOVE_CREATED && str_starts(move->ref, REFS_HEADS) ? "new branch " : "",
            move->kind == MOVE_KEPT ? "no branch" : name);
    else if (move->new_head)
        buf_printf(&text, "switch to %s", move_short_name(move->new_head));
    else
        buf_printf(&text, "%s %s", name,
                   move->kind == MOVE_KEPT ? "made" : move_kind_name(move->kind));
    if (move->commit_count && move->kind == MOVE_REWRITTEN)
        buf_add_str(&text, ", rewritten");
    if (!str_eq(move->place, "."))
        buf_printf(&text, " in %s", move->place);
    return text_visible(buf_str(&text));
}

static void move_clear(struct ref_move *move)
{
    history_free_commits(move);
    free(move->ref);
    free(move->memo_name);
    free(move->summary);
    free(move->new_head);
    free(move->problem);
}

/* Takes what `move` holds. With `needs_commits`, a move that brings none is dropped. */
static void add_move(struct finder *finder, struct ref_move move, struct memo memo,
                     bool needs_commits)
{
    struct repo *repo = finder->repo;
    move.repo = repo;
    move.place = repo->place;
    move.selected = true;
    if (!move.memo_name)
        move.memo_name = xstrdup(move.ref);
    const struct git_id known[] = { move.old_id, move.host_id, memo.settled,
                                    refs_resolve(&repo->host, repo->trees[0].host_head) };
    if (move.new_id.size && !move.new_head)
        history_list(&move, known, ARRAY_LEN(known));
    if (needs_commits && !move.commit_count && !move.problem) {
        move_clear(&move);
        return;
    }
    for (size_t i = 0; i < move.commit_count; i++)
        table_put(&finder->listed, GIT_ID_HEX(&move.commits[i].id));
    move.summary = summarise(&move);
    *ARRAY_PUSH(finder->set->moves, finder->set->move_count) = move;
}

static struct memo memo_of(const struct finder *finder, const char *ref)
{
    return memos_get(&finder->memos, finder->repo->layout.common_dir, ref);
}

/* Work that cannot go where the agent put it. */
static void add_kept(struct finder *finder, const char *name, const struct git_id *id)
{
    const char *hex = GIT_ID_HEX(id);
    struct memo memo = memo_of(finder, hex);
    if (id->size && !memo.has_settled && !table_find(&finder->listed, hex))
        add_move(
            finder,
            (struct ref_move){
                .ref = xstrdup(name), .memo_name = xstrdup(hex), .kind = MOVE_KEPT, .new_id = *id },
            memo, true);
}

static bool is_carried(const char *name)
{
    return refs_name_is_valid(name) &&
           (str_starts(name, REFS_HEADS) || str_starts(name, "refs/tags/") ||
            str_starts(name, "refs/notes/"));
}

static void examine_ref(struct finder *finder, const char *name)
{
    struct repo *repo = finder->repo;
    const struct ref *host = table_find(&repo->host.by_name, name);
    const struct ref *agent = table_find(&repo->agent.by_name, name);
    struct git_id now = refs_id(&repo->host, name), tip = refs_id(&repo->agent, name);
    if ((agent && !agent->staged) || git_id_equal(&now, &tip) || !is_carried(name))
        return;
    struct memo memo = memo_of(finder, name);
    int64_t since_ns = (finder->set->session->created_ms + 1) * 1000000;
    /* Without a memo, the host's value is the base only if its file is older than the session. */
    bool known = memo.has_base || (host ? host->ctime_ns < since_ns
                                        : !agent->packed || repo->host.packed_ctime_ns < since_ns);
    struct git_id base = memo.has_base ? memo.base : now;
    if (git_id_equal(&base, &tip) || (memo.has_settled && git_id_equal(&memo.settled, &tip)) ||
        (!tip.size && (!known || !git_id_equal(&base, &now))))
        return;
    struct ref_move move = { .ref = xstrdup(name), .old_id = base, .new_id = tip, .host_id = now };
    bool keeps_host = history_contains(repo, &tip, &now);
    /* The agent may have built on what the host did since, unless that was to go back. */
    move.host_moved = known && git_id_equal(&base, &now) ? false
                      : !now.size                        ? base.size != 0
                                  : !keeps_host || (known && history_contains(repo, &base, &now));
    move.kind = !tip.size    ? MOVE_DELETED
                : !base.size ? MOVE_CREATED
                : !str_starts(name, "refs/tags/") && (!known || history_contains(repo, &tip, &base))
                    ? MOVE_ADVANCED
                    : MOVE_REWRITTEN;
    if (!move.host_moved && now.size && (!keeps_host || str_starts(name, "refs/tags/")))
        move.flag = tip.size ? "rewinds or rewrites a ref" : "deletes a ref";
    add_move(finder, move, memo, !known || move.host_moved);
}

static void examine_head(struct finder *finder, const struct work_tree *tree)
{
    struct repo *repo = finder->repo;
    struct memo memo = memo_of(finder, tree->head);
    struct git_id now = memo_digest(tree->host_head), agent = memo_digest(tree->agent_head);
    bool host_switched = memo.has_base && !git_id_equal(&memo.base, &now);
    if (!tree->agent_head || git_id_equal(&now, &agent))
        return;
    if (host_switched)
        strv_add_owned(&finder->set->warnings,
                       xasprintf("'%s' has switched branch since the session began, so the staged "
                                 "files were made for another one",
                                 tree->path ? tree->path : repo->layout.common_dir));
    if ((memo.has_base && git_id_equal(&memo.base, &agent)) ||
        (memo.has_settled && git_id_equal(&memo.settled, &agent)))
        return;
    const char *branch = refs_branch_of(tree->agent_head);
    struct git_id tip = refs_resolve(&repo->agent, tree->agent_head);
    if (!tree->path || host_switched || (!branch && refs_branch_of(tree->host_head))) {
        if (!branch)
            add_kept(finder, "HEAD", &tip);
        return;
    }
    struct git_id from = refs_resolve(&repo->host, tree->host_head);
    struct ref_move move = { .ref = xstrdup("HEAD"),
                             .memo_name = xstrdup(tree->head),
                             .kind = MOVE_SWITCHED,
                             .old_id = from,
                             .new_id = tip,
                             .host_id = from,
                             .new_head = xstrdup(branch) };
    add_move(finder, move, (struct memo){ 0 }, false);
}

static void examine_stashes(struct finder *finder)
{
    struct repo *repo = finder->repo;
    AUTO_BUF struct buf ours = { 0 }, theirs = { 0 };
    tree_read_file(repo->host_fd, STASH_LOG, &ours, STASH_LOG_MAX_BYTES, NULL);
    tree_read_file(repo->upper_fd, STASH_LOG, &theirs, STASH_LOG_MAX_BYTES, NULL);
    size_t digits = 2 * repo->layout.id_size;
    /* A line starts with the old id and the new one, and the newest stash is the last line. */
    for (size_t number = 0; theirs.len; number++) {
        buf_truncate(&theirs, theirs.len - 1);
        const char *newline = memrchr(theirs.data, '\n', theirs.len);
        const char *line = newline ? newline + 1 : theirs.data;
        AUTO_FREE char *name = xasprintf("stash@{%zu}", number);
        struct git_id id;
        if (strlen(line) > 2 * digits && git_id_parse(&id, line + digits + 1, digits) &&
            !strstr(buf_str(&ours), GIT_ID_HEX(&id)))
            add_kept(finder, name, &id);
        buf_truncate(&theirs, (size_t)(line - theirs.data));
    }
}

struct tips {
    struct repo *repo;
    struct git_id *commits;
    size_t count;
    struct table parents;
};

static void note_commit(void *data, const struct git_id *id)
{
    struct tips *tips = data;
    AUTO_BUF struct buf text = { 0 };
    struct commit_links links;
    if (objects_read(tips->repo->agent_objects, id, &text, 1 << 20) != OBJECT_COMMIT ||
        !parse_commit(&text, id->size, &links) || objects_has(tips->repo->host_objects, id))
        return;
    *ARRAY_PUSH(tips->commits, tips->count) = *id;
    for (size_t i = 0; i < links.parent_count; i++) {
        struct git_id parent = parse_parent(&links, i);
        table_put(&tips->parents, GIT_ID_HEX(&parent));
    }
}

/* Where refs cannot be read, the objects still say what was committed. */
static void examine_objects(struct finder *finder)
{
    struct tips tips = { finder->repo };
    objects_each(finder->repo->agent_objects, note_commit, &tips);
    for (size_t i = 0; i < tips.count; i++)
        if (!table_find(&tips.parents, GIT_ID_HEX(&tips.commits[i])))
            add_kept(finder, GIT_ID_HEX(&tips.commits[i]), &tips.commits[i]);
    free(tips.commits);
    table_clear(&tips.parents);
}

static void examine_repo(struct finder *finder)
{
    struct repo *repo = finder->repo;
    if (repo->replaced)
        strv_add_owned(
            &finder->set->warnings,
            xasprintf("the agent deleted or replaced '%s'; yours stays", repo->layout.common_dir));
    if (repo->upper_fd < 0)
        return;
    if (repo->layout.reftable) {
        examine_objects(finder);
        return;
    }
    AUTO_STRV struct strv names = { 0 };
    for (const struct table_row *row = repo->agent.by_name.rows; row; row = row->hh.next)
        if (((const struct ref *)row->value)->staged)
            strv_add(&names, row->hh.key);
    for (const struct table_row *row = repo->host.by_name.rows; row && !repo->replaced;
         row = row->hh.next)
        if (!table_find(&repo->agent.by_name, row->hh.key))
            strv_add(&names, row->hh.key);
    strv_sort(&names);
    for (size_t i = 0; i < names.count; i++)
        examine_ref(finder, names.items[i]);
    for (size_t i = 0; i < repo->tree_count; i++)
        examine_head(finder, &repo->trees[i]);
    examine_stashes(finder);
    /* What was only fetched can be fetched again. */
    for (size_t i = 0; i < names.count; i++) {
        struct git_id id = refs_id(&repo->agent, names.items[i]);
        if (!is_carried(names.items[i]) && !str_starts(names.items[i], "refs/remotes/") &&
            !str_eq(names.items[i], "refs/stash") && !objects_has(repo->host_objects, &id))
            add_kept(finder, names.items[i], &id);
    }
}

static char *seen_key(const struct ref_move *move)
{
    AUTO_FREE char *key = memo_key(move->repo->layout.common_dir, move->memo_name);
    return xasprintf("%s\n%s\n%s", key, GIT_ID_HEX(&move->new_id),
                     move->new_head ? move->new_head : "");
}

static void compare_with_seen(struct commit_set *set)
{
    AUTO_TABLE struct table seen = { 0 };
    if (!set->move_count || table_load(&seen, set->session->dir_fd, SEEN_FILE) < 0)
        return;
    for (size_t i = 0; i < set->move_count; i++) {
        AUTO_FREE char *key = seen_key(&set->moves[i]);
        set->moves[i].unseen = !table_find(&seen, key);
    }
}

void commits_mark_seen(struct commit_set *set)
{
    AUTO_TABLE struct table seen = { 0 };
    for (size_t i = 0; i < set->move_count; i++) {
        AUTO_FREE char *key = seen_key(&set->moves[i]);
        table_put(&seen, key);
        set->moves[i].unseen = false;
    }
    if (!set->move_count)
        return;
    mkdirat(set->session->dir_fd, GIT_STATE_DIR, 0700);
    table_save(&seen, set->session->dir_fd, SEEN_FILE, false, NULL);
}

void commits_load(struct commit_set *set, struct session *session, const struct strv *git_dirs)
{
    *set = (struct commit_set){ .session = session };
    struct finder finder = { set };
    AUTO_STRV struct strv done = { 0 };
    if (git_dirs->count)
        memos_load(&finder.memos, session);
    for (size_t i = 0; i < git_dirs->count; i++) {
        AUTO_FREE char *dir = path_absolute(session->project, git_dirs->items[i]);
        AUTO_FREE char *pointer = path_join(dir, "commondir");
        /* A linked work tree's directory lies in the common one, which is listed too. */
        if (access(pointer, F_OK) == 0 || strv_has(&done, dir))
            continue;
        strv_add(&done, dir);
        finder.repo = *ARRAY_PUSH(set->repos, set->repo_count) = repo_open(session, dir);
        examine_repo(&finder);
        table_clear(&finder.listed);
    }
    table_clear(&finder.memos);
    compare_with_seen(set);
}

void commits_clear(struct commit_set *set)
{
    for (size_t i = 0; i < set->move_count; i++)
        move_clear(&set->moves[i]);
    for (size_t i = 0; i < set->repo_count; i++)
        repo_free(set->repos[i]);
    free(set->moves);
    free(set->repos);
    strv_clear(&set->warnings);
    *set = (struct commit_set){ 0 };
}

cJSON *commits_move_json(const struct ref_move *move)
{
    cJSON *json = cJSON_CreateObject();
    json_add_name(json, "repository", move->place);
    json_add_name(json, "ref", move->ref);
    json_set_str(json, "kind", move_kind_name(move->kind));
    json_set_str(json, "old", move->old_id.size ? GIT_ID_HEX(&move->old_id) : NULL);
    json_set_str(json, "new", move->new_id.size ? GIT_ID_HEX(&move->new_id) : NULL);
    if (move->new_head)
        json_add_name(json, "branch", move->new_head);
    json_set_bool(json, "flagged", move->flag != NULL);
    json_set_bool(json, "host_moved", move->host_moved);
    json_set_str(json, "problem", move->problem);
    cJSON *commits = cJSON_AddArrayToObject(json, "commits");
    for (size_t i = 0; i < move->commit_count; i++) {
        cJSON *commit = cJSON_CreateObject();
        json_set_str(commit, "id", GIT_ID_HEX(&move->commits[i].id));
        json_set_str(commit, "author", move->commits[i].author);
        json_set_str(commit, "subject", move->commits[i].subject);
        json_set_int(commit, "time_ms", move->commits[i].time_ms);
        cJSON_AddItemToArray(commits, commit);
    }
    return json;
}
