/* Works out where each of the agent's ref moves can go. Nothing but objects is written here. */
#include "sessions/git/decide.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "sessions/git/deeds.h"
#include "sessions/git/history.h"
#include "sessions/git/import.h"
#include "sessions/git/index_update.h"

/* Why a move cannot go where the agent put it. */
struct obstacle {
    struct error why; /* its code is 0 if there is none */
    bool passing;     /* files that are still staged: it can, once they are applied */
};

struct candidate {
    struct ref_move *move;
    struct obstacle obstacle;
};

struct plan {
    struct deeds *deeds;
    struct repo *repo;
    struct candidate *items;
    size_t count;
};

static void leave(struct git_decision *decision, const struct ref_move *move, const char *why)
{
    strv_add_owned(&decision->left, xasprintf("%s: %s", move->summary, why));
}

/* The move that a ref or a HEAD is about to take, or NULL. */
static struct candidate *going(const struct plan *plan, const char *name)
{
    for (struct candidate *one = plan->items; one < ARRAY_END(plan->items, plan->count); one++)
        if (str_eq(one->move->memo_name, name) && !one->obstacle.why.code)
            return one;
    return NULL;
}

static struct git_id tip_after(const struct plan *plan, const char *head)
{
    const struct candidate *one = going(plan, refs_branch_of(head));
    return one ? one->move->new_id : refs_resolve(&plan->repo->host, head);
}

static bool is_checked_out(const struct repo *repo, const char *branch)
{
    for (size_t i = 0; i < repo->tree_count; i++)
        if (repo->trees[i].path && str_eq(refs_branch_of(repo->trees[i].host_head), branch))
            return true;
    return false;
}

static int check_files(const struct plan *plan, const struct work_tree *tree,
                       const struct commit_files *files, struct obstacle *obstacle)
{
    const struct git_decision *decision = plan->deeds->decision;
    for (size_t i = 0; i < files->count; i++) {
        const char *name = files->items[i].path;
        AUTO_FREE char *path = path_join(tree->path, name);
        enum path_fate fate = repo_layer_of(plan->deeds->session, path) < 0
                                  ? FATE_REFUSED
                                  : decision->fate(decision->data, path);
        if (fate == FATE_REFUSED) {
            obstacle->passing = false;
            return error_say(&obstacle->why, EBUSY, "'%.500s' was not applied", name);
        }
        if (fate == FATE_STAGED && !obstacle->passing) {
            obstacle->passing = true;
            error_say(&obstacle->why, EBUSY, "'%.500s' is still staged", name);
        }
    }
    return -obstacle->why.code;
}

/* Plans the index's part in moving a work tree's HEAD to `to`, or fills in the obstacle. */
static int move_tree(struct plan *plan, const struct work_tree *tree, const struct git_id *to,
                     struct obstacle *obstacle)
{
    static const char *const under_way[] = { "MERGE_HEAD", "rebase-merge", "rebase-apply",
                                             "CHERRY_PICK_HEAD", "REVERT_HEAD" };
    struct repo *repo = plan->repo;
    struct git_id from = refs_resolve(&repo->host, tree->host_head);
    AUTO_FD int dir = tree_open(repo->host_fd, tree->inside, O_PATH | O_DIRECTORY, 0);
    for (size_t i = 0; i < ARRAY_LEN(under_way); i++)
        if (faccessat(dir, under_way[i], F_OK, 0) == 0)
            return error_say(&obstacle->why, EBUSY, "you are in the middle of a merge or a rebase");
    if (git_id_equal(&from, to))
        return 0;
    AUTO_COMMIT_FILES struct commit_files files = { 0 };
    struct index_update update = { dir, tree->path, repo->layout.id_size, &files };
    int result = history_compare(repo, &from, to, &files, &obstacle->why);
    if (result == 0 && (result = index_update_make(&update, NULL, &obstacle->why)) == 0 &&
        (result = check_files(plan, tree, &files, obstacle)) == 0)
        deeds_set_index(plan->deeds, tree, &from, to);
    return result;
}

static void plan_tree(struct plan *plan, const struct work_tree *tree)
{
    struct candidate *head = going(plan, tree->head);
    struct candidate *branch = going(plan, refs_branch_of(tree->host_head));
    if (head) {
        struct git_id to = tip_after(plan, tree->agent_head);
        if (!git_id_equal(&to, &head->move->new_id) ||
            is_checked_out(plan->repo, head->move->new_head))
            error_say(&head->obstacle.why, EBUSY, "that branch is elsewhere on the host");
        else if (move_tree(plan, tree, &to, &head->obstacle) == 0)
            return;
    }
    if (branch && branch->move->kind == MOVE_DELETED)
        error_say(&branch->obstacle.why, EBUSY, "it is checked out");
    else if (branch)
        move_tree(plan, tree, &branch->move->new_id, &branch->obstacle);
}

