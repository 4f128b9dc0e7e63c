/* Records the jobs that have no emulated terminal (service_term.c records the others), and has the
 * event log compressed as it grows. */
#include <utlist.h>

#include "engine/base/clock.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/spawn.h"
#include "sessions/store/events.h"
#include "sessions/supervisor/tape.h"

#define PACK_INTERVAL_MS 60000

struct taped_job {
    const struct job *job;
    struct tape tape;
    struct taped_job *next;
};

struct record_service {
    struct supervisor *supervisor;
    struct taped_job *jobs;
    int64_t packed_ms;
    pid_t packer;
};

static int on_plan(void *state, struct supervisor *supervisor, struct error *err)
{
    (void)err;
    *(struct record_service *)state =
        (struct record_service){ .supervisor = supervisor, .packed_ms = clock_monotonic_ms() };
    return 0;
}

static struct taped_job *find(const struct record_service *service, const struct job *job)
{
    struct taped_job *taped = NULL;
    LL_SEARCH_SCALAR(service->jobs, taped, job, job);
    return taped;
}

static void on_job_started(void *state, struct job *job)
{
    struct record_service *service = state;
    if (job->emulated)
        return;
    struct taped_job *taped = xcalloc(1, sizeof *taped);
    taped->job = job;
    tape_open(&taped->tape, service->supervisor, job, NULL);
    LL_PREPEND(service->jobs, taped);
}

static void packer_done(void *data, int status)
{
    (void)status; /* the log is whole either way */
    ((struct record_service *)data)->packer = 0;
}

/* Output is the cue, so that an idle session needs no timer. */
static void pack_now_and_then(struct record_service *service)
{
    int64_t now_ms = clock_monotonic_ms();
    if (service->packer > 0 || now_ms - service->packed_ms < PACK_INTERVAL_MS)
        return;
    service->packed_ms = now_ms;
    int dir_fd = service->supervisor->session->dir_fd;
    service->packer = fork();
    if (service->packer == 0) {
        io_close_others(&dir_fd, 1);
        _exit(events_pack(dir_fd) < 0);
    }
    if (service->packer > 0)
        supervisor_watch_child(service->supervisor, service->packer, packer_done, service);
}

static void on_output(void *state, struct job *job, enum job_stream stream, const char *data,
                      size_t len)
{
    struct taped_job *taped = find(state, job);
    if (taped)
        tape_output(&taped->tape, stream, data, len);
    pack_now_and_then(state);
}

static void on_resized(void *state, struct job *job)
{
    struct taped_job *taped = find(state, job);
    if (taped)
        tape_resize(&taped->tape, job);
}

static void finish(struct record_service *service, struct taped_job *taped)
{
    tape_close(&taped->tape);
    LL_DELETE(service->jobs, taped);
    free(taped);
}

static void on_job_exited(void *state, struct job *job)
{
    struct taped_job *taped = find(state, job);
    if (taped)
        finish(state, taped);
}

static void on_stop(void *state)
{
    struct record_service *service = state;
    while (service->jobs)
        finish(service, service->jobs);
    if (service->packer > 0) {
        supervisor_watch_child(service->supervisor, service->packer, NULL, NULL);
        spawn_wait(service->packer);
    }
    events_pack(service->supervisor->session->dir_fd);
}

const struct service service_record = {
    .state_size = sizeof(struct record_service),
    .plan = on_plan,
    .job_started = on_job_started,
    .output = on_output,
    .resized = on_resized,
    .job_exited = on_job_exited,
    .stop = on_stop,
};
