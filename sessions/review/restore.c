/* Putting a checkpoint back. What was staged until then becomes a checkpoint itself, and is on the
 * disk, before anything is touched. */
#include <inttypes.h>
#include <stdio.h>

#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "engine/stage/survey.h"
#include "sessions/git/repo.h"
#include "sessions/review/internal.h"
#include "sessions/review/picture.h"
#include "sessions/store/events.h"

static int put_back(struct stage *stage, const struct picture *target,
                    const struct picture *present, int store_fd, struct error *err)
{
    for (size_t i = 0; i < stage->layer_count; i++) {
        struct stage_layer *layer = stage->layers[i];
        int result = manifest_restore(&target->layers[i], &present->layers[i], layer->upper_fd,
                                      store_fd, err);
        if (result < 0)
            return result;
        manifest_restore_baseline(&target->layers[i], layer);
        survey_remove(layer);
    }
    int result = stage_save(stage, true, err);
    if (result == 0 && syncfs(stage->session_fd) < 0)
        result = error_set(err, errno, "cannot flush to the disk");
    if (result == 0)
        unlinkat(stage->session_fd, CHECKPOINT_RESTORING, 0);
    return result;
}

int restore_interrupted(struct access *access, struct error *err)
{
    const struct session *session = access->session;
    AUTO_JSON cJSON *record = NULL;
    AUTO_PICTURE struct picture target = { 0 }, present = { 0 };
    AUTO_FD int store_fd = picture_open_store(session, false);
    int result = json_load(session->dir_fd, CHECKPOINT_RESTORING, &record, err);
    if (result < 0 || (result = picture_load(&target, session, record, err)) < 0 ||
        (result = picture_capture(&present, access, -1, err)) < 0)
        return result;
    return put_back(&access->stage, &target, &present, store_fd, err);
}

static int enter_in_history(struct stage *stage, int64_t checkpoint_number, struct error *err)
{
    AUTO_STEP struct step step = STEP_INIT;
    step_init(&step, stage, STEP_RESTORE);
    step.nonce = checkpoint_number;
    step.committed = true;
    AUTO_FREE char *dir = xasprintf(UNDO_DIR "/%" PRIu64, step.number);
    step.fd = tree_make_dirs(stage->session_fd, OPEN_STEP, 0700);
    int result = step.fd < 0 ? error_set(err, -step.fd, "cannot write to the state directory")
                             : journal_save(&step, true, err);
    if (result == 0 && renameat(stage->session_fd, OPEN_STEP, stage->session_fd, dir) < 0)
        result = error_set(err, errno, "cannot close the journal");
    return result;
}

static int restore(struct access *access, const char *label, bool undoable, struct error *err)
{
    const struct session *session = access->session;
    if (session_is_live(session) && session->lock_fd < 0)
        return error_say(err, EBUSY, "%s is running, and a checkpoint cannot be put back under it",
                         session_label(session));
    AUTO_JSON cJSON *record = NULL;
    AUTO_PICTURE struct picture target = { 0 }, present = { 0 };
    AUTO_FD int store_fd = picture_open_store(session, true);
    if (store_fd < 0)
        return error_set(err, -store_fd, "cannot write in '%s'", session->dir);
    int result = picture_find(session, label, &record, err);
    if (result < 0 || (result = picture_load(&target, session, record, err)) < 0 ||
        (result = picture_capture(&present, access, store_fd, err)) < 0)
        return result;
    for (size_t i = 0; result == 0 && i < target.count; i++)
        result = manifest_verify(&target.layers[i], &present.layers[i], store_fd, err);
    int number = result < 0 ? result : picture_save(&present, session, store_fd, NULL, err);
    if (number < 0 || (result = access_announce(access, err)) < 0)
        return MIN(number, result);
    if (syncfs(session->dir_fd) < 0)
        return error_set(err, errno, "cannot flush to the disk");
    if ((undoable && (result = enter_in_history(&access->stage, number, err)) < 0) ||
        (result = json_save(session->dir_fd, CHECKPOINT_RESTORING, record, true, err)) < 0)
        return result;
    cJSON *event = cJSON_CreateObject();
    json_set_str(event, "label", label);
    events_append(session->dir_fd, "restore", event);
    return put_back(&access->stage, &target, &present, store_fd, err);
}

