#include "engine/gate/files/permit.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/gate/files/hold.h"
#include "engine/gate/files/host.h"
#include "engine/gate/files/saves.h"
#include "engine/policy/flagged.h"

#define MOVE_MAX_ENTRIES 200000

static bool any_contains(const struct strv *dirs, const char *path)
{
    for (size_t i = 0; i < dirs->count; i++)
        if (path_within(dirs->items[i], path))
            return true;
    return false;
}

static bool any_below(const struct strv *paths, const char *dir)
{
    for (size_t i = 0; i < paths->count; i++)
        if (path_within(dir, paths->items[i]))
            return true;
    return false;
}

/* Hidden, or another grant's to decide, even if the host has since replaced the mount point. */
static bool is_out_of_reach(const struct gateway *gateway, const char *path)
{
    return host_is_hidden(gateway, path) || any_contains(&gateway->mounts, path);
}

const char *permit_flag_name(const struct gateway *gateway, const char *path)
{
    AUTO_FREE char *absolute = path_join(gateway->base, path);
    return flagged_path(absolute);
}

static const char *flag_of(const struct gateway *gateway, const char *op, const struct touch *touch)
{
    if (touch->flagged || !touch->path || str_eq(op, "read"))
        return touch->flagged;
    return permit_flag_name(gateway, touch->path);
}

static bool is_ruled_out(const struct gateway *gateway, const char *op, const char *absolute)
{
    struct rule_query query = { op, gateway->base, absolute, .named_only = str_eq(op, "read") };
    return rules_judge(&gateway->rules, &query) == VERDICT_DENY;
}

enum verdict permit_judge(struct gateway *gateway, const char *op, const struct touch *touch)
{
    if (!touch->path)
        return VERDICT_ALLOW;
    if (is_out_of_reach(gateway, touch->path))
        return VERDICT_DENY;
    AUTO_FREE char *absolute = path_join(gateway->base, touch->path);
    for (size_t i = 0; i < ARRAY_LEN(touch->also) && touch->also[i]; i++)
        if (is_ruled_out(gateway, touch->also[i], absolute))
            return VERDICT_DENY;

    const char *flagged = flag_of(gateway, op, touch);
    struct rule_query query = { op, gateway->base, absolute, .sensitive = flagged };
    if (str_eq(op, "read")) {
        /* A broad rule about changes must not open a secret. */
        query.named_only = true;
        enum verdict named = rules_judge(&gateway->rules, &query);
        if (named != VERDICT_ASK)
            return named;
        query.named_only = false;
        query.sensitive = true;
    }
    enum verdict verdict = rules_judge(&gateway->rules, &query);
    if (verdict == VERDICT_ASK)
        verdict =
            grants_judge(&gateway->grants,
                         &(struct approval){ .op = op, .target = absolute, .flagged = flagged });
    if (verdict == VERDICT_ASK && !str_eq(op, "read") &&
        (touch->covered || saves_cover(gateway, touch->path)))
        return VERDICT_ALLOW;
    return verdict;
}

/* The operation as the supervisor and the person see it. */
struct question {
    struct approval request;
    char *target, *destination;
};

static void question_clear(struct question *question)
{
    free(question->target);
    free(question->destination);
}

static void question_init(struct question *question, const struct gateway *gateway,
                          const struct operation *operation)
{
    const char *flagged = flag_of(gateway, operation->op, &operation->to);
    question->target = path_join(gateway->base, operation->from.path);
    if (operation->to.path)
        question->destination = path_join(gateway->base, operation->to.path);
    question->request = (struct approval){
        .kind = APPROVAL_FILE,
        .op = operation->op,
        .target = question->target,
        .destination = question->destination,
        .root = gateway->root,
        .detail = operation->detail,
        .flagged = flagged ? flagged : flag_of(gateway, operation->op, &operation->from),
    };
}

void permit_refuse(fuse_req_t req, const struct operation *operation)
{
    struct gateway *gateway = gateway_of(req);
    __attribute__((cleanup(question_clear))) struct question question = { 0 };
    question_init(&question, gateway, operation);
    cJSON *notice = message_new("refused");
    json_set(notice, "request", approval_to_json(&question.request));
    if (channel_backlog(gateway->supervisor) < GATEWAY_IO_BYTES)
        channel_send(gateway->supervisor, notice, NULL);
    else
        cJSON_Delete(notice); /* a flood of refusals must not cost the connection */
    fuse_reply_err(req, EACCES);
}

bool permit(fuse_req_t req, struct operation *operation)
{
    struct gateway *gateway = gateway_of(req);
    enum verdict from = permit_judge(gateway, operation->op, &operation->from);
    enum verdict to = permit_judge(gateway, operation->op, &operation->to);
    if (from == VERDICT_DENY || to == VERDICT_DENY) {
        permit_refuse(req, operation);
        return false;
    }
    if (from == VERDICT_ALLOW && to == VERDICT_ALLOW)
        return true;
    __attribute__((cleanup(question_clear))) struct question question = { 0 };
    question_init(&question, gateway, operation);
    operation->answered = hold_was_allowed(gateway, &question.request);
    if (!operation->answered)
        hold_for_answer(req, &question.request);
    return operation->answered;
}

