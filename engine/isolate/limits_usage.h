/* What the processes below a sandbox's init use, read from /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "engine/base/procs.h"

struct process_usage {
    struct proc proc;
    char state;
    uint64_t cpu_ms; /* its own */
    uint64_t resident_bytes;
};

/* Times and transfers include processes that have ended and were waited for. */
struct usage {
    struct process_usage *processes;
    size_t process_count;
    uint64_t threads;
    uint64_t cpu_ms;
    uint64_t memory_bytes;       /* private pages, and the largest share of mapped files */
    uint64_t resident_bytes;     /* counts a shared page once for each process: an upper bound */
    uint64_t largest_peak_bytes; /* of any one process */
    uint64_t read_bytes, written_bytes;
};
void usage_clear(struct usage *usage);
#define AUTO_USAGE __attribute__((cleanup(usage_clear)))

void usage_sample(pid_t init_pid, struct usage *usage);

/* Dearer, and exact: the memory that the kernel cannot drop, each page counted once. `in_files` is
 * what is known to lie in memory-backed files, which the processes may also have mapped. */
uint64_t usage_held_memory(const struct usage *usage, uint64_t in_files);

/* Open files that have no name, so that no walk finds them. */
struct nameless_files {
    uint64_t in_memory, on_disk;
};
struct nameless_files usage_nameless_files(const struct procs *procs);

/* Whether this kernel shows a process's children, and its storage traffic. */
bool usage_sees_processes(void);
bool usage_sees_io(void);
