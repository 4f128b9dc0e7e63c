/* Taking checkpoints. */
#include "sessions/review/checkpoint.h"

#include "engine/base/mem.h"
#include "engine/base/text.h"
#include "sessions/review/internal.h"
#include "sessions/review/picture.h"
#include "sessions/store/events.h"

#define LABEL_MAX_BYTES 100
#define EVENT_PATHS_MAX 20

static int check_label(const struct session *session, const char *label, struct error *err)
{
    AUTO_FREE char *visible = text_visible(label);
    if (!*label || *label == '.' || strlen(label) > LABEL_MAX_BYTES || strchr(label, '/') ||
        !str_eq(visible, label))
        return error_say(err, EINVAL,
                         "a checkpoint's label is up to %d bytes of plain text, with no '/' "
                         "and no dot in front",
                         LABEL_MAX_BYTES);
    if (str_eq(label, CHECKPOINT_NOW) || str_eq(label, CHECKPOINT_START) ||
        (str_starts(label, "auto-") && !label[5 + strspn(label + 5, "0123456789")]))
        return error_say(err, EINVAL, "'%s' has a meaning of its own; choose another label", label);
    if (checkpoint_check(session, label, NULL) == 0)
        return error_say(err, EEXIST, "%s has a checkpoint '%s' already; choose another label",
                         session_label(session), label);
    return 0;
}

int checkpoint_check(const struct session *session, const char *label, struct error *err)
{
    AUTO_JSON cJSON *record = NULL;
    return picture_find(session, label, &record, err);
}

int checkpoint_take(struct session *session, const char *label, struct error *err)
{
    AUTO_ACCESS struct access access = ACCESS_INIT;
    AUTO_PICTURE struct picture picture = { 0 };
    int result = check_label(session, label, err);
    if (result < 0 || (result = access_begin(&access, session, ACCESS_CHANGE, err)) < 0)
        return result;
    AUTO_FD int store_fd = picture_open_store(session, true);
    if (store_fd < 0)
        return error_set(err, -store_fd, "cannot write in '%s'", session->dir);
    if ((result = picture_capture(&picture, &access, store_fd, err)) < 0 ||
        (result = picture_save(&picture, session, store_fd, label, err)) < 0)
        return result;
    session_set_listed(session, true);
    return 0;
}

static bool is_change(const struct item *item)
{
    return item && (item->flags & ITEM_CHANGED);
}

/* Adds the paths whose change in `one` is not in `other`, or with `or_differs` is another there. */
static void add_differences(const struct table *one, const struct table *other, bool or_differs,
                            struct strv *paths)
{
    for (const struct table_row *row = one->rows; row; row = row->hh.next) {
        const struct item *item = (const struct item *)row->value,
                          *peer = table_find(other, row->hh.key);
        if (is_change(item) && !manifest_leaves_out(other, row->hh.key) &&
            (!is_change(peer) || (or_differs && (item->state.mode != peer->state.mode ||
                                                 !git_id_equal(&item->content, &peer->content)))))
            strv_add(paths, row->hh.key);
    }
}

/* Logs which files the agent changed between two pictures, and returns whether there are any. */
static bool log_differences(const struct session *session, const struct picture *before,
                            const struct picture *after)
{
    AUTO_STRV struct strv shown = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < after->count; i++) {
        AUTO_STRV struct strv paths = { 0 };
        add_differences(&after->layers[i], &before->layers[i], true, &paths);
        add_differences(&before->layers[i], &after->layers[i], false, &paths);
        paths_sort(&paths);
        count += paths.count;
        for (size_t p = 0; p < paths.count && shown.count < EVENT_PATHS_MAX; p++)
            strv_add_owned(&shown, review_spell(session, session->layers[i].root, paths.items[p]));
    }
    if (!count)
        return false;
    cJSON *event = cJSON_CreateObject();
    json_set_int(event, "count", (int64_t)count);
    json_set_strv(event, "paths", shown.items);
    events_append(session->dir_fd, "files", event);
    return true;
}

int checkpoint_take_automatic(struct session *session, uint64_t max_files, uint64_t max_bytes,
                              struct error *err)
{
    AUTO_ACCESS struct access access = ACCESS_INIT;
    AUTO_PICTURE struct picture previous = { 0 }, picture = { 0 };
    int result = access_begin(&access, session, ACCESS_READ, err);
    if (result < 0)
        return result;
    AUTO_JSON cJSON *latest = picture_latest(session);
    picture_load(&previous, session, latest, NULL);
    if ((result = picture_list(&picture, &access.stage, &previous, true, err)) < 0)
        return result;
    if (!picture.changes || picture.new_files > max_files || picture.new_bytes > max_bytes)
        return 0;
    AUTO_FD int store_fd = picture_open_store(session, true);
    if (store_fd < 0)
        return error_set(err, -store_fd, "cannot write in '%s'", session->dir);
    for (size_t i = 0; result == 0 && i < picture.count; i++)
        result = manifest_fill(&picture.layers[i], access.stage.layers[i]->upper_fd, store_fd, err);
    if (result < 0 || !log_differences(session, &previous, &picture))
        return result;
    result = picture_save(&picture, session, store_fd, NULL, err);
    return result < 0 ? result : 1;
}
