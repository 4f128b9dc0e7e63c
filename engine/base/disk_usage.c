#include "engine/base/disk_usage.h"

#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"

uint64_t disk_usage(int root_fd, const char *path)
{
    uint64_t bytes = 0;
    AUTO_STRV struct strv pending = { 0 };
    strv_add(&pending, path);
    while (pending.count) {
        AUTO_FREE char *folder = take_ptr(&pending.items[--pending.count]);
        AUTO_DIR DIR *dir = tree_open_dir(root_fd, folder);
        for (struct dirent *entry; dir && (entry = tree_next(dir));) {
            struct stat st;
            if (fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0)
                continue;
            if (S_ISDIR(st.st_mode))
                strv_add_owned(&pending, path_join(folder, entry->d_name));
            uint64_t sharers = S_ISDIR(st.st_mode) ? 1 : MAX(st.st_nlink, 1);
            bytes += (uint64_t)st.st_blocks * 512 / sharers;
        }
    }
    return bytes;
}
