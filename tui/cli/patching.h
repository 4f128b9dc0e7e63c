/* What `diff`, `commits` and `compare` share: a patch's flags, and where it goes. */
#pragma once

#include "diffview/patch.h"
#include "tui/cli/command.h"
#include "tui/cli/pager.h"

/* clang-format off */
#define PATCH_FLAGS                                                                                \
    { "stat", NULL, "Only count the changed lines of each file", 0 },                              \
    { "unified", "N", "Lines of context (default: 3)", 'U' },                                      \
    { "color", "WHEN", "auto, always or never", 0 },                                               \
    { "no-pager", NULL, "Do not page on a terminal", 0 }
/* clang-format on */

struct patching {
    struct patch_options options;
    struct patch_out out;
    struct pager pager;
    bool stat;
};

/* Returns 0, or EXIT_USAGE after saying so. It must not move afterwards. */
int patching_start(struct patching *patching, const struct args *args);
int patching_write_set(struct patching *patching, struct diff_set *set, struct error *err);
/* Passes `result` on, but a reader who left early is no error. */
int patching_finish(struct patching *patching, int result);
