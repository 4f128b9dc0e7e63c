#include "sessions/git/deeds.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/text.h"
#include "engine/base/tree.h"
#include "engine/stage/view.h"
#include "sessions/git/import.h"
#include "sessions/git/transaction.h"

#define JOURNAL "journal.json"

struct dir_name {
    char text[48];
};

static struct dir_name dir_of(uint64_t number)
{
    struct dir_name name;
    snprintf(name.text, sizeof name.text, GIT_STATE_DIR "/%" PRIu64, number);
    return name;
}

static int open_dir(const struct deeds *deeds)
{
    return tree_make_dirs(deeds->session->dir_fd, dir_of(deeds->decision->number).text, 0700);
}

void deeds_init(struct deeds *deeds, struct session *session, struct git_decision *decision)
{
    *deeds = (struct deeds){ session, decision, cJSON_CreateArray() };
    memos_load(&deeds->memos, session);
}

void deeds_clear(struct deeds *deeds)
{
    cJSON_Delete(deeds->repos);
    table_clear(&deeds->memos);
}

static int save(const struct deeds *deeds, struct error *err)
{
    AUTO_FD int dir = open_dir(deeds);
    return dir < 0 ? error_set(err, -dir, "cannot write in '%s'", deeds->session->dir)
                   : json_save(dir, JOURNAL, deeds->repos, true, err);
}

int deeds_begin_repo(struct deeds *deeds, struct repo *repo, struct error *err)
{
    deeds->repo = repo;
    deeds->current = cJSON_CreateObject();
    json_set_str(deeds->current, "dir", repo->layout.common_dir);
    /* Saved while it is still empty, so that recovery knows where temporary files may lie. */
    AUTO_JSON cJSON *planned = take_ptr(&deeds->repos);
    deeds->repos = cJSON_CreateArray();
    cJSON_AddItemReferenceToArray(deeds->repos, deeds->current);
    int result = save(deeds, err);
    cJSON_Delete(deeds->repos);
    deeds->repos = take_ptr(&planned);
    cJSON_AddItemToArray(deeds->repos, deeds->current);
    return result;
}

static cJSON *list_of(struct deeds *deeds, const char *name)
{
    cJSON *list = cJSON_GetObjectItemCaseSensitive(deeds->current, name);
    return list ? list : cJSON_AddArrayToObject(deeds->current, name);
}

static cJSON *add_row(struct deeds *deeds, const char *list, const char *key, const char *name,
                      const char *old_value, const char *new_value)
{
    cJSON *row = cJSON_CreateObject();
    json_set_str(row, key, name);
    json_set_str(row, "old", old_value);
    json_set_str(row, "new", new_value);
    cJSON_AddItemToArray(list_of(deeds, list), row);
    return row;
}

void deeds_set_ref(struct deeds *deeds, const char *path, const char *old_text,
                   const char *new_text)
{
    add_row(deeds, "edits", "ref", path, old_text, new_text);
}

void deeds_set_index(struct deeds *deeds, const struct work_tree *tree, const struct git_id *from,
                     const struct git_id *to)
{
    json_set_str(add_row(deeds, "edits", "index", tree->inside, GIT_ID_HEX(from), GIT_ID_HEX(to)),
                 "tree", tree->path);
}

struct memo deeds_memo(const struct deeds *deeds, const char *name)
{
    return memos_get(&deeds->memos, deeds->repo->layout.common_dir, name);
}

void deeds_set_memo(struct deeds *deeds, const char *name, struct memo memo)
{
    AUTO_BUF struct buf old_text = { 0 }, new_text = { 0 };
    struct memo old = deeds_memo(deeds, name);
    text_add_base64(&old_text, &old, sizeof old);
    text_add_base64(&new_text, &memo, sizeof memo);
    add_row(deeds, "memos", "name", name, old_text.data, new_text.data);
}

/* Names the copy in `name`, which stays empty if there is no such file. */
static int keep_copy(struct deeds *deeds, int root_fd, const char *path, const char *text,
                     struct dir_name *name)
{
    AUTO_FD int dir = open_dir(deeds);
    AUTO_CURSOR struct cursor dirs = { .root = root_fd };
    struct file_state state = { 0 };
    if (!text && (node_state(cursor_at(&dirs, path), &state) < 0 || !S_ISREG(state.mode)))
        return 0;
    snprintf(name->text, sizeof name->text, "%u", deeds->copies++);
    struct node copy = { dir, name->text };
    return text ? node_write(copy, text, strlen(text), 0644)
                : node_copy(cursor_at(&dirs, path), copy);
}

