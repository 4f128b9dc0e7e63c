#include "sessions/store/store.h"

#include <nettle/sha2.h>
#include <stdio.h>

#include "engine/base/dirs.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"

#define STATE_HINT "Set HOLDFAST_STATE_DIR to a directory of your own on a local disk."

static int make_directory(const char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return 0;
    if (errno != ENOENT)
        return -errno;
    AUTO_FREE char *parent = path_parent(path);
    int result = make_directory(parent);
    if (result < 0)
        return result;
    return mkdir(path, 0700) == 0 || errno == EEXIST ? 0 : -errno;
}

/* The format comes last, so a store that has one is whole. */
static int set_up(const struct store *store, struct error *err)
{
    static const char *const parts[] = { "sessions", "listed", "names", "projects" };
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        if (mkdirat(store->fd, parts[i], 0700) < 0 && errno != EEXIST)
            return error_set(err, errno, "cannot set up the state directory '%s'", store->path);
    char text[16];
    int length = snprintf(text, sizeof text, "%d\n", STORE_FORMAT);
    int result = tree_write_file(store->fd, "format", text, (size_t)length, true, NULL);
    if (result < 0)
        return error_set(err, -result, "cannot set up the state directory '%s'", store->path);
    return 0;
}

static int check_format(const struct store *store, struct error *err)
{
    AUTO_BUF struct buf text = { 0 };
    int result = tree_read_file(store->fd, "format", &text, 64, NULL);
    if (result == -ENOENT)
        return set_up(store, err);
    if (result < 0)
        return error_set(err, -result, "cannot read '%s/format'", store->path);
    long format = strtol(buf_str(&text), NULL, 10);
    if (format > STORE_FORMAT)
        return error_say(err, ENOTSUP,
                         "'%s' was written by a newer Holdfast (format %ld; this one reads %d): "
                         "upgrade Holdfast",
                         store->path, format, STORE_FORMAT);
    if (format < 1)
        return error_say(err, EBADMSG, "'%s/format' does not hold a format number", store->path);
    return 0;
}

static int open_private(struct store *store, const char *path, struct error *err)
{
    store->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->fd < 0 && errno == ENOENT) {
        int result = make_directory(path);
        if (result < 0)
            return error_set(err, -result, "cannot create the state directory '%s'", path);
        store->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    struct stat st;
    if (store->fd < 0 || fstat(store->fd, &st) < 0 || !(store->path = realpath(path, NULL)))
        return error_set(err, errno, "cannot open the state directory '%s'", path);
    if (st.st_uid != geteuid() || (st.st_mode & S_ISVTX))
        return error_say(err, EACCES, "the state directory '%s' is not yours alone", path);
    if ((st.st_mode & 077) && fchmod(store->fd, 0700) < 0)
        return error_set(err, errno, "cannot make the state directory '%s' private", path);
    return 0;
}

int store_open(struct store *store, struct error *err)
{
    AUTO_FREE char *path = dirs_state();
    *store = (struct store)STORE_INIT;
    int result = open_private(store, path, err);
    if (result < 0 && err)
        error_hint(err, STATE_HINT);
    if (result == 0)
        result = check_format(store, err);
    if (result < 0)
        store_clear(store);
    return result;
}

void store_clear(struct store *store)
{
    drop_fd(&store->fd);
    free(take_ptr(&store->path));
}

char *store_project_path(const char *project)
{
    struct sha256_ctx hash;
    uint8_t digest[16];
    sha256_init(&hash);
    sha256_update(&hash, strlen(project), (const uint8_t *)project);
    sha256_digest(&hash, sizeof digest, digest);
    struct buf path = { 0 };
    buf_add_str(&path, "projects/");
    for (size_t i = 0; i < sizeof digest; i++)
        buf_printf(&path, "%02x", digest[i]);
    return buf_take(&path);
}

int store_project_dir(const struct store *store, const char *project, struct error *err)
{
    AUTO_FREE char *path = store_project_path(project);
    int fd = tree_make_dirs(store->fd, path, 0700);
    return fd < 0 ? error_set(err, -fd, "cannot create '%s/%s'", store->path, path) : fd;
}
