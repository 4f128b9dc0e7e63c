/* One request to the worker: its output, its calls, its limits, and what it wrote. */
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include "engine/base/clock.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"
#include "engine/base/units.h"
#include "sessions/code/state.h"

struct conversation {
    struct guest *guest;
    struct guest_result *result; /* NULL: output is left for the next run */
    struct patience patience;
    uint64_t output_left;
    bool closed[2];
};

/* Reads stdout (0) or stderr (1): once, or with `all` until nothing waits. */
static int read_output(struct conversation *talk, size_t stream, bool all)
{
    const struct guest *guest = talk->guest;
    char bytes[64 << 10];
    for (bool more = talk->result; more;) {
        ssize_t got =
            read(stream ? guest->worker->err_fd : guest->worker->out_fd, bytes, sizeof bytes);
        talk->closed[stream] = got == 0;
        if (got <= 0)
            break;
        size_t len = MIN((size_t)got, talk->output_left);
        talk->output_left -= len;
        /* A slow reader is not the guest's fault. */
        int64_t before_ms = clock_monotonic_ms();
        if (guest->options.output)
            guest->options.output(guest->options.data, (int)stream + 1, bytes, len);
        else
            buf_add(stream ? &talk->result->err : &talk->result->out, bytes, len);
        talk->patience.deadline_ms += clock_monotonic_ms() - before_ms;
        if (len < (size_t)got)
            return -EFBIG;
        more = all;
    }
    return 0;
}

static int drain(struct conversation *talk)
{
    int result = read_output(talk, 0, true);
    return result < 0 ? result : read_output(talk, 1, true);
}

static int wait_for_bytes(struct conversation *talk)
{
    struct interpreter *worker = talk->guest->worker;
    struct pollfd watched[] = {
        { talk->closed[0] || !talk->result ? -1 : worker->out_fd, POLLIN, 0 },
        { talk->closed[1] || !talk->result ? -1 : worker->err_fd, POLLIN, 0 },
        { worker->control_fd, POLLIN, 0 },
        { worker->pidfd, POLLIN, 0 },
        { talk->patience.cancel_fd, POLLIN, 0 },
    };
    int64_t left = talk->patience.deadline_ms - clock_monotonic_ms();
    if (left <= 0)
        return -ETIMEDOUT;
    poll(watched, ARRAY_LEN(watched), (int)MIN(left, INT_MAX));
    if (watched[4].revents)
        return -ECANCELED;
    for (size_t stream = 0; stream < 2; stream++)
        if (watched[stream].revents && read_output(talk, stream, false) < 0)
            return -EFBIG;
    return watched[2].revents ? interpreter_receive(worker) : watched[3].revents ? -ECHILD : 0;
}

static int serve(struct conversation *talk, struct buf *answer)
{
    struct interpreter *worker = talk->guest->worker;
    for (int result;;) {
        struct frame frame;
        ssize_t size = wire_parse(worker->inbox.data, worker->inbox.len, &frame);
        if (size == 0) {
            if ((result = wait_for_bytes(talk)) < 0)
                return result;
            continue;
        }
        /* A guest says one thing, then waits. */
        if (size != (ssize_t)worker->inbox.len)
            return -EPROTO;
        if (frame.kind == WIRE_DONE) {
            buf_add(answer, frame.data, frame.len);
            buf_truncate(&worker->inbox, 0);
            return drain(talk);
        }
        AUTO_BUF struct buf reply = { 0 };
        int kind =
            talk->result ? guest_serve_call(talk->guest, &frame, &talk->patience, &reply) : -EPROTO;
        buf_truncate(&worker->inbox, 0);
        result = kind < 0 ? kind
                          : interpreter_send(worker, (char)kind, buf_str(&reply), reply.len, NULL,
                                             talk->patience);
        if (result < 0)
            return result;
    }
}

