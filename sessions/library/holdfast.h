/* libholdfast: run commands and code in a rootless sandbox, and decide about what they changed.
 *
 * Link with `pkg-config --cflags --libs holdfast`, or with holdfast::holdfast from CMake's
 * find_package(holdfast). The sessions are those of the `holdfast` command, and appear in its
 * workbench.
 *
 * Every function may be called from any thread. Calls on one handle take turns, but for those
 * marked "at any time". The library never prints, never exits, and leaves signals and their
 * handlers alone. Like most C programs it aborts if a small allocation fails.
 *
 * Names, output and requests come from the sandbox: escape them before showing them. */
#ifndef HOLDFAST_H
#define HOLDFAST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Errors ---- */

typedef enum holdfast_status {
    HOLDFAST_OK = 0,
    HOLDFAST_INVALID,     /* a bad argument or policy */
    HOLDFAST_NOT_FOUND,   /* no such session, path, command, checkpoint or request */
    HOLDFAST_TIMEOUT,     /* a time limit passed */
    HOLDFAST_PERMISSION,  /* something was refused */
    HOLDFAST_GUEST_ERROR, /* a guest crashed, flooded its output or sent garbage */
    HOLDFAST_BROKEN,      /* the sandbox is gone, or must be restored first */
    HOLDFAST_UNSUPPORTED, /* not on this machine, or not for this language */
    HOLDFAST_CANCELLED,
    HOLDFAST_BUSY,   /* not while the session runs, or has unapplied work */
    HOLDFAST_SYSTEM, /* any other failure, such as a full disk */
} holdfast_status;

const char *holdfast_status_name(holdfast_status status); /* "timeout" */
/* The cause of this thread's last failure, for a person. Valid until its next failure. */
const char *holdfast_last_error(void);
const char *holdfast_version(void);

/* Starts and ends a real sandbox. HOLDFAST_UNSUPPORTED names the step that fails, and its fix. */
holdfast_status holdfast_check_support(void);

/* Bytes that are the caller's. A NUL follows them. */
typedef struct holdfast_bytes {
    char *data;
    size_t size;
} holdfast_bytes;
void holdfast_bytes_clear(holdfast_bytes *bytes);

/* ---- Policies ---- */

/* The options of `holdfast run`, on top of the user's and the project's policy files. Wherever one
 * is taken it is copied, and NULL gives the defaults. */
typedef struct holdfast_policy holdfast_policy;

holdfast_policy *holdfast_policy_new(void);
void holdfast_policy_free(holdfast_policy *policy);
/* `option` has no dashes in front: ("mode", "ro"), ("allow-host", "example.test"). A switch takes
 * NULL. Values are checked by holdfast_policy_validate, and at a start. */
holdfast_status holdfast_policy_set(holdfast_policy *policy, const char *option, const char *value);
holdfast_status holdfast_policy_validate(holdfast_policy *policy);

/* ---- Approvals ---- */

typedef struct holdfast_request {
    int64_t id;
    const char *kind;    /* "file", "net" or "tool" */
    const char *op;      /* "write", "connect", "call"... */
    const char *target;  /* an absolute path, "host:port", or a tool's name */
    const char *command; /* the asking process's command line; may be NULL */
    const char *detail;  /* a link's text, a mode, a tool's arguments; may be NULL */
    const char *flagged; /* why it needs an answer of its own, or NULL */
} holdfast_request;

typedef enum holdfast_verdict {
    HOLDFAST_DENY = 0,
    HOLDFAST_ALLOW,      /* once */
    HOLDFAST_ALLOW_PATH, /* this target, for the rest of the session */
    HOLDFAST_ALLOW_DIR,
    HOLDFAST_ALLOW_ROOT,
    HOLDFAST_LATER, /* from a callback: the answer will come through holdfast_answer */
} holdfast_verdict;

/* They run on a thread of the library's, one at a time, and may use the calls that are marked "at
 * any time". What they are given lasts for the call. */
