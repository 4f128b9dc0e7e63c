/* Setting the gateway up, and its loop. The supervisor sends `serve {source, target, hidden,
 * mounts, secret, rules}` first, then `grants {grants, revoked}` whenever those change, and the
 * verdicts of engine/gate/approval.h. The gateway reports `refused {request}`. */
#include "engine/gate/files/gateway.h"

#include <linux/fuse.h>
#include <poll.h>
#include <sched.h>

#include "engine/base/clock.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/gate/files/hold.h"
#include "engine/gate/files/host.h"
#include "engine/gate/files/ops.h"
#include "engine/gate/files/saves.h"

#define REQUEST_BYTES (GATEWAY_IO_BYTES + 4096)

/* A busy program's next request comes sooner than a sleeping gateway wakes. */
#define SPIN_NS 50000
/* How long requests are served in a row before the supervisor and the host are heard. */
#define BATCH_NS 500000

static void op_init(void *data, struct fuse_conn_info *connection)
{
    (void)data;
    connection->want = connection->capable &
                       (FUSE_CAP_ASYNC_READ | FUSE_CAP_POSIX_LOCKS | FUSE_CAP_FLOCK_LOCKS |
                        FUSE_CAP_ATOMIC_O_TRUNC | FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_READDIRPLUS |
                        FUSE_CAP_PARALLEL_DIROPS | FUSE_CAP_SPLICE_WRITE);
    connection->max_write = GATEWAY_IO_BYTES;
    connection->max_background = 64;
}

static void node_dropping(void *data, struct node *node)
{
    struct gateway *gateway = data;
    while (node->handles)
        handle_close(gateway, node->handles);
    host_unwatch(gateway, node);
    if (node->lookups && !gateway->done)
        host_expire(gateway, node); /* evicted: the kernel is to ask, and hear ESTALE */
}

static void on_message(void *data, struct message *message)
{
    struct gateway *gateway = data;
    if (str_eq(message->op, "verdict")) {
        hold_verdict(gateway, json_int(message->json, "tag", 0), json_bool(message->json, "allow"));
    } else if (str_eq(message->op, "grants")) {
        grants_clear(&gateway->grants);
        grants_add_json(&gateway->grants, json_get(message->json, "grants"));
        if (json_bool(message->json, "revoked"))
            saves_forget(gateway);
    }
}

static void on_closed(void *data)
{
    struct gateway *gateway = data;
    gateway->done = true;
}

/* Makes the setup's paths, which are relative to the root, relative to the base. */
static void read_paths(const struct gateway *gateway, const cJSON *setup, const char *key,
                       struct strv *out)
{
    AUTO_STRV struct strv paths = { 0 };
    json_strv(setup, key, &paths);
    for (size_t i = 0; i < paths.count; i++)
        strv_add_owned(out, path_join(node_name(gateway->nodes.root), paths.items[i]));
    strv_sort(out);
}

