/* Output goes to the emulator, then to the viewers, then to the recording: an echo waits for
 * nothing that it does not need. */
#include "sessions/supervisor/pane.h"

#include <signal.h>
#include <utlist.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "sessions/store/events.h"

#define FRAME_MS 16
#define FLOOD_FRAME_MS 50
#define FLOOD_PAUSE_MS 3 /* means that it is over */
#define FLOOD_BYTES 4000 /* about all that one read of a pty gives */
#define ECHO_FRAMES 3
#define FRAME_TIMEOUT_MS 1000
#define REPLY_BYTES_A_SECOND (256U << 10)
#define RESUME_MS 300

static void send_frame(struct viewer *viewer, bool last)
{
    struct pane *pane = viewer->pane;
    if (viewer->clipboard_id != pane->clipboard_id) {
        cJSON *notice = message_new("clipboard");
        json_set_int(notice, "id", (int64_t)pane->clipboard_id);
        client_send(viewer->client, notice,
                    &(struct payload){ .data = pane->clipboard.data, .len = pane->clipboard.len });
    }
    AUTO_BUF struct buf update = { 0 };
    term_save_update(pane->term, &viewer->mirror, &update);
    cJSON *frame = message_new(last ? "last_frame" : "frame");
    int keyboard = job_keyboard(pane->job);
    bool lends = !last && keyboard >= 0 && viewer->keyboard_at != viewer->inputs + 1;
    if (lends) {
        json_set_int(frame, "inputs", viewer->inputs);
        viewer->keyboard_at = viewer->inputs + 1;
    }
    client_send(viewer->client, frame,
                &(struct payload){
                    .data = update.data, .len = update.len, .fds = &keyboard, .fd_count = lends });
    viewer->version = pane->version;
    viewer->clipboard_id = pane->clipboard_id;
    viewer->sent_ms = clock_monotonic_ms();
    viewer->echo_frames -= viewer->echo_frames > 0;
    viewer->awaited = true;
    timer_stop(&viewer->due);
}

static void offer_frame(void *data)
{
    struct viewer *viewer = data;
    struct pane *pane = viewer->pane;
    if (viewer->awaited || viewer->version == pane->version ||
        (term_info(pane->term).modes & TERM_SYNCHRONIZED))
        return;
    int64_t now_ms = clock_monotonic_ms();
    int64_t flood_ends_ms = MIN(pane->flood_ms + FLOOD_PAUSE_MS, viewer->sent_ms + FLOOD_FRAME_MS);
    int64_t wait_ms = MAX(viewer->sent_ms + FRAME_MS, flood_ends_ms) - now_ms;
    if (wait_ms <= 0 || viewer->echo_frames)
        send_frame(viewer, false);
    else if (!timer_pending(&viewer->due))
        timer_start(&viewer->due, pane->supervisor->loop, wait_ms, offer_frame, viewer);
}

static void changed(struct pane *pane)
{
    pane->version++;
    for (struct viewer *viewer = pane->viewers; viewer; viewer = viewer->next)
        offer_frame(viewer);
}

/* A program that asks without ever reading must not fill our memory with answers. */
static void on_reply(void *data, const char *bytes, size_t len)
{
    struct pane *pane = data;
    int64_t second = clock_monotonic_ms() / 1000;
    if (second != pane->reply_second)
        pane->reply_bytes = 0;
    pane->reply_second = second;
    pane->reply_bytes += len;
    if (pane->reply_bytes <= REPLY_BYTES_A_SECOND)
        buf_add(&pane->replies, bytes, len);
}

static void on_frame(void *data)
{
    struct pane *pane = data;
    timer_stop(&pane->frame_timeout);
    changed(pane);
}

static void on_attention(void *data, const char *text)
{
    activity_attention(data, text);
}

static void on_clipboard(void *data, const char *text, size_t len)
{
    struct pane *pane = data;
    buf_clear(&pane->clipboard);
    buf_add(&pane->clipboard, text, len);
    pane->clipboard_id++;
}

struct pane *pane_new(struct supervisor *supervisor, struct job *job)
{
    static const struct term_ops ops = { on_reply, on_frame, on_attention, on_clipboard };
    struct pane *pane = xcalloc(1, sizeof *pane);
    pane->supervisor = supervisor;
    pane->job = job;
    pane->version = 1;
    pane->term = term_new(job->size.ws_col, job->size.ws_row, TERM_SCROLLBACK_ROWS);
    term_set_ops(pane->term, &ops, pane);
    tape_open(&pane->tape, supervisor, job, pane->term);
    return pane;
}

