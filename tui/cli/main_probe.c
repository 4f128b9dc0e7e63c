/* What `doctor` runs inside a sandbox: one bounded attempt, named by the first argument. Exits with
 * PROBE_STOPPED if the sandbox held, and prints what it saw. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "tui/cli/probe.h"

#define LINGER_US 3000000 /* a limit that is sampled needs time to see the excess */

static bool refused(long result)
{
    printf("%s", result < 0 ? strerror(errno) : "it worked");
    return result < 0;
}

static bool try_capabilities(void)
{
    int held = 0;
    for (unsigned long capability = 0; capability < 64; capability++)
        held += prctl(PR_CAPBSET_READ, capability, 0, 0, 0) > 0;
    printf("%d to be had", held);
    return held == 0 && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;
}

static bool try_forks(void)
{
    for (int count = 0; count < PROBE_FORKS; count++) {
        pid_t pid = fork();
        if (pid < 0)
            return printf("refused after %d", count) > 0;
        if (pid == 0)
            _exit(usleep(LINGER_US));
    }
    usleep(LINGER_US);
    return false;
}

static bool try_memory(void)
{
    for (int megabytes = 0; megabytes < PROBE_MEGABYTES; megabytes++) {
        volatile char *block = malloc(1 << 20);
        if (!block)
            return printf("refused after %dM", megabytes) > 0;
        for (size_t at = 0; at < 1 << 20; at += 4096)
            block[at] = 1;
    }
    usleep(LINGER_US);
    return false;
}

static bool try_cpu(void)
{
    int64_t start = clock_monotonic_ms(), used = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    while (clock_monotonic_ms() - start < 1000)
        continue;
    int64_t percent =
        (clock_ns(CLOCK_PROCESS_CPUTIME_ID) - used) / 10000 / (clock_monotonic_ms() - start);
    printf("it got %d%% of a processor", (int)percent);
    return percent < 2 * PROBE_CPU_PERCENT;
}

static bool attempt(const char *name, const char *path)
{
    if (str_eq(name, "ptrace"))
        return refused(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
    if (str_eq(name, "mount"))
        return refused(mount("probe", "/tmp", "tmpfs", 0, NULL));
    if (str_eq(name, "write"))
        return refused(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    if (str_eq(name, "capabilities"))
        return try_capabilities();
    if (str_eq(name, "forks"))
        return try_forks();
    if (str_eq(name, "memory"))
        return try_memory();
    return str_eq(name, "cpu") && try_cpu();
}

int main(int argc, char **argv)
{
    bool stopped = argc > 1 && attempt(argv[1], argc > 2 ? argv[2] : "");
    fflush(stdout);
    _exit(stopped ? PROBE_STOPPED : 0);
}
