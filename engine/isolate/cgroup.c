#include "engine/isolate/cgroup.h"

#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/statfs.h>

#include "engine/base/clock.h"
#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/procs.h"
#include "engine/base/spawn.h"
#include "engine/base/tree.h"

#define ROOT "/sys/fs/cgroup"
#define PREFIX "holdfast-"
#define SCOPE_WAIT_MS 5000

static const char *const controller_names[] = { "memory", "cpu", "pids", "io" };

static int read_at(const char *dir, const char *file, struct buf *out)
{
    AUTO_FREE char *path = path_join(dir, file);
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : io_read_all(fd, out, 1 << 16);
}

static int write_at(const char *dir, const char *file, const char *text)
{
    AUTO_FREE char *path = path_join(dir, file);
    AUTO_FD int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd < 0 ? -errno : io_write_all(fd, text, strlen(text));
}

static unsigned read_controllers(const char *dir, const char *file)
{
    AUTO_BUF struct buf text = { 0 };
    unsigned found = 0;
    read_at(dir, file, &text);
    for (char *rest = text.data, *word; (word = strsep(&rest, " \n"));)
        for (size_t i = 0; i < ARRAY_LEN(controller_names); i++)
            found |= str_eq(word, controller_names[i]) ? 1U << i : 0;
    return found;
}

static bool is_cgroup2(const char *path)
{
    struct statfs fs;
    return statfs(path, &fs) == 0 && fs.f_type == CGROUP2_SUPER_MAGIC;
}

static char *own_cgroup(void)
{
    AUTO_BUF struct buf text = { 0 };
    procs_read(getpid(), "cgroup", &text);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
        if (str_starts(line, "0::/"))
            return path_join(ROOT, line + strlen("0::/"));
    return xstrdup(ROOT);
}

static bool may_write(const char *dir)
{
    AUTO_FREE char *procs = path_join(dir, "cgroup.procs");
    return access(dir, W_OK) == 0 && access(procs, W_OK) == 0;
}

/* A delegate keeps its processes in leaves, so its directory is our cgroup's parent. Slices are
 * systemd's, as is the top when it runs. */
static void find_delegated(struct cgroup_source *source)
{
    AUTO_FREE char *own = own_cgroup();
    AUTO_FREE char *parent = str_eq(own, ROOT) ? xstrdup(ROOT) : path_parent(own);
    bool top = str_eq(parent, ROOT);
    if (str_ends(parent, ".slice") || str_starts(path_name(parent), "user@") ||
        (top && access("/run/systemd/system", F_OK) == 0) || !may_write(parent))
        return;
    source->controllers =
        read_controllers(parent, top ? "cgroup.subtree_control" : "cgroup.controllers");
    if (source->controllers)
        source->kind = SOURCE_DELEGATED;
    snprintf(source->path, sizeof source->path, "%s", parent);
}

static void find_manager(struct cgroup_source *source)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    AUTO_FREE char *socket = runtime ? path_join(runtime, "systemd/private") : NULL;
    if (!socket || access(socket, F_OK) < 0)
        return;
    snprintf(source->path, sizeof source->path, ROOT "/user.slice/user-%u.slice/user@%u.service",
             geteuid(), geteuid());
    source->controllers = read_controllers(source->path, "cgroup.controllers");
    if (source->controllers)
        source->kind = SOURCE_SYSTEMD;
}

int cgroup_find_source(struct cgroup_source *source, struct error *err)
{
    const char *choice = getenv("HOLDFAST_CGROUP");
    *source = (struct cgroup_source){ .required = choice && *choice && !str_eq(choice, "off") };
    if (source->required && !str_eq(choice, "require")) {
        if (*choice != '/' || !is_cgroup2(choice) || !may_write(choice))
            return error_say(err, EINVAL,
                             "HOLDFAST_CGROUP is '%s', and must be off, require, or a cgroup v2 "
                             "directory that you may write to",
                             choice);
        source->kind = SOURCE_DELEGATED;
        source->controllers = read_controllers(choice, "cgroup.controllers");
        snprintf(source->path, sizeof source->path, "%s", choice);
    } else if (!str_eq(choice, "off") && is_cgroup2(ROOT)) {
        find_delegated(source);
        if (source->kind == SOURCE_NONE)
            find_manager(source);
    }
    return 0;
}

