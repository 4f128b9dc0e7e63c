/* A long-lived Python or JavaScript interpreter in a sandbox of its own. Start one with
 * guest_start (sessions/api/guest_start.h). One thread at a time may use a guest; guest_cancel is
 * the exception.
 *
 * An exception in the code is no failure of these calls: it gives a non-zero `exit_code`.
 * The failures are typed by their code:
 *   -ETIMEDOUT   the run passed its time limit          \
 *   -ECANCELED   guest_cancel                            | the interpreter is gone, and runs give
 *   -EFBIG       the run passed its output limit         | -EOWNERDEAD until a restore
 *   -EPROTO      it sent garbage                         |
 *   -ECHILD      it crashed or was killed               /
 *   -EPIPE       the sandbox or the snapshot is gone; GUEST_START can still be restored
 *   -ENOTSUP     a snapshot would lose state; nothing was harmed
 *   -ENOENT      from guest_start: the interpreter is not installed */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "engine/base/buf.h"
#include "engine/base/error.h"
#include "engine/policy/policy.h"
#include "sessions/store/session.h"

enum guest_language {
    GUEST_PYTHON,
    GUEST_JAVASCRIPT
};
/* Also takes "py", "js" and "node", in any case. Returns the language or -EINVAL. */
int guest_language_parse(const char *name, struct error *err);

/* What call_tool reaches. It is a callback or a command, and runs on the host. */
struct guest_tool {
    const char *name;
    /* `arguments` is valid JSON; append JSON to `result`. A failure raises an error in the guest
     * with the message in `err`: a permission error for -EACCES. */
    int (*call)(void *data, const char *arguments, struct buf *result, struct error *err);
    void *data;
    const char *command; /* for sh -c: JSON on its stdin, JSON from its stdout */
    bool needs_approval; /* each call goes to the session's approval queue first */
};

/* Everything is copied. Zero gives the default. */
struct guest_options {
    enum guest_language language;
    const char *input_dir;  /* read-only at /input; NULL: there is none */
    const char *output_dir; /* writable at /output; NULL: a temporary one */
    const struct guest_tool *tools;
    size_t tool_count;

    /* Options of `run`. Here "timeout" limits each run (30 s) and "memory" the interpreter (1G);
     * "allow-http" gives the rules of http_get. The network is otherwise off. */
    const struct policy_flag *flags;
    size_t flag_count;
    uint64_t stack_bytes;  /* 8M */
    uint64_t output_bytes; /* of one run: 16M */

    bool foreground;   /* nobody is there to answer a prompt */
    bool fork_allowed; /* as in struct launch */
    bool one_shot;     /* no restore is expected, so no spare interpreter is kept warm */

    /* Optional: gets the output as it comes, in place of struct guest_result. `fd` is 1 or 2. */
    void (*output)(void *data, int fd, const char *bytes, size_t len);
    void *data;
};

struct guest;
void guest_free(struct guest *guest); /* ends the sandbox, and waits for that */

static inline void drop_guest(struct guest **guest)
{
    guest_free(*guest);
}
#define AUTO_GUEST __attribute__((cleanup(drop_guest)))

/* For approvals and metrics. Restoring GUEST_START after -EPIPE gives a new one. May be NULL. */
struct session *guest_session(const struct guest *guest);

struct guest_result {
    struct buf out, err;
    int exit_code; /* -1 after a failure */
};
void guest_result_clear(struct guest_result *result);
#define AUTO_GUEST_RESULT __attribute__((cleanup(guest_result_clear)))

/* Fills a zeroed `result`, after a failure too, with the output up to then. */
int guest_run(struct guest *guest, const char *code, size_t len, struct guest_result *result,
              struct error *err);

/* From any thread or a signal handler: ends the run in progress, or else the next one. */
void guest_cancel(struct guest *guest);

/* Always there: a fresh interpreter and no files. A given /output is left as it is. */
#define GUEST_START 0

/* Keeps the interpreter's state and every file it can write, in memory. Returns a number above
 * GUEST_START, which can be restored any number of times. */
int guest_snapshot(struct guest *guest, struct error *err);
int guest_restore(struct guest *guest, int snapshot, struct error *err);
void guest_drop_snapshot(struct guest *guest, int snapshot);

/* The regular files in /output that were written since the guest started, by path. */
struct guest_files {
    struct guest_file {
        char *path; /* relative to /output; the guest's bytes */
        uint64_t size;
    } * items;
    size_t count;
};
int guest_list_output(struct guest *guest, struct guest_files *files, struct error *err);
void guest_files_clear(struct guest_files *files);
#define AUTO_GUEST_FILES __attribute__((cleanup(guest_files_clear)))

/* Appends a file of /output, following no link; -EFBIG past `limit`. */
int guest_read_output(struct guest *guest, const char *path, struct buf *out, size_t limit,
                      struct error *err);

/* How sessions/api lends its launcher, which stands above this module. */
struct guest_job {
    const struct policy *policy;
    const struct guest_options *options;
    char *const *argv;
    const int *fds; /* three, to be the command's descriptors 3 to 5; or NULL */

    /* If `session` is NULL the job starts one, which lives while `connection` is open. */
    struct session *session;
    int connection, error_fd;
};
typedef int guest_launch_fn(struct guest_job *job, struct error *err);
int guest_open(struct guest **out, const struct guest_options *options, guest_launch_fn *launch,
               struct error *err);
