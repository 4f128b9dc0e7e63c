/* --net bridged: pasta gives the sandbox an interface, and makes its connections on the host. */
#include "sessions/supervisor/net/net.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "engine/base/clock.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/procs.h"

#define START_MS 10000
#define NOT_FOUND 127

static const char *const name_servers[] = { "198.18.0.53", "2001:2::53" };

/* Connecting a datagram socket sends nothing. */
static bool has_route(void)
{
    for (size_t i = 0; i < ARRAY_LEN(name_servers); i++) {
        struct target server;
        union endpoint to;
        target_parse(&server, name_servers[i]);
        socklen_t size = endpoint_make(&to, &server.address, 53);
        AUTO_FD int fd = inner_socket(NULL, to.any.sa_family, SOCK_DGRAM, 0);
        if (connect(fd, &to.any, size) == 0)
            return true;
    }
    return false;
}

/* The command must not start before there is a route. If pasta fails, the supervisor says why. */
int net_await_bridge(int link, struct error *err)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(err, errno, "cannot set up the bridged network");
    AUTO_FD int ours = pair[0];
    supervisor_hand_out(link, "net-bridge", 0, pair[1]);
    close(pair[1]);
    for (int64_t deadline = clock_monotonic_ms() + START_MS; clock_monotonic_ms() < deadline;) {
        if (has_route())
            return 0;
        if (poll(&(struct pollfd){ .fd = ours, .events = POLLIN }, 1, 2) > 0) {
            AUTO_MESSAGE struct message failure = { 0 };
            if (channel_read(ours, &failure) < 0)
                break;
            return message_check(&failure, err);
        }
    }
    return error_say(err, ETIMEDOUT, "pasta did not set up the bridged network");
}

static void explain(struct net *net, int status, struct error *err)
{
    if (status == NOT_FOUND) {
        error_say(err, ENOTSUP, "--net bridged needs pasta, which is not installed");
        error_hint(err, "install the package passt, or use --net ask");
        return;
    }
    AUTO_BUF struct buf log = { 0 };
    lseek(net->pasta_log, 0, SEEK_SET);
    io_read_all(net->pasta_log, &log, 1 << 20);
    const char *last = "";
    for (char *rest = log.data, *line; (line = strsep(&rest, "\n"));)
        if (*line && !strstr(line, "syslog"))
            last = line;
    error_say(err, EIO, "pasta ended with status %d: %s", status, last);
    error_hint(err, "--net bridged needs a default route on the host, and access to /dev/net/tun");
}

static void pasta_ended(void *data, int status)
{
    struct net *net = data;
    struct error err = { 0 };
    net->pasta_pid = 0;
    explain(net, status, &err);
    /* Init listens only while it waits for the route. */
    if (channel_write(net->pasta_link, message_error(&err), NULL) < 0)
        supervisor_say(net->supervisor, "the bridged network is down: pasta ended");
}

__attribute__((noreturn)) static void run_pasta(int log, pid_t parent, pid_t init, int user_fd)
{
    char net_path[48], user_path[48], user[32];
    /* It opens this one from inside the user namespace, where our descriptors are out of reach. */
    snprintf(net_path, sizeof net_path, "/proc/%d/ns/net", init);
    snprintf(user_path, sizeof user_path, "/proc/%d/fd/%d", parent, user_fd);
    snprintf(user, sizeof user, "%u:%u", geteuid(), getegid());
    /* Left to itself it would forward every port both ways, and lead to the host's loopback. */
    const char *argv[] = {
        "pasta",           "--foreground",  "--quiet",       "--config-net", "--no-map-gw",
        "--no-netns-quit", "--tcp-ports",   "none",          "--udp-ports",  "none",
        "--tcp-ns",        "none",          "--udp-ns",      "none",         "--dns-forward",
        name_servers[0],   "--dns-forward", name_servers[1], "--runas",      user,
        "--userns",        user_path,       "--netns",       net_path,       NULL
    };
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(log, fd);
    io_close_others(NULL, 0);
    execvp(argv[0], (char *const *)argv);
    _exit(NOT_FOUND);
}

int net_start_bridge(struct net *net, int *init_link, struct error *err)
{
    net->pasta_link = take_fd(init_link);
    if ((net->pasta_log = memfd_create("pasta", MFD_CLOEXEC)) < 0 ||
        inner_namespaces(net->door.anchor, &net->namespaces[0], &net->namespaces[1]) < 0)
        return error_set(err, errno, "cannot set up the bridged network");
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        run_pasta(net->pasta_log, parent, net->supervisor->init_pid, net->namespaces[1]);
    if (pid < 0)
        return error_set(err, errno, "cannot start pasta");
    net->pasta_pid = pid;
    supervisor_watch_child(net->supervisor, pid, pasta_ended, net);
    return 0;
}

struct traffic net_bridge_traffic(struct net *net)
{
    AUTO_BUF struct buf text = { 0 };
    if (!net->pasta_pid || procs_read(net->supervisor->init_pid, "net/dev", &text) < 0)
        return net->bridged;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        char *at = strchr(line, ':');
        if (!at || strstr(line, " lo:"))
            continue;
        net->bridged.received = strtoull(at + 1, &at, 10);
        for (int column = 0; column < 8; column++)
            net->bridged.sent = strtoull(at, &at, 10);
    }
    return net->bridged;
}

void net_stop_bridge(struct net *net)
{
    if (net->pasta_pid) {
        kill(net->pasta_pid, SIGKILL);
        supervisor_watch_child(net->supervisor, net->pasta_pid, NULL, NULL);
    }
    drop_fd(&net->pasta_log);
    drop_fd(&net->pasta_link);
    drop_fd(&net->namespaces[0]);
    drop_fd(&net->namespaces[1]);
}