/* How the worker ended, which is known as long as its parent has not collected it. */
static void add_cause(const struct guest *guest, struct buf *out)
{
    char path[32];
    snprintf(path, sizeof path, "%d/stat", guest->worker->inner_pid);
    AUTO_BUF struct buf stat = { 0 };
    AUTO_FD int fd = tree_open(guest->proc_fd, path, O_RDONLY, 0);
    io_read_all(fd, &stat, 4096);
    const char *last = strrchr(buf_str(&stat), ' ');
    int status = last ? (int)strtol(last, NULL, 10) : 0;
    if (WIFSIGNALED(status) && sigabbrev_np(WTERMSIG(status)))
        buf_printf(out, " (SIG%s)", sigabbrev_np(WTERMSIG(status)));
    else if (WEXITSTATUS(status))
        buf_printf(out, " (status %d)", WEXITSTATUS(status));
}

static int explain_failure(struct guest *guest, int code, struct error *err)
{
    eventfd_t count;
    switch (code) {
    case ETIMEDOUT:
        return error_say(err, code, "the code passed its time limit of %s",
                         units_duration(guest->timeout_ms).text);
    case ECANCELED:
        eventfd_read(guest->cancel_fd, &count);
        return error_say(err, code, "the run was cancelled");
    case EFBIG:
        return error_say(err, code, "the code passed its output limit of %s",
                         units_size(guest->options.output_bytes).text);
    case EPROTO:
        return error_say(err, code, "the interpreter sent garbage on its control channel");
    default:
        break;
    }
    AUTO_BUF struct buf cause = { 0 };
    add_cause(guest, &cause);
    if (session_reload(guest->session, NULL) == 0 && guest->session->reason)
        return error_say(err, EPIPE, "the guest's sandbox ended: %s", guest->session->reason);
    return error_say(err, ECHILD, "the interpreter crashed or was killed%s", buf_str(&cause));
}

int guest_converse(struct guest *guest, char kind, const char *data, size_t len,
                   struct guest_result *result, struct buf *answer, struct error *err)
{
    if (!guest->worker)
        return error_say(err, EOWNERDEAD,
                         "the interpreter is gone; restore a snapshot, or the start");
    uint64_t limit_ms = guest->timeout_ms ? guest->timeout_ms : INT64_MAX / 2;
    struct conversation talk = {
        .guest = guest,
        .result = result,
        .patience = { clock_monotonic_ms() + (int64_t)limit_ms, guest->cancel_fd },
        .output_left = guest->options.output_bytes,
    };
    int outcome = interpreter_send(guest->worker, kind, data, len, NULL, talk.patience);
    if (outcome == 0 && (outcome = serve(&talk, answer)) == 0)
        return 0;
    drain(&talk);
    outcome = explain_failure(guest, -outcome, err);
    guest_stop_worker(guest);
    return outcome;
}

int guest_run(struct guest *guest, const char *code, size_t len, struct guest_result *result,
              struct error *err)
{
    result->exit_code = -1;
    if (len > WIRE_MAX_BYTES)
        return error_say(err, E2BIG, "the code is longer than %s", units_size(WIRE_MAX_BYTES).text);
    AUTO_BUF struct buf answer = { 0 };
    int outcome = guest_converse(guest, WIRE_RUN, code, len, result, &answer, err);
    if (outcome == 0)
        result->exit_code = (int)(strtoul(buf_str(&answer), NULL, 10) & 0xff);
    return outcome;
}

void guest_result_clear(struct guest_result *result)
{
    buf_clear(&result->out);
    buf_clear(&result->err);
}

void guest_cancel(struct guest *guest)
{
    eventfd_write(guest->cancel_fd, 1);
}

int guest_list_output(struct guest *guest, struct guest_files *files, struct error *err)
{
    AUTO_IMAGE struct image now = { 0 };
    int result = image_list(&now, guest->place_fds[PLACE_OUTPUT], err);
    for (size_t i = 0; i < now.count && result == 0; i++) {
        const struct image_entry *entry = &now.entries[i];
        const struct image_entry *first = image_find(&guest->listed, entry->path);
        if (S_ISREG(entry->mode) && !(first && image_same_stamp(first, entry)))
            *ARRAY_PUSH(files->items, files->count) =
                (struct guest_file){ xstrdup(entry->path), entry->size };
    }
    return result;
}

void guest_files_clear(struct guest_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    free(files->items);
    *files = (struct guest_files){ 0 };
}

int guest_read_output(struct guest *guest, const char *path, struct buf *out, size_t limit,
                      struct error *err)
{
    return tree_read_file(guest->place_fds[PLACE_OUTPUT], path, out, limit, err);
}
