/* Gives each emulated job a pane, and speaks to attached clients (sessions/api/attach.h).
 *
 * A connection watches one job. It sends, without expecting a reply:
 *   attach job           an error comes back if that job has no terminal here
 *   frame_shown          it is ready for the next frame
 *   input                with bytes for the pty
 *   typed                with bytes that it has written there itself
 *   terminal_size cols rows
 *   terminal_colours foreground background
 *   settle_clipboard id allowed
 * and gets `frame` and at the job's end `last_frame`, each with an update as sessions/term/
 * snapshot.h makes it, and `clipboard` {id} with the held text, or with none.
 *
 * A frame may bring the pty's master, so that keys need not pass through here. To keep their order
 * it is good only until the viewer next sends `input`; `inputs` counts those times. */
#include <utlist.h>

#include "engine/base/mem.h"
#include "sessions/supervisor/pane.h"

struct term_service {
    struct supervisor *supervisor;
    struct pane *panes;
};

static struct pane *find_pane(const struct term_service *service, int64_t job)
{
    struct pane *pane = service->panes;
    while (pane && pane->job->id != job)
        pane = pane->next;
    return pane;
}

static struct viewer *find_viewer(const struct term_service *service, const struct client *client)
{
    struct viewer *viewer = NULL;
    for (struct pane *pane = service->panes; pane && !viewer; pane = pane->next)
        LL_SEARCH_SCALAR(pane->viewers, viewer, client, client);
    return viewer;
}

static int on_plan(void *state, struct supervisor *supervisor, struct error *err)
{
    (void)err;
    ((struct term_service *)state)->supervisor = supervisor;
    return 0;
}

static void on_job_started(void *state, struct job *job)
{
    struct term_service *service = state;
    if (!job->emulated)
        return;
    struct pane *pane = pane_new(service->supervisor, job);
    LL_PREPEND(service->panes, pane);
}

static void on_output(void *state, struct job *job, enum job_stream stream, const char *data,
                      size_t len)
{
    (void)stream;
    struct pane *pane = find_pane(state, job->id);
    if (pane)
        pane_output(pane, data, len);
}

static void on_resized(void *state, struct job *job)
{
    struct pane *pane = find_pane(state, job->id);
    if (pane)
        pane_resized(pane);
}

static void finish(struct term_service *service, struct pane *pane)
{
    activity_announce(pane);
    LL_DELETE(service->panes, pane);
    pane_free(pane);
}

static void on_job_exited(void *state, struct job *job)
{
    struct pane *pane = find_pane(state, job->id);
    if (pane)
        finish(state, pane);
}

static void on_client_closed(void *state, struct client *client)
{
    struct viewer *viewer = find_viewer(state, client);
    if (!viewer)
        return;
    struct pane *pane = viewer->pane;
    viewer_remove(viewer);
    if (pane->viewers)
        viewer_resize(pane->viewers, pane->viewers->size);
}

static void on_stop(void *state)
{
    struct term_service *service = state;
    while (service->panes)
        finish(service, service->panes);
}

static int on_attach(void *state, struct client *client, struct message *request, struct error *err)
{
    struct pane *pane = find_pane(state, json_int(request->json, "job", 0));
    if (!pane || find_viewer(state, client))
        return error_say(err, ENOTTY, "that command has no terminal to attach to");
    viewer_add(pane, client);
    return 0;
}

static int on_activity(void *state, struct client *client, struct message *request,
                       struct error *err)
{
    (void)request;
    (void)err;
    struct pane *pane = find_pane(state, 0);
    cJSON *reply = message_new("ok");
    json_set_str(reply, "state", "working"); /* a command without a terminal waits for nobody */
    client_ok(client, pane ? activity_describe(pane, reply) : reply, NULL);
    return 0;
}

static unsigned short size_field(const cJSON *json, const char *key, int max)
{
    return (unsigned short)MIN(MAX(json_int(json, key, 0), 2), max);
}

static int on_notice(void *state, struct client *client, struct message *notice, struct error *err)
{
    struct viewer *viewer = find_viewer(state, client);
    const cJSON *json = notice->json;
    if (!viewer)
        return 0; /* it crossed the last frame on its way */

    if (str_eq(notice->op, "frame_shown"))
        viewer_acknowledge(viewer);
    else if (str_eq(notice->op, "terminal_size"))
        viewer_resize(viewer,
                      (struct winsize){ .ws_col = size_field(json, "cols", TERM_MAX_COLS),
                                        .ws_row = size_field(json, "rows", TERM_MAX_ROWS) });
    else if (str_eq(notice->op, "terminal_colours"))
        term_set_colours(viewer->pane->term, (uint32_t)json_int(json, "foreground", 0),
                         (uint32_t)json_int(json, "background", 0));
    else if (str_eq(notice->op, "settle_clipboard"))
        pane_settle_clipboard(viewer->pane, (uint64_t)json_int(json, "id", 0),
                              json_bool(json, "allowed"));
    else if (str_eq(notice->op, "typed"))
        viewer_typed(viewer, notice->data, notice->len);
    else if (notice->len && viewer_input(viewer, notice->data, notice->len) == -ENOBUFS)
        supervisor_say(viewer->pane->supervisor,
                       "input was dropped: the command is not reading it");
    (void)err;
    return 0;
}

static const struct request_handler requests[] = {
    { "attach", on_attach },
    { "activity", on_activity },
    { "frame_shown", on_notice },
    { "input", on_notice },
    { "typed", on_notice },
    { "terminal_size", on_notice },
    { "terminal_colours", on_notice },
    { "settle_clipboard", on_notice },
    { 0 },
};

const struct service service_term = {
    .state_size = sizeof(struct term_service),
    .plan = on_plan,
    .job_started = on_job_started,
    .output = on_output,
    .resized = on_resized,
    .job_exited = on_job_exited,
    .requests = requests,
    .client_closed = on_client_closed,
    .stop = on_stop,
};