int deeds_set_inside(struct deeds *deeds, const char *path, const char *text, struct error *err)
{
    const struct repo *repo = deeds->repo;
    struct dir_name old = { "" }, new = { "" };
    AUTO_FREE char *inner = path_join(repo->inner, path);
    int result = keep_copy(deeds, repo->upper_fd, path, NULL, &old);
    if (result < 0 || (result = keep_copy(deeds, repo->host_fd, path, text, &new)) < 0)
        return error_set(err, -result, "cannot keep git's '%s' for undo", path);
    json_set_int(add_row(deeds, "inside", "path", inner, old.text, new.text), "layer", repo->layer);
    return 0;
}

void deeds_count(struct deeds *deeds, const struct ref_move *move, const char *outcome)
{
    AUTO_FREE char *line = xasprintf("%s: %s", move->summary, outcome);
    cJSON_AddItemToArray(list_of(deeds, "notes"), cJSON_CreateString(line));
}

static int change_inside(const struct deeds *deeds, const cJSON *row, const char *side)
{
    const struct stage *stage = deeds->decision->stage;
    uint64_t layer = (uint64_t)json_int(row, "layer", -1);
    if (layer >= stage->layer_count)
        return -EBADMSG;
    AUTO_FD int dir = open_dir(deeds);
    AUTO_VIEW struct layer_view view;
    layer_view_init(&view, stage->layers[layer]);
    const char *path = json_str(row, "path", ""), *copy = json_str(row, side, "");
    return *copy ? view_put(&view, path, (struct node){ dir, copy }, false)
                 : view_remove(&view, path);
}

static int do_repo(struct deeds *deeds, const cJSON *part, bool backwards, struct error *err)
{
    const char *side = backwards ? "old" : "new", *dir = json_str(part, "dir", "/");
    AUTO_REPO struct repo *repo = repo_open(deeds->session, dir);
    int result = import_tidy(repo->host_fd, deeds->session->id);
    if (result < 0)
        return error_set(err, -result, "cannot remove temporary files in '%s'", dir);
    result = transaction_run(repo, json_get(part, "edits"), backwards, deeds->session->id, err);
    if (result < 0)
        return result;
    const cJSON *row = NULL, *inside = json_get(part, "inside"), *memos = json_get(part, "memos");
    cJSON_ArrayForEach (row, inside)
        if ((result = change_inside(deeds, row, side)) < 0)
            return error_set(err, -result, "cannot change the sandbox's '%s'",
                             json_str(row, "path", ""));
    cJSON_ArrayForEach (row, memos) {
        AUTO_BUF struct buf bytes = { 0 };
        const char *text = json_str(row, side, "");
        if (text_decode_base64(&bytes, text, strlen(text)) == 0 && bytes.len == sizeof(struct memo))
            memos_put(&deeds->memos, dir, json_str(row, "name", ""), *(struct memo *)bytes.data);
    }
    return 0;
}

/* A repository that refuses is reported, and leaves the journal, since nothing of it was done. */
static int do_all(struct deeds *deeds, bool backwards, struct error *err)
{
    struct git_decision *decision = deeds->decision;
    for (cJSON *part = deeds->repos->child, *next; part; part = next) {
        struct error failure;
        AUTO_STRV struct strv notes = { 0 };
        next = part->next;
        json_strv(part, "notes", &notes);
        int result = do_repo(deeds, part, backwards, &failure);
        if (result == -EBUSY || result == -ESTALE) {
            strv_add(&decision->left, failure.message);
            cJSON_Delete(cJSON_DetachItemViaPointer(deeds->repos, part));
            result = backwards ? 0 : save(deeds, &failure);
        } else if (result == 0) {
            decision->done += notes.count;
            decision->changed |= notes.count || json_get(part, "edits");
            if (!backwards)
                strv_add_all(&decision->notes, notes.items);
        }
        if (result < 0)
            return error_say(err, -result, "%s", failure.message);
    }
    return memos_save(&deeds->memos, deeds->session, true, err);
}

int deeds_carry_out(struct deeds *deeds, struct error *err)
{
    int result = save(deeds, err);
    return result < 0 ? result : do_all(deeds, false, err);
}

static int replay(struct session *session, struct git_decision *decision, bool backwards,
                  struct error *err)
{
    AUTO_FREE char *path = path_join(dir_of(decision->number).text, JOURNAL);
    if (faccessat(session->dir_fd, path, F_OK, 0) < 0)
        return 0;
    AUTO_DEEDS struct deeds deeds;
    deeds_init(&deeds, session, decision);
    cJSON_Delete(take_ptr(&deeds.repos));
    int result = json_load(session->dir_fd, path, &deeds.repos, err);
    return result < 0 ? result : do_all(&deeds, backwards, err);
}

int commits_undo(struct session *session, struct git_decision *decision, struct error *err)
{
    return replay(session, decision, true, err);
}

int commits_recover(struct session *session, struct git_decision *decision, struct error *err)
{
    return replay(session, decision, false, err);
}

void commits_forget(const struct session *session, uint64_t number)
{
    tree_remove(session->dir_fd, dir_of(number).text);
}
