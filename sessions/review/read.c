/* The bytes of a change. What is read is checked against the review afterwards, so nobody is shown
 * a version that the review does not describe. */
#include <sys/mman.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/stage/baseline.h"
#include "sessions/git/objects.h"
#include "sessions/review/internal.h"

#define ORIGINAL_MAX_BYTES (64U << 20)
#define SNAPSHOT_MAX_BYTES (64U << 20)

bool digest_note(const struct review *review, const char *path, const struct git_id *id)
{
    pthread_mutex_lock(&review->state->lock);
    struct git_id *known = table_put(&review->state->digests, path);
    if (!known->size)
        *known = *id;
    bool same = git_id_equal(known, id);
    pthread_mutex_unlock(&review->state->lock);
    return same;
}

struct git_id digest_of(const struct review *review, const char *path)
{
    pthread_mutex_lock(&review->state->lock);
    const struct git_id *known = table_find(&review->state->digests, path);
    struct git_id id = known ? *known : (struct git_id){ 0 };
    pthread_mutex_unlock(&review->state->lock);
    return id;
}

struct objects *objects_around(const char *root, const char *inner)
{
    AUTO_FREE char *dir = path_join(root, inner);
    AUTO_GIT_LAYOUT struct git_layout layout = { 0 };
    struct error err;
    struct stat st;
    do
        *strrchr(dir, '/') = '\0';
    while (strlen(dir) > strlen(root) && (lstat(dir, &st) < 0 || !S_ISDIR(st.st_mode)));
    return git_layout_find(dir, &layout, &err) > 0 && layout.git_dir ? objects_open_host(&layout)
                                                                     : NULL;
}

/* Git may have changed the line endings as it stored the file. */
static void add_with_crlf(struct buf *out, const struct buf *text)
{
    for (size_t i = 0; i < text->len; i++) {
        if (text->data[i] == '\n')
            buf_add_char(out, '\r');
        buf_add_char(out, text->data[i]);
    }
}

int read_original(const struct stage_layer *layer, const char *inner, const struct record *record,
                  struct buf *out)
{
    if (!record || baseline_read(layer->stage, record, out) == 0)
        return record ? 0 : -ENOENT;
    struct objects *objects =
        record->flags & RECORD_CLEAN ? objects_around(layer->root, inner) : NULL;
    if (!objects)
        return -ENOENT;
    AUTO_BUF struct buf blob = { 0 };
    int type = objects_read(objects, &record->id, &blob, ORIGINAL_MAX_BYTES);
    objects_free(objects);
    size_t start = out->len;
    if (blob.len == record->base.size)
        buf_add(out, buf_str(&blob), blob.len);
    else
        add_with_crlf(out, &blob);
    if (type == OBJECT_BLOB && out->len - start == record->base.size)
        return 0;
    buf_truncate(out, start);
    return -ENOENT;
}

int read_base(const struct review *review, const struct change *change, struct buf *out)
{
    const struct stage_layer *layer = change_layer(review, change);
    return read_original(layer, change_inner(change),
                         table_find(&layer->ledger, change_inner(change)), out);
}

static enum change_side actual_side(const struct change *change, enum change_side side)
{
    return side == SIDE_BASE && (!change->conflict || change->base_lost) ? SIDE_HOST : side;
}

static const struct file_state *state_on(const struct change *change, enum change_side side)
{
    return side == SIDE_AGENT ? &change->agent : side == SIDE_HOST ? &change->host : &change->base;
}

static int report(int result, const struct change *change, struct error *err)
{
    if (result == -ESTALE || means_absent(result))
        return error_say(err, ESTALE, "'%.700s' has just changed", change->path);
    return result < 0 ? error_set(err, -result, "cannot read '%s'", change->path) : result;
}

/* Appends to `out` if there is one, else returns a descriptor. */
static int fetch(const struct review *review, const struct change *change, enum change_side side,
                 struct buf *out)
{
    const struct stage_layer *layer = change_layer(review, change);
    const struct file_state *expected = state_on(change, side);
    bool staged = side == SIDE_AGENT;
    AUTO_CURSOR struct cursor dirs = { .root = staged ? layer->upper_fd : layer->host_fd };
    struct node node =
        cursor_at(&dirs, staged ? change_inner(change) : change_inner_source(change));
    size_t start = out ? out->len : 0;
    if (out)
        buf_reserve(out, (size_t)expected->size + 2048);
    int result =
        out ? node_read(node, expected->mode, out, (size_t)expected->size) : node_open(node);
    AUTO_FD int fd = out ? -1 : result;
    struct file_state found;
    if (node_state(node, &found) < 0 || !state_same(&found, expected))
        result = -ESTALE;
    if (out && result == 0 && staged && review->state->live) {
        /* A running agent can write through a mapping, which leaves the times alone. */
        struct git_id id = blob_id(buf_str(out) + start, out->len - start, GIT_ID_SHA256);
        result = digest_note(review, change->path, &id) ? 0 : -ESTALE;
    }
    if (out && result < 0)
        buf_truncate(out, start);
    return out || result < 0 ? result : take_fd(&fd);
}

int review_read(const struct review *review, const struct change *change, enum change_side side,
                struct buf *out, size_t limit, struct error *err)
{
    side = actual_side(change, side);
    const struct file_state *state = state_on(change, side);
    if (!S_ISREG(state->mode) && !S_ISLNK(state->mode))
        return 0;
    int result = state->size > limit ? -EFBIG
                 : side == SIDE_BASE ? read_base(review, change, out)
                                     : fetch(review, change, side, out);
    return report(result, change, err);
}

int review_open(const struct review *review, const struct change *change, enum change_side side,
                struct error *err)
{
    side = actual_side(change, side);
    const struct file_state *state = state_on(change, side);
    if (!S_ISREG(state->mode))
        return error_say(err, EINVAL, "'%.700s' is not a regular file", change->path);
    bool snapshot = side == SIDE_BASE || (side == SIDE_AGENT && review->state->live &&
                                          state->size <= SNAPSHOT_MAX_BYTES);
    if (!snapshot)
        return report(fetch(review, change, side, NULL), change, err);
    AUTO_BUF struct buf bytes = { 0 };
    int result = review_read(review, change, side, &bytes, SNAPSHOT_MAX_BYTES, err);
    if (result < 0)
        return result;
    AUTO_FD int fd = memfd_create("change", MFD_CLOEXEC);
    result = fd < 0 ? -errno : io_write_all(fd, bytes.data, bytes.len);
    if (result == 0 && lseek(fd, 0, SEEK_SET) < 0)
        result = -errno;
    return result < 0 ? report(result, change, err) : take_fd(&fd);
}
