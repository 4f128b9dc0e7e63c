/* A scratch directory for one test. HOME and Holdfast's state point into a sibling of it.
 * Includes cmocka with what it needs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

struct fixture {
    char *base; /* holds root, home and state */
    char *root;
    int root_fd;
    char *last_read;
};

int fixture_setup(void **state);
int fixture_teardown(void **state);
#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

/* Paths are relative to the root; parents are made. A failure fails the test. */
void fixture_write(struct fixture *fx, const char *path, const char *text);
void fixture_symlink(struct fixture *fx, const char *path, const char *target);
void fixture_mkdir(struct fixture *fx, const char *path);
/* NULL if unreadable; valid until the next call. */
const char *fixture_read(struct fixture *fx, const char *path);

/* Seeded and repeatable: a number below `bound`. */
uint32_t fixture_random(uint64_t *seed, uint32_t bound);
