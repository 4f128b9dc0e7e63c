#include "engine/stage/manifest.h"

#include <linux/limits.h>
#include <sys/xattr.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/content.h"
#include "engine/stage/owner.h"
#include "engine/stage/scan.h"

#define PIECE_ROWS 256 /* on average */
#define PIECE_MAX_BYTES (256U << 20)

static void list_entry(struct table *manifest, struct capture *capture, struct node node,
                       const char *path, struct strv *dirs)
{
    struct item found = { 0 };
    if (node_state(node, &found.state) < 0 || !found.state.mode)
        return;
    if ((found.state.mode & S_IFMT) == WHITEOUT_MODE || S_ISDIR(found.state.mode))
        found.state = (struct file_state){ .mode = found.state.mode };
    if (capture->leaves_out && capture->leaves_out(capture->data, path, &found.state)) {
        found = (struct item){ .state.mode = found.state.mode, .flags = ITEM_LEFT_OUT };
    } else if (S_ISDIR(found.state.mode)) {
        strv_add(dirs, path);
    } else if (item_has_content(&found)) {
        const struct item *before = table_find(capture->previous, path);
        if (before && item_has_content(before) && state_same(&before->state, &found.state)) {
            found.content = before->content;
            found.attributes = before->attributes;
        } else {
            capture->new_files++;
            capture->new_bytes += found.state.size;
        }
    }
    *(struct item *)table_put(manifest, path) = found;
}

int manifest_list(struct table *manifest, struct capture *capture, struct error *err)
{
    AUTO_STRV struct strv dirs = { 0 };
    strv_add(&dirs, "");
    while (dirs.count) {
        AUTO_FREE char *dir = take_ptr(&dirs.items[--dirs.count]);
        AUTO_FD int fd = owner_open(capture->root_fd, dir, O_RDONLY | O_DIRECTORY, 0);
        AUTO_STRV struct strv names = { 0 };
        int result = fd < 0 ? fd : node_list(fd, &names);
        if (result < 0 && !means_absent(result))
            return error_set(err, -result, "cannot list the staged '%s'", dir);
        if (result == 0 && *dir && dir_is_opaque(fd))
            ((struct item *)table_find(manifest, dir))->flags |= ITEM_OPAQUE;
        for (size_t i = 0; i < names.count; i++) {
            AUTO_FREE char *path = path_join(dir, names.items[i]);
            list_entry(manifest, capture, (struct node){ fd, names.items[i] }, path, &dirs);
        }
    }
    return 0;
}

/* Each is stored as its name, a NUL, its size in four bytes, and its value. */
static int put_attributes(int store_fd, struct node node, struct git_id *id)
{
    AUTO_FD int fd = node_open(node);
    AUTO_BUF struct buf names = { 0 }, bytes = { 0 };
    node_attributes(fd, &names);
    for (const char *name = names.data; name && name < names.data + names.len;
         name += strlen(name) + 1) {
        if (!node_carries(name))
            continue;
        AUTO_FREE char *value = xmalloc(XATTR_SIZE_MAX);
        uint32_t size = (uint32_t)MAX(fgetxattr(fd, name, value, XATTR_SIZE_MAX), 0);
        buf_add(&bytes, name, strlen(name) + 1);
        buf_add(&bytes, &size, sizeof size);
        buf_add(&bytes, value, size);
    }
    return bytes.len ? content_put(store_fd, bytes.data, bytes.len, id) : 0;
}

int manifest_fill(struct table *manifest, int root_fd, int store_fd, struct error *err)
{
    AUTO_CURSOR struct cursor dirs = { .root = root_fd };
    int64_t began_ns = clock_ns(CLOCK_REALTIME_COARSE);
    for (struct table_row *row = manifest->rows; row; row = row->hh.next) {
        struct item *item = (struct item *)row->value;
        if (!item_has_content(item) || item->content.size)
            continue;
        struct node node = cursor_at(&dirs, row->hh.key);
        int result = content_put_node(store_fd, node, &item->state, &item->content);
        if (result == 0 && S_ISREG(item->state.mode))
            result = put_attributes(store_fd, node, &item->attributes);
        if (result < 0)
            return error_set(err, -result, "cannot keep a copy of '%s'", (const char *)row->hh.key);
        if (item->state.ctime_ns >= began_ns)
            item->state.ctime_ns = 0; /* another write in this tick would not show */
    }
    return 0;
}

