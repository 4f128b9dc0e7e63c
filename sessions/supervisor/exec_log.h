/* Logs the commands that run in the sandbox, with their arguments and status. */
#pragma once

#include <linux/seccomp.h>

#include "sessions/supervisor/service.h"

struct logged_process;

struct exec_log {
    struct supervisor *supervisor;
    struct logged_process *running;
    struct strv secrets; /* NAME=VALUE, worked out at the first command */
    bool secrets_known;
};

/* While the caller of an exec still waits: reads its arguments. Returns false for a repeat, as a
 * search through PATH makes. */
bool exec_log_read(struct exec_log *log, const struct seccomp_notif *call, struct strv *argv);
void exec_log_write(struct exec_log *log, pid_t pid, const struct strv *argv);

/* Once every process has ended. */
void exec_log_finish(struct exec_log *log);
