/* The imported session's "host" is a directory of its own, so review needs nothing special. Every
 * path is opened beneath that session, and no link is followed. */
#include <sys/statvfs.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/follow.h"
#include "sessions/api/bundle.h"
#include "sessions/review/access.h"
#include "sessions/review/checkpoint.h"
#include "sessions/store/events.h"
#include "sessions/store/zframe.h"

#define LAYERS_MAX 256
#define ENTRIES_MAX 5000000
#define TOTAL_MAX_BYTES ((uint64_t)64 << 30)
#define INCOMING "incoming"

struct reader {
    int fd;
    struct zframe unpacker;
    struct buf frame;
    uint64_t total, room; /* bytes read, and what may still be written */
    struct session *session;
    struct stage stage;
};

static int read_frame(struct reader *reader)
{
    uint8_t head[8];
    AUTO_BUF struct buf packed = { 0 };
    buf_truncate(&reader->frame, 0);
    if (io_read_full(reader->fd, head, sizeof head) != sizeof head)
        return -EBADMSG;
    uint32_t stored = git_be32(head), plain = git_be32(head + 4);
    if (stored > 2 * BUNDLE_FRAME_BYTES || plain > BUNDLE_FRAME_BYTES || !stored != !plain ||
        io_read_full(reader->fd, buf_reserve(&packed, stored), stored) != (ssize_t)stored)
        return -EBADMSG;
    if ((reader->total += plain) > TOTAL_MAX_BYTES)
        return -EFBIG;
    return plain
               ? zframe_unpack(&reader->unpacker, &reader->frame, packed.data, stored, plain, NULL)
               : 0;
}

/* Runs of zeros become holes. */
static int read_file(struct reader *reader, struct node node, mode_t mode)
{
    AUTO_FD int fd = tree_open(node.dir, node.name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    const struct buf *frame = &reader->frame;
    off_t size = 0;
    int result = fd;
    while (result >= 0 && (result = read_frame(reader)) == 0 && frame->len) {
        bool hole = !frame->data[0] && memcmp(frame->data, frame->data + 1, frame->len - 1) == 0;
        if (!hole && frame->len > reader->room)
            return -ENOSPC;
        reader->room -= hole ? 0 : frame->len;
        if (!hole)
            result =
                lseek(fd, size, SEEK_SET) < 0 ? -errno : io_write_all(fd, frame->data, frame->len);
        size += (off_t)frame->len;
    }
    return result < 0                                                        ? result
           : ftruncate(fd, size) < 0 || fchmod(fd, (mode & 0777) | 0400) < 0 ? -errno
                                                                             : 0;
}

static int read_node(struct reader *reader, int root_fd, const char *path, mode_t mode)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FD int dir = tree_make_dirs(root_fd, S_ISDIR(mode) ? path : parent, 0755);
    if (dir < 0 || S_ISREG(mode))
        return dir < 0 ? dir : read_file(reader, (struct node){ dir, path_name(path) }, mode);
    int result = read_frame(reader);
    if (result == 0 && S_ISLNK(mode))
        result = symlinkat(buf_str(&reader->frame), dir, path_name(path)) < 0 ? -errno
                                                                              : read_frame(reader);
    else if (S_ISDIR(mode) && fchmod(dir, (mode & 01777) | 0700) < 0)
        result = -errno;
    return result == 0 && reader->frame.len ? -EBADMSG : result;
}

static int read_staged(struct reader *reader, struct stage_layer *layer, const char *path,
                       mode_t mode)
{
    int session_fd = reader->session->dir_fd;
    AUTO_VIEW struct layer_view view;
    layer_view_init(&view, layer);
    tree_remove(session_fd, INCOMING);
    int result = read_node(reader, session_fd, INCOMING, mode);
    if (result < 0)
        return result;
    if (!mode || S_ISDIR(mode))
        return mode ? view_make_dir(&view, path, mode | 0700) : view_remove(&view, path);
    /* It may take the place of a directory whose files were all deleted. */
    struct node staged = cursor_at(&view.upper, path);
    struct file_state there;
    if (node_state(staged, &there) == 0 && S_ISDIR(there.mode))
        tree_remove(staged.dir, staged.name);
    return view_put(&view, path, (struct node){ session_fd, INCOMING }, true);
}

static bool is_part_of_record(const char *path)
{
    return str_eq(path, EVENTS_FILE) || str_eq(path, EVENTS_ARCHIVE) ||
           str_starts(path, "output/") || str_starts(path, CHECKPOINT_DIR "/named/") ||
           str_starts(path, CHECKPOINT_DIR "/content/");
}

