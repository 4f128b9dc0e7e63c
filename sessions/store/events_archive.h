/* The compressed part of the event log. The log is cut into parts of a fixed size; part N becomes
 * the Nth zstd frame of the archive, and only then a hole in the log. So offsets stay valid, and
 * neither writers nor readers ever wait for the packer. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define EVENT_MAX_BYTES (256U << 10)
#define EVENTS_PART_BYTES (256U << 10)

struct events_archive {
    int fd;         /* -1 until it is needed */
    uint64_t *ends; /* where each whole frame found so far ends */
    size_t count;
};

/* Fills `out` with EVENTS_PART_BYTES. -ENOENT if that part is not archived, -EBADMSG if damaged. */
int events_archive_read(struct events_archive *archive, int session_dir_fd, uint64_t part,
                        char *out);
void events_archive_clear(struct events_archive *archive);
