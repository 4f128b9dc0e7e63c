#include "engine/isolate/execute.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/isolate/filter.h"
#include "engine/isolate/sandbox.h"

#define JOB_MAX_FDS (3 + MESSAGE_MAX_FDS)

/* Shared with the child, which borrows init's memory until it executes. */
struct start {
    const struct plan *plan;
    int job, link;
    struct strv argv, env;
    char *program;
    struct filter filter;
    int fds[JOB_MAX_FDS]; /* borrowed */
    int fd_count;
    bool terminal;
    struct error *err;
};

static void start_clear(struct start *start)
{
    strv_clear(&start->argv);
    strv_clear(&start->env);
    free(start->program);
    filter_clear(&start->filter);
}

/* The directory may have been deleted in an earlier run: then the nearest above it. */
static void enter_directory(const char *wanted)
{
    AUTO_FREE char *path = xstrdup(wanted ? wanted : "/");
    while (chdir(path) < 0 && path[0] == '/' && path[1]) {
        AUTO_FREE char *missing = take_ptr(&path);
        path = path_parent(missing);
    }
}

static int find_program(struct start *start)
{
    const char *name = start->argv.items[0], *path = strv_get_env(&start->env, "PATH");
    AUTO_FREE char *dirs = xstrdup(strchr(name, '/') ? "" : path ? path : "/usr/bin:/bin");
    for (char *rest = dirs, *dir; *name && (dir = strsep(&rest, ":"));) {
        AUTO_FREE char *file = name[0] == '/' ? xstrdup(name) : path_join(*dir ? dir : ".", name);
        struct stat st;
        if (stat(file, &st) < 0 || (S_ISDIR(st.st_mode) && !strchr(name, '/')))
            continue;
        bool runs = access(file, X_OK) == 0;
        if (runs || !start->program) {
            free(start->program);
            start->program = take_ptr(&file);
        }
        if (runs)
            break;
    }
    if (start->program)
        return 0;
    error_say(start->err, ENOENT, "%s: command not found", name);
    return error_hint(start->err, "If it is installed outside what the sandbox shows, grant its "
                                  "folder with --ro PATH.");
}

static int open_terminal(const cJSON *request, int *master, int *slave, struct error *err)
{
    struct winsize size = { .ws_col = (unsigned short)json_int(request, "cols", 80),
                            .ws_row = (unsigned short)json_int(request, "rows", 24) };
    struct termios modes;
    *master = open("/dev/pts/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (*master < 0 || unlockpt(*master) < 0 ||
        (*slave = ioctl(*master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
        ioctl(*slave, TIOCSWINSZ, &size) < 0 || tcgetattr(*slave, &modes) < 0)
        return error_set(err, errno == ENOENT ? EIO : errno, "cannot open a terminal");
    modes.c_iflag |= IUTF8;
    tcsetattr(*slave, TCSANOW, &modes);
    return 0;
}

/* Init leads the first job's session, as a shell would: only then does Ctrl-Z stop the job, and a
 * program that waits to be continued after it can be. */
static int take_terminal(const struct start *start)
{
    if (start->terminal) {
        signal(SIGINT, SIG_DFL); /* ignored if Holdfast was started with '&' */
        signal(SIGQUIT, SIG_DFL);
    }
    if (start->terminal && start->job == 0)
        return setpgid(0, 0) < 0 ? -1 : tcsetpgrp(start->fds[0], getpid());
    if (setsid() < 0)
        return -1;
    return start->terminal ? ioctl(start->fds[0], TIOCSCTTY, 0) : 0;
}

/* Leaves the job's descriptors at 0, 1, 2..., the link at FILTER_LINK_FD, and nothing else. */
static int arrange_fds(const struct start *start)
{
    int parked[JOB_MAX_FDS], link = fcntl(start->link, F_DUPFD_CLOEXEC, FILTER_LINK_FD + 1);
    for (int i = 0; i < start->fd_count; i++)
        parked[i] = fcntl(start->fds[i], F_DUPFD_CLOEXEC, FILTER_LINK_FD + 1);
    for (int i = 0; i < start->fd_count; i++)
        if (dup2(parked[i], i) < 0)
            return -1;
    if (dup3(link, FILTER_LINK_FD, O_CLOEXEC) < 0)
        return -1;
    return close_range((unsigned)start->fd_count, ~0U, CLOSE_RANGE_CLOEXEC);
}

static int set_limits(const struct plan *plan)
{
    for (size_t i = 0; i < plan->rlimit_count; i++) {
        const struct plan_rlimit *limit = &plan->rlimits[i];
        struct rlimit value = { limit->soft, limit->hard };
        if (setrlimit((__rlimit_resource_t)limit->resource, &value) < 0)
            return -1;
    }
    return 0;
}

static void become_job(const struct start *start)
{
    struct error *err = start->err;
    if (take_terminal(start) < 0 || arrange_fds(start) < 0) {
        error_set(err, errno, "cannot set up the command's streams");
        return;
    }
    int listener = filter_install(&start->filter);
    int result =
        listener < 0 ? listener : sandbox_hand_out(FILTER_LINK_FD, "calls", start->job, listener);
    if (result < 0) {
        error_set(err, -result, "cannot install the seccomp filter");
        if (result == -EBUSY)
            error_hint(err, "Another sandbox around this one already intercepts system calls.");
        return;
    }
    close(listener);
    if (set_limits(start->plan) < 0) {
        error_set(err, errno, "cannot set the command's resource limits");
        return;
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvpe(start->program, start->argv.items, start->env.items);
    int code = errno;
    error_set(err, code, "cannot execute '%s'%s", start->argv.items[0],
              code == ENOENT ? ", for its interpreter is missing" : "");
    err->code = code == ENOENT ? ENOENT : ENOEXEC;
}

static pid_t launch(const struct start *start)
{
    pid_t pid = vfork();
    if (pid == 0) {
        become_job(start);
        _exit(127);
    }
    if (pid < 0)
        return error_set(start->err, errno, "cannot start a process in the sandbox");
    if (!start->err->code)
        return pid;
    waitpid(pid, NULL, 0);
    return -start->err->code;
}

pid_t execute_job(const struct plan *plan, const struct message *request, int link, int *master,
                  struct error *err)
{
    __attribute__((cleanup(start_clear))) struct start start = {
        .plan = plan,
        .job = (int)json_int(request->json, "job", 0),
        .link = link,
        .terminal = json_get(request->json, "cols") != NULL,
        .err = err,
    };
    json_strv(request->json, "argv", &start.argv);
    json_strv(request->json, "env", &start.env);
    if (!start.argv.count)
        return error_say(err, EINVAL, "there is no command to run");
    enter_directory(plan->cwd);
    int result = filter_build(&start.filter, plan, err);
    if (result < 0 || (result = find_program(&start)) < 0)
        return result;

    AUTO_FD int slave = -1;
    if (start.terminal) {
        if ((result = open_terminal(request->json, master, &slave, err)) < 0)
            return result;
        if (start.job == 0 && ioctl(slave, TIOCSCTTY, 0) < 0)
            return error_set(err, errno, "cannot open a terminal");
        while (start.fd_count < 3)
            start.fds[start.fd_count++] = slave;
    }
    for (size_t i = 0; i < request->fd_count; i++)
        start.fds[start.fd_count++] = request->fds[i];
    return launch(&start);
}
