/* A status comes from the process's pidfd (Linux 6.15), or else from /proc if its parent has not
 * collected it yet. Catching exit_group instead would not be safe: a signal could make it return.
 */
#include "sessions/supervisor/exec_log.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <uthash.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/spawn.h"
#include "engine/isolate/caller.h"
#include "engine/policy/policy.h"
#include "sessions/store/events.h"

#define MAX_FOLLOWED 512
#define MIN_SECRET_LENGTH 6
#define STAT_FIELDS_TO_EXIT_CODE 50

/* The first version of the kernel's struct pidfd_info. */
struct exit_info {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t status;
};
#define IOCTL_GET_INFO _IOWR(0xFF, 11, struct exit_info)
#define INFO_EXIT (1U << 3)

struct logged_process {
    pid_t pid;
    struct exec_log *log;
    struct watch watch;
    unsigned command_hash;
    char program[64];
    UT_hash_handle hh;
};

static int zombie_status(pid_t pid)
{
    char path[32], text[2048] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *field = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    if (!field || field[2] != 'Z')
        return -1;
    for (int i = 0; field && i < STAT_FIELDS_TO_EXIT_CODE; i++)
        field = strchr(field + 1, ' ');
    return field ? spawn_status((int)strtol(field, NULL, 10)) : -1;
}

static int reaped_status(int pidfd)
{
    struct exit_info info = { .mask = INFO_EXIT };
    bool known = ioctl(pidfd, IOCTL_GET_INFO, &info) == 0 && (info.mask & INFO_EXIT);
    return known ? spawn_status(info.status) : -1;
}

static void process_ended(void *data, uint32_t events)
{
    (void)events;
    struct logged_process *process = data;
    struct exec_log *log = process->log;
    int status = reaped_status(process->watch.fd);
    if (status < 0 && (status = zombie_status(process->pid)) < 0)
        status = reaped_status(process->watch.fd);
    cJSON *fields = cJSON_CreateObject();
    json_set_int(fields, "pid", process->pid);
    if (*process->program)
        json_set_str(fields, "program", process->program);
    if (status >= 0)
        json_set_int(fields, "status", status);
    events_append(log->supervisor->session->dir_fd, "exec_exit", fields);
    HASH_DEL(log->running, process);
    watch_stop(&process->watch);
    close(process->watch.fd);
    free(process);
}

static struct logged_process *follow(struct exec_log *log, pid_t pid)
{
    int fd = HASH_COUNT(log->running) < MAX_FOLLOWED ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
    if (fd < 0)
        return NULL;
    struct logged_process *process = xcalloc(1, sizeof *process);
    process->pid = pid;
    process->log = log;
    watch_start(&process->watch, log->supervisor->loop, fd, EPOLLIN, process_ended, process);
    HASH_ADD_INT(log->running, pid, process);
    return process;
}

bool exec_log_read(struct exec_log *log, const struct seccomp_notif *call, struct strv *argv)
{
    pid_t pid = (pid_t)call->pid;
    caller_read_strings(pid, call->data.args[call->data.nr == SYS_execve ? 1 : 2], argv);
    unsigned hash = 1;
    for (size_t i = 0; i < argv->count; i++)
        for (const char *byte = argv->items[i]; *byte; byte++)
            hash = hash * 33 + (unsigned char)*byte + (unsigned)i;
    struct logged_process *process = NULL;
    HASH_FIND_INT(log->running, &pid, process);
    if (process && process->command_hash == hash)
        return false;
    if (process || (process = follow(log, pid)))
        process->command_hash = hash;
    return true;
}

/* The variables that the user or a profile passed in, as against those every program gets. */
static void find_secrets(struct exec_log *log)
{
    const struct strv *passed = &log->supervisor->policy->env, *env = &log->supervisor->plan.env;
    log->secrets_known = true;
    for (size_t i = 0; i < env->count; i++) {
        const char *entry = env->items[i], *value = strchr(entry, '=');
        for (size_t j = 0; value && strlen(value) > MIN_SECRET_LENGTH && j < passed->count; j++) {
            size_t length = strcspn(passed->items[j], "=*");
            if (strncmp(entry, passed->items[j], length) == 0 &&
                (passed->items[j][length] == '*' || entry[length] == '=')) {
                strv_add(&log->secrets, entry);
                break;
            }
        }
    }
}

static char *without_secrets(const struct exec_log *log, const char *argument)
{
    char *text = xstrdup(argument);
    for (size_t i = 0; i < log->secrets.count; i++) {
        const char *entry = log->secrets.items[i], *value = strchr(entry, '=') + 1, *rest = text;
        struct buf clean = { 0 };
        for (const char *hit; (hit = strstr(rest, value)); rest = hit + strlen(value))
            buf_printf(&clean, "%.*s${%.*s}", (int)(hit - rest), rest, (int)(value - entry - 1),
                       entry);
        buf_add_str(&clean, rest);
        free(text);
        text = buf_take(&clean);
    }
    return text;
}

void exec_log_write(struct exec_log *log, pid_t pid, const struct strv *argv)
{
    if (!log->secrets_known)
        find_secrets(log);
    AUTO_STRV struct strv shown = { 0 };
    for (size_t i = 0; i < argv->count; i++)
        strv_add_owned(&shown, without_secrets(log, argv->items[i]));
    struct logged_process *process = NULL;
    HASH_FIND_INT(log->running, &pid, process);
    if (process && shown.count)
        snprintf(process->program, sizeof process->program, "%s", path_name(shown.items[0]));
    cJSON *fields = cJSON_CreateObject();
    json_set_int(fields, "pid", pid);
    json_set_strv(fields, "argv", shown.items);
    events_append(log->supervisor->session->dir_fd, "exec", fields);
}

void exec_log_finish(struct exec_log *log)
{
    while (log->running)
        process_ended(log->running, 0);
    strv_clear(&log->secrets);
}
