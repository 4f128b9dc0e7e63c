/* Which version of each change the user was last shown. The file only grows, but for being written
 * anew whenever everything is shown. */
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "sessions/review/internal.h"

#define SHOWN_FILE "shown"
#define EVERYTHING "" /* as a path: what has no row came later */

struct sight {
    uint64_t stamp;
    struct git_id digest;
    uint8_t padding[7];
};

static const struct rows_header shown_header = { .value_size = sizeof(struct sight),
                                                 .count = ROWS_GROWING };
static const struct file_state nothing;

static bool is_unseen(const struct table *shown, const char *path, const struct file_state *agent)
{
    const struct sight *sight = table_find(shown, path);
    return sight ? sight->stamp != state_stamp(agent) : table_find(shown, EVERYTHING) != NULL;
}

void shown_compare(struct review *review)
{
    AUTO_TABLE struct table shown = { shown_header };
    if (!review->count || table_load(&shown, review->session->dir_fd, SHOWN_FILE) < 0)
        return;
    for (struct change *change = review->changes;
         change < ARRAY_END(review->changes, review->count); change++) {
        change->unseen = is_unseen(&shown, change->path, &change->agent) ||
                         (change->old_path && is_unseen(&shown, change->old_path, &nothing));
        const struct sight *sight = table_find(&shown, change->path);
        if (!change->unseen && sight && sight->digest.size == GIT_ID_SHA256)
            *(struct git_id *)table_put(&review->state->shown_digests, change->path) =
                sight->digest;
    }
}

static void add_sight(struct buf *rows, const char *path, const struct file_state *agent,
                      struct git_id digest)
{
    struct sight sight = { state_stamp(agent), digest };
    rows_add(rows, &sight, sizeof sight, path);
}

static int append(const struct session *session, const struct buf *rows)
{
    AUTO_FD int fd = tree_open(session->dir_fd, SHOWN_FILE, O_WRONLY | O_APPEND, 0);
    return fd < 0 ? fd : io_write_all(fd, rows->data, rows->len);
}

int review_mark_shown(struct review *review, const struct selection *selection, struct error *err)
{
    AUTO_BUF struct buf rows = { 0 }, file = { 0 };
    for (size_t i = 0; i < selection->count; i++) {
        const struct change *change = &review->changes[selection->picks[i].index];
        add_sight(&rows, change->path, &change->agent, digest_of(review, change->path));
        if (change->old_path)
            add_sight(&rows, change->old_path, &nothing, (struct git_id){ 0 });
    }
    int result = selection->all ? -ENOENT : append(review->session, &rows);
    if (result != -ENOENT)
        return result < 0 ? error_set(err, -result, "cannot record what was shown") : 0;
    rows_start(&file, shown_header);
    if (selection->all)
        add_sight(&file, EVERYTHING, &nothing, (struct git_id){ 0 });
    buf_add(&file, buf_str(&rows), rows.len);
    return tree_write_file(review->session->dir_fd, SHOWN_FILE, file.data, file.len, false, err);
}

void shown_refresh(const struct session *session, const struct step *step)
{
    AUTO_BUF struct buf rows = { 0 };
    for (const struct op *op = step->ops; op < ARRAY_END(step->ops, step->count); op++) {
        if (!(op->flags & OP_SEEN) || !(op->flags & (OP_RESTAGED | OP_STAGE)) ||
            (op->flags & OP_DIR))
            continue;
        const struct stage_layer *layer = op_layer(step, op);
        AUTO_CURSOR struct cursor upper = { .root = layer->upper_fd };
        AUTO_FREE char *path = review_spell(session, layer->root, op->path);
        struct file_state staged = { 0 };
        if (op->flags & OP_RESTAGED)
            node_state(cursor_at(&upper, op->path), &staged);
        if (staged.mode || !op->stage_mode)
            add_sight(&rows, path, &staged, (struct git_id){ 0 });
    }
    if (rows.len)
        append(session, &rows);
}
