/* Starting, joining and ending sessions. */
#pragma once

#include <stdbool.h>
#include <sys/ioctl.h>

#include "engine/base/error.h"
#include "sessions/store/session.h"

struct policy;

enum {
    STATUS_TIMEOUT = 124,
    STATUS_FAILED = 125
};

/* How a command's standard streams are joined to the caller. */
enum launch_io {
    LAUNCH_EMULATED, /* a pty that the supervisor emulates: attach to see it */
    LAUNCH_PIPES,    /* pipes, handed back in struct launched */
    LAUNCH_TERMINAL, /* a pty whose bytes pass through `input_fd` and `output_fd` untouched */
};

struct launch {
    const struct policy *policy; /* for a new session; `resume` uses the stored one */
    char *const *command;        /* NULL: the policy's, or the session's own */
    enum launch_io io;
    struct winsize size; /* of the pty; zero gives 80x24 */

    /* LAUNCH_PIPES only. */
    bool merge_stderr; /* one pipe for both outputs, keeping their order */
    bool pass_stdin;   /* the command reads `stdin_fd` itself, which must be a pipe or a socket */
    int stdin_fd;

    /* Further pipes or sockets for the command, as its descriptors 3, 4... Borrowed; at most 4. */
    const int *extra_fds;
    size_t extra_fd_count;

    bool foreground;   /* nobody is there to answer a prompt */
    bool tied;         /* the command is killed when `launched.connection` closes */
    bool fork_allowed; /* the caller has one thread and little memory: fork, do not exec */
};

struct launched {
    struct session *session;
    int job;
    int connection; /* to the supervisor; gets "say" and, last, "job_exited" {job, status} */
    int input_fd, output_fd, error_fd; /* the caller's ends, blocking; -1 where there is none */
    struct strv said;                  /* lines for the user, from before the command ran */
};
#define LAUNCHED_INIT                                                                              \
    {                                                                                              \
        .connection = -1, .input_fd = -1, .output_fd = -1, .error_fd = -1                          \
    }
void launched_clear(struct launched *launched);
#define AUTO_LAUNCHED __attribute__((cleanup(launched_clear)))

/* Both return once the command runs. If it cannot be executed they fail with -ENOENT (127 to a
 * shell) or -ENOEXEC (126), which no other failure uses. A failed new session leaves nothing. */
int launch_new(const struct launch *launch, struct launched *out, struct error *err);
/* Runs on the session's staged state; if the session is live, as another job in its sandbox. */
int launch_resume(const char *reference, const struct launch *launch, struct launched *out,
                  struct error *err);

/* Waits for the session's command and returns its status. Reloads the session. */
int launch_wait(struct session *session, struct error *err);

/* Ends a session and waits for that: at once, or with TERM first. An ended one is no error. */
int launch_kill(struct session *session, struct error *err);
int launch_stop(struct session *session, struct error *err);
int launch_ask_to_stop(const struct session *session, struct error *err); /* does not wait */
int launch_pause(struct session *session, bool paused, struct error *err);

/* Deletes a session. Without `force`, refuses a live one or one with unapplied work. */
int launch_remove(struct session *session, bool force, struct error *err);

/* What `status --json` prints. */
cJSON *launch_status_json(const struct session *session);

/* Fills a zeroed policy with the one that the session was started under. */
int launch_load_policy(const struct session *session, struct policy *policy, struct error *err);

/* The far side of a launch without `fork_allowed`. */
int launch_supervise(const char *id, bool foreground, struct error *err);
