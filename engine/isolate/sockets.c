#include "engine/isolate/sockets.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "engine/base/io.h"
#include "engine/base/mem.h"

#define ABI_WITH_RESOLVE_UNIX 9
#define ACCESS_REFER (1ULL << 13)
#define ACCESS_RESOLVE_UNIX (1ULL << 16)

bool sockets_use_landlock(const struct plan *plan)
{
    /* Landlock also forbids mounting, which a nested sandbox needs. */
    return !plan->allow_nested && syscall(SYS_landlock_create_ruleset, NULL, 0,
                                          LANDLOCK_CREATE_RULESET_VERSION) >= ABI_WITH_RESOLVE_UNIX;
}

int sockets_restrict(struct error *err)
{
    /* Any rule set forbids moving files between directories unless it grants that. */
    struct landlock_ruleset_attr handled = { .handled_access_fs =
                                                 ACCESS_RESOLVE_UNIX | ACCESS_REFER };
    AUTO_FD int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    AUTO_FD int root = rules < 0 ? -1 : open("/", O_PATH | O_CLOEXEC);
    struct landlock_path_beneath_attr moves = { .allowed_access = ACCESS_REFER, .parent_fd = root };
    if (root < 0 ||
        syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &moves, 0) < 0 ||
        syscall(SYS_landlock_restrict_self, rules, 0) < 0)
        return error_set(err, errno, "cannot shut the host's sockets out with Landlock");
    return 0;
}

int sockets_list(struct strv *paths, struct error *err)
{
    AUTO_FD int fd = open("/proc/self/net/unix", O_RDONLY | O_CLOEXEC);
    AUTO_BUF struct buf table = { 0 };
    int result = fd < 0 ? -errno : io_read_all(fd, &table, 256 << 20);
    if (result < 0)
        return error_set(err, -result, "cannot list the host's sockets");
    AUTO_STRV struct strv bound = { 0 };
    for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
        const char *path = strchr(line, '/');
        if (path && !memchr(line, '@', (size_t)(path - line)))
            strv_add(&bound, path);
    }
    strv_sort(&bound); /* every connection repeats its listener's path */
    for (size_t i = 0; i < bound.count; i++) {
        if (i && str_eq(bound.items[i], bound.items[i - 1]))
            continue;
        char *real = realpath(bound.items[i], NULL);
        if (real)
            strv_add_owned(paths, real);
    }
    return 0;
}