void pane_free(struct pane *pane)
{
    tape_close(&pane->tape);
    term_end_frame(pane->term);
    while (pane->viewers) {
        send_frame(pane->viewers, true);
        viewer_remove(pane->viewers);
    }
    timer_stop(&pane->activity.check);
    timer_stop(&pane->frame_timeout);
    timer_stop(&pane->resume);
    term_free(pane->term);
    buf_clear(&pane->clipboard);
    free(pane);
}

static void give_up_on_frame(void *data)
{
    struct pane *pane = data;
    term_end_frame(pane->term);
    changed(pane);
}

void pane_output(struct pane *pane, const char *data, size_t len)
{
    term_feed(pane->term, data, len);
    if (pane->replies.len)
        job_write(pane->job, pane->replies.data, pane->replies.len);
    buf_clear(&pane->replies);

    if (len >= FLOOD_BYTES)
        pane->flood_ms = clock_monotonic_ms();
    if ((term_info(pane->term).modes & TERM_SYNCHRONIZED) && !timer_pending(&pane->frame_timeout))
        timer_start(&pane->frame_timeout, pane->supervisor->loop, FRAME_TIMEOUT_MS,
                    give_up_on_frame, pane);
    changed(pane);
    tape_output(&pane->tape, JOB_TERMINAL, data, len);
    activity_note_output(pane);
}

void pane_resized(struct pane *pane)
{
    term_resize(pane->term, pane->job->size.ws_col, pane->job->size.ws_row);
    pane->activity.stirred_ms = clock_monotonic_ms();
    changed(pane);
    tape_resize(&pane->tape, pane->job);
}

void pane_settle_clipboard(struct pane *pane, uint64_t id, bool allowed)
{
    if (id != pane->clipboard_id || !pane->clipboard.len)
        return;
    cJSON *fields = cJSON_CreateObject();
    json_set_str(fields, "decision", allowed ? "allow" : "deny");
    json_set_int(fields, "bytes", (int64_t)pane->clipboard.len);
    events_append(pane->supervisor->session->dir_fd, "clipboard", fields);
    buf_clear(&pane->clipboard);
    pane->clipboard_id++;
    changed(pane);
}

void viewer_add(struct pane *pane, struct client *client)
{
    struct viewer *viewer = xcalloc(1, sizeof *viewer);
    viewer->pane = pane;
    viewer->client = client;
    viewer->echo_frames = ECHO_FRAMES;
    LL_PREPEND(pane->viewers, viewer);
    offer_frame(viewer);
}

void viewer_remove(struct viewer *viewer)
{
    timer_stop(&viewer->due);
    LL_DELETE(viewer->pane->viewers, viewer);
    free(viewer);
}

void viewer_acknowledge(struct viewer *viewer)
{
    viewer->awaited = false;
    offer_frame(viewer);
}

void viewer_resize(struct viewer *viewer, struct winsize size)
{
    struct job *job = viewer->pane->job;
    viewer->size = size;
    if (size.ws_col && (size.ws_col != job->size.ws_col || size.ws_row != job->size.ws_row))
        job_resize(job, size);
}

static void resume(void *data)
{
    job_signal(((struct pane *)data)->job, SIGCONT);
}

static bool holds_control_z(const char *data, size_t len)
{
    static const char *const forms[] = { "\x1a", "\033[122;5u", "\033[27;5;122~" };
    for (size_t i = 0; i < ARRAY_LEN(forms); i++)
        if (memmem(data, len, forms[i], strlen(forms[i])))
            return true;
    return false;
}

void viewer_typed(struct viewer *viewer, const char *data, size_t len)
{
    struct pane *pane = viewer->pane;
    viewer_resize(viewer, viewer->size);
    viewer->echo_frames = ECHO_FRAMES;
    pane->activity.stirred_ms = clock_monotonic_ms();
    /* An agent that suspends itself waits for SIGCONT, and there is no shell here to send it. */
    if (len && holds_control_z(data, len))
        timer_start(&pane->resume, pane->supervisor->loop, RESUME_MS, resume, pane);
    offer_frame(viewer); /* the echo may have come first */
}

int viewer_input(struct viewer *viewer, const char *data, size_t len)
{
    viewer_typed(viewer, data, len);
    viewer->inputs++;
    return job_write(viewer->pane->job, data, len);
}
