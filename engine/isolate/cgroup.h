/* A cgroup v2 of the sandbox's own, where one can be had without taking what is another's: in the
 * directory that $HOLDFAST_CGROUP names, beside our own cgroup if that was delegated to us, or in
 * a scope from systemd's user manager. HOLDFAST_CGROUP may also be "off" or "require". */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "engine/base/error.h"

enum cgroup_controller {
    CGROUP_MEMORY = 1,
    CGROUP_CPU = 2,
    CGROUP_PIDS = 4,
    CGROUP_IO = 8,
};

struct cgroup_source {
    enum {
        SOURCE_NONE,
        SOURCE_DELEGATED,
        SOURCE_SYSTEMD
    } kind;
    char path[512];       /* the delegated directory, or the user manager's */
    unsigned controllers; /* those on offer */
    bool required;        /* the user does not want the fallback */
};
/* Only looks. Fails if HOLDFAST_CGROUP names something that cannot be used. */
int cgroup_find_source(struct cgroup_source *source, struct error *err);

struct cgroup {
    int fd; /* -1: none */
    char *path;
    unsigned controllers;
};

/* For a scope, the calling process is moved into it. Blocks while systemd answers. */
int cgroup_create(struct cgroup *cgroup, const struct cgroup_source *source, unsigned controllers,
                  struct error *err);
/* Takes the last process, if there is one, into our own cgroup. */
void cgroup_remove(struct cgroup *cgroup, pid_t last);

int cgroup_write(const struct cgroup *cgroup, const char *file, const char *fmt, ...)
    __attribute__((format(printf, 3, 4)));
/* The number after `key` in the file, or with a NULL key the file's only one; else 0. */
uint64_t cgroup_number(const struct cgroup *cgroup, const char *file, const char *key);
