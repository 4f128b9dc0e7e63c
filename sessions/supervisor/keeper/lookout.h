/* Inotify watches on both sides of a session's layers. */
#pragma once

#include "engine/stage/stage.h"

struct lookout {
    int fd;
    const struct stage *stage; /* borrowed */
    struct table posts;        /* by watch descriptor */
    struct table armed;        /* upper directories that are watched, as "LAYER/PATH" */

    /* What was seen; the reader clears these. */
    struct strv *edited; /* on the host, for each layer */
    struct strv fired;   /* upper directories, named as in `armed` */
    bool git_stirred;
    bool short_of_watches;
    int64_t read_ns;
};

int lookout_init(struct lookout *lookout, const struct stage *stage);
void lookout_watch_host(struct lookout *lookout, size_t layer, const char *dir, int dir_fd);
void lookout_watch_git(struct lookout *lookout, const char *absolute_dir);

/* An upper directory reports once, so a busy agent causes no flood. This watches those that have
 * fired again, and any new ones in them. */
void lookout_rearm(struct lookout *lookout);

void lookout_read(struct lookout *lookout);