static int open_root(struct gateway *gateway, const cJSON *setup, struct error *err)
{
    const char *given = json_str(setup, "source", "");
    AUTO_FREE char *source = realpath(given, NULL);
    struct stat st;
    if (!source || stat(source, &st) < 0)
        return error_set(err, errno, "cannot open '%s'", given);
    bool directory = S_ISDIR(st.st_mode);
    AUTO_FREE char *source_base = directory ? xstrdup(source) : path_parent(source);
    gateway->base_fd = open(source_base, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (gateway->base_fd < 0)
        return error_set(err, errno, "cannot open '%s'", source_base);
    gateway->root = xstrdup(json_str(setup, "target", source));
    gateway->base = directory ? xstrdup(gateway->root) : path_parent(gateway->root);
    gateway->nodes =
        (struct nodes){ .max_files = NODES_MAX_FILES, .dropping = node_dropping, .data = gateway };
    nodes_init(&gateway->nodes, directory ? "" : path_name(source), &st);

    read_paths(gateway, setup, "hidden", &gateway->hidden);
    read_paths(gateway, setup, "mounts", &gateway->mounts);
    read_paths(gateway, setup, "secret", &gateway->secret);
    rules_add_json(&gateway->rules, json_get(setup, "rules"));
    return 0;
}

static int start_fuse(struct gateway *gateway, int fuse_fd, struct error *err)
{
    struct fuse_lowlevel_ops ops = { .init = op_init };
    ops_browse(&ops);
    ops_contents(&ops);
    ops_names(&ops);
    ops_attributes(&ops);
    ops_locks(&ops);

    char program[] = "holdfast-files", *argv[] = { program, NULL };
    struct fuse_args args = FUSE_ARGS_INIT(1, argv);
    gateway->fuse = fuse_session_new(&args, &ops, sizeof ops, gateway);
    fuse_opt_free_args(&args);
    /* With a name of this form, libfuse adopts a device that is already mounted. */
    AUTO_FREE char *device = xasprintf("/dev/fd/%d", fuse_fd);
    if (!gateway->fuse || fuse_session_mount(gateway->fuse, device) < 0)
        return error_say(err, EIO, "libfuse refused the mounted device");
    return io_set_nonblocking(fuse_fd);
}

/* Whether the grants could decide this request, so that a revocation must be heard first. */
static bool is_judged(const struct gateway *gateway, const struct fuse_in_header *header)
{
    switch (header->opcode) {
    case FUSE_OPEN:
        return gateway->secret.count ||
               ((const struct fuse_open_in *)(header + 1))->flags & (O_ACCMODE | O_TRUNC);
    case FUSE_CREATE:
    case FUSE_MKNOD:
    case FUSE_MKDIR:
    case FUSE_SYMLINK:
    case FUSE_LINK:
    case FUSE_UNLINK:
    case FUSE_RMDIR:
    case FUSE_RENAME:
    case FUSE_RENAME2:
    case FUSE_SETATTR:
    case FUSE_SETXATTR:
    case FUSE_REMOVEXATTR:
        return true;
    default:
        return false;
    }
}

static void handle_request(struct gateway *gateway, const struct fuse_buf *request)
{
    const struct fuse_in_header *header = request->mem;
    if (header->opcode == FUSE_INTERRUPT) {
        hold_interrupt(gateway, ((const struct fuse_interrupt_in *)(header + 1))->unique);
        return;
    }
    struct pollfd news = { .fd = channel_fd(gateway->supervisor), .events = POLLIN };
    while (!gateway->done && is_judged(gateway, header) && poll(&news, 1, 0) > 0)
        loop_once(gateway->loop, 0);
    if (gateway->done)
        return;
    gateway->request = request;
    fuse_session_process_buf(gateway->fuse, request);
    gateway->request = NULL;
    nodes_trim(&gateway->nodes);
}

/* Returns whether more requests may be waiting. */
static bool serve_batch(struct gateway *gateway, void *space)
{
    int64_t start_ns = clock_ns(CLOCK_MONOTONIC), busy_ns = start_ns;
    while (!gateway->done) {
        ssize_t got = read(fuse_session_fd(gateway->fuse), space, REQUEST_BYTES);
        if (got > 0)
            handle_request(gateway, &(struct fuse_buf){ .size = (size_t)got, .mem = space });
        else if (errno != EAGAIN && errno != EINTR && errno != ENOENT)
            gateway->done = true; /* unmounted */
        else
            sched_yield();
        int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (got > 0)
            busy_ns = now_ns;
        if (now_ns - busy_ns > SPIN_NS)
            return false;
        if (now_ns - start_ns > BATCH_NS)
            return true;
    }
    return false;
}

static void wake_up(void *data, uint32_t events)
{
    (void)data;
    (void)events;
}

static void serve(struct gateway *gateway)
{
    AUTO_FREE void *space = xmalloc(REQUEST_BYTES);
    struct watch device = { 0 };
    watch_start(&device, gateway->loop, fuse_session_fd(gateway->fuse), EPOLLIN, wake_up, NULL);
    for (bool busy = false; !gateway->done;) {
        loop_once(gateway->loop, busy ? 0 : -1);
        busy = serve_batch(gateway, space);
    }
    watch_stop(&device);
}

static void gateway_clear(struct gateway *gateway)
{
    gateway->done = true;
    hold_clear(gateway);
    listings_close(gateway);
    free(take_ptr(&gateway->saving.path));
    nodes_clear(&gateway->nodes);
    if (gateway->fuse)
        fuse_session_destroy(gateway->fuse);
    watch_stop(&gateway->inotify);
    channel_free(gateway->supervisor);
    loop_free(gateway->loop);
    strv_clear(&gateway->hidden);
    strv_clear(&gateway->mounts);
    strv_clear(&gateway->secret);
    rules_clear(&gateway->rules);
    grants_clear(&gateway->grants);
    free(gateway->io);
    free(gateway->root);
    free(gateway->base);
}

int gateway_run(int fuse_fd, int supervisor_fd, int proc_fd, struct error *err)
{
    static const struct channel_ops supervisor_ops = { on_message, on_closed };
    AUTO_MESSAGE struct message setup = { 0 };
    int result = channel_read(supervisor_fd, &setup);
    if (result < 0)
        return error_set(err, -result, "the file gateway heard nothing from the supervisor");
    struct loop *loop = loop_new();
    if (!loop)
        return error_set(err, errno, "cannot start the file gateway");

    __attribute__((cleanup(gateway_clear))) struct gateway gateway = { .loop = loop,
                                                                       .proc_fd = proc_fd,
                                                                       .uid = geteuid(),
                                                                       .gid = getegid(),
                                                                       .io = xmalloc(
                                                                           GATEWAY_IO_BYTES) };
    gateway.supervisor = channel_new(loop, supervisor_fd, &supervisor_ops, &gateway);
    if ((result = open_root(&gateway, setup.json, err)) < 0 ||
        (result = start_fuse(&gateway, fuse_fd, err)) < 0)
        return result;
    host_watch_init(&gateway);
    serve(&gateway);
    return 0;
}
