#include "engine/stage/view.h"

#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/owner.h"

void layer_view_init(struct layer_view *view, struct stage_layer *layer)
{
    *view = (struct layer_view){
        .layer = layer,
        .side.root = layer_is_mounted(layer) ? layer->merged_fd : layer->upper_fd,
        .host.root = layer->host_fd,
        .upper.root = layer->upper_fd,
    };
}

static void forget_dirs(struct layer_view *view)
{
    cursor_clear(&view->side);
    cursor_clear(&view->upper);
    view->prepared_for = 0;
}

void layer_view_clear(struct layer_view *view)
{
    forget_dirs(view);
    cursor_clear(&view->host);
    buf_clear(&view->prepared);
    for (size_t i = 0; i < ARRAY_LEN(view->passed); i++)
        buf_clear(&view->passed[i]);
}

/* Before a directory goes, or starts to hide the host's. */
static void forget_passage(struct layer_view *view, const char *dir)
{
    for (size_t i = 0; i < ARRAY_LEN(view->passed); i++)
        if (path_within(dir, buf_str(&view->passed[i])))
            buf_truncate(&view->passed[i], (size_t)MAX(path_name(dir) - dir - 1, 0));
}

int view_remount(const struct stage_layer *layer)
{
    if (!layer_is_mounted(layer))
        return 0;
    return syscall(SYS_fsconfig, layer->remount_fd, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) < 0
               ? -errno
               : 0;
}

static bool is_whiteout(const struct file_state *state)
{
    return (state->mode & S_IFMT) == WHITEOUT_MODE;
}

static int make_whiteout(struct node node)
{
    return OWNER_CALL(SYS_mknodat, node.dir, (long)node.name, WHITEOUT_MODE, 0);
}

static struct node temporary_beside(struct node node)
{
    if (owner_unlink(node.dir, STAGE_TEMPORARY, 0) == -EISDIR)
        tree_remove(node.dir, STAGE_TEMPORARY);
    return (struct node){ node.dir, STAGE_TEMPORARY };
}

/* Puts the temporary sibling in the node's place, whatever is there. */
static int exchange_with_temporary(struct node node)
{
    int result = owner_rename(node.dir, STAGE_TEMPORARY, node.dir, node.name, RENAME_EXCHANGE);
    temporary_beside(node);
    return result;
}

static int create_dir(struct node node, mode_t mode)
{
    int result = owner_mkdir(node.dir, node.name, 0700);
    return result < 0 ? result : node_set_dir_mode(node, mode);
}

/* In an upper directory: turns a whiteout into a directory that hides as much. */
static int whiteout_to_dir(struct node node, mode_t mode)
{
    struct node fresh = temporary_beside(node);
    int result = create_dir(fresh, mode);
    AUTO_FD int fd = result < 0 ? result : node_open_dir(fresh);
    result = fd < 0 ? fd : dir_set_opaque(fd, true);
    return result < 0 ? result : exchange_with_temporary(node);
}

/* Replaces an opaque mark by a whiteout or a mark for each of the host's entries. */
static int spell_out(int upper_fd, int host_fd)
{
    AUTO_STRV struct strv names = { 0 };
    int result = node_list(host_fd, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        struct node node = { upper_fd, names.items[i] };
        struct file_state staged;
        result = node_state(node, &staged);
        if (result == 0 && !staged.mode) {
            result = make_whiteout(node);
        } else if (S_ISDIR(staged.mode)) {
            AUTO_FD int fd = node_open_dir(node);
            result = fd < 0 ? fd : dir_set_opaque(fd, true);
        }
    }
    return result < 0 ? result : dir_set_opaque(upper_fd, false);
}

static int make_ancestor(struct node node, const struct file_state *there, mode_t host_mode)
{
    mode_t mode = S_ISDIR(host_mode) ? host_mode : 0755;
    if (is_whiteout(there))
        return whiteout_to_dir(node, mode);
    return there->mode ? -ENOTDIR : create_dir(node, mode);
}

/* The length of the deepest directory that holds both. */
static size_t shared_length(const char *a, const char *b)
{
    size_t shared = 0;
    for (size_t i = 0;; i++) {
        if ((!a[i] || a[i] == '/') && (!b[i] || b[i] == '/'))
            shared = i;
        if (!a[i] || a[i] != b[i])
            return shared;
    }
}

/* Walks down to `dir`, from where its way parts from the last walk's. Returns 1 if the host shows
 * through in it, else 0. */
