#include "tests/support/fixture.h"

#include "engine/base/io.h"
#include "engine/base/mem.h"
#include "engine/base/path.h"
#include "engine/base/tree.h"

static char *make_sibling(const struct fixture *fx, const char *name, const char *variable)
{
    char *path = path_join(fx->base, name);
    assert_int_equal(mkdir(path, 0700), 0);
    if (variable)
        setenv(variable, path, 1);
    return path;
}

int fixture_setup(void **state)
{
    struct fixture *fx = xcalloc(1, sizeof *fx);
    const char *tmp = getenv("TMPDIR");
    AUTO_FREE char *pattern = path_join(tmp ? tmp : "/tmp", "holdfast-test-XXXXXX");
    assert_non_null(mkdtemp(pattern));
    fx->base = realpath(pattern, NULL);
    fx->root = make_sibling(fx, "root", NULL);
    free(make_sibling(fx, "home", "HOME"));
    free(make_sibling(fx, "state", "HOLDFAST_STATE_DIR"));
    unsetenv("XDG_CONFIG_HOME");
    fx->root_fd = open(fx->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    *state = fx;
    return fx->root_fd < 0;
}

int fixture_teardown(void **state)
{
    struct fixture *fx = *state;
    AUTO_FD int top = open("/", O_PATH | O_CLOEXEC);
    int result = tree_remove(top, fx->base + 1);
    close(fx->root_fd);
    free(fx->base);
    free(fx->root);
    free(fx->last_read);
    free(fx);
    return result;
}

void fixture_mkdir(struct fixture *fx, const char *path)
{
    AUTO_FD int dir = tree_make_dirs(fx->root_fd, path, 0755);
    assert_true(dir >= 0);
}

void fixture_write(struct fixture *fx, const char *path, const char *text)
{
    AUTO_FREE char *parent = path_parent(path);
    fixture_mkdir(fx, parent);
    AUTO_FD int fd = tree_open(fx->root_fd, path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    assert_int_equal(io_write_all(fd, text, strlen(text)), 0);
}

void fixture_symlink(struct fixture *fx, const char *path, const char *target)
{
    AUTO_FREE char *parent = path_parent(path);
    fixture_mkdir(fx, parent);
    assert_int_equal(symlinkat(target, fx->root_fd, path), 0);
}

const char *fixture_read(struct fixture *fx, const char *path)
{
    AUTO_BUF struct buf text = { 0 };
    free(fx->last_read);
    fx->last_read =
        tree_read_file(fx->root_fd, path, &text, SIZE_MAX, NULL) ? NULL : buf_take(&text);
    return fx->last_read;
}

uint32_t fixture_random(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)((*seed >> 32) * bound >> 32);
}
