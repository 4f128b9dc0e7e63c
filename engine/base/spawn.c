#include "engine/base/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "engine/base/mem.h"

static void arrange_fds(posix_spawn_file_actions_t *actions, const struct spawn *spawn)
{
    /* Sources are parked above every source and target first, so that none is overwritten. */
    int count = (int)spawn->fd_count, parking = MAX(count, 3);
    for (int i = 0; i < count; i++)
        parking = MAX(parking, spawn->fds[i] + 1);
    for (int i = 0; i < count; i++)
        if (spawn->fds[i] >= 0)
            posix_spawn_file_actions_adddup2(actions, spawn->fds[i], parking + i);
    for (int i = 0; i < count; i++) {
        if (spawn->fds[i] >= 0)
            posix_spawn_file_actions_adddup2(actions, parking + i, i);
        else
            posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
    }
    posix_spawn_file_actions_addclosefrom_np(actions, MAX(count, 3));
}

pid_t spawn_start(const struct spawn *spawn, struct error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    arrange_fds(&actions, spawn);
    if (spawn->cwd)
        posix_spawn_file_actions_addchdir_np(&actions, spawn->cwd);

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, (short)(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                                  (spawn->new_session ? POSIX_SPAWN_SETSID : 0)));
    pid_t pid = -1;
    int code = posix_spawnp(&pid, spawn->argv[0], &actions, &attributes, spawn->argv,
                            spawn->env ? spawn->env : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code ? error_set(err, code, "cannot start '%s'", spawn->argv[0]) : pid;
}

int spawn_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int spawn_wait(pid_t pid)
{
    int status = 0;
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            return -errno;
    return spawn_status(status);
}