/* holdfast/SESSION, or the first name after it that is free or can simply advance. */
static char *side_branch(const struct plan *plan, const struct git_id *tip)
{
    struct repo *repo = plan->repo;
    const char *joint = table_find(&repo->host.by_name, REFS_HEADS "holdfast") ? "-" : "/";
    for (unsigned n = 1;; n++) {
        const char *label = session_label(plan->deeds->session);
        AUTO_FREE char *name = n == 1 ? xasprintf(REFS_HEADS "holdfast%s%s", joint, label)
                                      : xasprintf(REFS_HEADS "holdfast%s%s-%u", joint, label, n);
        struct git_id there = refs_id(&repo->host, name);
        bool planned = false;
        const cJSON *edit = NULL, *edits = json_get(plan->deeds->current, "edits");
        cJSON_ArrayForEach (edit, edits)
            planned |= str_eq(json_str(edit, "ref", NULL), name);
        if (!planned && !going(plan, name) && !refs_name_is_blocked(&repo->host, name) &&
            !is_checked_out(repo, name) && (!there.size || history_contains(repo, tip, &there)))
            return take_ptr(&name);
    }
}

static const struct work_tree *tree_of(const struct ref_move *move)
{
    for (size_t i = 0; i < move->repo->tree_count; i++)
        if (str_eq(move->repo->trees[i].head, move->memo_name))
            return &move->repo->trees[i];
    return NULL;
}

/* The agent's value, as a memo holds it. */
static struct git_id agent_value(const struct ref_move *move)
{
    return move->kind == MOVE_SWITCHED ? memo_digest(tree_of(move)->agent_head) : move->new_id;
}

static void settle(struct deeds *deeds, const struct ref_move *move)
{
    struct memo memo = deeds_memo(deeds, move->memo_name);
    memo.settled = agent_value(move);
    memo.has_settled = true;
    deeds_set_memo(deeds, move->memo_name, memo);
}

static void divert(struct plan *plan, const struct candidate *one)
{
    const struct ref_move *move = one->move;
    const char *why = one->obstacle.why.message;
    AUTO_FREE char *outcome = NULL;
    if (move->commit_count) {
        struct git_id tip = history_peel(plan->repo, &move->new_id);
        AUTO_FREE char *name = side_branch(plan, &tip);
        struct git_id there = refs_id(&plan->repo->host, name);
        deeds_set_ref(plan->deeds, name, GIT_ID_HEX(&there), GIT_ID_HEX(&tip));
        outcome = xasprintf("put on the branch %s, since %s", move_short_name(name), why);
    } else {
        outcome = xasprintf("not done, since %s", why);
    }
    if (one->obstacle.passing) {
        AUTO_FREE char *line = xasprintf("%s; apply again once that is decided", outcome);
        leave(plan->deeds->decision, move, line);
        return;
    }
    settle(plan->deeds, move);
    deeds_count(plan->deeds, move, outcome);
}

static void go_direct(struct plan *plan, const struct ref_move *move)
{
    const struct work_tree *tree = tree_of(move);
    deeds_set_ref(plan->deeds, move->memo_name, tree ? tree->host_head : GIT_ID_HEX(&move->host_id),
                  tree ? tree->agent_head : GIT_ID_HEX(&move->new_id));
    deeds_set_memo(plan->deeds, move->memo_name,
                   (struct memo){ agent_value(move), .has_base = true });
    deeds_count(plan->deeds, move, "applied");
}

