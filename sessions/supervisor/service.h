/* How a feature joins the supervisor: service_NAME.c defines `const struct service service_NAME`.
 * The supervisor has one thread, so no hook may block; slow work goes to a child process.
 *
 * The supervisor's own requests (engine/base/channel.h):
 *   subscribe            this connection now gets every supervisor_broadcast
 *   status               -> state, init_pid, jobs: [{job, terminal, exited, status, command}]
 *   wait [job]           -> status, once the job has ended; with no job, once the session has
 *   signal signal [job]  to the job's process group, or with `alone` to its first process
 *   kill | stop          ends the session, at once or after TERM and a grace period
 *   pause | continue
 *   resize job cols rows
 *   spawn                starts another job (sessions/api/launch.h) -> job
 *   hold                 freezes the sandbox until `release` or the connection's end. Holders
 *                        take turns. -ESRCH once the sandbox is gone: use session_lock instead.
 *   release
 *   layer layer          -> two descriptors: the merged directory, and an fspick context to
 *                        remount it. Either keeps the overlay mounted, so close them soon. Where
 *                        the root holds mount points, this also remounts the overlays inside it.
 * Its notices: state {state}, job_started {job}, job_exited {job, status}. */
#pragma once

#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "engine/base/channel.h"
#include "engine/base/loop.h"
#include "engine/isolate/sandbox.h"
#include "engine/policy/plan.h"
#include "sessions/store/session.h"

struct policy;
struct supervisor_core;
struct client; /* one connection */

struct supervisor {
    struct loop *loop;
    struct session *session; /* locked; saved at the start and at the end */
    const struct policy *policy;
    struct plan plan;
    bool resumed;    /* the session has run before */
    bool foreground; /* a plain foreground run: no workbench, and nobody to ask */
    pid_t init_pid;  /* 0 before the sandbox exists and after it is gone */
    int init_pidfd;
    struct rusage usage;          /* of all the sandbox's processes; valid in `stop` */
    struct supervisor_core *core; /* private */
};

enum job_stream {
    JOB_TERMINAL,
    JOB_STDOUT,
    JOB_STDERR
};

/* A command in the sandbox. Job 0 is the session's own. Jobs last as long as the supervisor. */
struct job {
    int id;
    struct strv command;
    bool terminal; /* has a pty */
    bool emulated; /* ... and no real terminal stands behind it to answer its queries */
    struct winsize size;
    bool exited;
    int status;
};

struct request_handler {
    const char *op;
    /* Reply with client_ok, now or later, unless the op is a notice. A negative result is sent as
     * the error reply. */
    int (*handle)(void *state, struct client *client, struct message *request, struct error *err);
};

/* Hooks in the order they are called; each is optional. A failure stops the launch. */
struct service {
    size_t state_size; /* zeroed, and passed to every hook */

    /* Before anything exists: keep `supervisor`, and extend its plan. */
    int (*plan)(void *state, struct supervisor *supervisor, struct error *err);
    /* The plan is final and the layers are known; init is setting up, but has mounted no layer. */
    int (*spawned)(void *state, struct error *err);
    /* Runs in init, on a copy of the state: in the new namespaces with every capability, while
     * the host's files are still there. Pass descriptors out with supervisor_hand_out(link, ...).
     */
    int (*inside[SANDBOX_MOMENTS])(void *state, int link, struct error *err);
    /* A descriptor from init, offered to every service; claim it with take_fd. The tag "fuse"
     * is a mounted /dev/fuse, and `index` its place in plan.mounts. */
    int (*handle)(void *state, const char *tag, int index, int *fd, struct error *err);

    void (*job_started)(void *state, struct job *job); /* before any of its output */
    void (*output)(void *state, struct job *job, enum job_stream stream, const char *data,
                   size_t len);
    void (*resized)(void *state, struct job *job);
    void (*job_exited)(void *state, struct job *job); /* after all of its output */
    void (*listened)(void *state); /* a process inside is just about to listen(2) */

    const struct request_handler *requests;                    /* ends with a zeroed row */
    void (*client_closed)(void *state, struct client *client); /* forget the pointer */

    /* No process of the agent's will run again. Called if `plan` was, also after a failed launch,
     * and before anyone hears the exit status: finish what the next command needs, release
     * everything, end your children, and be quick. Here alone a hook may block. */
    void (*stop)(void *state);
};

/* Replies, and notices to one client. They take `json`; client_ok accepts NULL. */
void client_ok(struct client *client, cJSON *json, const struct payload *payload);
void client_fail(struct client *client, const struct error *err);
void client_send(struct client *client, cJSON *json, const struct payload *payload);

/* A notice to every subscribed client. Takes `json`. */
void supervisor_broadcast(struct supervisor *supervisor, cJSON *json);
size_t supervisor_subscribers(const struct supervisor *supervisor);

/* Serves one end of a socket pair as a client, for a gateway. Takes `fd`. */
struct client *supervisor_adopt(struct supervisor *supervisor, int fd);

/* Calls `done` with the shell-style status when a child of the supervisor ends. Every child is
 * reaped by the supervisor, watched or not. A NULL `done` forgets the child. */
void supervisor_watch_child(struct supervisor *supervisor, pid_t pid,
                            void (*done)(void *data, int status), void *data);

/* Another service's state. */
void *supervisor_service(struct supervisor *supervisor, const struct service *service);

/* From the `inside` hook only. */
int supervisor_hand_out(int link, const char *tag, int index, int fd);

/* Queues input for the job's pty; -ENOBUFS when 16 MiB already wait. */
int job_write(struct job *job, const void *data, size_t len);
/* The pty's master, borrowed; -1 while input waits in that queue. */
int job_keyboard(const struct job *job);
void job_resize(struct job *job, struct winsize size);
/* To its process group. SIGCONT is dropped while the sandbox is frozen. */
void job_signal(struct job *job, int signal);

/* Kills the sandbox. The first reason is kept, logged and shown; `status` becomes the exit code. */
void supervisor_kill(struct supervisor *supervisor, int status, const char *reason);

/* Logs a line for the user, shows it on a foreground run's stderr, and broadcasts it as the
 * notice "say" {text}. */
void supervisor_say(struct supervisor *supervisor, const char *fmt, ...)
    __attribute__((format(printf, 2, 3)));

/* Signals every process in the sandbox, without waiting. */
void supervisor_signal_all(struct supervisor *supervisor, int signal);
/* Stops or continues them all without waiting, for throttling; holds and pauses are respected. */
void supervisor_throttle(struct supervisor *supervisor, bool stopped);
