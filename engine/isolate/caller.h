/* Reads the memory of a process that waits in a seccomp notification. It can change at any moment,
 * so what is read may inform, but never permit. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "engine/base/strv.h"

/* At most `size` - 1 bytes; returns false if none could be read. */
bool caller_read_string(pid_t pid, uint64_t address, char *out, size_t size);

/* An argv, cut short past some 64 KiB. */
void caller_read_strings(pid_t pid, uint64_t address, struct strv *out);
