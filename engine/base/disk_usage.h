/* The space that a tree takes up. */
#pragma once

#include <stdint.h>

/* Counts blocks, so holes are free. Follows no link, and passes over what cannot be read. */
uint64_t disk_usage(int root_fd, const char *path);
