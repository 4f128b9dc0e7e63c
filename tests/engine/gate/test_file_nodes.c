#include "tests/support/fixture.h"

#include "engine/base/mem.h"
#include "engine/gate/files/nodes.h"

#define AUTO_NODES __attribute__((cleanup(nodes_clear)))

static void count_drop(void *data, struct node *node)
{
    (void)node;
    ++*(size_t *)data;
}

static struct node *enter(struct nodes *nodes, struct node *parent, const char *name, mode_t type,
                          ino_t ino)
{
    return nodes_enter(nodes, parent, name, &(struct stat){ .st_mode = type, .st_ino = ino });
}

static void a_path_follows_its_directory_when_that_moves(void **state)
{
    (void)state;
    size_t dropped = 0;
    AUTO_NODES struct nodes nodes = { .max_files = 9, .dropping = count_drop, .data = &dropped };
    nodes_init(&nodes, "", &(struct stat){ .st_mode = S_IFDIR });
    struct node *a = enter(&nodes, nodes.root, "a", S_IFDIR, 1);
    struct node *b = enter(&nodes, nodes.root, "b", S_IFDIR, 2);
    struct node *file = enter(&nodes, a, "f", S_IFREG, 3);

    nodes_move(&nodes, a, b, "c");

    AUTO_FREE char *path = node_path(file, NULL), *top = node_path(nodes.root, NULL);
    assert_string_equal(path, "b/c/f");
    assert_string_equal(top, "");
    assert_null(nodes_find(&nodes, nodes.root, "a"));
    nodes_forget(&nodes, a, 1);
    assert_int_equal(dropped, 0);
    nodes_forget(&nodes, file, 1);
    assert_int_equal(dropped, 2);
}

static void files_past_the_limit_are_evicted_and_their_ids_never_return(void **state)
{
    (void)state;
    size_t dropped = 0;
    AUTO_NODES struct nodes nodes = { .max_files = 100, .dropping = count_drop, .data = &dropped };
    nodes_init(&nodes, "", &(struct stat){ .st_mode = S_IFDIR });
    struct node *dir = enter(&nodes, nodes.root, "dir", S_IFDIR, 1);
    struct node *mount_point = enter(&nodes, dir, "mounted", S_IFREG, 2);
    mount_point->pinned = true;
    uint64_t first = enter(&nodes, dir, "first", S_IFREG, 3)->id, kept = mount_point->id;

    for (ino_t i = 10; i < 10000; i++) {
        AUTO_FREE char *name = xasprintf("%lu", (unsigned long)i);
        enter(&nodes, dir, name, S_IFREG, i);
        nodes_trim(&nodes);
    }

    assert_true(nodes.slot_count <= 103);
    assert_null(nodes_get(&nodes, first));
    assert_ptr_equal(nodes_get(&nodes, kept), mount_point);
    assert_ptr_equal(nodes_find(&nodes, nodes.root, "dir"), dir);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_follows_its_directory_when_that_moves),
        cmocka_unit_test(files_past_the_limit_are_evicted_and_their_ids_never_return),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
