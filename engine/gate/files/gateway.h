/* The file gateway: one process, with one thread, that shows a host tree through FUSE and holds
 * each undecided change until the supervisor answers.
 *
 * What must stay true:
 * - A request is held before it has any effect. Once allowed it is handled again from its first
 *   byte, so it is judged against the tree as it is then.
 * - Every host file is reached by its path from the root, through no link. The path that was
 *   judged is therefore the path that is changed.
 * - The kernel is never told to drop a name. That takes the directory's lock, which a held request
 *   owns, and would leave both sides unkillable. A name gone stale is answered with ESTALE
 *   instead, on which the kernel looks it up again. */
#pragma once

#define FUSE_USE_VERSION 35

#include <fuse_lowlevel.h>
#include <stdio.h>
#include <sys/stat.h>

#include "engine/base/channel.h"
#include "engine/base/loop.h"
#include "engine/gate/files/nodes.h"
#include "engine/gate/grants.h"
#include "engine/gate/rules.h"

#define GATEWAY_IO_BYTES (1U << 20)
#define GATEWAY_LISTINGS 8
#define GATEWAY_RECENT 16

/* An open file. */
struct handle {
    int fd;
    struct node *node;
    bool writable, created;
    struct handle *prev, *next; /* the node's */
};

/* A directory that is part way through being listed. */
struct listing {
    uint64_t node_id;
    DIR *dir;
    off_t offset;
    struct dirent *unsent;
};

/* A process at work on a file. */
struct activity {
    pid_t pid;
    uint64_t node_id;
};

struct held;

struct gateway {
    struct fuse_session *fuse;
    struct loop *loop;
    struct channel *supervisor;
    bool done;
    int proc_fd; /* the sandbox's /proc */
    char *io;    /* GATEWAY_IO_BYTES of scratch space */

    /* Paths within the gateway are relative to `base`: the root, or its parent if it is a file. */
    char *root, *base;
    int base_fd;
    struct strv hidden; /* sorted */
    struct strv mounts; /* other grants that are mounted inside this one */
    struct strv secret; /* where reads are held too */
    struct rules rules;
    struct grants grants;
    uid_t uid;
    gid_t gid;

    struct nodes nodes;
    struct listing listings[GATEWAY_LISTINGS];
    size_t next_listing;

    int inotify_fd;
    struct watch inotify;
    struct dir_watch *watches;
    size_t watches_left;

    /* The request being handled, as it was read, and its place in `held` if this is a retry. */
    const struct fuse_buf *request;
    struct held *retry, *held;
    struct timer held_timer;
    int64_t last_tag;

    struct activity recent_reads[GATEWAY_RECENT];
    size_t next_recent;
    struct {
        pid_t pid;
        char *path;
        int64_t until_ms;
    } saving; /* a save through temporary files that was just allowed */
};

static inline struct gateway *gateway_of(fuse_req_t req)
{
    return fuse_req_userdata(req);
}

static inline struct handle *handle_of(const struct fuse_file_info *file)
{
    return (struct handle *)(uintptr_t)file->fh;
}

/* Replies with the outcome of a system call that returns -1 and sets errno. */
static inline void reply_status(fuse_req_t req, long result)
{
    fuse_reply_err(req, result < 0 ? errno : 0);
}

/* A name for an open descriptor, for the calls that take no O_PATH descriptor. */
struct fd_name {
    char text[32];
};
static inline struct fd_name fd_name(int fd)
{
    struct fd_name name;
    snprintf(name.text, sizeof name.text, "/proc/self/fd/%d", fd);
    return name;
}

/* Serves until the mount or the supervisor is gone. Takes the descriptors. */
int gateway_run(int fuse_fd, int supervisor_fd, int proc_fd, struct error *err);