int checkpoint_restore(struct session *session, const char *label, struct error *err)
{
    AUTO_ACCESS struct access access = ACCESS_INIT;
    int result = review_check_own(session, err);
    if (result == 0 && (result = access_begin(&access, session, ACCESS_CHANGE, err)) == 0 &&
        (result = restore(&access, label, true, err)) == 0)
        session_set_listed(session, true);
    return result;
}

int restore_undo(struct access *access, const struct step *step, struct error *err)
{
    AUTO_FREE char *label = picture_automatic_label(step->nonce);
    int result = restore(access, label, false, err);
    if (result == 0)
        history_retire(access->session->dir_fd, step, false);
    return result;
}

static int copy_tree(const struct session *from, const struct session *to, const char *name,
                     struct error *err)
{
    AUTO_FD int source = tree_open(from->dir_fd, name, O_RDONLY | O_DIRECTORY, 0);
    if (source < 0)
        return 0;
    AUTO_FD int store_fd = tree_make_dirs(to->dir_fd, "copying", 0700);
    AUTO_FD int target = tree_make_dirs(to->dir_fd, name, 0700);
    AUTO_TABLE struct table none = manifest_empty(), tree = manifest_empty();
    int result = MIN(store_fd, target) < 0
                     ? error_set(err, -MIN(store_fd, target), "cannot write in '%s'", to->dir)
                     : manifest_list(&tree, &(struct capture){ source, &none }, err);
    if (result == 0 && (result = manifest_fill(&tree, source, store_fd, err)) == 0)
        result = manifest_restore(&tree, &none, target, store_fd, err);
    tree_remove(to->dir_fd, "copying");
    return result;
}

static int copy_layers(const struct session *from, struct session *to, struct error *err)
{
    for (size_t i = 0; i < from->layer_count; i++) {
        int index = session_add_layer(to, from->layers[i].root, err);
        if (index < 0)
            return index;
        strv_add_all(&to->layers[index].hidden, from->layers[i].hidden.items);
    }
    /* Both go on adding to the one file of originals. */
    AUTO_FD int stage_dir = tree_make_dirs(to->dir_fd, STAGE_DIR, 0700);
    if (linkat(from->dir_fd, STAGE_DIR "/originals", stage_dir, "originals", 0) < 0 &&
        errno != ENOENT)
        return error_set(err, errno, "cannot write in '%s'", to->dir);
    AUTO_TABLE struct table memos = { 0 };
    memos_load(&memos, from);
    int result = memos.rows ? memos_save(&memos, to, false, err) : 0;
    return result < 0 ? result : copy_tree(from, to, "home", err);
}

int checkpoint_copy_state(struct session *from, const char *label, struct session *to,
                          struct error *err)
{
    AUTO_ACCESS struct access access = ACCESS_INIT;
    AUTO_STAGE struct stage stage = { 0 };
    AUTO_JSON cJSON *record = NULL;
    AUTO_PICTURE struct picture present = { 0 }, target = { 0 }, nothing = { 0 };
    AUTO_FD int store_fd = picture_open_store(from, true);
    int result = store_fd < 0 ? error_set(err, -store_fd, "cannot write in '%s'", from->dir)
                              : review_check_own(from, err);
    if (result < 0 || (label && (result = picture_find(from, label, &record, err)) < 0) ||
        (result = access_begin(&access, from, ACCESS_CHANGE, err)) < 0 ||
        (result = picture_capture(&present, &access, store_fd, err)) < 0 ||
        (result = copy_layers(from, to, err)) < 0)
        return result;
    access_end(&access);
    picture_init(&nothing, present.count);
    /* The present comes first in any case, for what an automatic checkpoint leaves out. */
    if ((result = access_open_stage(&stage, to, err)) < 0 ||
        (result = put_back(&stage, &present, &nothing, store_fd, err)) < 0 || !label ||
        (result = picture_load(&target, from, record, err)) < 0)
        return result;
    for (size_t i = 0; result == 0 && i < target.count; i++)
        result = manifest_verify(&target.layers[i], &present.layers[i], store_fd, err);
    return result < 0 ? result : put_back(&stage, &target, &present, store_fd, err);
}