typedef struct holdfast_callbacks {
    /* `stream` is 1 or 2. Without this, output is captured for holdfast_take_output. */
    void (*output)(void *data, int stream, const char *bytes, size_t size);
    /* Without this, requests are denied at once, unless the policy has an approver or a time-out.
     */
    holdfast_verdict (*approve)(void *data, const holdfast_request *request);
    void *data;
} holdfast_callbacks;

/* ---- Commands ---- */

typedef struct holdfast_session holdfast_session;

/* Returns once the command runs. `argv` ends with NULL; `callbacks` may be NULL. */
holdfast_status holdfast_start(holdfast_policy *policy, const char *const *argv,
                               const holdfast_callbacks *callbacks, holdfast_session **session);
/* The same on the staged state of a session, given by name or id. If that runs, the command joins
 * it. */
holdfast_status holdfast_resume(const char *name, const char *const *argv,
                                const holdfast_callbacks *callbacks, holdfast_session **session);
/* Runs nothing: for a session's changes and metrics. */
holdfast_status holdfast_open(const char *name, holdfast_session **session);
/* Ends the handle's command, if that still runs. The session and its staged files stay. No other
 * call on the handle may be under way. */
void holdfast_close(holdfast_session *session);

/* These six at any time. */
const char *holdfast_id(const holdfast_session *session);
/* Waits until the command has read enough. A size of 0 ends its input. */
holdfast_status holdfast_write_input(holdfast_session *session, const void *bytes, size_t size);
/* Waits for the command and all its output; a negative `timeout_ms` is for ever. The code is as a
 * shell gives it. HOLDFAST_TIMEOUT with the code -1 means that it still runs, and with 124 that the
 * policy's time limit ended it. Not from a callback. */
holdfast_status holdfast_wait(holdfast_session *session, int64_t timeout_ms, int *exit_code);
/* Kills the handle's command; if that is the session's own, or there is none, the whole session. */
holdfast_status holdfast_cancel(holdfast_session *session);
/* What was captured of stream 1 or 2 since the last call. At 64 MiB the rest is dropped, and the
 * result is HOLDFAST_GUEST_ERROR, with the bytes up to there. */
holdfast_status holdfast_take_output(holdfast_session *session, int stream, holdfast_bytes *out);
holdfast_status holdfast_answer(holdfast_session *session, int64_t request_id,
                                holdfast_verdict verdict);

typedef struct holdfast_metrics {
    uint64_t elapsed_ms, cpu_ms, memory_bytes, peak_memory_bytes, processes;
    uint64_t read_bytes, written_bytes, sent_bytes, received_bytes, staged_bytes;
} holdfast_metrics;
holdfast_status holdfast_read_metrics(holdfast_session *session, holdfast_metrics *metrics);

/* ---- Staged changes ----
 *
 * `paths` ends with NULL, and each is relative to the project's root. NULL selects everything, the
 * agent's commits included. All of this works while the session runs. */

typedef struct holdfast_change {
    const char *path;
    const char *old_path; /* NULL unless renamed */
    const char *kind;     /* "added", "modified", "deleted", "renamed", "type" or "mode" */
    const char *conflict, *flagged; /* each a reason, or NULL */
} holdfast_change;

typedef struct holdfast_changes {
    holdfast_change *items;
    size_t count;
} holdfast_changes;
holdfast_status holdfast_list_changes(holdfast_session *session, holdfast_changes *changes);
void holdfast_changes_clear(holdfast_changes *changes);

/* A patch that `git apply` takes. A file that changes after this is not applied until it was in
 * another patch. */
holdfast_status holdfast_diff(holdfast_session *session, const char *const *paths,
                              holdfast_bytes *patch);

typedef struct holdfast_outcome {
    size_t done; /* changes and ref moves */
    size_t left; /* as they were: holdfast_last_error says why for the first */
} holdfast_outcome;

enum {
    HOLDFAST_APPLY_FLAGGED = 1, /* also flagged changes that `paths` does not name */
    HOLDFAST_TAKE_AGENT = 2,    /* in a conflict, the agent's version replaces the host's */
    HOLDFAST_TAKE_HOST = 4,     /* in a conflict, the change is discarded */
};

