/* inotify takes only names, so the directories are named through their descriptor. */
#include "sessions/store/growth.h"

#include <sys/inotify.h>

#include "engine/base/mem.h"
#include "sessions/store/events.h"
#include "sessions/store/record.h"

static int add_watch(int fd, int session_dir_fd, const char *folder)
{
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d/%s", session_dir_fd, folder);
    return inotify_add_watch(fd, path, IN_MODIFY | IN_CREATE);
}

int growth_watch(int session_dir_fd)
{
    AUTO_FD int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (fd < 0 || add_watch(fd, session_dir_fd, ".") < 0)
        return -errno;
    add_watch(fd, session_dir_fd, RECORDING_DIR);
    return take_fd(&fd);
}

unsigned growth_drain(int fd, int session_dir_fd)
{
    char notices[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
    unsigned grown = 0;
    for (ssize_t len = 0; (len = read(fd, notices, sizeof notices)) > 0;) {
        for (const char *at = notices; at < notices + len;) {
            const struct inotify_event *notice = (const void *)at;
            const char *name = notice->len ? notice->name : "";
            bool lost = notice->mask & IN_Q_OVERFLOW;
            if (lost || str_eq(name, RECORDING_DIR))
                add_watch(fd, session_dir_fd, RECORDING_DIR);
            if (lost || str_eq(name, RECORDING_DIR) || str_ends(name, SEGMENT_SUFFIX))
                grown |= GROWTH_OUTPUT;
            if (lost || str_eq(name, EVENTS_FILE))
                grown |= GROWTH_EVENTS;
            at += sizeof *notice + notice->len;
        }
    }
    return grown;
}