static int read_entry(struct reader *reader)
{
    AUTO_JSON cJSON *head = cJSON_Parse(buf_str(&reader->frame));
    const char *area = json_str(head, "area", ""), *path = json_str(head, "path", "");
    uint64_t layer = (uint64_t)json_int(head, "layer", -1);
    mode_t mode = (mode_t)json_int(head, "mode", 0);
    if (!path_is_plain(path) || (mode && !S_ISREG(mode) && !S_ISLNK(mode) && !S_ISDIR(mode)))
        return -EBADMSG;
    if (str_eq(area, "session") && S_ISREG(mode) && is_part_of_record(path))
        return read_node(reader, reader->session->dir_fd, path, S_IFREG | 0600);
    if (layer >= reader->stage.layer_count)
        return -EBADMSG;
    if (str_eq(area, "host"))
        return read_node(reader, reader->stage.layers[layer]->host_fd, path, mode);
    return str_eq(area, "agent") ? read_staged(reader, reader->stage.layers[layer], path, mode)
                                 : -EBADMSG;
}

static int adopt(struct session *session, const cJSON *about, struct error *err)
{
    AUTO_STRV struct strv roots = { 0 };
    json_strv(about, "layers", &roots);
    json_strv(about, "command", &session->command);
    if (roots.count > LAYERS_MAX || !json_str(about, "project", NULL))
        return error_say(err, EBADMSG, "the file is damaged");
    for (size_t i = 0; i < roots.count; i++) {
        const char *name = path_name(roots.items[i]);
        AUTO_FREE char *inner =
            xasprintf("imported/%zu/%.100s", i, path_is_plain(name) ? name : "root");
        AUTO_FREE char *root = path_join(session->dir, inner);
        AUTO_FD int dir = tree_make_dirs(session->dir_fd, inner, 0755);
        int result = dir < 0 ? error_set(err, -dir, "cannot create '%s'", root)
                             : session_add_layer(session, root, err);
        if (result < 0)
            return result;
        if (str_eq(roots.items[i], json_str(about, "project", ""))) {
            free(session->project);
            session->project = take_ptr(&root);
        }
    }
    session->exit_code = (int)json_int(about, "exit_code", -1);
    session->state = session->exit_code < 0 ? SESSION_INTERRUPTED : SESSION_EXITED;
    json_set_bool(session->extra, "imported", true);
    return 0;
}

static int read_all(struct reader *reader, struct error *err)
{
    struct session *session = reader->session;
    struct statvfs disk = { 0 };
    fstatvfs(session->dir_fd, &disk);
    reader->room = (uint64_t)disk.f_bavail * disk.f_frsize / 2;
    int result = read_frame(reader);
    AUTO_JSON cJSON *about = cJSON_Parse(buf_str(&reader->frame));
    if (result == 0 && ((result = adopt(session, about, err)) < 0 ||
                        (result = access_open_stage(&reader->stage, session, err)) < 0))
        return result;
    for (size_t count = 0; result == 0 && (result = read_frame(reader)) == 0 && reader->frame.len;
         count++)
        result = count == ENTRIES_MAX ? -EFBIG : read_entry(reader);
    tree_remove(session->dir_fd, INCOMING);
    if (result == -ENOSPC || result == -EDQUOT || result == -EIO)
        return error_set(err, -result, "cannot unpack it in half of the free space of '%s'",
                         session->store.path);
    if (result < 0)
        return error_say(err, -result,
                         result == -EFBIG ? "it holds more than 64G, or 5 million files"
                                          : "the file is damaged or cut short");
    for (size_t i = 0; i < reader->stage.layer_count; i++)
        reader->stage.layers[i]->since_ns =
            INT64_MAX; /* so what was just unpacked is the baseline */
    result = follow_seal(&reader->stage, err);
    return result < 0 ? result : session_save(session, err);
}

int bundle_import(int fd, const char *name, struct session **out, struct error *err)
{
    char magic[sizeof BUNDLE_MAGIC] = "";
    io_read_full(fd, magic, strlen(BUNDLE_MAGIC));
    if (!str_eq(magic, BUNDLE_MAGIC))
        return error_say(err, EINVAL,
                         str_starts(magic, "holdfast session ")
                             ? "a newer Holdfast exported it"
                             : "it is not a file from 'holdfast export'");
    AUTO_SESSION struct session *session = NULL;
    int result = session_create(&session, "/imported", name, err);
    if (result < 0)
        return result;
    struct reader reader = { fd, .session = session };
    result = read_all(&reader, err);
    stage_clear(&reader.stage);
    zframe_clear(&reader.unpacker);
    buf_clear(&reader.frame);
    if (result < 0) {
        session_delete(session, NULL);
        return result;
    }
    session_set_listed(session, true);
    session_unlock(session);
    *out = take_ptr(&session);
    return 0;
}
