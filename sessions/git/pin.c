#include "sessions/git/pin.h"

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/stage/view.h"
#include "sessions/git/repo.h"

#define COPY GIT_STATE_DIR "/pinned"

struct pin {
    struct git_layout layout;
    size_t layer;
    char *inner;                  /* the common directory, in that layer */
    char *head_path, *index_path; /* in the common directory */
    char *head, *tip;             /* their text; `tip` only if the branch was a file of its own */
    int common_fd, index_fd, packed_fd;
};

void pin_free(struct pin *pin)
{
    if (!pin)
        return;
    drop_fd(&pin->common_fd);
    drop_fd(&pin->index_fd);
    drop_fd(&pin->packed_fd);
    free(pin->inner);
    free(pin->head_path);
    free(pin->index_path);
    free(pin->head);
    free(pin->tip);
    git_layout_clear(&pin->layout);
    free(pin);
}

void pin_fds(const struct pin *pin, int fds[PIN_FDS])
{
    fds[0] = pin->common_fd;
    fds[1] = pin->index_fd;
    fds[2] = pin->packed_fd;
}

static bool has_memo_of(const struct memo *memo, struct git_id value)
{
    return !memo->has_base || git_id_equal(&memo->base, &value);
}

static void catch_up(const struct pin *pin, struct session *session)
{
    AUTO_TABLE struct table memos = { 0 };
    AUTO_STRV struct strv dirs = { 0 };
    AUTO_COMMITS struct commit_set set = { 0 };
    const char *dir = pin->layout.common_dir, *branch = refs_branch_of(pin->head);
    memos_load(&memos, session);
    if (!memos.rows)
        return;
    strv_add(&dirs, dir);
    commits_load(&set, session, &dirs);
    const struct repo *repo = set.repo_count ? set.repos[0] : NULL;
    struct memo head = memos_get(&memos, dir, pin->head_path),
                tip = memos_get(&memos, dir, branch ? branch : "");
    if (!repo || set.move_count || repo->replaced || repo->upper_fd < 0 ||
        (has_memo_of(&head, memo_digest(pin->head)) &&
         has_memo_of(&tip, refs_resolve(&repo->host, pin->head))))
        return;
    const char *const stale[] = { pin->head_path, pin->index_path, "refs", "packed-refs", "logs" };
    for (size_t i = 0; i < ARRAY_LEN(stale); i++)
        tree_remove(repo->upper_fd, stale[i]);
    for (struct table_row *row = memos.rows; row; row = row->hh.next)
        if (str_starts(row->hh.key, dir) && ((const char *)row->hh.key)[strlen(dir)] == '\n')
            memset(row->value, 0, sizeof(struct memo));
    memos_save(&memos, session, false, NULL);
}