bool permit_read(fuse_req_t req, const struct node *node)
{
    struct gateway *gateway = gateway_of(req);
    if (!gateway->secret.count && !gateway->rules.count)
        return true;
    AUTO_FREE char *path = node_path(node, NULL);
    AUTO_FREE char *absolute = path_join(gateway->base, path);
    struct operation read = { "read", .from = { path } };
    if (any_contains(&gateway->secret, path))
        return permit(req, &read);
    if (!is_ruled_out(gateway, "read", absolute))
        return true;
    permit_refuse(req, &read);
    return false;
}

const char *permit_flag_symlink(const struct gateway *gateway, const char *path, const char *text)
{
    AUTO_FREE char *absolute = path_join(gateway->base, path);
    if (flagged_link(path, text))
        return "a link that leaves the root";
    return flagged_below(absolute) ? "a link in place of a folder of settings" : NULL;
}

const char *permit_flag_hard_links(struct gateway *gateway, const struct node *node,
                                   const struct stat *st, const char *op)
{
    if (S_ISDIR(st->st_mode) || st->st_nlink <= 1)
        return NULL;
    nlink_t allowed = 1;
    for (size_t i = 0; i < gateway->nodes.slot_count && allowed < st->st_nlink; i++) {
        struct node *other = gateway->nodes.slots[i].node;
        if (!other || other == node || !node_matches(other, st))
            continue;
        struct stat found;
        AUTO_FD int fd = host_open(gateway, other, O_PATH, &found);
        AUTO_FREE char *path = node_path(other, NULL);
        if (fd >= 0 && found.st_dev == st->st_dev &&
            permit_judge(gateway, op, &(struct touch){ path }) == VERDICT_ALLOW)
            allowed++;
    }
    return allowed < st->st_nlink ? "the file has other hard links, which would change too" : NULL;
}

struct move {
    struct gateway *gateway;
    const char *from, *to;
    const char *flagged;
    struct strv dirs; /* still to be read, relative to both ends */
};

/* Checks one entry of a moving tree; `rest` is its path within that tree. */
static bool check_entry(struct move *move, const char *rest, mode_t type)
{
    struct gateway *gateway = move->gateway;
    AUTO_FREE char *from = path_join(move->from, rest);
    AUTO_FREE char *to = path_join(move->to, rest);
    struct touch left = { from, { "unlink", "read" } }, entered = { to, { "create", "write" } };
    if (*rest && (permit_judge(gateway, "rename", &left) == VERDICT_DENY ||
                  permit_judge(gateway, "rename", &entered) == VERDICT_DENY))
        return false;
    if (!move->flagged && *rest)
        move->flagged = permit_flag_name(gateway, to);
    if (!move->flagged && *rest)
        move->flagged = permit_flag_name(gateway, from);
    if (!move->flagged && S_ISLNK(type)) {
        const char *name = NULL;
        AUTO_FD int dir_fd = tree_open_parent(gateway->base_fd, from, &name);
        AUTO_BUF struct buf text = { 0 };
        if (dir_fd >= 0 && tree_read_link(dir_fd, name, &text) >= 0)
            move->flagged = permit_flag_symlink(gateway, to, buf_str(&text));
    }
    if (S_ISDIR(type))
        strv_add(&move->dirs, rest);
    return true;
}

static mode_t entry_type(DIR *dir, const struct dirent *entry)
{
    struct stat st = { .st_mode = DTTOIF((mode_t)entry->d_type) };
    if (entry->d_type == DT_UNKNOWN)
        fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW);
    return st.st_mode;
}

static bool check_tree(struct move *move)
{
    size_t entries = 0;
    while (move->dirs.count) {
        AUTO_FREE char *rest = xstrdup(move->dirs.items[move->dirs.count - 1]);
        strv_remove(&move->dirs, move->dirs.count - 1);
        AUTO_FREE char *path = path_join(move->from, rest);
        AUTO_DIR DIR *dir = tree_open_dir(move->gateway->base_fd, path);
        for (struct dirent *entry; dir && (entry = tree_next(dir)); entries++) {
            AUTO_FREE char *below = path_join(rest, entry->d_name);
            if (!check_entry(move, below, entry_type(dir, entry)))
                return false;
        }
        if (!dir)
            move->flagged = "part of the directory cannot be read, so it was not checked";
        if (entries > MOVE_MAX_ENTRIES) {
            move->flagged = "the directory is too large to check what moves with it";
            break;
        }
    }
    return true;
}

bool permit_check_move(struct gateway *gateway, const char *from, const char *to, mode_t type,
                       const char **flagged)
{
    if (any_below(&gateway->hidden, from) || any_below(&gateway->mounts, from) ||
        any_below(&gateway->hidden, to) || any_below(&gateway->mounts, to))
        return false;
    struct move move = { gateway, from, to, *flagged };
    if (any_below(&gateway->secret, from) ||
        (any_contains(&gateway->secret, from) && !any_contains(&gateway->secret, to)))
        move.flagged = "its new name could be read without asking";
    bool possible = check_entry(&move, "", type) && check_tree(&move);
    strv_clear(&move.dirs);
    *flagged = move.flagged;
    return possible;
}