/* `outcome` may be NULL. */
holdfast_status holdfast_apply(holdfast_session *session, const char *const *paths,
                               unsigned options, holdfast_outcome *outcome);
holdfast_status holdfast_discard(holdfast_session *session, const char *const *paths,
                                 holdfast_outcome *outcome);
holdfast_status holdfast_undo(holdfast_session *session, holdfast_outcome *outcome);

holdfast_status holdfast_checkpoint(holdfast_session *session, const char *label);
holdfast_status holdfast_restore(holdfast_session *session,
                                 const char *label); /* once it has ended */
/* Deletes the session; without `force`, only if it has ended and has no unapplied work. */
holdfast_status holdfast_remove(holdfast_session *session, bool force);

/* ---- Code guests: a long-lived interpreter in a sandbox of its own ---- */

typedef struct holdfast_guest holdfast_guest;

typedef struct holdfast_tool {
    const char *name;
    /* For the guest's call_tool, on the thread that called holdfast_guest_run. `arguments` is JSON.
     * Set `*result` to JSON from malloc. Any other status than HOLDFAST_OK raises an error in the
     * guest, with `*result`, if set, as its message. */
    holdfast_status (*call)(void *data, const char *arguments, char **result);
    void *data;
    bool needs_approval;
} holdfast_tool;

/* Zero gives each default. */
typedef struct holdfast_guest_options {
    const char *language;   /* "python" (the default) or "javascript" */
    const char *input_dir;  /* read-only at /input */
    const char *output_dir; /* writable at /output; by default a temporary one */
    const holdfast_tool *tools;
    size_t tool_count;
    /* Here "timeout" limits each run (30s) and "memory" the interpreter (1G). "allow-http" gives
     * the rules of http_get and its kin; the network is otherwise off. */
    holdfast_policy *policy;
    uint64_t stack_bytes;         /* 8 MiB */
    uint64_t output_bytes;        /* of one run: 16 MiB */
    holdfast_callbacks callbacks; /* `output` runs on the thread that called holdfast_guest_run */
} holdfast_guest_options;

typedef struct holdfast_result {
    holdfast_bytes out, err;
    int exit_code; /* not 0 after an exception; -1 after a failure */
} holdfast_result;
void holdfast_result_clear(holdfast_result *result);

holdfast_status holdfast_guest_start(const holdfast_guest_options *options, holdfast_guest **guest);
void holdfast_guest_close(holdfast_guest *guest);

/* Variables persist from run to run. `result` is filled after a failure too, with the output up to
 * then; later runs then give HOLDFAST_BROKEN until a snapshot is restored. */
holdfast_status holdfast_guest_run(holdfast_guest *guest, const char *code,
                                   holdfast_result *result);

/* These two at any time. The first ends the run in progress, or else the next one. */
void holdfast_guest_cancel(holdfast_guest *guest);
holdfast_status holdfast_guest_answer(holdfast_guest *guest, int64_t request_id,
                                      holdfast_verdict verdict);

/* A snapshot holds variables and files, and can be restored any number of times. For JavaScript it
 * is HOLDFAST_UNSUPPORTED once there are variables, which it could not bring back. */
#define HOLDFAST_SNAPSHOT_START 0 /* always there: a fresh interpreter */
holdfast_status holdfast_guest_snapshot(holdfast_guest *guest, int *snapshot);
holdfast_status holdfast_guest_restore(holdfast_guest *guest, int snapshot);
void holdfast_guest_drop_snapshot(holdfast_guest *guest, int snapshot);

/* Calls `visit` for each file that the guest wrote in /output; `path` is relative to that. */
holdfast_status
holdfast_guest_list_output(holdfast_guest *guest,
                           void (*visit)(void *data, const char *path, uint64_t size), void *data);
holdfast_status holdfast_guest_read_output(holdfast_guest *guest, const char *path, size_t max_size,
                                           holdfast_bytes *out);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
