#include "engine/isolate/freezer.h"

#include <signal.h>
#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/mem.h"
#include "engine/base/tree.h"

#define ORDER_MS 100    /* after this a child no longer waits for its parent to stop */
#define PATIENCE_MS 700 /* ... and after this nobody waits for a sleeper */
#define RUNNING_MS 10000

struct process {
    pid_t pid, parent;
    bool still, running;
    bool signalled;
};

struct census {
    struct process *items; /* by pid, as /proc lists them */
    size_t count;
};

static bool read_text(int dir, const char *name, const char *file, char *text, size_t size)
{
    char path[300];
    snprintf(path, sizeof path, "%s/%s", name, file);
    AUTO_FD int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

/* A parent in vfork sleeps until its child runs again, and can do no harm. */
static bool waits_for_vfork(int tasks, const char *thread)
{
    char where[64];
    return read_text(tasks, thread, "wchan", where, sizeof where) &&
           (strstr(where, "vfork") || strstr(where, "kernel_clone"));
}

static void inspect(int proc, const char *name, struct process *process)
{
    char path[300], text[512];
    snprintf(path, sizeof path, "%s/task", name);
    AUTO_DIR DIR *tasks = tree_open_dir(proc, path);
    process->still = true;
    for (struct dirent *entry; tasks && (entry = tree_next(tasks));) {
        read_text(dirfd(tasks), entry->d_name, "stat", text, sizeof text);
        const char *fields = strrchr(text, ')');
        if (!fields || strlen(fields) < 5)
            continue;
        char state = fields[2];
        process->parent = (pid_t)strtol(fields + 4, NULL, 10);
        process->running |= state == 'R';
        if (!strchr("TtZX", state) && !waits_for_vfork(dirfd(tasks), entry->d_name))
            process->still = false;
    }
}

static int compare_pids(const void *a, const void *b)
{
    return ((const struct process *)a)->pid - ((const struct process *)b)->pid;
}

static struct process *find(const struct census *census, pid_t pid)
{
    if (!census->count)
        return NULL;
    return bsearch(&(struct process){ .pid = pid }, census->items, census->count,
                   sizeof *census->items, compare_pids);
}

static int take_census(const struct freezer *freezer, struct census *census)
{
    AUTO_DIR DIR *dir = tree_open_dir(freezer->proc_fd, "");
    if (!dir)
        return -errno;
    for (struct dirent *entry; (entry = tree_next(dir));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 1)
            continue;
        struct process *process = ARRAY_PUSH(census->items, census->count);
        process->pid = pid;
        inspect(freezer->proc_fd, entry->d_name, process);
    }
    for (size_t i = 0; i < freezer->count; i++) {
        struct process *process = find(census, freezer->stopped[i]);
        if (process)
            process->signalled = true;
    }
    return 0;
}

/* Returns how many processes were not yet still. */
static int stop_next(struct freezer *freezer, bool in_order, bool *running)
{
    struct census census = { 0 };
    int left = take_census(freezer, &census);
    for (size_t i = 0; i < census.count; i++) {
        const struct process *process = &census.items[i], *parent = find(&census, process->parent);
        if (process->still)
            continue;
        left++;
        *running |= process->running || !process->signalled;
        if (in_order && parent && !parent->still)
            continue;
        if (kill(process->pid, SIGSTOP) == 0 && !process->signalled)
            *ARRAY_PUSH(freezer->stopped, freezer->count) = process->pid;
    }
    free(census.items);
    return left;
}

int freezer_freeze(struct freezer *freezer)
{
    freezer->frozen = true;
    int64_t start = clock_monotonic_ms();
    /* One clean look is not enough: a process may have forked and gone behind it. */
    for (int clean = 0; clean < 2;) {
        int64_t spent = clock_monotonic_ms() - start;
        bool running = false;
        int left = stop_next(freezer, spent < ORDER_MS, &running);
        if (left < 0 || (left && !running && spent > PATIENCE_MS))
            return left;
        if (spent > RUNNING_MS)
            return -ETIMEDOUT;
        clean = left ? 0 : clean + 1;
        if (left)
            usleep(spent < 10 ? 100 : 2000);
    }
    return 0;
}

void freezer_thaw(struct freezer *freezer)
{
    while (freezer->count)
        kill(freezer->stopped[--freezer->count], SIGCONT);
    free(take_ptr(&freezer->stopped));
    freezer->frozen = false;
}
