#include "diffview/libgit2.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct libgit2 calls;
static struct error failure;

static void start(void)
{
    void *library = dlopen(LIBGIT2_FILE, RTLD_LAZY | RTLD_LOCAL);
    bool whole = library != NULL;
#define LIBGIT2_LOAD(name) whole = whole && (*(void **)&calls.name = dlsym(library, "git_" #name));
    LIBGIT2_CALLS(LIBGIT2_LOAD)
    if (!whole || calls.libgit2_init() < 0)
        error_say(&failure, EIO, "cannot start libgit2: %s", whole ? "it failed" : dlerror());
}

const struct libgit2 *libgit2_start(struct error *err)
{
    pthread_once(&once, start);
    if (failure.code && err)
        *err = failure;
    return failure.code ? NULL : &calls;
}

int libgit2_error(struct error *err, const char *doing)
{
    const git_error *last = calls.error_last();
    return error_say(err, EIO, "cannot %s: %s", doing, last ? last->message : "libgit2 failed");
}