static int walk_down(struct layer_view *view, char *dir, enum preparation how)
{
    struct buf *passed = &view->passed[how - 1];
    buf_truncate(passed, shared_length(buf_str(passed), dir));
    if (!dir[passed->len])
        return 1;
    int root = how == PREPARE_LOOK ? view->upper.root : view->side.root;
    AUTO_FD int side_fd = node_open_dir((struct node){ root, buf_str(passed) });
    AUTO_FD int host_fd = node_open_dir((struct node){ view->host.root, buf_str(passed) });
    char *rest = dir + passed->len;
    for (char *name; (name = strtok_r(rest, "/", &rest));) {
        struct node node = { side_fd, name }, host_node = { host_fd, name };
        struct file_state there, host;
        int result = node_state(node, &there);
        if (result < 0 || (result = node_state(host_node, &host)) < 0)
            return result;
        if (!S_ISDIR(there.mode)) {
            if (how != PREPARE_CREATE && !there.mode)
                return 1;
            if (how == PREPARE_LOOK || (how == PREPARE_EXPOSE && !S_ISDIR(host.mode)))
                return 0;
            if ((result = make_ancestor(node, &there, host.mode)) < 0)
                return result;
        }
        int next_side = node_open_dir(node), next_host = node_open_dir(host_node);
        drop_fd(&side_fd);
        drop_fd(&host_fd);
        side_fd = next_side;
        host_fd = next_host;
        if (side_fd < 0)
            return side_fd;
        bool opaque = how != PREPARE_CREATE && dir_is_opaque(side_fd);
        if (opaque && how == PREPARE_LOOK)
            return 0;
        if (opaque && host_fd >= 0 && (result = spell_out(side_fd, host_fd)) < 0)
            return result;
        buf_printf(passed, "%s%s", passed->len ? "/" : "", name);
    }
    return 1;
}

static int prepare(struct layer_view *view, const char *path, enum preparation how)
{
    AUTO_FREE char *dir = path_parent(path);
    if (abs(view->prepared_for) == (int)how && str_eq(buf_str(&view->prepared), dir))
        return view->prepared_for > 0;
    forget_dirs(view);
    buf_truncate(&view->prepared, 0);
    buf_add_str(&view->prepared, dir);
    int result = walk_down(view, dir, how);
    if (result >= 0)
        view->prepared_for = result ? (int)how : -(int)how;
    return result;
}

int view_staged(struct layer_view *view, const char *path, struct file_state *staged)
{
    int result = node_state(cursor_at(&view->upper, path), staged);
    if (result < 0 || !staged->mode)
        return result < 0 ? result : prepare(view, path, PREPARE_LOOK);
    if (is_whiteout(staged))
        *staged = (struct file_state){ 0 };
    return 0;
}

bool view_agrees(struct layer_view *view, const char *path)
{
    struct node seen_node = cursor_at(&view->side, path), host_node = cursor_at(&view->host, path);
    struct file_state seen, host;
    if (node_state(seen_node, &seen) < 0 || node_state(host_node, &host) < 0 ||
        (seen.mode & S_IFMT) != (host.mode & S_IFMT) ||
        mode_bits(seen.mode) != mode_bits(host.mode))
        return false;
    if (!state_is_file(&host) || state_same(&seen, &host))
        return true;
    return seen.size == host.size && node_equal(seen_node, host_node, host.mode, host.size) > 0;
}

static int only_whiteouts(struct node node)
{
    AUTO_FD int fd = node_open_dir(node);
    AUTO_STRV struct strv names = { 0 };
    int result = fd < 0 ? fd : node_list(fd, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        struct file_state state;
        result = node_state((struct node){ fd, names.items[i] }, &state);
        if (result == 0 && !is_whiteout(&state))
            result = -ENOTEMPTY;
    }
    return result;
}

/* Removes a file, or a directory that looks empty, from the side that we change. */
static int remove_entry(struct layer_view *view, const char *path, const struct file_state *there)
{
    struct node node = cursor_at(&view->side, path);
    if (!S_ISDIR(there->mode))
        return there->mode ? owner_unlink(node.dir, node.name, 0) : 0;
    forget_passage(view, path);
    int result = owner_unlink(node.dir, node.name, AT_REMOVEDIR);
    if (result == -ENOTEMPTY && !layer_is_mounted(view->layer) &&
        (result = only_whiteouts(node)) == 0)
        result = tree_remove(node.dir, node.name);
    return result;
}

/* Whether an upper directory has a whiteout for everything that the host has in it. */
static int hides_all(struct layer_view *view, const char *path)
{
    AUTO_FD int upper_fd = node_open_dir(cursor_at(&view->side, path));
    AUTO_FD int host_fd = node_open_dir(cursor_at(&view->host, path));
    AUTO_STRV struct strv names = { 0 };
    if (host_fd < 0 || (upper_fd >= 0 && dir_is_opaque(upper_fd)))
        return 0;
    int result = node_list(host_fd, &names);
    for (size_t i = 0; result == 0 && i < names.count; i++) {
        struct file_state state;
        AUTO_FREE char *child = path_join(path, names.items[i]);
        result = node_state((struct node){ upper_fd, names.items[i] }, &state);
        if (result == 0 && !state.mode && !layer_hides(view->layer, child))
            result = -ENOTEMPTY;
    }
    return result;
}

