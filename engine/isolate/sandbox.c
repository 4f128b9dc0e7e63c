/* The steps from a new process to a confined init. Any that fails ends the launch. */
#include "engine/isolate/sandbox.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <linux/securebits.h>
#include <linux/sockios.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "engine/base/channel.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/isolate/advice.h"
#include "engine/isolate/init.h"
#include "engine/isolate/mounts.h"
#include "engine/isolate/sockets.h"

/* Init makes the other namespaces itself, while the supervisor gets on with its own work. */
#define FIRST_NAMESPACES (CLONE_NEWUSER | CLONE_NEWPID)
#define OTHER_NAMESPACES (CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP)

/* A network namespace is the slowest to make, so a helper makes it while init mounts. */
struct network {
    const struct sandbox_setup *setup;
    int link;
    pid_t helper;
    volatile int fd; /* or a negative errno */
};

int sandbox_hand_out(int link, const char *tag, int index, int fd)
{
    cJSON *json = message_new("handle");
    json_set_str(json, "tag", tag);
    json_set_int(json, "index", index);
    return channel_write(link, json, &(struct payload){ .fds = &fd, .fd_count = 1 });
}

static int write_proc(const char *path, const char *text)
{
    AUTO_FD int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -errno : io_write_all(fd, text, strlen(text));
}

static int map_user(uid_t uid, gid_t gid, struct error *err)
{
    char users[32], groups[32];
    snprintf(users, sizeof users, "%u %u 1", uid, uid);
    snprintf(groups, sizeof groups, "%u %u 1", gid, gid);
    int result = write_proc("/proc/self/setgroups", "deny");
    if (result < 0 || (result = write_proc("/proc/self/uid_map", users)) < 0 ||
        (result = write_proc("/proc/self/gid_map", groups)) < 0) {
        error_set(err, -result, "cannot map your user into the sandbox");
        return advice_for_namespaces(err);
    }
    return 0;
}

/* With an empty bounding set no program gains anything, not even as uid 0. */
static int drop_privileges(struct error *err)
{
    int result = 0;
    for (unsigned long capability = 0; result == 0; capability++)
        result = prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct kept[2] = { { .permitted = 1U << CAP_KILL } };
    if (errno != EINVAL || syscall(SYS_capset, &header, kept) < 0 ||
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return error_set(err, errno, "cannot drop the sandbox's privileges");
    return 0;
}

/* Shares init's descriptors and memory, errno included, so it must not write that unless it fails;
 * and then the launch fails, since init may have misread an error of its own. */
static int make_network(void *data)
{
    struct network *network = data;
    int inside = unshare(CLONE_NEWNET) < 0 ? -1 : socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int fd = inside < 0 ? -1 : ioctl(inside, SIOCGSKNS);
    network->fd = fd < 0 ? -errno : fd;
    if (inside >= 0)
        close(inside);
    return 0;
}

static int enter_network(void *data, struct error *err)
{
    struct network *network = data;
    if (network->helper > 0)
        waitpid(network->helper, NULL, __WALL);
    else
        make_network(network);
    AUTO_FD int fd = network->fd;
    if (fd < 0 || setns(fd, CLONE_NEWNET) < 0) {
        error_set(err, fd < 0 ? -fd : errno, "cannot create the sandbox's network namespace");
        return advice_for_namespaces(err);
    }
    const struct sandbox_setup *setup = network->setup;
    return setup->inside(setup->data, SANDBOX_IN_NETWORK, network->link, err);
}

static int confine(const struct sandbox_setup *setup, int link, uid_t uid, gid_t gid,
                   struct error *err)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || setsid() < 0)
        return error_set(err, errno, "cannot tie the sandbox to its supervisor");
    int result = map_user(uid, gid, err);
    if (result < 0)
        return result;
    AUTO_STRV struct strv sockets = { 0 };
    bool by_landlock = sockets_use_landlock(setup->plan);
    if (!by_landlock && (result = sockets_list(&sockets, err)) < 0)
        return result;
    static _Alignas(16) char stack[65536];
    static struct network network;
    network = (struct network){ setup, link, .fd = -ECHILD };
    network.helper = clone(make_network, stack + sizeof stack, CLONE_VM | CLONE_FILES, &network);
    if (unshare(OTHER_NAMESPACES) < 0) {
        error_set(err, errno, "cannot create the sandbox's namespaces");
        return advice_for_namespaces(err);
    }
    struct mounts_hook hook = { enter_network, &network };
    if ((result = setup->inside(setup->data, SANDBOX_BEFORE_MOUNTS, link, err)) < 0 ||
        (result = mounts_build(setup->plan, setup->session_dir, &sockets, link, hook, err)) < 0 ||
        (result = drop_privileges(err)) < 0)
        return result;
    return by_landlock ? sockets_restrict(err) : 0;
}

static pid_t clone_init(int cgroup_fd, int *pidfd)
{
    if (cgroup_fd < 0) /* containers commonly refuse clone3 */
        return (pid_t)syscall(SYS_clone, FIRST_NAMESPACES | CLONE_PIDFD | SIGCHLD, NULL, pidfd,
                              NULL, NULL);
    struct clone_args args = { .flags = FIRST_NAMESPACES | CLONE_PIDFD | CLONE_INTO_CGROUP,
                               .pidfd = (uintptr_t)pidfd,
                               .exit_signal = SIGCHLD,
                               .cgroup = (unsigned)cgroup_fd };
    return (pid_t)syscall(SYS_clone3, &args, sizeof args);
}

int sandbox_start(struct sandbox *sandbox, const struct sandbox_setup *setup, struct error *err)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, errno, "cannot start the sandbox");
    AUTO_FD int ours = pair[0];
    AUTO_FD int theirs = pair[1];
    uid_t uid = geteuid();
    gid_t gid = getegid();
    int pidfd = -1;
    pid_t pid = clone_init(setup->plan->cgroup_fd, &pidfd);
    if (pid < 0) {
        error_set(err, errno, "cannot create a user namespace");
        return advice_for_namespaces(err);
    }
    if (pid > 0) {
        *sandbox = (struct sandbox){ .pid = pid, .pidfd = pidfd, .link = take_fd(&ours) };
        return 0;
    }
    /* Above all the session's lock, and every directory of the host's. */
    io_close_others(&theirs, 1);
    if (confine(setup, theirs, uid, gid, err) == 0 && init_serve(setup->plan, theirs, err) == 0)
        _exit(0);
    channel_write(theirs, message_error(err), NULL);
    _exit(1);
}
