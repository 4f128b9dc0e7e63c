/* The client's end of sessions/supervisor/service_term.c. The connection stays open while a job is
 * shown from its recording, because its closing is how the session's end is noticed. */
#include "sessions/api/attach.h"

#include <fcntl.h>

#include "engine/base/channel.h"
#include "engine/base/mem.h"
#include "sessions/replay/player.h"
#include "sessions/store/growth.h"
#include "sessions/term/snapshot.h"

#define DIRECT_MAX_BYTES 64 /* a key or a click; a paste must not meet another writer's bytes */

struct attachment {
    struct loop *loop;
    struct attach_ops ops;
    void *data;
    int dir_fd, job;

    struct channel *channel; /* NULL once the supervisor is gone */
    bool live, finished;     /* frames are expected; the last one has come */
    int keyboard_fd;         /* the pty's master, or -1 */
    int64_t inputs;          /* that were left to the supervisor */
    int cols, rows;          /* as last asked for */
    struct term *mirror;
    uint32_t row_digests[TERM_MAX_ROWS];
    int damage_first, damage_end;
    struct buf clipboard;
    int64_t clipboard_id;

    struct player *player; /* instead of the mirror */
    struct timer acknowledge;
    struct watch growth;
    int growth_fd;
};

static void notify(const struct attachment *attachment)
{
    if (attachment->ops.changed)
        attachment->ops.changed(attachment->data);
}

static int show_recording(struct attachment *attachment, struct error *err)
{
    int result = 0;
    if (attachment->player)
        player_refresh(attachment->player);
    else
        result = player_open(&attachment->player, attachment->dir_fd, attachment->job, err);
    if (result == 0)
        player_seek_end(attachment->player);
    attachment->live = false;
    return result;
}

static void on_growth(void *data, uint32_t events)
{
    (void)events;
    struct attachment *attachment = data;
    if (!(growth_drain(attachment->growth_fd, attachment->dir_fd) & GROWTH_OUTPUT))
        return;
    show_recording(attachment, NULL);
    notify(attachment);
}

static void follow_recording(struct attachment *attachment)
{
    attachment->growth_fd = growth_watch(attachment->dir_fd);
    if (attachment->growth_fd >= 0)
        watch_start(&attachment->growth, attachment->loop, attachment->growth_fd, EPOLLIN,
                    on_growth, attachment);
    show_recording(attachment, NULL);
}

static void find_damage(struct attachment *attachment)
{
    for (int y = 0, rows = term_info(attachment->mirror).rows; y < rows; y++) {
        uint32_t digest = term_row_digest(attachment->mirror, y);
        if (digest == attachment->row_digests[y])
            continue;
        attachment->row_digests[y] = digest;
        attachment->damage_first = attachment->damage_end ? attachment->damage_first : y;
        attachment->damage_end = y + 1;
    }
}

void attach_damage(const struct attachment *attachment, int *first, int *end)
{
    *first = attachment->damage_first;
    *end = attachment->damage_end;
}

static void send_notice(struct attachment *attachment, cJSON *notice)
{
    if (attachment->live)
        channel_send(attachment->channel, notice, NULL);
    else
        cJSON_Delete(notice);
}

static void acknowledge(void *data)
{
    send_notice(data, message_new("frame_shown"));
}

static void on_message(void *data, struct message *message)
{
    struct attachment *attachment = data;
    if (!attachment->live)
        return;
    attachment->damage_first = attachment->damage_end = 0;
    if (str_eq(message->op, "clipboard")) {
        buf_clear(&attachment->clipboard);
        buf_add(&attachment->clipboard, message->data, message->len);
        attachment->clipboard_id = json_int(message->json, "id", 0);
        return; /* a frame follows */
    }
    if (str_eq(message->op, "error")) {
        follow_recording(attachment);
    } else if (message->len) {
        term_load_update(attachment->mirror, message->data, message->len);
        find_damage(attachment);
        attachment->finished = str_eq(message->op, "last_frame");
        attachment->live = !attachment->finished;
        if (message->fd_count && json_int(message->json, "inputs", -1) == attachment->inputs) {
            drop_fd(&attachment->keyboard_fd);
            attachment->keyboard_fd = take_fd(&message->fds[0]);
        }
        /* Only after the painting, which is what the user waits for. */
        timer_start(&attachment->acknowledge, attachment->loop, 0, acknowledge, attachment);
        if (!attachment->live)
            drop_fd(&attachment->keyboard_fd);
    }
    notify(attachment);
}