int view_remove(struct layer_view *view, const char *path)
{
    struct file_state there, host;
    int result = node_state(cursor_at(&view->side, path), &there);
    if (result < 0 || (result = node_state(cursor_at(&view->host, path), &host)) < 0)
        return result;
    int shows = layer_is_mounted(view->layer) || !host.mode ? 0 : prepare(view, path, PREPARE_LOOK);
    if (shows <= 0)
        return shows < 0 ? shows : remove_entry(view, path, &there);
    if (S_ISDIR(there.mode) && (result = only_whiteouts(cursor_at(&view->side, path))) < 0)
        return result;
    if (!state_is_file(&there) && (result = hides_all(view, path)) < 0)
        return result;
    if ((result = prepare(view, path, PREPARE_CREATE)) < 0)
        return result;
    struct node node = cursor_at(&view->side, path);
    if (!there.mode)
        return make_whiteout(node);
    forget_passage(view, path);
    result = make_whiteout(temporary_beside(node));
    return result < 0 ? result : exchange_with_temporary(node);
}

int view_put(struct layer_view *view, const char *path, struct node source, bool may_link)
{
    int result = prepare(view, path, PREPARE_CREATE);
    if (result < 0)
        return result;
    struct node node = cursor_at(&view->side, path), fresh = temporary_beside(node);
    bool linked = may_link && !layer_is_mounted(view->layer) &&
                  owner_link(source.dir, source.name, fresh.dir, fresh.name) == 0;
    result = linked ? 0 : node_copy(source, fresh);
    if (result == 0)
        node_touch(fresh, 1);
    if (result == 0)
        result = owner_rename(fresh.dir, fresh.name, node.dir, node.name, 0);
    /* Renaming one link of a file onto another leaves both. */
    owner_unlink(fresh.dir, fresh.name, 0);
    return result;
}

int view_make_dir(struct layer_view *view, const char *path, mode_t mode)
{
    struct file_state there;
    int result = prepare(view, path, PREPARE_CREATE);
    struct node node = cursor_at(&view->side, path);
    if (result < 0 || (result = node_state(node, &there)) < 0)
        return result;
    return S_ISDIR(there.mode) ? node_set_dir_mode(node, mode) : make_ancestor(node, &there, mode);
}

static int mirror(struct layer_view *view, const char *path, const struct file_state *host)
{
    if (view_agrees(view, path))
        return 0;
    struct file_state seen;
    int result = node_state(cursor_at(&view->side, path), &seen);
    if (result == 0 && (!host->mode || S_ISDIR(seen.mode) != S_ISDIR(host->mode)))
        result = remove_entry(view, path, &seen);
    if (result < 0 || !host->mode)
        return result;
    if (S_ISDIR(host->mode))
        return view_make_dir(view, path, host->mode);
    return view_put(view, path, cursor_at(&view->host, path), false);
}

int view_reveal(struct layer_view *view, const char *path)
{
    struct file_state there, host;
    int result = node_state(cursor_at(&view->host, path), &host);
    if (result < 0 || layer_is_mounted(view->layer))
        return result < 0 ? result : mirror(view, path, &host);
    if (host.mode && (result = prepare(view, path, PREPARE_EXPOSE)) < 0)
        return result;
    if ((result = node_state(cursor_at(&view->side, path), &there)) < 0)
        return result;
    if (S_ISDIR(host.mode) && (S_ISDIR(there.mode) || is_whiteout(&there)))
        return view_make_dir(view, path, host.mode);
    return remove_entry(view, path, &there);
}

int view_forget(struct layer_view *view, const char *path, bool exposed)
{
    int result = exposed ? 0 : prepare(view, path, PREPARE_EXPOSE);
    struct node node = cursor_at(&view->upper, path);
    return result < 0 ? result : owner_unlink(node.dir, node.name, 0);
}

void view_drop_whiteout(struct layer_view *view, const char *path)
{
    struct node node = cursor_at(&view->upper, path);
    struct file_state there;
    if (node_state(node, &there) == 0 && is_whiteout(&there))
        owner_unlink(node.dir, node.name, 0);
}

/* The one change made to a mounted upper directory. It only writes down what the kernel already
 * holds to be true, as the kernel itself does for such directories under other mount options. */
int view_detach_dir(struct layer_view *view, const char *path)
{
    forget_passage(view, path);
    AUTO_FD int fd = node_open_dir(cursor_at(&view->upper, path));
    return fd < 0 ? fd : dir_set_opaque(fd, true);
}

bool view_lists(struct layer_view *view, const char *dir, const struct strv *names)
{
    AUTO_FD int fd = owner_open(view->side.root, dir, O_RDONLY | O_DIRECTORY, 0);
    AUTO_STRV struct strv listed = { 0 };
    if (fd < 0 || node_list(fd, &listed) < 0)
        return means_absent(fd);
    paths_sort(&listed);
    for (size_t i = 0; i < names->count; i++) {
        struct file_state state;
        size_t at = paths_position(&listed, names->items[i]);
        bool is_listed = at < listed.count && str_eq(listed.items[at], names->items[i]);
        if (node_state((struct node){ fd, names->items[i] }, &state) < 0 ||
            is_listed == !state.mode)
            return false;
    }
    return true;
}

void view_refresh_listing(struct layer_view *view, const char *dir)
{
    AUTO_FD int fd = owner_open(view->side.root, dir, O_PATH | O_DIRECTORY, 0);
    if (node_write((struct node){ fd, STAGE_TEMPORARY }, "", 0, 0600) == 0)
        owner_unlink(fd, STAGE_TEMPORARY, 0);
}
