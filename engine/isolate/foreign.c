#include "engine/isolate/foreign.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/isolate/precopy.h"

static bool needs_copy(const struct foreign_search *search, int dir, const char *name,
                       const struct stat *st)
{
    if (st->st_uid == search->uid && st->st_gid == search->gid)
        return false;
    /* A file that cannot be written in place can still be replaced or deleted. */
    return S_ISDIR(st->st_mode) ||
           (S_ISREG(st->st_mode) && (st->st_mode & 0222) && faccessat(dir, name, W_OK, 0) == 0);
}

/* Whether an earlier run deleted or replaced the directory, or one above it. */
static bool is_covered(int upper_root, const char *path)
{
    AUTO_FREE char *prefix = xstrdup(path);
    for (char *end = prefix + strlen(prefix); end > prefix;) {
        *end = '\0';
        AUTO_FD int dir = tree_open(upper_root, prefix, O_RDONLY | O_DIRECTORY, 0);
        if (dir == -ENOTDIR || dir == -ELOOP || precopy_is_opaque(dir))
            return true;
        end = strrchr(prefix, '/') ? strrchr(prefix, '/') : prefix;
    }
    return false;
}

static int copy_up(const struct foreign_search *search, const char *folder, int lower, int *upper,
                   const char *name, const struct stat *st)
{
    if (*upper == -ENOENT)
        *upper = is_covered(search->upper_fd, folder)
                     ? -ENOTDIR
                     : precopy_dirs(search->lower_fd, search->upper_fd, folder);
    int result = *upper;
    if (result >= 0 && faccessat(*upper, name, F_OK, AT_SYMLINK_NOFOLLOW) < 0)
        result = precopy_entry(lower, *upper, name, st);
    return result >= 0 || result == -ENOTDIR || result == -EACCES || result == -ENOENT ? 0 : result;
}

static int search_folder(struct foreign_search *search, const char *folder, struct strv *queue)
{
    AUTO_DIR DIR *dir = tree_open_dir(search->lower_fd, folder);
    AUTO_FD int upper = -ENOENT;
    for (struct dirent *entry; dir && (entry = tree_next(dir));) {
        struct stat st;
        if (search->budget && --search->budget == 0)
            return -E2BIG;
        if (fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        bool foreign = needs_copy(search, dirfd(dir), entry->d_name, &st);
        AUTO_FREE char *path =
            foreign || S_ISDIR(st.st_mode) ? path_join(folder, entry->d_name) : NULL;
        if (!path || strv_has(search->skipped, path))
            continue;
        search->found += foreign;
        int result = foreign && search->upper_fd >= 0
                         ? copy_up(search, folder, dirfd(dir), &upper, entry->d_name, &st)
                         : 0;
        if (result < 0)
            return result;
        if (S_ISDIR(st.st_mode))
            strv_add_owned(queue, take_ptr(&path));
    }
    return 0;
}

int foreign_copy_up(struct foreign_search *search)
{
    AUTO_STRV struct strv queue = { 0 };
    int result = 0;
    search->uid = geteuid();
    search->gid = getegid();
    strv_add(&queue, "");
    for (size_t i = 0; result == 0 && i < queue.count; i++)
        result = search_folder(search, queue.items[i], &queue);
    return result;
}
