/* A request for approval, its possible answers, and how a gateway raises one.
 *
 * On any connection to the supervisor, with any number outstanding:
 *   ask {tag, request}        answered by the notice `verdict {tag, allow, by}`, at once if a
 *                             grant covers it or nobody can be asked, else when it is settled
 *   ask_withdraw {tag}        the asker no longer waits; no verdict need follow
 * Closing the connection withdraws all its requests. The supervisor remembers grants, shares one
 * prompt among equal requests, keeps the deadline, and logs. No verdict means no. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "engine/base/json.h"

enum approval_kind {
    APPROVAL_FILE,
    APPROVAL_NET,
    APPROVAL_TOOL
};

/* An asker fills in what it knows, and may borrow the strings. All but `op` and `target` may be
 * NULL. Every string is the agent's: make it visible before showing it. */
struct approval {
    enum approval_kind kind;
    const char *op;          /* "write", "rename"...; "connect"; "call" */
    const char *target;      /* an absolute path; "host:port" in lower case; a tool's name */
    const char *destination; /* a file's new name, or the file that a temporary one will replace */
    const char *root;        /* a file's approval root */
    const char *detail;      /* a link's text, a mode, a tool's arguments */
    const char *flagged;     /* why no broader grant covers it */
    const char *command;     /* the asking process's command line */
    const char *hint;        /* the option that would allow it: "--allow-host example.test" */
    int pid;                 /* 0 if unknown. Without a `command` it is the host's, and gives one */

    /* Set by the queue. */
    int64_t id;
    int64_t waiting;               /* how many calls share this prompt */
    int64_t asked_ms, deadline_ms; /* wall clock */

    cJSON *storage; /* holds the strings of a parsed request */
};

const char *approval_kind_name(enum approval_kind kind); /* "file", "net", "tool" */
int approval_kind_parse(const char *name);               /* or -EINVAL */

/* The same form travels between our processes and is printed for users' programs. */
cJSON *approval_to_json(const struct approval *request);
/* Copies `json`. -EINVAL if it is no request. */
int approval_from_json(struct approval *out, const cJSON *json);
void approval_clear(struct approval *request);
#define AUTO_APPROVAL __attribute__((cleanup(approval_clear)))

/* "connect to example.test:443", "rename /a to /b": one line, safe for a terminal, the caller's.
 * A prompt reads "<command> wants to <this>". */
char *approval_describe(const struct approval *request);

/* A process's command line as a shell would take it, cut short if long. NULL if it is gone. */
char *approval_command(int proc_fd, int pid);

/* How far an answer reaches. For a host or a tool, every scope but `once` means that target. */
enum approval_scope {
    SCOPE_ONCE,
    SCOPE_PATH,
    SCOPE_DIR,
    SCOPE_ROOT
};
const char *approval_scope_name(enum approval_scope scope);
int approval_scope_parse(const char *name); /* or -EINVAL */

struct answer {
    bool allow;
    enum approval_scope scope;
    bool always; /* saved for the project rather than the session; `once` then means `path` */
};

struct approval_choice {
    char key;          /* 0 ends a table */
    const char *label; /* "once", "this directory" */
    struct answer answer;
};
/* The answers that a prompt for this request offers, in order. */
const struct approval_choice *approval_choices(const struct approval *request);

/* The messages above. `tag` is the asker's own, below 10^15. */
cJSON *approval_ask_message(const struct approval *request, int64_t tag);
cJSON *approval_withdraw_message(int64_t tag);
