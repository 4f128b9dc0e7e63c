/* What `code` and `mcp` share: the flags that set up a guest, and its results as JSON. */
#pragma once

#include "sessions/api/guest_start.h"
#include "tui/cli/command.h"

/* clang-format off */
#define CODE_FLAGS                                                                                 \
    { "input", "DIR", "Show a directory read-only at /input", 0 },                                 \
    { "output", "DIR", "Let the code write this directory, at /output", 0 },                       \
    { "tool", "NAME=CMD", "Let call_tool run a host command, with JSON in and out", 0 },           \
    { "approve", "NAME", "Ask before each call of this tool", 0 },                                 \
    { "stack", "SIZE", "Limit the interpreter's stack (default: 8M)", 0 },                         \
    { "max-output", "SIZE", "Limit the output of one run (default: 16M)", 0 }
/* clang-format on */

struct code_setup {
    struct guest_options options;
    struct guest_tool *tools;
    struct policy_flag *flags;
    struct strv names;
};
/* Borrows from `args`. */
int code_setup_read(struct code_setup *setup, const struct args *args, struct error *err);
void code_setup_clear(struct code_setup *setup);
#define AUTO_CODE_SETUP __attribute__((cleanup(code_setup_clear)))

/* Sets a string field from bytes that may hold NUL. */
void code_set_bytes(cJSON *object, const char *key, const struct buf *bytes);

/* "timeout", "crash"...: the name of a failure of sessions/code/guest.h. */
const char *code_failure_name(int result);

/* {stdout, stderr, exit_code}, and {error, message} if `outcome` is a failure. */
cJSON *code_result_json(const struct guest_result *result, int outcome, const struct error *err);

/* [{path, size}] */
cJSON *code_files_json(const struct guest_files *files, size_t limit);