static void on_closed(void *data)
{
    struct attachment *attachment = data;
    channel_free(take_ptr(&attachment->channel));
    watch_stop(&attachment->growth);
    drop_fd(&attachment->growth_fd);
    drop_fd(&attachment->keyboard_fd);
    if (attachment->finished)
        return;
    show_recording(attachment, NULL);
    notify(attachment);
}

int attach_open(struct attachment **out, struct loop *loop, const struct session *session, int job,
                const struct attach_ops *ops, void *data, struct error *err)
{
    static const struct channel_ops channel_ops = { .message = on_message, .closed = on_closed };
    int dir_fd = fcntl(session->dir_fd, F_DUPFD_CLOEXEC, 0);
    if (dir_fd < 0)
        return error_set(err, errno, "cannot attach to '%s'", session_label(session));
    struct attachment *attachment = xmalloc(sizeof *attachment);
    *attachment = (struct attachment){
        .loop = loop,
        .ops = *ops,
        .data = data,
        .dir_fd = dir_fd,
        .job = job,
        .mirror = term_new(80, 24, TERM_SCROLLBACK_ROWS),
        .growth_fd = -1,
        .keyboard_fd = -1,
    };

    int result = session_connect(session, err);
    if (result >= 0) {
        cJSON *request = message_new("attach");
        json_set_int(request, "job", job);
        attachment->channel = channel_new(loop, result, &channel_ops, attachment);
        attachment->live = true;
        channel_send(attachment->channel, request, NULL);
    } else if (result == -ESRCH) {
        result = show_recording(attachment, err);
    }
    if (result < 0) {
        attach_close(attachment);
        return result;
    }
    *out = attachment;
    return 0;
}

void attach_close(struct attachment *attachment)
{
    if (!attachment)
        return;
    if (attachment->channel)
        channel_free(attachment->channel);
    watch_stop(&attachment->growth);
    drop_fd(&attachment->growth_fd);
    drop_fd(&attachment->keyboard_fd);
    timer_stop(&attachment->acknowledge);
    player_close(attachment->player);
    term_free(attachment->mirror);
    buf_clear(&attachment->clipboard);
    drop_fd(&attachment->dir_fd);
    free(attachment);
}

const struct term *attach_term(const struct attachment *attachment)
{
    return attachment->player ? player_term(attachment->player) : attachment->mirror;
}

bool attach_is_live(const struct attachment *attachment)
{
    return attachment->live;
}

/* With another viewer's size in force, the resize that typing causes has to come first. */
static size_t write_directly(struct attachment *attachment, const char *bytes, size_t len)
{
    struct term_info info = term_info(attachment->mirror);
    if (attachment->keyboard_fd < 0 || len > DIRECT_MAX_BYTES || info.cols != attachment->cols ||
        info.rows != attachment->rows)
        return 0;
    ssize_t written = write(attachment->keyboard_fd, bytes, len);
    return (size_t)MAX(written, 0);
}

void attach_write(struct attachment *attachment, const char *bytes, size_t len)
{
    if (!attachment->live || !len)
        return;
    size_t written = write_directly(attachment, bytes, len);
    if (written)
        channel_send(attachment->channel, message_new("typed"),
                     &(struct payload){ .data = bytes, .len = written });
    if (written == len)
        return;
    drop_fd(&attachment->keyboard_fd);
    attachment->inputs++;
    channel_send(attachment->channel, message_new("input"),
                 &(struct payload){ .data = bytes + written, .len = len - written });
}

void attach_resize(struct attachment *attachment, int cols, int rows)
{
    cJSON *notice = message_new("terminal_size");
    json_set_int(notice, "cols", cols);
    json_set_int(notice, "rows", rows);
    attachment->cols = cols;
    attachment->rows = rows;
    send_notice(attachment, notice);
}

void attach_set_colours(struct attachment *attachment, uint32_t foreground, uint32_t background)
{
    cJSON *notice = message_new("terminal_colours");
    json_set_int(notice, "foreground", foreground);
    json_set_int(notice, "background", background);
    send_notice(attachment, notice);
}

const struct buf *attach_clipboard(const struct attachment *attachment)
{
    return attachment->clipboard.len ? &attachment->clipboard : NULL;
}

void attach_settle_clipboard(struct attachment *attachment, bool allowed)
{
    cJSON *notice = message_new("settle_clipboard");
    json_set_int(notice, "id", attachment->clipboard_id);
    json_set_bool(notice, "allowed", allowed);
    send_notice(attachment, notice);
    buf_clear(&attachment->clipboard);
}
