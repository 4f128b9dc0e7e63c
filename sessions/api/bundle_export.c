#include "engine/base/git_id.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "sessions/api/bundle.h"
#include "sessions/api/launch.h"
#include "sessions/review/checkpoint.h"
#include "sessions/review/review.h"
#include "sessions/store/events.h"
#include "sessions/store/record.h"
#include "sessions/store/zframe.h"

struct writer {
    int fd;
    struct zframe packer;
};

static int write_frame(struct writer *writer, const void *data, size_t len)
{
    AUTO_BUF struct buf frame = { 0 };
    buf_add(&frame, (char[8]){ 0 }, 8);
    int result = len ? zframe_pack(&writer->packer, &frame, data, len, NULL) : 0;
    git_put_be32((uint8_t *)frame.data, (uint32_t)frame.len - 8);
    git_put_be32((uint8_t *)frame.data + 4, (uint32_t)len);
    return result < 0 ? result : io_write_all(writer->fd, frame.data, frame.len);
}

/* Takes `json`. */
static int write_json(struct writer *writer, cJSON *json)
{
    AUTO_FREE char *text = cJSON_PrintUnformatted(json);
    cJSON_Delete(json);
    return write_frame(writer, text, strlen(text));
}

/* The content is `fd`'s, if that is one, else `bytes`. */
static int write_entry(struct writer *writer, const char *area, size_t layer, const char *path,
                       mode_t mode, int fd, const struct buf *bytes)
{
    cJSON *head = cJSON_CreateObject();
    json_set_str(head, "area", area);
    json_set_int(head, "layer", (int64_t)layer);
    json_set_str(head, "path", path);
    json_set_int(head, "mode", mode);
    int result = write_json(writer, head);
    AUTO_FREE char *chunk = xmalloc(BUNDLE_FRAME_BYTES);
    if (result == 0 && bytes && bytes->len)
        result = write_frame(writer, bytes->data, bytes->len);
    for (ssize_t got;
         result == 0 && fd >= 0 && (got = io_read_full(fd, chunk, BUNDLE_FRAME_BYTES));)
        result = got < 0 ? (int)got : write_frame(writer, chunk, (size_t)got);
    return result < 0 ? result : write_frame(writer, NULL, 0);
}

static int write_own(struct writer *writer, int session_fd, const char *path)
{
    AUTO_FD int fd = tree_open_regular(session_fd, path, NULL);
    if (fd >= 0)
        return write_entry(writer, "session", 0, path, S_IFREG | 0600, fd, NULL);
    AUTO_STRV struct strv names = { 0 };
    int result = 0;
    tree_list(session_fd, path, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        AUTO_FREE char *child = path_join(path, names.items[i]);
        result = write_own(writer, session_fd, child);
    }
    return result;
}

static int write_side(struct writer *writer, const struct review *review,
                      const struct change *change, enum change_side side, struct error *err)
{
    mode_t mode = side == SIDE_HOST ? change->host.mode : change->agent.mode;
    const char *inner = side == SIDE_HOST && change->old_path
                            ? change->old_path + change->old_inner_at
                            : change->path + change->inner_at;
    AUTO_FREE char *path = xstrndup(inner, strlen(inner) - str_ends(inner, "/"));
    AUTO_BUF struct buf target = { 0 };
    AUTO_FD int fd = S_ISREG(mode) ? review_open(review, change, side, err) : -1;
    int result = S_ISREG(mode) ? fd : review_read(review, change, side, &target, PATH_MAX, err);
    if (result < 0 || (!mode && side == SIDE_HOST))
        return MIN(result, 0);
    result = write_entry(writer, side == SIDE_HOST ? "host" : "agent", change->layer, path, mode,
                         fd, &target);
    if (result == 0 && side == SIDE_AGENT && change->old_path)
        result = write_entry(writer, "agent", change->layer,
                             change->old_path + change->old_inner_at, 0, -1, NULL);
    return result < 0 ? error_set(err, -result, "cannot write the session") : 0;
}

static cJSON *describe(const struct session *session)
{
    cJSON *json = launch_status_json(session);
    AUTO_STRV struct strv roots = { 0 };
    for (size_t i = 0; i < session->layer_count; i++)
        strv_add(&roots, session->layers[i].root);
    json_set_strv(json, "layers", roots.items);
    return json;
}

static int write_all(struct writer *writer, struct session *session, struct error *err)
{
    static const char *const own[] = { EVENTS_FILE, EVENTS_ARCHIVE, RECORDING_DIR,
                                       CHECKPOINT_DIR "/named", CHECKPOINT_DIR "/content" };
    AUTO_REVIEW struct review *review = NULL;
    int result = review_load(&review, session, 0, err);
    if (result < 0)
        return result;
    if ((result = io_write_all(writer->fd, BUNDLE_MAGIC, strlen(BUNDLE_MAGIC))) == 0)
        result = write_json(writer, describe(session));
    for (size_t i = 0; result == 0 && i < ARRAY_LEN(own); i++)
        result = write_own(writer, session->dir_fd, own[i]);
    if (result < 0)
        return error_set(err, -result, "cannot write the session");
    /* All of the host's side, then what the agent removed, then the rest. */
    for (int round = 0; round < 3; round++)
        for (const struct change *change = review->changes;
             change < ARRAY_END(review->changes, review->count); change++)
            if (!change->refused && (round == 0 || (round == 1) == !change->agent.mode) &&
                (result = write_side(writer, review, change, round ? SIDE_AGENT : SIDE_HOST, err)) <
                    0)
                return result;
    result = write_frame(writer, NULL, 0);
    return result < 0 ? error_set(err, -result, "cannot write the session") : 0;
}

int bundle_export(struct session *session, int fd, struct error *err)
{
    struct writer writer = { fd };
    int result = write_all(&writer, session, err);
    zframe_clear(&writer.packer);
    return result;
}
