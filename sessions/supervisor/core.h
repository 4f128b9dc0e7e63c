/* What the supervisor's own files share. Services see only service.h. */
#pragma once

#include "engine/base/buf.h"
#include "sessions/supervisor/service.h"

#define STATUS_KILLED 137

extern const struct service *const services[]; /* NULL-terminated */

/* Calls a hook of every service that has it; `...` are its arguments, where STATE is the state. */
#define EACH_SERVICE(supervisor, hook, ...)                                                        \
    for (size_t each_ = 0; each_ < (supervisor)->core->planned; each_++)                           \
        if (services[each_]->hook)                                                                 \
    services[each_]->hook(__VA_ARGS__)
#define STATE(supervisor) ((supervisor)->core->states[each_])

struct client {
    struct supervisor *supervisor;
    struct channel *channel;
    bool subscribed;
    bool awaits_end; /* of the session: it gets "ok" then */
    bool awaits_freeze;
    int awaited_job;    /* or -1 */
    uint64_t hold_turn; /* its place in the queue for a hold, or 0 */
    struct client *prev, *next;
};

/* One of a job's outputs, on its way to the services and to the launcher. */
struct stream {
    struct task *task;
    enum job_stream kind;
    int source_fd, sink_fd;
    bool ended; /* the source */
    struct watch source, sink;
    struct buf backlog; /* for the sink; the source is not read meanwhile */
};

/* A job, with what only the core needs. */
struct task {
    struct job job;
    struct supervisor *supervisor;
    struct client *owner; /* who started it, while connected */
    bool tied, sent, started, announced;
    int fds[MESSAGE_MAX_FDS]; /* the job's own descriptors, until init has them */
    size_t fd_count;
    struct stream streams[2];
    int keyboard_fd; /* the launcher's input to a pty that is not emulated */
    struct watch keyboard;
    struct buf typed; /* waiting for the pty */
};

struct watched_child {
    pid_t pid;
    void (*done)(void *data, int status);
    void *data;
    struct watched_child *next;
};

struct layer_handle {
    int layer, fd;
    bool merged; /* otherwise an fspick context */
};

struct supervisor_core {
    void **states;
    size_t planned; /* services whose `plan` was reached */
    struct channel *link;
    struct client *clients, *launcher;
    struct watched_child *children;
    struct watch listener, signals;

    struct task **tasks;
    size_t task_count;
    struct layer_handle *handles;
    size_t handle_count;

    bool was_listed;
    bool ending; /* no further job starts */
    bool over;   /* leave the loop */
    struct timer grace, patience;
    int forced_status; /* or -1 */
    struct error failure;

    bool paused, throttled, frozen;
    struct client *holder;
    bool hold_granted;
    uint64_t hold_turns;
    unsigned freezes_unanswered, freeze_tries, busy;
};

/* supervisor.c */
void supervisor_fail(struct supervisor *supervisor, const struct error *err);
void supervisor_stop(struct supervisor *supervisor); /* TERM, then KILL */
void supervisor_tell_init(struct supervisor *supervisor, cJSON *json);
void supervisor_announce_state(struct supervisor *supervisor);

/* setup.c: everything up to a started init. */
int setup_session(struct supervisor *supervisor, int *link, struct error *err);

/* clients.c */
int clients_listen(struct supervisor *supervisor, struct error *err);
void clients_stop_listening(struct supervisor *supervisor);

/* requests.c: their state is the supervisor. */
extern const struct request_handler core_requests[];

/* children.c */
int children_watch(struct supervisor *supervisor, struct error *err);

/* jobs.c */
int jobs_spawn(void *state, struct client *client, struct message *request, struct error *err);
void jobs_send_waiting(struct supervisor *supervisor);
void jobs_hear(struct supervisor *supervisor, struct message *notice); /* from init */
void jobs_forget_client(struct supervisor *supervisor, const struct client *client);
void jobs_end_all(struct supervisor *supervisor);      /* takes in their last output */
void jobs_announce_all(struct supervisor *supervisor); /* once the session is saved */
void jobs_answer_waiters(const struct task *task);
void jobs_signal(struct task *task, int signal, bool alone);
struct winsize jobs_size(const cJSON *json); /* from "cols" and "rows" */
struct task *jobs_task(const struct supervisor *supervisor, int64_t id);

/* streams.c */
void streams_start(struct task *task);
void streams_finish(struct task *task);
void streams_flush_all(struct supervisor *supervisor); /* blocks until the launchers have it all */

/* freeze.c */
void freeze_update(struct supervisor *supervisor); /* after a change to who wants it */
void freeze_answered(struct supervisor *supervisor, int stuck);
void freeze_release(struct supervisor *supervisor, struct client *client);
/* Work on the staged files on a process's behalf, which a hold must wait for. */
void freeze_set_busy(struct supervisor *supervisor, bool busy);