static void admit(struct plan *plan, struct ref_move *move)
{
    struct git_decision *decision = plan->deeds->decision;
    struct repo *repo = plan->repo;
    struct error failure;
    struct git_id commit = history_peel(repo, &move->new_id);
    if (move->problem || move->unseen) {
        leave(decision, move, move->problem ? move->problem : "changed after it was last shown");
    } else if (move->flag && !decision->flagged) {
        AUTO_FREE char *why = xasprintf("%s, so it needs --flagged", move->flag);
        leave(decision, move, why);
    } else if (!str_starts(move->ref, "refs/tags/") && !git_id_equal(&commit, &move->new_id)) {
        leave(decision, move, "it does not name a commit");
    } else if (move->new_id.size &&
               import_objects(repo, &move->new_id, plan->deeds->session->id, &failure) < 0) {
        leave(decision, move, failure.message);
    } else if (repo->layout.reftable) {
        AUTO_FREE char *why = xasprintf("added to the repository, but its refs are in a reftable; "
                                        "keep them with 'git branch NAME %s'",
                                        GIT_ID_HEX(&commit));
        leave(decision, move, why);
    } else {
        struct candidate *one = ARRAY_PUSH(plan->items, plan->count);
        one->move = move;
        if (move->kind == MOVE_KEPT)
            error_say(&one->obstacle.why, EBUSY, "it was on no branch");
        else if (move->host_moved)
            error_say(&one->obstacle.why, EBUSY, "your %s has moved", move_short_name(move->ref));
        else if (move->kind == MOVE_CREATED && refs_name_is_blocked(&repo->host, move->ref))
            error_say(&one->obstacle.why, EBUSY, "another ref is in the way of its name");
    }
}

static int plan_apply(struct deeds *deeds, struct ref_move *moves, size_t count, struct error *err)
{
    (void)err;
    struct plan plan = { deeds, deeds->repo };
    for (size_t i = 0; i < count; i++)
        if (moves[i].selected)
            admit(&plan, &moves[i]);
    for (size_t i = 0; i < plan.repo->tree_count; i++)
        if (plan.repo->trees[i].path)
            plan_tree(&plan, &plan.repo->trees[i]);
    for (size_t i = 0; i < plan.count; i++) {
        if (plan.items[i].obstacle.why.code)
            divert(&plan, &plan.items[i]);
        else
            go_direct(&plan, plan.items[i].move);
    }
    free(plan.items);
    return 0;
}

/* The agent's ref goes back to the host's value, and with it the index of a work tree that is on
 * it. */
static int take_back(struct deeds *deeds, const struct ref_move *move, struct strv *indexes,
                     struct error *err)
{
    struct repo *repo = deeds->repo;
    const struct ref *agent = table_find(&repo->agent.by_name, move->memo_name);
    const struct work_tree *own = tree_of(move);
    if (move->kind == MOVE_KEPT || (agent && agent->packed && !move->host_id.size)) {
        settle(deeds, move);
        return 0;
    }
    AUTO_FREE char *line =
        move->host_id.size && !own ? xasprintf("%s\n", GIT_ID_HEX(&move->host_id)) : NULL;
    deeds_set_memo(
        deeds, move->memo_name,
        (struct memo){ own ? memo_digest(own->host_head) : move->host_id, .has_base = true });
    for (const struct work_tree *tree = repo->trees;
         tree < ARRAY_END(repo->trees, repo->tree_count); tree++) {
        const char *head = tree->agent_head ? tree->agent_head : tree->host_head;
        AUTO_FREE char *index = path_join(tree->inside, "index");
        if ((tree == own || str_eq(refs_branch_of(head), move->ref)) && !strv_has(indexes, index) &&
            faccessat(repo->upper_fd, index, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            strv_add(indexes, index);
    }
    return deeds_set_inside(deeds, move->memo_name, line, err);
}

static int plan_discard(struct deeds *deeds, struct ref_move *moves, size_t count,
                        struct error *err)
{
    AUTO_STRV struct strv indexes = { 0 };
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++)
        if (moves[i].selected && (result = take_back(deeds, &moves[i], &indexes, err)) == 0)
            deeds_count(deeds, &moves[i], "discarded");
    for (size_t i = 0; result == 0 && i < indexes.count; i++)
        result = deeds_set_inside(deeds, indexes.items[i], NULL, err);
    return result;
}

static int decide(struct commit_set *set, struct git_decision *decision,
                  int (*plan)(struct deeds *, struct ref_move *, size_t, struct error *),
                  struct error *err)
{
    AUTO_DEEDS struct deeds deeds;
    deeds_init(&deeds, set->session, decision);
    int result = 0;
    for (size_t first = 0, end; result == 0 && first < set->move_count; first = end) {
        struct repo *repo = set->moves[first].repo;
        for (end = first; end < set->move_count && set->moves[end].repo == repo;)
            end++;
        if ((result = deeds_begin_repo(&deeds, repo, err)) == 0)
            result = plan(&deeds, set->moves + first, end - first, err);
    }
    return result < 0 ? result : deeds_carry_out(&deeds, err);
}

int commits_apply(struct commit_set *set, struct git_decision *decision, struct error *err)
{
    return decide(set, decision, plan_apply, err);
}

int commits_discard(struct commit_set *set, struct git_decision *decision, struct error *err)
{
    return decide(set, decision, plan_discard, err);
}
