/* Connections to the supervisor, and the way from a request to its handler. */
#include <fcntl.h>
#include <sys/socket.h>
#include <utlist.h>

#include "engine/base/mem.h"
#include "sessions/supervisor/core.h"

void client_send(struct client *client, cJSON *json, const struct payload *payload)
{
    channel_send(client->channel, json, payload);
}

void client_ok(struct client *client, cJSON *json, const struct payload *payload)
{
    json = json ? json : cJSON_CreateObject();
    json_set_str(json, "op", "ok");
    client_send(client, json, payload);
}

void client_fail(struct client *client, const struct error *err)
{
    client_send(client, message_error(err), NULL);
}

void supervisor_broadcast(struct supervisor *supervisor, cJSON *json)
{
    struct client *client = NULL;
    DL_FOREACH (supervisor->core->clients, client)
        if (client->subscribed)
            client_send(client, cJSON_Duplicate(json, true), NULL);
    cJSON_Delete(json);
}

size_t supervisor_subscribers(const struct supervisor *supervisor)
{
    size_t count = 0;
    struct client *client = NULL;
    DL_FOREACH (supervisor->core->clients, client)
        count += client->subscribed;
    return count;
}

static const struct request_handler *find_handler(const struct request_handler *row, const char *op)
{
    for (; row && row->op; row++)
        if (str_eq(row->op, op))
            return row;
    return NULL;
}

static void dispatch(void *data, struct message *request)
{
    struct client *client = data;
    struct supervisor_core *core = client->supervisor->core;
    void *state = client->supervisor;
    const struct request_handler *handler = find_handler(core_requests, request->op);
    for (size_t i = 0; !handler && i < core->planned; i++) {
        handler = find_handler(services[i]->requests, request->op);
        state = core->states[i];
    }
    struct error err = { 0 };
    int result = handler ? handler->handle(state, client, request, &err)
                         : error_say(&err, ENOSYS, "this session does not know the request '%s'",
                                     request->op);
    if (result < 0 && !err.code)
        error_set(&err, -result, "the request '%s' failed", request->op);
    if (result < 0)
        client_fail(client, &err);
}

static void closed(void *data)
{
    struct client *client = data;
    struct supervisor *supervisor = client->supervisor;
    DL_DELETE(supervisor->core->clients, client);
    if (client == supervisor->core->launcher) {
        supervisor->core->launcher = NULL;
        if (!supervisor->core->task_count)
            supervisor_fail(supervisor, &(struct error){ .code = EPIPE });
    }
    EACH_SERVICE(supervisor, client_closed, STATE(supervisor), client);
    jobs_forget_client(supervisor, client);
    freeze_release(supervisor, client);
    channel_free(client->channel);
    free(client);
}

struct client *supervisor_adopt(struct supervisor *supervisor, int fd)
{
    static const struct channel_ops ops = { dispatch, closed };
    struct client *client = xcalloc(1, sizeof *client);
    client->supervisor = supervisor;
    client->awaited_job = -1;
    client->channel = channel_new(supervisor->loop, fd, &ops, client);
    DL_APPEND(supervisor->core->clients, client);
    return client;
}

static void accept_client(void *data, uint32_t events)
{
    (void)events;
    struct supervisor *supervisor = data;
    int fd = accept4(supervisor->core->listener.fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0)
        supervisor_adopt(supervisor, fd);
}

int clients_listen(struct supervisor *supervisor, struct error *err)
{
    int fd = session_listen(supervisor->session, err);
    if (fd < 0)
        return fd;
    /* Nobody else is served until the first job runs. */
    return watch_start(&supervisor->core->listener, supervisor->loop, fd, 0, accept_client,
                       supervisor);
}

void clients_stop_listening(struct supervisor *supervisor)
{
    struct watch *listener = &supervisor->core->listener;
    watch_stop(listener);
    if (listener->fd >= 0)
        unlinkat(supervisor->session->dir_fd, "socket", 0);
    drop_fd(&listener->fd);
}
