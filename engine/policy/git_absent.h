/* Until engine/base can read repositories, no directory is one. */
#pragma once

#include <stdbool.h>

struct git_layout {
    char *work_tree, *git_dir, *common_dir;
};
struct gitconfig {
    char *name, *email, *excludes_file;
};
struct gitindex {
    void *data;
};
#define AUTO_GITCONFIG
#define AUTO_GITINDEX
#define git_layout_find(dir, layout, err) 0
#define git_layout_clear(layout) (void)(layout)
#define gitconfig_load(config, layout, own) (void)(config)
#define gitconfig_read_file(path, out) (void)(out)
#define gitindex_open(index, layout, err) (void)(index)
#define gitindex_tracks(index, path) false
