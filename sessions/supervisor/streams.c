/* A job's bytes. Output passes the services on its way to the launcher, and a launcher that does
 * not read holds the job up, as a full pipe would. */
#include <fcntl.h>
#include <poll.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "sessions/supervisor/core.h"

#define CHUNK_BYTES (64 << 10)
#define TYPED_MAX (16 << 20)
#define LAST_OUTPUT_MAX (4 << 20) /* a process that outlives the job may never stop writing */

static void update_watches(struct stream *stream)
{
    struct task *task = stream->task;
    uint32_t events = stream->backlog.len ? 0 : EPOLLIN;
    if (task->typed.len)
        events |= EPOLLOUT;
    watch_change(&stream->source, stream->ended ? 0 : events);
    watch_change(&stream->sink, stream->backlog.len ? EPOLLOUT : 0);
    watch_change(&task->keyboard, task->typed.len > CHUNK_BYTES ? 0 : EPOLLIN);
}

static void close_watched(struct watch *watch, int *fd)
{
    watch_stop(watch);
    drop_fd(fd);
}

/* Returns how much is off our hands. A reader that has left breaks the job's pipe in turn. */
static size_t write_sink(struct stream *stream, const char *data, size_t len)
{
    ssize_t written = stream->sink_fd < 0 ? (ssize_t)len : write(stream->sink_fd, data, len);
    if (written >= 0 || errno == EAGAIN)
        return (size_t)MAX(written, 0);
    close_watched(&stream->sink, &stream->sink_fd);
    if (stream->kind != JOB_TERMINAL)
        close_watched(&stream->source, &stream->source_fd);
    return len;
}

static void flush_backlog(struct stream *stream)
{
    if (stream->backlog.len)
        buf_consume(&stream->backlog,
                    write_sink(stream, stream->backlog.data, stream->backlog.len));
    if (stream->backlog.len)
        return;
    buf_clear(&stream->backlog);
    if (stream->source_fd < 0)
        close_watched(&stream->sink, &stream->sink_fd);
}

static size_t read_source(struct stream *stream)
{
    char data[CHUNK_BYTES];
    ssize_t got = stream->source_fd < 0 ? 0 : read(stream->source_fd, data, sizeof data);
    if (got == 0 || (got < 0 && errno != EAGAIN)) {
        stream->ended = true;
        if (stream->kind != JOB_TERMINAL) /* closing a master would hang the job up */
            close_watched(&stream->source, &stream->source_fd);
    }
    if (got <= 0)
        return 0;
    struct supervisor *supervisor = stream->task->supervisor;
    size_t len = (size_t)got, taken = stream->backlog.len ? 0 : write_sink(stream, data, len);
    if (taken < len)
        buf_add(&stream->backlog, data + taken, len - taken);
    EACH_SERVICE(supervisor, output, STATE(supervisor), &stream->task->job, stream->kind, data,
                 len);
    return len;
}

static void write_typed(struct task *task)
{
    ssize_t written = write(task->streams[0].source_fd, task->typed.data, task->typed.len);
    if (written > 0)
        buf_consume(&task->typed, (size_t)written);
    if (!task->typed.len || (written < 0 && errno != EAGAIN))
        buf_clear(&task->typed);
}

static void source_ready(void *data, uint32_t events)
{
    struct stream *stream = data;
    if (events & EPOLLOUT)
        write_typed(stream->task);
    if (events & ~(uint32_t)EPOLLOUT && read_source(stream) == 0)
        flush_backlog(stream);
    update_watches(stream);
}

static void sink_ready(void *data, uint32_t events)
{
    (void)events;
    flush_backlog(data);
    update_watches(data);
}

static void keyboard_ready(void *data, uint32_t events)
{
    (void)events;
    struct task *task = data;
    char keys[4096];
    ssize_t got = read(task->keyboard_fd, keys, sizeof keys);
    if (got > 0)
        job_write(&task->job, keys, (size_t)got);
    else
        close_watched(&task->keyboard, &task->keyboard_fd);
}

int job_write(struct job *job, const void *data, size_t len)
{
    struct task *task = (struct task *)job;
    if (!job->terminal || task->streams[0].source_fd < 0 || task->streams[0].ended)
        return -EPIPE;
    if (task->typed.len + len > TYPED_MAX)
        return -ENOBUFS;
    bool idle = !task->typed.len;
    buf_add(&task->typed, data, len);
    if (idle)
        write_typed(task);
    update_watches(&task->streams[0]);
    return 0;
}

int job_keyboard(const struct job *job)
{
    const struct task *task = (const struct task *)job;
    return job->terminal && !task->typed.len ? task->streams[0].source_fd : -1;
}

void job_resize(struct job *job, struct winsize size)
{
    struct task *task = (struct task *)job;
    if (!job->terminal || !task->started || job->exited ||
        memcmp(&job->size, &size, sizeof size) == 0)
        return;
    job->size = size;
    ioctl(task->streams[0].source_fd, TIOCSWINSZ, &size);
    EACH_SERVICE(task->supervisor, resized, STATE(task->supervisor), job);
}

void streams_start(struct task *task)
{
    struct loop *loop = task->supervisor->loop;
    for (size_t i = 0; i < ARRAY_LEN(task->streams); i++) {
        struct stream *stream = &task->streams[i];
        if (stream->source_fd >= 0 && io_set_nonblocking(stream->source_fd) == 0)
            watch_start(&stream->source, loop, stream->source_fd, EPOLLIN, source_ready, stream);
        if (stream->sink_fd >= 0 && io_set_nonblocking(stream->sink_fd) == 0)
            watch_start(&stream->sink, loop, stream->sink_fd, 0, sink_ready, stream);
    }
    if (task->keyboard_fd >= 0)
        watch_start(&task->keyboard, loop, task->keyboard_fd, EPOLLIN, keyboard_ready, task);
}

void streams_finish(struct task *task)
{
    close_watched(&task->keyboard, &task->keyboard_fd);
    for (size_t i = 0; i < ARRAY_LEN(task->streams); i++) {
        struct stream *stream = &task->streams[i];
        for (size_t total = 0, got = task->started; got && total < LAST_OUTPUT_MAX; total += got)
            got = read_source(stream);
        close_watched(&stream->source, &stream->source_fd);
        flush_backlog(stream);
        update_watches(stream);
    }
    buf_clear(&task->typed);
}

void streams_flush_all(struct supervisor *supervisor)
{
    for (;;) {
        AUTO_FREE struct pollfd *waiting = NULL;
        size_t count = 0;
        for (size_t i = 0; i < supervisor->core->task_count * 2; i++) {
            struct stream *stream = &supervisor->core->tasks[i / 2]->streams[i % 2];
            flush_backlog(stream);
            if (stream->backlog.len)
                *ARRAY_PUSH(waiting, count) = (struct pollfd){ stream->sink_fd, POLLOUT, 0 };
        }
        if (!count)
            return;
        poll(waiting, count, -1);
    }
}
