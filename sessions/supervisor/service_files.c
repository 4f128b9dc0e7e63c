/* Starts a file gateway (engine/gate/files) for each approval root. Each holds the only
 * descriptor of its mount's device, so its death fails every call there rather than hanging it. */
#include <signal.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/spawn.h"
#include "engine/gate/rules.h"
#include "engine/policy/policy.h"
#include "sessions/supervisor/approvals.h"

struct file_gateway {
    struct supervisor *supervisor;
    const char *root;
    pid_t pid; /* 0 once it has ended */
    struct file_gateway *next;
};

struct files {
    struct supervisor *supervisor;
    int proc_fd;
    struct file_gateway *gateways;
};

static int plan(void *state, struct supervisor *supervisor, struct error *err)
{
    (void)err;
    *(struct files *)state = (struct files){ supervisor, .proc_fd = -1 };
    return 0;
}

/* FUSE names a caller by its pid in the sandbox, so the gateways get a /proc of that namespace. */
static int inside(void *state, int link, struct error *err)
{
    const struct plan *plan = &((struct files *)state)->supervisor->plan;
    bool needed = false;
    for (size_t i = 0; i < plan->mount_count; i++)
        needed |= plan->mounts[i].kind == MOUNT_ASK;
    if (!needed)
        return 0;
    AUTO_FD int context = fsopen("proc", FSOPEN_CLOEXEC);
    bool made = context >= 0 && fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
    AUTO_FD int proc_fd = made ? fsmount(context, FSMOUNT_CLOEXEC,
                                         MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC)
                               : -1;
    if (proc_fd < 0) {
        error_set(err, errno, "cannot mount /proc for the file gateway");
        return error_hint(err, "'holdfast doctor' checks what this machine allows.");
    }
    return supervisor_hand_out(link, "files-proc", 0, proc_fd);
}

static cJSON *setup_message(const struct supervisor *supervisor, const struct mount_step *step)
{
    AUTO_STRV struct strv mounts = { 0 }, secret = { 0 };
    for (size_t i = 0; i < supervisor->plan.mount_count; i++) {
        const struct mount_step *other = &supervisor->plan.mounts[i];
        const char *below = path_below(step->target, other->target);
        if (below && *below && other->kind != MOUNT_SYMLINK && other->kind != MOUNT_DIR)
            strv_add(&mounts, below);
    }
    for (size_t i = 0; i < supervisor->policy->grant_count; i++) {
        const struct policy_grant *grant = &supervisor->policy->grants[i];
        const char *below =
            path_within(grant->path, step->target) ? "" : path_below(step->target, grant->path);
        if (grant->access == GRANT_ASK_READ && below)
            strv_add(&secret, below);
    }
    cJSON *setup = message_new("serve");
    json_set_str(setup, "source", step->source);
    json_set_str(setup, "target", step->target);
    json_set_strv(setup, "hidden", step->hidden.items);
    json_set_strv(setup, "mounts", mounts.items);
    json_set_strv(setup, "secret", secret.items);
    json_set(setup, "rules", rules_to_json(supervisor->policy));
    return setup;
}

static void gateway_ended(void *data, int status)
{
    struct file_gateway *gateway = data;
    gateway->pid = 0;
    if (status != 0)
        supervisor_say(gateway->supervisor,
                       "the file gateway for %s died (status %d), so nothing there can be opened "
                       "or changed\n  Stop the session and resume it to get that back",
                       gateway->root, status);
}

static int start_gateway(struct files *files, const struct mount_step *step, int fuse_fd,
                         struct error *err)
{
    struct supervisor *supervisor = files->supervisor;
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, errno, "cannot start the file gateway");
    AUTO_FD int ours = pair[0], theirs = pair[1];
    AUTO_FREE char *program = dirs_program("files");
    pid_t pid =
        spawn_start(&(struct spawn){ .argv = (char *[]){ program, NULL },
                                     .cwd = "/",
                                     .fds = (int[]){ -1, -1, -1, fuse_fd, theirs, files->proc_fd },
                                     .fd_count = 6,
                                     .new_session = true },
                    err);
    if (pid < 0)
        return pid;
    struct file_gateway *gateway = xmalloc(sizeof *gateway);
    *gateway = (struct file_gateway){ supervisor, step->target, pid, files->gateways };
    files->gateways = gateway;
    supervisor_watch_child(supervisor, pid, gateway_ended, gateway);

    /* Not queued: init may need this root before the supervisor's loop next runs. */
    int result = channel_write(ours, setup_message(supervisor, step), NULL);
    if (result < 0)
        return error_set(err, -result, "cannot start the file gateway for '%s'", step->target);
    approvals_share_grants(supervisor, supervisor_adopt(supervisor, take_fd(&ours)));
    return 0;
}

static int handle(void *state, const char *tag, int index, int *fd, struct error *err)
{
    struct files *files = state;
    if (str_eq(tag, "files-proc"))
        files->proc_fd = take_fd(fd);
    if (!str_eq(tag, "fuse"))
        return 0;
    AUTO_FD int fuse_fd = take_fd(fd);
    return start_gateway(files, &files->supervisor->plan.mounts[index], fuse_fd, err);
}

static int handle_failure(void *state, struct client *client, struct message *message,
                          struct error *err)
{
    (void)client;
    (void)err;
    supervisor_kill(((struct files *)state)->supervisor, 125,
                    json_str(message->json, "message", "the file gateway failed"));
    return 0;
}

/* A gateway has passed every write on by the time it answers, so nothing is lost by killing it. */
static void stop(void *state)
{
    struct files *files = state;
    while (files->gateways) {
        AUTO_FREE struct file_gateway *gateway = files->gateways;
        files->gateways = gateway->next;
        if (!gateway->pid)
            continue;
        supervisor_watch_child(files->supervisor, gateway->pid, NULL, NULL);
        kill(gateway->pid, SIGKILL);
    }
    drop_fd(&files->proc_fd);
}

const struct service service_files = {
    .state_size = sizeof(struct files),
    .plan = plan,
    .inside[SANDBOX_BEFORE_MOUNTS] = inside,
    .handle = handle,
    .requests = (const struct request_handler[]){ { "files_failed", handle_failure }, { 0 } },
    .stop = stop,
};
