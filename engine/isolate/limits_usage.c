#include "engine/isolate/limits_usage.h"

#include <linux/magic.h>
#include <stdio.h>
#include <sys/statfs.h>

#include "engine/base/mem.h"
#include "engine/base/tree.h"

/* Columns of /proc/PID/stat, numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_USER = 14,
    STAT_SYSTEM,
    STAT_CHILDREN_USER,
    STAT_CHILDREN_SYSTEM,
    STAT_THREADS = 20,
};

void usage_clear(struct usage *usage)
{
    free(usage->processes);
    *usage = (struct usage){ 0 };
}

static uint64_t ticks_to_ms(uint64_t ticks)
{
    return ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
}

/* The name comes before the columns, and may hold anything. */
static char read_stat(pid_t pid, uint64_t columns[STAT_THREADS + 1], struct buf *text)
{
    char *at = procs_read(pid, "stat", text) < 0 ? NULL : strrchr(buf_str(text), ')');
    if (!at || strlen(at) < 4)
        return 0;
    char state = at[2];
    at += 3;
    for (int i = STAT_STATE + 1; i <= STAT_THREADS; i++)
        columns[i] = (uint64_t)strtoll(at, &at, 10);
    return state;
}

/* Once a process's first thread has ended, its memory shows only under another. */
static int read_memory_file(const struct process_usage *process, const char *file, struct buf *text)
{
    if (process->state != 'Z')
        return procs_read(process->proc.pid, file, text);
    char name[64];
    snprintf(name, sizeof name, "/proc/%d/task", process->proc.pid);
    AUTO_DIR DIR *tasks = opendir(name);
    for (struct dirent *task; tasks && (task = tree_next(tasks));)
        snprintf(name, sizeof name, "task/%.20s/%s", task->d_name, file);
    return procs_read(process->proc.pid, name, text);
}

static void add_transfers(struct usage *usage, pid_t pid, struct buf *text)
{
    procs_read(pid, "io", text);
    usage->read_bytes += procs_number(text, "read_bytes");
    usage->written_bytes += procs_number(text, "write_bytes");
}

/* Parents are read first: a child that is reaped meanwhile is missed once, not counted twice. */
void usage_sample(pid_t init_pid, struct usage *usage)
{
    AUTO_PROCS struct procs procs = { 0 };
    AUTO_BUF struct buf text = { 0 };
    uint64_t columns[STAT_THREADS + 1] = { 0 }, largest_shared = 0;
    if (!read_stat(init_pid, columns, &text))
        return;
    usage->cpu_ms = ticks_to_ms(columns[STAT_CHILDREN_USER] + columns[STAT_CHILDREN_SYSTEM]);
    add_transfers(usage, init_pid, &text);
    procs_below(init_pid, &procs);
    for (size_t i = 0; i < procs.count; i++) {
        struct process_usage process = { procs.items[i] };
        if (!(process.state = read_stat(process.proc.pid, columns, &text)))
            continue;
        process.cpu_ms = ticks_to_ms(columns[STAT_USER] + columns[STAT_SYSTEM]);
        usage->cpu_ms += process.cpu_ms +
                         ticks_to_ms(columns[STAT_CHILDREN_USER] + columns[STAT_CHILDREN_SYSTEM]);
        usage->threads += columns[STAT_THREADS];
        add_transfers(usage, process.proc.pid, &text);

        read_memory_file(&process, "status", &text);
        uint64_t own = procs_number(&text, "RssAnon") << 10;
        process.resident_bytes = MAX(procs_number(&text, "VmRSS") << 10, own);
        usage->memory_bytes += own;
        usage->resident_bytes += process.resident_bytes + (procs_number(&text, "VmSwap") << 10);
        uint64_t peak = procs_number(&text, "VmHWM") << 10;
        usage->largest_peak_bytes = MAX(usage->largest_peak_bytes, peak);
        largest_shared = MAX(largest_shared, process.resident_bytes - own);
        *ARRAY_PUSH(usage->processes, usage->process_count) = process;
    }
    usage->memory_bytes += largest_shared;
}

uint64_t usage_held_memory(const struct usage *usage, uint64_t in_files)
{
    AUTO_BUF struct buf text = { 0 };
    uint64_t own = 0, mapped = 0;
    for (size_t i = 0; i < usage->process_count; i++) {
        if (read_memory_file(&usage->processes[i], "smaps_rollup", &text) == -EACCES)
            own += usage->processes[i].resident_bytes;
        own += (procs_number(&text, "Pss_Anon") + procs_number(&text, "SwapPss")) << 10;
        mapped += procs_number(&text, "Pss_Shmem") << 10;
    }
    return own + MAX(mapped, in_files);
}

struct nameless {
    dev_t device;
    ino_t inode;
    uint64_t bytes;
    bool in_memory;
};

static int compare_files(const void *left, const void *right)
{
    return memcmp(left, right, offsetof(struct nameless, bytes));
}

struct nameless_files usage_nameless_files(const struct procs *procs)
{
    AUTO_FREE struct nameless *files = NULL;
    size_t count = 0;
    for (size_t i = 0; i < procs->count; i++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/fd", procs->items[i].pid);
        AUTO_DIR DIR *dir = opendir(path);
        for (struct dirent *entry; dir && (entry = tree_next(dir));) {
            /* Not synchronised, or an approval root's gateway would be waited for. */
            struct statx st;
            if (statx(dirfd(dir), entry->d_name, AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &st) < 0 ||
                !S_ISREG(st.stx_mode) || st.stx_nlink || !st.stx_blocks)
                continue;
            char link[16] = "";
            struct statfs fs = { 0 };
            snprintf(path, sizeof path, "/proc/%d/fd/%.20s", procs->items[i].pid, entry->d_name);
            bool in_memory =
                readlink(path, link, sizeof link - 1) > 0 && str_starts(link, "/memfd:");
            if (in_memory || (statfs(path, &fs) == 0 && fs.f_type != TMPFS_MAGIC))
                *ARRAY_PUSH(files, count) =
                    (struct nameless){ (dev_t)st.stx_dev_major << 32 | st.stx_dev_minor, st.stx_ino,
                                       st.stx_blocks * 512, in_memory };
        }
    }
    struct nameless_files total = { 0 };
    if (count)
        qsort(files, count, sizeof *files, compare_files);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare_files(&files[i - 1], &files[i]))
            *(files[i].in_memory ? &total.in_memory : &total.on_disk) += files[i].bytes;
    return total;
}

bool usage_sees_processes(void)
{
    return access("/proc/thread-self/children", R_OK) == 0;
}

bool usage_sees_io(void)
{
    return access("/proc/self/io", F_OK) == 0;
}
