#include "engine/gate/grants.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"

#define GRANTS_FILE "grants.json"
#define GRANTS_LOCK "grants.lock"

void grants_clear(struct grants *grants)
{
    for (size_t i = 0; i < grants->count; i++)
        free(grants->items[i].target);
    free(grants->items);
    *grants = (struct grants){ 0 };
}

static bool is_read(const struct approval *request)
{
    return request->kind == APPROVAL_FILE && str_eq(request->op, "read");
}

static enum verdict judge_end(const struct grants *grants, const struct approval *request,
                              const char *target)
{
    const struct grant *best = NULL;
    size_t best_rank = 0;
    for (size_t i = 0; i < grants->count; i++) {
        const struct grant *grant = &grants->items[i];
        if (grant->kind != request->kind || grant->read != is_read(request) ||
            !(grant->subtree ? path_within(grant->target, target) : str_eq(grant->target, target)))
            continue;
        if (request->flagged && grant->allow && !grant->flagged)
            continue;
        size_t rank = strlen(grant->target) * 4 + (grant->subtree ? 0 : 2) + (grant->allow ? 0 : 1);
        if (rank >= best_rank) {
            best = grant;
            best_rank = rank;
        }
    }
    if (!best)
        return VERDICT_ASK;
    return best->allow ? VERDICT_ALLOW : VERDICT_DENY;
}

enum verdict grants_judge(const struct grants *grants, const struct approval *request)
{
    enum verdict first = judge_end(grants, request, request->target);
    if (!request->destination)
        return first;
    enum verdict second = judge_end(grants, request, request->destination);
    /* Whoever may change a file may save it through a new temporary one. */
    if (str_eq(request->op, "create") && first == VERDICT_ASK)
        return second;
    return MAX(first, second);
}

static void set_id(struct grant *grant)
{
    AUTO_FREE char *key = xasprintf("%d%d%d%d%d%s", grant->kind, grant->subtree, grant->read,
                                    grant->flagged, grant->always, grant->target);
    snprintf(grant->id, sizeof grant->id, "%08x", text_hash(key, strlen(key)));
}

static void remove_at(struct grants *grants, size_t index)
{
    free(grants->items[index].target);
    grants->count--;
    memmove(&grants->items[index], &grants->items[index + 1],
            (grants->count - index) * sizeof *grants->items);
}

static void append(struct grants *grants, struct grant grant, const char *target)
{
    grant.target = xstrdup(target);
    set_id(&grant);
    *ARRAY_PUSH(grants->items, grants->count) = grant;
}

static void replace(struct grants *grants, struct grant grant, const char *target)
{
    append(grants, grant, target);
    const struct grant *added = &grants->items[grants->count - 1];
    for (size_t i = 0; i + 1 < grants->count; i++)
        if (str_eq(grants->items[i].id, added->id) && str_eq(grants->items[i].target, target)) {
            remove_at(grants, i);
            return;
        }
}

static void remember_end(struct grants *grants, const struct approval *request,
                         struct answer answer, const char *target)
{
    struct grant grant = { .kind = request->kind,
                           .allow = answer.allow,
                           .read = is_read(request),
                           .always = answer.always };
    if (request->kind != APPROVAL_FILE || !request->root || answer.scope <= SCOPE_PATH) {
        grant.flagged = request->flagged && answer.allow;
        replace(grants, grant, target);
        return;
    }
    AUTO_FREE char *parent = path_parent(target);
    bool whole = answer.scope == SCOPE_ROOT || !path_within(request->root, parent);
    grant.subtree = true;
    replace(grants, grant, whole ? request->root : parent);
}

void grants_remember(struct grants *grants, const struct approval *request, struct answer answer)
{
    if (answer.scope == SCOPE_ONCE && !answer.always)
        return;
    /* A temporary name is not worth remembering. */
    if (!request->destination || !str_eq(request->op, "create"))
        remember_end(grants, request, answer, request->target);
    if (request->destination)
        remember_end(grants, request, answer, request->destination);
}

bool grants_remove(struct grants *grants, const char *id)
{
    size_t before = grants->count;
    for (size_t i = grants->count; i-- > 0;)
        if (str_eq(grants->items[i].id, id))
            remove_at(grants, i);
    return grants->count < before;
}

static const char *grant_op(const struct grant *grant)
{
    if (grant->kind == APPROVAL_FILE)
        return grant->read ? "read" : "change";
    return grant->kind == APPROVAL_NET ? "connect" : "call";
}

char *grant_describe(const struct grant *grant)
{
    AUTO_FREE char *text =
        xasprintf("%s%s %s%s", grant_op(grant), grant->kind == APPROVAL_NET ? " to" : "",
                  grant->target, grant->subtree ? " and below" : "");
    return text_visible(text);
}

cJSON *grant_to_json(const struct grant *grant)
{
    cJSON *json = cJSON_CreateObject();
    json_set_str(json, "id", grant->id);
    json_set_str(json, "kind", approval_kind_name(grant->kind));
    json_set_str(json, "op", grant_op(grant));
    json_add_name(json, "target", grant->target);
    json_set_bool(json, "allow", grant->allow);
    json_set_bool(json, "subtree", grant->subtree);
    json_set_bool(json, "flagged", grant->flagged);
    json_set_bool(json, "always", grant->always);
    return json;
}

cJSON *grants_to_json(const struct grants *grants)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < grants->count; i++)
        cJSON_AddItemToArray(array, grant_to_json(&grants->items[i]));
    return array;
}

void grants_add_json(struct grants *grants, const cJSON *array)
{
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, array) {
        int kind = approval_kind_parse(json_str(item, "kind", NULL));
        const char *target = json_str(item, "target", "");
        if (kind < 0 || !*target)
            continue;
        append(grants,
               (struct grant){ .kind = (enum approval_kind)kind,
                               .allow = json_bool(item, "allow"),
                               .subtree = json_bool(item, "subtree"),
                               .read = str_eq(json_str(item, "op", NULL), "read"),
                               .flagged = json_bool(item, "flagged"),
                               .always = json_bool(item, "always") },
               target);
    }
}

int grants_load(struct grants *grants, int dir_fd, struct error *err)
{
    AUTO_JSON cJSON *json = NULL;
    struct error cause = { 0 };
    int result = json_load(dir_fd, GRANTS_FILE, &json, &cause);
    if (result < 0 && result != -ENOENT)
        return error_say(err, cause.code, "%s", cause.message);
    grants_add_json(grants, json);
    return 0;
}

int grants_save(const struct grants *grants, int dir_fd, bool durable, struct error *err)
{
    AUTO_JSON cJSON *json = grants_to_json(grants);
    return json_save(dir_fd, GRANTS_FILE, json, durable, err);
}

int grants_lock(int dir_fd, struct error *err)
{
    AUTO_FD int fd = openat(dir_fd, GRANTS_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
        return error_set(err, errno, "cannot lock the saved grants");
    return take_fd(&fd);
}