bool manifest_leaves_out(const struct table *manifest, const char *path)
{
    AUTO_FREE char *above = xstrdup(path);
    for (char *end = above + strlen(above); end; end = strrchr(above, '/')) {
        *end = '\0';
        const struct item *item = table_find(manifest, above);
        if (item && item->state.mode)
            return item->flags & ITEM_LEFT_OUT;
    }
    return false;
}

void manifest_add_baseline(struct table *manifest, const struct stage_layer *layer,
                           const struct scan *scan)
{
    for (const struct table_row *row = layer->ledger.rows; row; row = row->hh.next) {
        const struct record *record = (const struct record *)row->value;
        if (!record->base.mode || !(record->flags & RECORD_MET) ||
            manifest_leaves_out(manifest, row->hh.key))
            continue;
        struct item *item = table_put(manifest, row->hh.key);
        item->flags |= ITEM_RECORDED;
        item->record = *record;
        item->record.judged = 0;
        item->record.flags &= RECORD_SAME - 1;
    }
    for (size_t i = 0; i < scan->count; i++) {
        const char *path = scan->changes[i].path;
        if (!str_ends(path, "/") && !manifest_leaves_out(manifest, path))
            ((struct item *)table_put(manifest, path))->flags |= ITEM_CHANGED;
    }
}

static int by_path(const struct table_row *a, const struct table_row *b)
{
    return path_compare(a->hh.key, b->hh.key);
}

int manifest_save(struct table *manifest, int store_fd, struct strv *pieces)
{
    AUTO_BUF struct buf piece = { 0 };
    HASH_SORT(manifest->rows, by_path);
    for (const struct table_row *row = manifest->rows; row; row = row->hh.next) {
        if (!piece.len)
            rows_start(&piece, (struct rows_header){ .value_size = sizeof(struct item),
                                                     .count = ROWS_GROWING });
        rows_add(&piece, row->value, sizeof(struct item), row->hh.key);
        if (row->hh.next && row->hh.hashv % PIECE_ROWS)
            continue;
        struct git_id id;
        int result = content_put(store_fd, piece.data, piece.len, &id);
        if (result < 0)
            return result;
        strv_add(pieces, GIT_ID_HEX(&id));
        buf_truncate(&piece, 0);
    }
    return 0;
}

/* A manifest may have come from a stranger. */
static bool read_item(void *data, const void *value, const char *path)
{
    struct item item;
    memcpy(&item, value, sizeof item);
    if (!path_is_plain(path) ||
        item.content.size != (item_has_content(&item) ? GIT_ID_SHA256 : 0) ||
        item.attributes.size > GIT_ID_SHA256 || item.record.id.size > GIT_ID_SHA256)
        return false;
    *(struct item *)table_put(data, path) = item;
    return true;
}

int manifest_parse(struct table *manifest, const char *bytes, size_t size)
{
    return rows_parse(bytes, size, &manifest->header, read_item, manifest);
}

int manifest_load(struct table *manifest, int store_fd, const struct strv *pieces)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < pieces->count; i++) {
        AUTO_BUF struct buf bytes = { 0 };
        struct git_id id;
        result = git_id_parse(&id, pieces->items[i], strlen(pieces->items[i]))
                     ? content_read(store_fd, &id, &bytes, PIECE_MAX_BYTES)
                     : -EBADMSG;
        if (result == 0)
            result = manifest_parse(manifest, bytes.data, bytes.len);
    }
    return result;
}
