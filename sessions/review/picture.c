#include "sessions/review/picture.h"

#include "engine/base/clock.h"
#include "engine/base/git_paths.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/tracking.h"
#include "sessions/store/events.h"

#define LATEST CHECKPOINT_DIR "/latest"
#define NAMED CHECKPOINT_DIR "/named"
#define AUTOMATIC_FILE_MAX_BYTES (32U << 20)

void picture_init(struct picture *picture, size_t layer_count)
{
    *picture = (struct picture){ xcalloc(layer_count + 1, sizeof *picture->layers), layer_count };
    for (size_t i = 0; i < layer_count; i++)
        picture->layers[i] = manifest_empty();
}

void picture_clear(struct picture *picture)
{
    for (size_t i = 0; i < picture->count; i++)
        table_clear(&picture->layers[i]);
    free(picture->layers);
    *picture = (struct picture){ 0 };
}

int picture_open_store(const struct session *session, bool create)
{
    return create ? tree_make_dirs(session->dir_fd, CHECKPOINT_DIR "/content", 0700)
                  : tree_open(session->dir_fd, CHECKPOINT_DIR "/content", O_PATH | O_DIRECTORY, 0);
}

int picture_find(const struct session *session, const char *label, cJSON **record,
                 struct error *err)
{
    if (str_eq(label, CHECKPOINT_START)) {
        *record = cJSON_CreateObject();
        return 0;
    }
    AUTO_FREE char *path = path_join(NAMED, label);
    int result = !path_is_plain(label) ? -ENOENT : json_load(session->dir_fd, path, record, err);
    if (result != -ENOENT)
        return result;
    return error_say(err, ENOENT,
                     "%s has no checkpoint '%.100s'; 'holdfast checkpoints %s' lists them",
                     session_label(session), label, session_label(session));
}

cJSON *picture_latest(const struct session *session)
{
    cJSON *record = NULL;
    json_load(session->dir_fd, LATEST, &record, NULL);
    return record;
}

int picture_load(struct picture *picture, const struct session *session, const cJSON *record,
                 struct error *err)
{
    AUTO_FD int store_fd = picture_open_store(session, false);
    picture_init(picture, session->layer_count);
    for (size_t i = 0; i < picture->count; i++) {
        AUTO_STRV struct strv pieces = { 0 };
        json_strv(cJSON_GetArrayItem(json_get(record, "layers"), (int)i), "pieces", &pieces);
        int result = manifest_load(&picture->layers[i], store_fd, &pieces);
        if (result < 0)
            return error_say(err, -result, "the checkpoint '%s' is damaged",
                             json_str(record, "label", ""));
    }
    return 0;
}

/* What can be built or fetched again, and would otherwise be copied anew after every build. */
static bool is_bulk(void *data, const char *path, const struct file_state *state)
{
    struct stage_layer *layer = data;
    if (!S_ISDIR(state->mode) && state->size <= AUTOMATIC_FILE_MAX_BYTES)
        return false;
    if (git_path_role(layer->host_fd, layer->is_git_dir, path) != GIT_ROLE_ORDINARY)
        return str_eq(path_name(path), "objects"); /* git only ever adds to those */
    return !S_ISDIR(state->mode) || tracking_folds_dir(layer->tracking, path);
}

int picture_list(struct picture *picture, struct stage *stage, const struct picture *previous,
                 bool automatic, struct error *err)
{
    picture_init(picture, stage->layer_count);
    for (size_t i = 0; i < stage->layer_count; i++) {
        struct stage_layer *layer = stage->layers[i];
        struct capture capture = { layer->upper_fd, &previous->layers[i],
                                   automatic ? is_bulk : NULL, layer };
        AUTO_SCAN struct scan scan = { 0 };
        int result = manifest_list(&picture->layers[i], &capture, err);
        if (result < 0 || (result = scan_layer(layer, &scan, err)) < 0)
            return result;
        manifest_add_baseline(&picture->layers[i], layer, &scan);
        picture->changes += scan.count;
        picture->new_files += capture.new_files;
        picture->new_bytes += capture.new_bytes;
    }
    stage_save(stage, false, NULL);
    return 0;
}

int picture_capture(struct picture *picture, struct access *access, int store_fd, struct error *err)
{
    AUTO_JSON cJSON *latest = picture_latest(access->session);
    AUTO_PICTURE struct picture previous = { 0 };
    picture_load(&previous, access->session, latest, NULL); /* without it, all is read again */
    int result = picture_list(picture, &access->stage, &previous, false, err);
    for (size_t i = 0; result == 0 && i < picture->count; i++)
        result =
            manifest_fill(&picture->layers[i], access->stage.layers[i]->upper_fd, store_fd, err);
    return result;
}

char *picture_automatic_label(int64_t number)
{
    return xasprintf("auto-%lld", (long long)number);
}

int picture_save(struct picture *picture, const struct session *session, int store_fd,
                 const char *label, struct error *err)
{
    AUTO_JSON cJSON *latest = picture_latest(session), *record = cJSON_CreateObject();
    int64_t number = json_int(latest, "number", 0) + 1;
    AUTO_FREE char *name = label ? xstrdup(label) : picture_automatic_label(number);
    json_set_int(record, "number", number);
    json_set_str(record, "label", name);
    json_set_int(record, "time_ms", clock_wall_ms());
    json_set_bool(record, "automatic", !label);
    json_set_int(record, "changes", (int64_t)picture->changes);
    cJSON *layers = cJSON_AddArrayToObject(record, "layers");
    AUTO_FD int named = tree_make_dirs(session->dir_fd, NAMED, 0700);
    int result = MIN(named, 0);
    for (size_t i = 0; result == 0 && i < picture->count; i++) {
        AUTO_STRV struct strv pieces = { 0 };
        cJSON *layer = cJSON_CreateObject();
        result = manifest_save(&picture->layers[i], store_fd, &pieces);
        json_set_strv(layer, "pieces", pieces.items);
        cJSON_AddItemToArray(layers, layer);
    }
    if (result < 0)
        return error_set(err, -result, "cannot write a checkpoint in '%s'", session->dir);
    if ((result = json_save(session->dir_fd, LATEST, record, false, err)) < 0)
        return result;
    if (linkat(session->dir_fd, LATEST, named, name, 0) < 0)
        return error_set(err, errno, "cannot name the checkpoint '%s'", name);
    cJSON *event = cJSON_CreateObject();
    json_set_str(event, "label", name);
    events_append(session->dir_fd, "checkpoint", event);
    return (int)number;
}

static int by_number(const void *a, const void *b)
{
    int64_t first = json_int(*(cJSON *const *)a, "number", 0),
            second = json_int(*(cJSON *const *)b, "number", 0);
    return (first > second) - (first < second);
}

cJSON *checkpoint_list(const struct session *session)
{
    AUTO_DIR DIR *dir = tree_open_dir(session->dir_fd, NAMED);
    AUTO_FREE cJSON **records = NULL;
    size_t count = 0;
    for (struct dirent *entry; dir && (entry = tree_next(dir));) {
        cJSON *record = NULL;
        if (json_load(dirfd(dir), entry->d_name, &record, NULL) == 0)
            *ARRAY_PUSH(records, count) = record;
    }
    if (count)
        qsort(records, count, sizeof *records, by_number);
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        cJSON_DeleteItemFromObject(records[i], "layers");
        cJSON_DeleteItemFromObject(records[i], "number");
        cJSON_AddItemToArray(list, records[i]);
    }
    return list;
}