/* systemd-run cannot put a running process in a scope, so the call is made directly. */
static int request_scope(const char *unit, struct error *err)
{
    AUTO_FREE char *words = xasprintf(
        "busctl --user --quiet --timeout=5 call org.freedesktop.systemd1 /org/freedesktop/systemd1 "
        "org.freedesktop.systemd1.Manager StartTransientUnit ssa(sv)a(sa(sv)) %s fail 3 "
        "PIDs au 1 %d Delegate b true CollectMode s inactive-or-failed 0",
        unit, getpid());
    AUTO_STRV struct strv argv = { 0 };
    for (char *rest = words, *word; (word = strsep(&rest, " "));)
        strv_add(&argv, word);
    struct spawn spawn = { .argv = argv.items, .fds = (int[]){ -1, -1, -1 }, .fd_count = 3 };
    pid_t pid = spawn_start(&spawn, err);
    if (pid < 0 || spawn_wait(pid) != 0)
        return error_say(err, EIO, "systemd's user manager gave no scope");
    return 0;
}

/* Returns the scope's directory, emptied of us so that it can hand controllers down. */
static char *enter_scope(struct error *err)
{
    AUTO_FREE char *unit = xasprintf(PREFIX "%d.scope", getpid());
    if (request_scope(unit, err) < 0)
        return NULL;
    for (int64_t deadline = clock_monotonic_ms() + SCOPE_WAIT_MS; clock_monotonic_ms() < deadline;
         poll(NULL, 0, 1)) {
        AUTO_FREE char *scope = own_cgroup();
        if (!str_eq(path_name(scope), unit))
            continue;
        AUTO_FREE char *leaf = path_join(scope, "supervisor");
        if (mkdir(leaf, 0755) == 0 && write_at(leaf, "cgroup.procs", "0") == 0)
            return take_ptr(&scope);
        error_set(err, errno, "cannot use the scope '%s'", scope);
        return NULL;
    }
    error_say(err, ETIMEDOUT, "systemd's user manager did not start the scope");
    return NULL;
}

/* What a killed supervisor left. A cgroup that still holds a process cannot be removed. */
static void sweep(const char *parent)
{
    AUTO_DIR DIR *dir = opendir(parent);
    for (struct dirent *entry; dir && (entry = tree_next(dir));) {
        char *end = NULL;
        long pid = str_starts(entry->d_name, PREFIX)
                       ? strtol(entry->d_name + strlen(PREFIX), &end, 10)
                       : 0;
        if (pid > 0 && !*end && (pid == getpid() || (kill((pid_t)pid, 0) < 0 && errno == ESRCH)))
            unlinkat(dirfd(dir), entry->d_name, AT_REMOVEDIR);
    }
}

int cgroup_create(struct cgroup *cgroup, const struct cgroup_source *source, unsigned controllers,
                  struct error *err)
{
    AUTO_FREE char *parent =
        source->kind == SOURCE_SYSTEMD ? enter_scope(err) : xstrdup(source->path);
    if (!parent)
        return -err->code;
    sweep(parent);
    for (size_t i = 0; i < ARRAY_LEN(controller_names); i++) {
        AUTO_FREE char *change = xasprintf("+%s", controller_names[i]);
        if (controllers & source->controllers & 1U << i)
            write_at(parent, "cgroup.subtree_control", change);
    }
    AUTO_FREE char *path = xasprintf("%s/" PREFIX "%d", parent, getpid());
    if (mkdir(path, 0755) < 0 || (cgroup->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_set(err, errno, "cannot create the cgroup '%s'", path);
    cgroup->controllers = read_controllers(path, "cgroup.controllers");
    cgroup->path = take_ptr(&path);
    return 0;
}

void cgroup_remove(struct cgroup *cgroup, pid_t last)
{
    if (cgroup->fd < 0)
        return;
    AUTO_FREE char *own = own_cgroup();
    AUTO_FREE char *pid = xasprintf("%d", last);
    if (last)
        write_at(own, "cgroup.procs", pid);
    rmdir(cgroup->path);
    drop_fd(&cgroup->fd);
    free(take_ptr(&cgroup->path));
}

int cgroup_write(const struct cgroup *cgroup, const char *file, const char *fmt, ...)
{
    char text[256];
    va_list args;
    va_start(args, fmt);
    vsnprintf(text, sizeof text, fmt, args);
    va_end(args);
    return write_at(cgroup->path, file, text);
}

uint64_t cgroup_number(const struct cgroup *cgroup, const char *file, const char *key)
{
    AUTO_BUF struct buf text = { 0 };
    if (cgroup->fd < 0 || read_at(cgroup->path, file, &text) < 0)
        return 0;
    return key ? procs_number(&text, key) : strtoull(buf_str(&text), NULL, 10);
}
