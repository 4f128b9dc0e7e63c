#include "tui/cli/pager.h"

#include <fcntl.h>
#include <signal.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/spawn.h"
#include "engine/base/strv.h"

/* Falls back on cat where the pager is missing, so that the output is never lost. */
#define PAGER_SCRIPT "trap : INT; eval \"$1\"; [ $? != 127 ] || exec cat"
#define DEFAULT_PAGER "command -v less >/dev/null && exec less; exec cat"

void pager_init(struct pager *pager, bool wanted)
{
    const char *command = getenv("HOLDFAST_PAGER");
    command = command ? command : getenv("PAGER");
    command = command ? command : DEFAULT_PAGER;
    *pager = (struct pager){ .fd = STDOUT_FILENO };
    if (wanted && *command && isatty(STDOUT_FILENO))
        pager->command = command;
    signal(SIGPIPE, SIG_IGN);
}

static int start(struct pager *pager)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    AUTO_FD int read_fd = ends[0];
    AUTO_FD int write_fd = ends[1];
    AUTO_STRV struct strv env = { 0 };
    strv_add_all(&env, environ);
    /* Colours pass; and, unless the user has other habits, short output is just printed. */
    const char *less = getenv("LESS");
    AUTO_FREE char *options = less ? xasprintf("-R %s", less) : xstrdup("FRX");
    strv_set_env(&env, "LESS", options);
    char *argv[] = { "sh", "-c", PAGER_SCRIPT, "sh", (char *)pager->command, NULL };
    pid_t pid = spawn_start(
        &(struct spawn){ .argv = argv, .env = env.items, .fds = &read_fd, .fd_count = 1 }, NULL);
    if (pid < 0)
        return pid;
    pager->pid = pid;
    pager->fd = take_fd(&write_fd);
    signal(SIGINT, SIG_IGN); /* it is the pager's, which must not lose the terminal */
    return 0;
}

int pager_write(void *data, const char *text, size_t len)
{
    struct pager *pager = data;
    int rc = pager->command && !pager->pid ? start(pager) : 0;
    return rc < 0 ? rc : io_write_all(pager->fd, text, len);
}

void pager_finish(struct pager *pager)
{
    if (!pager->pid)
        return;
    drop_fd(&pager->fd);
    spawn_wait(pager->pid);
    pager->pid = 0;
}