struct pin *pin_open(struct session *session, bool resumed)
{
    AUTO_GIT_LAYOUT struct git_layout layout = { 0 };
    if (git_layout_find(session->project, &layout, NULL) <= 0 || !layout.git_dir || layout.reftable)
        return NULL;
    int layer = repo_layer_of(session, layout.common_dir);
    if (layer < 0)
        return NULL;
    struct pin *pin = xcalloc(1, sizeof *pin);
    const char *inside = path_below(layout.common_dir, layout.git_dir);
    pin->layer = (size_t)layer;
    pin->inner = xstrdup(path_below(session->layers[layer].root, layout.common_dir));
    pin->head_path = path_join(inside, "HEAD");
    pin->index_path = path_join(inside, "index");
    pin->common_fd = open(layout.common_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    pin->index_fd = tree_open(pin->common_fd, pin->index_path, O_RDONLY | O_NONBLOCK, 0);
    pin->head = refs_read_line(pin->common_fd, pin->head_path);
    const char *branch = refs_branch_of(pin->head);
    pin->tip = branch ? refs_read_line(pin->common_fd, branch) : NULL;
    pin->packed_fd =
        branch && !pin->tip ? tree_open_regular(pin->common_fd, "packed-refs", NULL) : -1;
    pin->layout = layout;
    layout = (struct git_layout){ 0 };
    if (resumed)
        catch_up(pin, session);
    return pin;
}

void pin_host_dirs(const struct pin *pin, struct strv *dirs)
{
    const char *branch = refs_branch_of(pin->head);
    AUTO_FREE char *parent = path_parent(branch ? branch : "");
    strv_add(dirs, pin->layout.git_dir);
    strv_add_owned(dirs, path_join(pin->layout.common_dir, parent));
}

static bool upper_has(const struct pin *pin, const struct stage *stage, const char *name)
{
    AUTO_FREE char *path = path_join(pin->inner, name);
    AUTO_FD int fd = tree_open(stage->layers[pin->layer]->upper_fd, path, O_PATH | O_NOFOLLOW, 0);
    return fd != -ENOENT;
}

bool pin_is_touched(const struct pin *pin, const struct stage *stage)
{
    const char *branch = refs_branch_of(pin->head);
    return upper_has(pin, stage, pin->index_path) || upper_has(pin, stage, pin->head_path) ||
           (branch && upper_has(pin, stage, branch));
}

static struct git_id tip_at_launch(const struct pin *pin)
{
    AUTO_REFS struct refs refs = { 0 };
    AUTO_BUF struct buf text = { 0 };
    if (pin->packed_fd >= 0 && lseek(pin->packed_fd, 0, SEEK_SET) == 0)
        io_read_all(pin->packed_fd, &text, SIZE_MAX / 2);
    refs_add_packed(&refs, &text, (struct ref){ 0 });
    return refs_resolve(&refs, pin->tip ? pin->tip : pin->head);
}

/* Stages a line, or else a copy of the index, unless the agent has something there. */
static int put(const struct pin *pin, struct stage *stage, const char *name, const char *line)
{
    AUTO_FREE char *path = path_join(pin->inner, name);
    AUTO_VIEW struct layer_view view;
    struct file_state staged;
    layer_view_init(&view, stage->layers[pin->layer]);
    if (view_staged(&view, path, &staged) != 1)
        return 0;
    unlinkat(stage->session_fd, COPY, 0);
    AUTO_FD int fd = tree_open(stage->session_fd, COPY, O_WRONLY | O_CREAT, 0644);
    AUTO_FREE char *text = line ? xasprintf("%s\n", line) : NULL;
    int result = fd < 0 ? fd
                 : text ? io_write_all(fd, text, strlen(text))
                        : io_copy_file(pin->index_fd, fd);
    AUTO_FD int dir = tree_open(stage->session_fd, GIT_STATE_DIR, O_PATH | O_DIRECTORY, 0);
    if (result == 0)
        result = view_put(&view, path, (struct node){ dir, path_name(COPY) }, true);
    unlinkat(stage->session_fd, COPY, 0);
    /* Git goes by the index's own time to know which of its entries it can trust. */
    struct stat st;
    struct node node = cursor_at(&view.side, path);
    if (result == 0 && !line && fstat(pin->index_fd, &st) == 0)
        utimensat(node.dir, node.name, (struct timespec[]){ st.st_atim, st.st_mtim },
                  AT_SYMLINK_NOFOLLOW);
    return result;
}

static void remember(struct table *memos, const char *dir, const char *name, struct git_id base)
{
    struct memo memo = memos_get(memos, dir, name);
    if (!memo.has_base)
        memos_put(memos, dir, name, (struct memo){ base, memo.settled, true, memo.has_settled });
}

int pin_keep(const struct pin *pin, const struct session *session, struct stage *stage,
             struct error *err)
{
    const char *branch = refs_branch_of(pin->head), *dir = pin->layout.common_dir;
    struct git_id tip = tip_at_launch(pin);
    AUTO_TABLE struct table memos = { 0 };
    if (!pin->head)
        return 0;
    memos_load(&memos, session);
    remember(&memos, dir, pin->head_path, memo_digest(pin->head));
    if (branch)
        remember(&memos, dir, branch, tip);
    int result = memos_save(&memos, session, false, err);
    if (result < 0)
        return result;
    result = put(pin, stage, pin->head_path, pin->head);
    if (result == 0 && branch && tip.size && (pin->tip || !upper_has(pin, stage, "packed-refs")))
        result = put(pin, stage, branch, GIT_ID_HEX(&tip));
    if (result == 0 && pin->index_fd >= 0)
        result = put(pin, stage, pin->index_path, NULL);
    return result < 0 ? error_set(err, -result, "cannot give the sandbox its own git index") : 0;
}

enum host_head pin_host_head(const struct pin *pin, const struct session *session)
{
    AUTO_FREE char *lock = xasprintf("%s.lock", pin->index_path);
    AUTO_FREE char *head = refs_read_line(pin->common_fd, pin->head_path);
    AUTO_TABLE struct table memos = { 0 };
    memos_load(&memos, session);
    struct memo memo = memos_get(&memos, pin->layout.common_dir, pin->head_path);
    bool same = memo.has_base ? has_memo_of(&memo, memo_digest(head)) : str_eq(head, pin->head);
    if (!same && (refs_branch_of(head) || refs_branch_of(pin->head)))
        return HOST_HEAD_SWITCHED;
    return faccessat(pin->common_fd, lock, F_OK, 0) == 0 ? HOST_HEAD_BUSY : HOST_HEAD_SAME;
}
