#include "engine/policy/trust.h"

#include "engine/base/dirs.h"
#include "engine/base/ini.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"
#include "engine/policy/policy.h"

static char *copy_path(const char *project)
{
    return xasprintf("trusted%s/%s", project, POLICY_PROJECT_FILE);
}

int trust_check(const char *project, struct buf *text, struct error *err)
{
    AUTO_FD int project_fd = open(project, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (project_fd < 0)
        return error_set(err, errno, "cannot open '%s'", project);
    int result = tree_read_file(project_fd, POLICY_PROJECT_FILE, text, INI_FILE_MAX_BYTES, err);
    if (result < 0)
        return result == -ENOENT ? TRUST_NO_FILE : result;

    AUTO_FREE char *state = dirs_state();
    AUTO_FREE char *path = copy_path(project);
    AUTO_FD int state_fd = open(state, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUF struct buf copy = { 0 };
    if (state_fd < 0 || tree_read_file(state_fd, path, &copy, INI_FILE_MAX_BYTES, NULL) < 0)
        return TRUST_NEVER;
    bool same = copy.len == text->len && memcmp(buf_str(&copy), buf_str(text), copy.len) == 0;
    return same ? TRUST_GIVEN : TRUST_CHANGED;
}

int trust_record(int state_fd, const char *project, const struct buf *text, struct error *err)
{
    AUTO_FREE char *path = copy_path(project);
    if (!text) {
        int result = tree_remove(state_fd, path);
        return result < 0 ? error_set(err, -result, "cannot withdraw the trust") : 0;
    }
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FD int dir_fd = tree_make_dirs(state_fd, parent, 0700);
    if (dir_fd < 0)
        return error_set(err, -dir_fd, "cannot record the trust");
    return tree_write_file(dir_fd, POLICY_PROJECT_FILE, buf_str(text), text->len, true, err);
}
