/* From a manifest back to a tree. Files that are already right are not touched, and those that are
 * written are dated now, so that build tools see exactly what changed. */
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "engine/stage/content.h"
#include "engine/stage/manifest.h"
#include "engine/stage/owner.h"

#define SMALL_MAX_BYTES (16U << 20) /* a link's target, or a file's attributes */

static bool matches(const struct item *wanted, const struct item *found)
{
    if (!wanted || !found || S_ISDIR(wanted->state.mode))
        return wanted && found && S_ISDIR(found->state.mode);
    return wanted->state.mode == found->state.mode &&
           git_id_equal(&wanted->content, &found->content) &&
           git_id_equal(&wanted->attributes, &found->attributes);
}

int manifest_verify(const struct table *target, const struct table *present, int store_fd,
                    struct error *err)
{
    for (const struct table_row *row = target->rows; row; row = row->hh.next) {
        const struct item *item = (const struct item *)row->value;
        if (!item_has_content(item) || matches(item, table_find(present, row->hh.key)))
            continue;
        AUTO_FD int fd = content_open(store_fd, &item->content);
        if (fd < 0)
            return error_say(err, -fd, "the checkpoint's copy of '%.700s' is missing or damaged",
                             (const char *)row->hh.key);
    }
    return 0;
}

static void set_attributes(int fd, int store_fd, const struct git_id *id)
{
    AUTO_BUF struct buf bytes = { 0 };
    if (!id->size || content_read(store_fd, id, &bytes, SMALL_MAX_BYTES) < 0)
        return;
    for (size_t at = 0; at < bytes.len;) {
        const char *name = bytes.data + at;
        uint32_t size = 0;
        if ((at += strlen(name) + 1 + sizeof size) > bytes.len)
            return;
        memcpy(&size, bytes.data + at - sizeof size, sizeof size);
        if (size <= bytes.len - at && node_carries(name))
            fsetxattr(fd, name, bytes.data + at, size, 0);
        at += size;
    }
}

static int make_file(struct node node, const struct item *item, int store_fd)
{
    AUTO_FD int from = tree_open_regular(store_fd, GIT_ID_HEX(&item->content), NULL);
    AUTO_FD int to =
        from < 0 ? from : owner_open(node.dir, node.name, O_WRONLY | O_CREAT | O_EXCL, 0600);
    int result = to < 0 ? to : io_copy_file(from, to);
    if (result < 0)
        return result;
    set_attributes(to, store_fd, &item->attributes);
    return fchmod(to, item->state.mode & 07777) < 0 ? -errno : 0;
}

static int make(struct node node, const struct item *item, int store_fd)
{
    mode_t mode = item->state.mode;
    AUTO_BUF struct buf target = { 0 };
    if (S_ISREG(mode))
        return make_file(node, item, store_fd);
    if (S_ISDIR(mode))
        return owner_mkdir(node.dir, node.name, 0700);
    if (!S_ISLNK(mode))
        return OWNER_CALL(SYS_mknodat, node.dir, (long)node.name, mode, 0);
    int result = content_read(store_fd, &item->content, &target, SMALL_MAX_BYTES);
    return result < 0
               ? result
               : OWNER_CALL(SYS_symlinkat, (long)buf_str(&target), node.dir, (long)node.name);
}

static int dress_dir(struct node node, const struct item *item)
{
    AUTO_FD int fd = node_open_dir(node);
    bool opaque = item->flags & ITEM_OPAQUE;
    int result = fd < 0 ? fd : opaque == dir_is_opaque(fd) ? 0 : dir_set_opaque(fd, opaque);
    return result < 0 ? result : fchmod(fd, item->state.mode & 07777) < 0 ? -errno : 0;
}

static int remove_others(const struct table *target, const struct table *present, int root_fd,
                         struct error *err)
{
    AUTO_CURSOR struct cursor dirs = { .root = root_fd };
    const struct table_row *row = present->rows;
    /* A directory is listed before what is in it, so this goes backwards. */
    for (row = row ? ELMT_FROM_HH(row->hh.tbl, row->hh.tbl->tail) : NULL; row; row = row->hh.prev) {
        const struct item *found = (const struct item *)row->value;
        const char *path = row->hh.key;
        if (!found->state.mode || matches(table_find(target, path), found) ||
            manifest_leaves_out(target, path))
            continue;
        struct node node = cursor_at(&dirs, path);
        int result =
            owner_unlink(node.dir, node.name, S_ISDIR(found->state.mode) ? AT_REMOVEDIR : 0);
        if (result < 0)
            return error_set(err, -result, "cannot remove the staged '%s'", path);
    }
    return 0;
}

int manifest_restore(const struct table *target, const struct table *present, int root_fd,
                     int store_fd, struct error *err)
{
    int result = remove_others(target, present, root_fd, err);
    AUTO_CURSOR struct cursor dirs = { .root = root_fd };
    for (const struct table_row *row = target->rows; result == 0 && row; row = row->hh.next) {
        const struct item *item = (const struct item *)row->value;
        const char *path = row->hh.key;
        if (!item->state.mode || (item->flags & ITEM_LEFT_OUT))
            continue;
        struct node node = cursor_at(&dirs, path);
        if (!matches(item, table_find(present, path)))
            result = make(node, item, store_fd);
        if (result == 0 && S_ISDIR(item->state.mode))
            result = dress_dir(node, item);
        if (result < 0)
            error_set(err, -result, "cannot restore '%s'", path);
    }
    return result;
}

static bool is_covered(void *target, void *value, const char *path)
{
    (void)value;
    return !manifest_leaves_out(target, path);
}

void manifest_restore_baseline(const struct table *target, struct stage_layer *layer)
{
    table_filter(&layer->ledger, is_covered, (void *)target);
    for (const struct table_row *row = target->rows; row; row = row->hh.next) {
        const struct item *item = (const struct item *)row->value;
        if (item->flags & ITEM_RECORDED)
            *(struct record *)table_put(&layer->ledger, row->hh.key) = item->record;
    }
    layer->since_ns = 0;
    layer->dirty = true;
}
