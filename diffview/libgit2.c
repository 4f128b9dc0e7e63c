#include "diffview/libgit2.h"

#include <git2.h>
#include <pthread.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int start_result;

static void start(void)
{
    start_result = git_libgit2_init();
}

int libgit2_start(struct error *err)
{
    pthread_once(&once, start);
    return start_result < 0 ? error_say(err, EIO, "cannot start libgit2") : 0;
}

int libgit2_error(struct error *err, const char *doing)
{
    const git_error *last = git_error_last();
    return error_say(err, EIO, "cannot %s: %s", doing, last ? last->message : "libgit2 failed");
}
